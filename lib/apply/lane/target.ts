// How a lane reaches its target.

import { Overtaken, TargetFailure } from '../../model/failures.ts';
import { fingerprintOf, relationsOf } from '../../model/relations/relations.ts';
import { isSharedLane, type Lane } from '../../model/state/lane.ts';
import { WRITER_LOCK_SECONDS } from '../../model/state/stepping-aside.ts';
import type { Table } from '../../model/state/table.ts';
import type { TaskIdentity } from '../../model/stored/keys.ts';
import type { DatabaseTarget, Fence, TargetTransaction } from '../../ports/target.ts';
import { targetOf } from '../../store/credentials.ts';
import { refreshRelations } from '../../store/relations.ts';
import { blaming } from '../rows/trouble.ts';
import { OpenTables } from './open-tables.ts';
import type { LaneSession } from './session.ts';

export async function databaseOf(session: LaneSession): Promise<DatabaseTarget> {
  const target = await targetOf(
    session.services,
    session.task,
    WRITER_LOCK_SECONDS[isSharedLane(session) ? 'shared' : 'alone'],
  );
  if (target.kind === 'database') return target;
  throw new TargetFailure(
    'unavailable',
    'The target is no database any more, so its dirty rows can only be exported or ignored.',
  );
}

async function openBlaming(session: LaneSession, written: Table[]): Promise<OpenTables> {
  const target = await databaseOf(session);
  const open = (some: Table[]) => OpenTables.open(target, session, some, session.now);
  return open(written).catch(async (error) => {
    // Describing a table can wait for its lock, and the failure does not say whose it was.
    if (isSharedLane(session) && error instanceof TargetFailure && error.kind === 'locked')
      for (const table of written) await blaming([table.planned.id], () => open([table]));
    throw error;
  });
}

/** Fails as `Overtaken` if foreign keys or triggers have changed, since the tables may belong to other lanes now. */
export async function openTables(session: LaneSession, written: Table[]): Promise<OpenTables> {
  const { services, task } = session;
  const tables = await openBlaming(session, written);
  for (const table of written) {
    const { id } = table.planned;
    await blaming([id], async () => {
      tables.mapperOf(table);
      if (fingerprintOf(task.definition, tables.descriptionOf(table)) === relationsOf(task, id).fingerprint) return;
      const problems = (await refreshRelations(services, task)).get(id);
      throw problems ? new TargetFailure('unavailable', problems.join(' ')) : new Overtaken();
    });
  }
  return tables;
}

export const isReplica = ({ task, tables }: Lane) =>
  tables.some(({ planned }) => relationsOf(task, planned.id).asReplica);

/** What a copier holds while it writes a page. MySQL has no shared lock, so each slot has one of its own. */
export const slotLock = (task: TaskIdentity, table: string, slot: number) => `${task.incarnation} ${table} ${slot}`;

/** By table and not by lane, since a stalled writer's tables may have moved to another. */
export const fenceAround = ({ task }: Lane, written: Table[]): Fence => ({
  names: written.flatMap(({ planned: { id }, record: { copierSlots = [] } }) => [
    `${task.incarnation} ${id}`,
    ...copierSlots.map((slot) => slotLock(task, id, slot)),
  ]),
});

export const begin = async (session: LaneSession, fence: Fence | undefined) =>
  (await databaseOf(session)).begin({ asReplica: isReplica(session), fence });

/** Runs `work`, and rolls back unless it commits. Only work that writes nothing may go without a fence. */
export async function inTransaction<T>(
  session: LaneSession,
  fence: Fence | undefined,
  work: (transaction: TargetTransaction) => Promise<T>,
): Promise<T> {
  const transaction = await begin(session, fence);
  try {
    return await work(transaction);
  } finally {
    await transaction.rollback();
  }
}

/** For work that gives the same result if it is done twice. Nothing is committed if it answers undefined. */
export function repeatably<T>(
  session: LaneSession,
  fence: Fence,
  work: (transaction: TargetTransaction) => Promise<T | undefined>,
): Promise<T | undefined> {
  return inTransaction(session, fence, async (transaction) => {
    const result = await work(transaction);
    if (result === undefined) return undefined;
    await session.fence();
    await transaction.commit();
    return result;
  });
}

/** Answers false if it must be called again. `beforeCommit` learns the same. */
export async function emptyTargets(
  session: LaneSession,
  emptied: Table[],
  beforeCommit?: (isDone: boolean) => Promise<void>,
): Promise<boolean> {
  const tables = await openTables(session, emptied);
  const isDone = await repeatably(session, fenceAround(session, emptied), async (transaction) => {
    const isDone = await transaction.empty(emptied.map((table) => tables.mapperOf(table).table));
    await beforeCommit?.(isDone);
    return isDone;
  });
  return isDone === true;
}

export type CommittedRows = Pick<TargetTransaction, 'find' | 'findSpellings' | 'findOrphans'>;

/** For reading the target before a transaction begins. */
export async function committedRows(session: LaneSession): Promise<CommittedRows> {
  const target = await databaseOf(session);
  return {
    find: (table, lookup) => target.findCommitted(table, lookup),
    findSpellings: (...asked) =>
      inTransaction(session, undefined, (transaction) => transaction.findSpellings(...asked)),
    findOrphans: (...asked) => inTransaction(session, undefined, (transaction) => transaction.findOrphans(...asked)),
  };
}
