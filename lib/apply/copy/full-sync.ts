// The steps of a full sync: empty the target, and copy it page by page.

import { mapAll } from '../../general/concurrency.ts';
import { newestWatermark } from '../../model/changes/change.ts';
import { setsRowsAside } from '../../model/definition/definition.ts';
import { cascadingInto } from '../../model/relations/relations.ts';
import { isBag } from '../../model/shaping/planned-table.ts';
import type { Delta, TableDelta } from '../../model/state/deltas.ts';
import { about, effected, logged } from '../../model/state/deltas.ts';
import type { Lane } from '../../model/state/lane.ts';
import type { SyncProgress } from '../../model/state/sync.ts';
import { syncProgress } from '../../model/state/sync.ts';
import type { Table } from '../../model/state/table.ts';
import { heldPartition } from '../../model/state/table.ts';
import type { Source } from '../../ports/source.ts';
import { shapedSource } from '../../store/shaped-source.ts';
import { keepColumns } from '../../store/structures.ts';
import { requestWatermark } from '../../store/watermarks.ts';
import { appendToLog } from '../batch/write-log.ts';
import { writeRows } from '../batch/write-rows.ts';
import type { LaneSession } from '../lane/session.ts';
import { emptyTargets } from '../lane/target.ts';
import { storeOutcome } from '../record/outcome.ts';
import { onlyWritten } from '../rows/settle.ts';
import { blaming } from '../rows/trouble.ts';
import { rememberStructure } from '../structure/source-structure.ts';
import { doubtSeededRows } from '../upgrade/seeded-rows.ts';
import { copyBag, demandCopyable } from './copy-bag.ts';
import type { Copied } from './copy-verbatim.ts';
import { copyVerbatim } from './copy-verbatim.ts';

async function sourceFor({ services, task }: LaneSession): Promise<Source> {
  return (await shapedSource(services, task)) as Source;
}

/** What was held before a resync is older than the rows that it will copy. */
function withoutBacklog({ task }: Lane, table: Table): Delta[] {
  const { backlog, counters } = table.record;
  if (!backlog) return [];
  const partitions = [{ pk: heldPartition(task, table.planned.id), upTo: backlog.last }];
  return [
    ...about(table, { type: 'backlog', backlog: null }, { type: 'count', counts: { held: -counters.held } }),
    ...effected({ type: 'purge-later', garbage: { partitions } }),
  ];
}

const isFirstEmptying = ({ task }: Lane, table: Table) => table.planned.resync && !syncProgress(task, table).hasEmptied;

/**
 * A held delete of an order is all that tells of its cascade to the items. Unless those lose their own held changes in the
 * same step and are copied too, it is kept. Changes from before a gap never are, since nothing would overtake them.
 */
function mayDropBacklog(lane: Lane, table: Table, emptied: Table[]): boolean {
  const { id, resync } = table.planned;
  const needsIt = (other: Table) =>
    cascadingInto(lane.task, other.planned.id).includes(id) &&
    !(emptied.includes(other) && isFirstEmptying(lane, other));
  return Boolean(isFirstEmptying(lane, table)) && (resync?.hasGap === true || !lane.tables.some(needsIt));
}

async function beginning(session: LaneSession, source: Source, table: Table, dropsBacklog: boolean): Promise<Delta[]> {
  const { task } = session;
  const { planned, record } = table;
  const old = syncProgress(task, table);
  const estimated = await source.estimateRows(planned);
  if (isBag(planned)) demandCopyable(table, estimated);
  await rememberStructure(session, table, source);
  // They would be out of date for a table that joins this target years later.
  if (planned.cameLater) await keepColumns(session.services, task, planned.target, undefined);
  const watermark = newestWatermark([old, dropsBacklog ? record.backlog : null]);
  const progress: SyncProgress = { ...old, stage: 'copy', hasEmptied: true, estimated, watermark };
  return [
    ...about(
      table,
      { type: 'emptied' },
      { type: 'counts-reset' },
      { type: 'sync', progress },
      logged('INFO', 'The full sync begins'),
    ),
    ...(dropsBacklog ? withoutBacklog(session, table) : []),
  ];
}

/** A resync that fails is withdrawn only while its target is known to be whole. */
function pastReturn(session: LaneSession, tables: Table[]): Promise<void> {
  const whole = tables.filter(({ planned, record }) => planned.resync && !record.sync?.mayBeEmptied);
  return session.save(
    whole.flatMap((table) =>
      about(table, { type: 'sync', progress: { ...syncProgress(session.task, table), mayBeEmptied: true } }),
    ),
  );
}

/** Tables that refer to each other can only be emptied together. None is, until the source has answered for all. */
export async function emptyForSync(session: LaneSession, tables: Table[]): Promise<void> {
  const source = await sourceFor(session);
  await source.ping();
  const deltas = await mapAll(
    tables,
    (table) =>
      blaming([table.planned.id], () => beginning(session, source, table, mayDropBacklog(session, table, tables))),
    2,
  );
  if (setsRowsAside(session.task.definition)) {
    if (await emptyTargets(session, tables, () => pastReturn(session, tables))) await session.save(deltas.flat());
  } else
    await appendToLog(session, tables[0] as Table, [{ op: 'truncate' }], {
      acceptedAt: session.now,
      used: deltas[0] as Delta[],
      counted: 0,
    });
}

function afterPage({ task }: Lane, old: SyncProgress, { cursor, count }: Copied): SyncProgress {
  return { ...old, run: task.runs, cursor, stage: cursor === null ? 'done' : 'copy', copied: old.copied + count };
}

/** A target that is only appended to judges no rows, and so has nothing to catch up with. */
async function afterLastPage({ services, task }: LaneSession, { planned }: Table): Promise<TableDelta[]> {
  if (!setsRowsAside(task.definition)) return [{ type: 'copied' }, { type: 'caught-up' }];
  return [{ type: 'copied', watermark: await requestWatermark(services, task, [planned.id]) }];
}

export async function copyPage(session: LaneSession, table: Table): Promise<void> {
  const { task, pagesAhead, now: acceptedAt } = session;
  const { planned } = table;
  const old = syncProgress(task, table);
  if (old.stage === 'done' && (await doubtSeededRows(session, table))) return;
  if (old.stage === 'done')
    return session.save(about(table, ...(await afterLastPage(session, table)), { type: 'wrote' }));
  const source = await sourceFor(session);
  if (isBag(planned)) return copyBag(session, source, table);
  const page = await pagesAhead.take(`${planned.id} ${old.cursor}`, () => source.readPage(planned, old.cursor));
  const { shape, count } = page;
  const progressBy = (copied: Copied) => about(table, { type: 'sync', progress: afterPage(session, old, copied) });
  const writesRows = count > 0 && setsRowsAside(task.definition);
  const copied = writesRows ? await copyVerbatim(session, source, table, page) : undefined;
  const { cursor } = copied ?? page;
  if (cursor !== null) pagesAhead.start(`${planned.id} ${cursor}`, () => source.readPage(planned, cursor));
  if (copied) return storeOutcome(session, [onlyWritten(table, 'full', copied.count)], progressBy(copied));
  const progress = progressBy(page);
  const changes = () => page.rows().map((values) => ({ op: 'insert' as const, shape, values }));
  if (count === 0) return session.save(progress);
  if (!setsRowsAside(task.definition)) return appendToLog(session, table, changes(), { acceptedAt, used: progress });
  await writeRows(session, {
    parts: [{ table, changes: changes() }],
    phase: 'full',
    progress,
    expectsOrphans: true,
  });
}
