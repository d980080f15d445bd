// Copies many small tables in one step: a page of each, one transaction and one save.

import { sum } from '../../general/collections.ts';
import { mapAll } from '../../general/concurrency.ts';
import { relationsOf } from '../../model/relations/relations.ts';
import { firesTriggers } from '../../model/schema/target-table.ts';
import type { Lane } from '../../model/state/lane.ts';
import { idsOf } from '../../model/state/lane.ts';
import type { Table } from '../../model/state/table.ts';
import { syncBlockersOf } from '../../model/state/waiting.ts';
import type { SourcePage } from '../../ports/source.ts';
import type { TargetTransaction } from '../../ports/target.ts';
import { writeRows } from '../batch/write-rows.ts';
import type { LaneSession } from '../lane/session.ts';
import { lookAhead, READS_AT_A_TIME, sourceFor } from '../lane/source.ts';
import { fenceAround, openTables, repeatably } from '../lane/target.ts';
import { storeOutcome } from '../record/outcome.ts';
import type { Mapper } from '../rows/mapping.ts';
import { onlyWritten } from '../rows/settle.ts';
import { blaming, TableTrouble } from '../rows/trouble.ts';
import { pageWritten } from './full-sync.ts';

/** Past either of these, no further table is read. */
const [STEP_BYTES, READING_MS] = [8_000_000, 2000];

type Pages = Map<Table, SourcePage>;

const bytesOf = ({ verbatim, rows }: SourcePage) =>
  verbatim?.data.length ?? sum(rows().map((row) => sum(row.map((value) => (value?.length ?? 0) + 8))));

/** A table that cannot be read keeps no other from being written, so its failure is only noted. */
async function readPages(session: LaneSession, tables: Table[]) {
  const source = await sourceFor(session);
  await lookAhead(session, source, tables);
  const [pages, troubles]: [Pages, TableTrouble[]] = [new Map(), []];
  const endsAt = session.now + READING_MS;
  let bytes = 0;
  async function read(table: Table): Promise<void> {
    const { planned } = table;
    if (bytes > STEP_BYTES || session.now > endsAt) return;
    try {
      const page = await blaming([planned.id], () => source.readPage(planned, null));
      pages.set(table, page);
      bytes += bytesOf(page);
    } catch (thrown) {
      if (!(thrown instanceof TableTrouble)) throw thrown;
      troubles.push(thrown);
    }
  }
  await mapAll(tables, read, READS_AT_A_TIME);
  return { pages, troubles };
}

/** A parent that is left half copied may have to be emptied again, which its children's rows would refuse. */
const hasWholeParents = (lane: Lane, table: Table, taken: Pages) =>
  syncBlockersOf(lane, table).every((parent) => taken.get(parent)?.cursor === null);

const progressOf = (lane: Lane, pages: Pages) =>
  [...pages].flatMap(([table, { cursor: to, count }]) => pageWritten(lane, table, { from: null, to, count }));

function mayCopyVerbatim({ task }: Lane, table: Table, mapper: Mapper): boolean {
  const { refersAhead, asReplica } = relationsOf(task, table.planned.id);
  // With dirty rows standing, each key must be looked for among them.
  if (table.record.counters.dirty > 0 || (refersAhead && !asReplica)) return false;
  // These pages have no intent. After a crash they are written again, and a trigger would fire twice.
  return !firesTriggers(mapper.table.description, asReplica);
}

/** Answers the pages that the target has taken undecoded. After a crash their keys are there already, so it takes none twice. */
async function copyUndecoded(session: LaneSession, pages: Pages): Promise<Pages> {
  const filled = [...pages].flatMap(([table, { count, verbatim }]) => (count > 0 && verbatim ? table : []));
  const opened = filled.length > 0 ? await openTables(session, filled) : undefined;
  const taken: Pages = new Map();
  async function copyAll(transaction?: TargetTransaction): Promise<Pages> {
    for (const [table, page] of pages) {
      if (!hasWholeParents(session, table, taken)) continue;
      const { shape, verbatim, count } = page;
      const mapper = count > 0 && verbatim ? opened?.mapperOf(table) : undefined;
      const columns = mapper && mayCopyVerbatim(session, table, mapper) && mapper.verbatimColumns(shape);
      const copy = async () => mapper && columns && verbatim && transaction?.copyNew?.(mapper.table, columns, verbatim);
      if (count === 0 || (await blaming([table.planned.id], copy))) taken.set(table, page);
    }
    return taken;
  }
  await (opened ? repeatably(session, fenceAround(session, filled), copyAll) : copyAll());
  return taken;
}

async function writePages(session: LaneSession, pages: Pages): Promise<void> {
  const copied = await copyUndecoded(session, pages);
  const others: Pages = new Map([...pages].filter(([table]) => !copied.has(table)));
  const verdicts = [...copied].flatMap(([table, { count }]) => (count > 0 ? onlyWritten(table, 'full', count) : []));
  if (copied.size > 0) await storeOutcome(session, verdicts, progressOf(session, copied));
  const parts = [...others].flatMap(([table, { shape, count, rows }]) =>
    count > 0 ? { table, changes: rows().map((values) => ({ op: 'insert' as const, shape, values })) } : [],
  );
  const progress = progressOf(session, others);
  if (parts.length > 0) await writeRows(session, { parts, phase: 'full', progress });
}

/** The tables are parents first. Answers false if none could be read. */
export async function copyFirstPages(session: LaneSession, tables: Table[]): Promise<boolean> {
  const { pages: read, troubles } = await readPages(session, tables);
  const pages: Pages = new Map();
  for (const table of tables) {
    const page = read.get(table);
    if (page && hasWholeParents(session, table, pages)) pages.set(table, page);
  }
  await blaming(idsOf([...pages.keys()]), () => writePages(session, pages));
  if (troubles[0]) throw troubles[0];
  return pages.size > 0;
}
