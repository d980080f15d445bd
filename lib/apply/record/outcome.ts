// Stores what a step came to, once the target has committed it.

import { groupBy, sum } from '../../general/collections.ts';
import { both, mapAll } from '../../general/concurrency.ts';
import { plural } from '../../general/text.ts';
import { Overtaken } from '../../model/failures.ts';
import type { Delta, TableDelta } from '../../model/state/deltas.ts';
import { about, logged } from '../../model/state/deltas.ts';
import { nameOfJob, newJob } from '../../model/state/jobs.ts';
import { tablesIn } from '../../model/state/lane.ts';
import type { DirtySummary, Table } from '../../model/state/table.ts';
import { NO_DIRTY_ROWS, tablePrefix, withoutDirtyRows } from '../../model/state/table.ts';
import { blobsOf } from '../../model/stored/stored.ts';
import { updateIndex } from '../../store/dirty-index.ts';
import { vacatingKeys } from '../../store/dirty-keys.ts';
import type { DirtyMark } from '../../store/dirty-rows.ts';
import { stow } from '../../store/documents.ts';
import { addToHistory } from '../../store/history.ts';
import { writeLog } from '../../store/log.ts';
import type { LaneSession } from '../lane/session.ts';
import type { Settled, Verdicts } from '../rows/settle.ts';
import { settle } from '../rows/settle.ts';
import { healsAfterStep } from './healing.ts';
import { confessLateWrites } from './late-writes.ts';
import { storeDirtyRows } from './store-dirty-rows.ts';

async function summaryAfter(
  { services, task }: LaneSession,
  { record }: Table,
  { added, removed, counts, summary }: Settled,
): Promise<DirtySummary> {
  if (record.counters.dirty + counts.dirty === 0) return { ...summary, ...NO_DIRTY_ROWS };
  const prefix = tablePrefix(task, record.sk);
  const hashesOf = (marks: DirtyMark[]) => marks.map(({ hash }) => hash);
  const index = await updateIndex(
    services,
    record.index,
    { added: hashesOf(added), removed: hashesOf(removed) },
    prefix,
  );
  if (![...added, ...removed].some(({ origin }) => origin)) return { ...summary, index, vacating: record.vacating };
  const keys = await vacatingKeys(services, record);
  for (const { origin } of removed) if (origin) keys.delete(origin.key);
  for (const { origin } of added) if (origin) keys.add(origin.key);
  return {
    ...summary,
    index,
    vacating: keys.size > 0 ? await stow(services, [...keys], `${prefix}vacating/${services.newId()}`, 1024) : null,
  };
}

/** A step that writes more tables than this logs one line for all, since each line is a write to DynamoDB. */
const MOST_LOGGED_TABLES = 10;

const tally = (read: number, written: number, of = '') =>
  `Read ${plural(read, 'change')}${of} and wrote ${written.toLocaleString('en-US')}`;

function describe({ added, counts }: Settled, isOfMany: boolean): TableDelta[] {
  const read = isOfMany ? [] : [logged('INFO', tally(counts.read, counts.written))];
  if (added.length === 0) return read;
  const groups = groupBy(added, ({ cause, column }) => (column ? `${cause} in "${column}"` : cause));
  const causes = [...groups].slice(0, 10).map(([name, rows]) => `${rows.length} ${name}`);
  return [...read, logged('WARN', `Set aside ${plural(added.length, 'dirty row')}: ${causes.join(', ')}`)];
}

async function storeVerdicts(session: LaneSession, given: Table, verdicts: Verdicts, isOfMany: boolean) {
  const table = verdicts.isTruncated ? { ...given, record: withoutDirtyRows(given.record) } : given;
  const { record } = table;
  const settled = settle(record, verdicts);
  const { added, removed, counts, towardThreshold } = settled;
  const deltas: TableDelta[] = [
    ...(verdicts.isTruncated ? [{ type: 'emptied' } as const] : []),
    { type: 'count', counts },
  ];
  const stale: string[] = [];
  if (added.length + removed.length > 0) {
    const [unneeded, summary] = await both(
      storeDirtyRows(session, record, settled, verdicts),
      summaryAfter(session, table, settled),
    );
    stale.push(...unneeded);
    deltas.push({ type: 'dirty-rows', summary, towardThreshold });
    if (record.index.snapshot && record.index.snapshot !== summary.index.snapshot) stale.push(record.index.snapshot);
    if (record.vacating !== summary.vacating) stale.push(...blobsOf(record.vacating));
  }
  if (verdicts.phase === 'retry') {
    const tried = { written: counts.written, ignored: counts.ignored, stillDirty: added.length };
    deltas.push({
      type: 'job-advanced',
      name: verdicts.job ?? nameOfJob(record.jobs[0] ?? newJob({ kind: 'heal', upTo: 0 })),
      counts: tried,
    });
  } else deltas.push({ type: 'read' }, ...describe(settled, isOfMany));
  return { table, settled, verdicts, stale, deltas: about(table, ...deltas) };
}

/** The step that finds a table's key may already have dirty rows to store under it. */
function withKey(table: Table, deltas: Delta[]): Table {
  const keyed = deltas.find((delta) => delta.type === 'keyed' && delta.table === table.planned.id);
  return keyed?.type === 'keyed' ? { ...table, record: { ...table.record, keyColumns: keyed.keyColumns } } : table;
}

/** Safe to repeat until its checkpoint is written, which also closes the intent. */
export async function storeOutcome(session: LaneSession, all: Verdicts[], used: Delta[]): Promise<void> {
  const { services, task, state } = session;
  const own = all.flatMap((verdicts) => tablesIn(session, [verdicts.table]).map((table) => ({ table, verdicts })));
  // A writer that was held up since its commit would otherwise put its dirty rows over newer ones.
  if (state.intent && all.some(({ entries, ignored }) => entries.length + ignored.length > 0)) await session.fence();
  const isOfMany = own.filter(({ verdicts }) => verdicts.phase !== 'retry').length > MOST_LOGGED_TABLES;
  const results = await mapAll(
    own,
    ({ table, verdicts }) => storeVerdicts(session, withKey(table, used), verdicts, isOfMany),
    4,
  );
  const wrote = own.flatMap(({ table, verdicts }) =>
    verdicts.phase === 'retry' ? [] : about(table, { type: 'wrote' }),
  );
  const deltas: Delta[] = [
    ...results.flatMap(({ deltas }) => deltas),
    ...used,
    ...wrote,
    ...healsAfterStep(session, results),
    { type: 'intended', intent: null },
    { type: 'struck', strikes: 0 },
  ];
  const { version } = session;
  await session.save(deltas).catch(async (error) => {
    const stored = results.filter(({ settled }) => settled.added.length + settled.removed.length > 0);
    if (error instanceof Overtaken && session.version === version && stored.length > 0)
      await confessLateWrites(session, stored);
    throw error;
  });
  const total = (count: (result: (typeof results)[number]) => number) => sum(results.map(count));
  const written = total(({ settled }) => settled.counts.written);
  const dirty = total(({ settled, verdicts }) => (verdicts.phase === 'retry' ? 0 : settled.added.length));
  const read = total(({ settled }) => settled.counts.read);
  await Promise.all([
    isOfMany &&
      writeLog(services, task, [{ level: 'INFO', message: tally(read, written, ` of ${own.length} tables`) }]),
    services.blobs.remove([...results.flatMap(({ stale }) => stale), ...blobsOf(state.intent?.document)]),
    written + dirty > 0 && addToHistory(services, task, { written, dirty }),
  ]);
}
