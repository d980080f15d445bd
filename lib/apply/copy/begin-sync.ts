// The first step of a full sync, which empties the target.

import { mapAll } from '../../general/concurrency.ts';
import { newestWatermark } from '../../model/changes/change.ts';
import { setsRowsAside } from '../../model/definition/definition.ts';
import { cascadingInto } from '../../model/relations/relations.ts';
import { isBag } from '../../model/shaping/planned-table.ts';
import type { Delta } from '../../model/state/deltas.ts';
import { about, effected, logged } from '../../model/state/deltas.ts';
import type { Lane } from '../../model/state/lane.ts';
import type { SyncProgress } from '../../model/state/sync.ts';
import { syncProgress } from '../../model/state/sync.ts';
import type { Table } from '../../model/state/table.ts';
import { heldPartition } from '../../model/state/table.ts';
import type { Source } from '../../ports/source.ts';
import { keepColumns } from '../../store/structures.ts';
import { appendToLog } from '../batch/write-log.ts';
import type { LaneSession } from '../lane/session.ts';
import { sourceFor } from '../lane/source.ts';
import { emptyTargets } from '../lane/target.ts';
import { blaming } from '../rows/trouble.ts';
import { rememberStructure } from '../structure/source-structure.ts';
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
