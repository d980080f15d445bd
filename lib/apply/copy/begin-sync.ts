// The first step of a full sync, which empties the target.

import { chunks } from '../../general/collections.ts';
import { mapAll } from '../../general/concurrency.ts';
import { newestWatermark } from '../../model/changes/change.ts';
import { setsRowsAside } from '../../model/definition/definition.ts';
import { TargetFailure } from '../../model/failures.ts';
import { cascadingInto, familiesAmong } from '../../model/relations/relations.ts';
import { isBag } from '../../model/shaping/planned-table.ts';
import type { Delta } from '../../model/state/deltas.ts';
import { about, effected, logged } from '../../model/state/deltas.ts';
import type { Lane } from '../../model/state/lane.ts';
import { idsOf, tablesIn } from '../../model/state/lane.ts';
import type { SyncProgress } from '../../model/state/sync.ts';
import { awaitsEmptying, resumedProgress, syncProgress } from '../../model/state/sync.ts';
import type { Table } from '../../model/state/table.ts';
import { heldPartition } from '../../model/state/table.ts';
import { keepColumns } from '../../store/structures.ts';
import { appendToLog } from '../batch/write-log.ts';
import type { LaneSession } from '../lane/session.ts';
import { lookAhead, READS_AT_A_TIME, sourceFor } from '../lane/source.ts';
import { emptyTargets, openTables } from '../lane/target.ts';
import { blaming, TableTrouble } from '../rows/trouble.ts';
import { rememberStructure, unchangedAmong } from '../structure/source-structure.ts';
import { demandCopyable } from './copy-bag.ts';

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
function droppingBacklog(lane: Lane, emptied: Table[]): Set<Table> {
  const first = new Set(emptied.filter((table) => isFirstEmptying(lane, table)));
  const others = first.size > 0 ? lane.tables.filter((table) => !first.has(table)) : [];
  const needed = new Set(others.flatMap(({ planned }) => cascadingInto(lane.task, planned.id)));
  return new Set([...first].filter(({ planned }) => planned.resync?.hasGap === true || !needed.has(planned.id)));
}

async function beginning(
  session: LaneSession,
  table: Table,
  estimated: number,
  dropsBacklog: boolean,
): Promise<Delta[]> {
  const { task } = session;
  const { planned, record } = table;
  const old = syncProgress(task, table);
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

/** Answers the tables' estimates, once their targets have followed what the source has changed. */
async function consultSource(session: LaneSession, tables: Table[]): Promise<number[]> {
  const source = await sourceFor(session);
  await source.ping();
  await lookAhead(session, source, tables);
  const estimateOf = (table: Table) =>
    blaming([table.planned.id], async () => {
      const estimated = await source.estimateRows(table.planned);
      if (isBag(table.planned)) demandCopyable(table, estimated);
      return estimated;
    });
  const estimates = await mapAll(tables, estimateOf, READS_AT_A_TIME);
  const unchanged = tables.length > 1 ? await unchangedAmong(session, tables, source) : new Set();
  for (const table of tables.filter((one) => !unchanged.has(one)))
    await blaming([table.planned.id], () => rememberStructure(session, table, source));
  return estimates;
}

/** Those that would start over, while rows of a cycle, or under a key that was added meanwhile, refer to theirs. */
async function referredAmong(session: LaneSession, tables: Table[]): Promise<Table[]> {
  const begun = tables.filter((table) => !awaitsEmptying(table));
  if (begun.length === 0 || !setsRowsAside(session.task.definition)) return [];
  const opened = await openTables(session, tables);
  const emptied = new Set(tables.map((table) => opened.descriptionOf(table).name));
  const referrers = await mapAll(begun, (table) => opened.mapperOf(table).table.referrers(), 1);
  return begun.filter((_, at) => referrers[at]?.some((name) => !emptied.has(name)));
}

/** None is emptied until the source has answered for all. */
async function emptyTogether(session: LaneSession, tables: Table[]): Promise<void> {
  const resume = (table: Table) => about(table, { type: 'sync', progress: resumedProgress(session.task, table) });
  const referred = await referredAmong(session, tables);
  if (referred.length > 0) return session.save(referred.flatMap(resume));
  const estimates = await consultSource(session, tables);
  const dropping = droppingBacklog(session, tables);
  const deltas = await mapAll(tables.entries(), ([at, table]) =>
    beginning(session, table, estimates[at] as number, dropping.has(table)),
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

/**
 * Tables that refer to each other can only be emptied together. Others go along for speed, so a refusal that names no table
 * is narrowed down to the relatives that it is about.
 */
export async function emptyForSync(session: LaneSession, tables: Table[]): Promise<void> {
  try {
    await blaming(idsOf(tables), () => emptyTogether(session, tables));
  } catch (thrown) {
    const families = familiesAmong(session.task, idsOf(tables));
    const isShared =
      thrown instanceof TableTrouble &&
      thrown.tables.length > 1 &&
      thrown.error instanceof TargetFailure &&
      families.length > 1;
    if (!isShared) throw thrown;
    // A target that cannot be reached is the trouble of all, and would keep each half waiting in turn.
    await blaming(idsOf(tables), () => openTables(session, tables));
    for (const half of chunks(families, Math.ceil(families.length / 2)))
      await emptyForSync(session, tablesIn(session, half.flat()));
  }
}
