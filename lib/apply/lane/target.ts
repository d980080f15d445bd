// How a lane reaches its target.

import { Overtaken, TargetFailure } from '../../model/failures.ts';
import { fingerprintOf, isCascadedTo, relationsOf } from '../../model/relations/relations.ts';
import type { Lane } from '../../model/state/lane.ts';
import type { Table } from '../../model/state/table.ts';
import type { Source } from '../../ports/source.ts';
import type { DatabaseTarget, TargetTransaction } from '../../ports/target.ts';
import { targetOf } from '../../store/credentials.ts';
import { dirtyAmong } from '../../store/dirty-keys.ts';
import { refreshRelations } from '../../store/relations.ts';
import { shapedSource } from '../../store/shaped-source.ts';
import { Cascades } from '../cascades/cascades.ts';
import type { Scene } from '../related/scene.ts';
import { blaming } from '../rows/trouble.ts';
import { OpenTables } from './open-tables.ts';
import type { LaneSession } from './session.ts';

export async function databaseOf({ services, task }: LaneSession): Promise<DatabaseTarget> {
  const target = await targetOf(services, task);
  if (target.kind === 'database') return target;
  throw new TargetFailure(
    'unavailable',
    'The target is no database any more, so its dirty rows can only be exported or ignored.',
  );
}

/** Fails as `Overtaken` if foreign keys or triggers have changed, since the tables may belong to other lanes now. */
export async function openTables(session: LaneSession, written: Table[]): Promise<OpenTables> {
  const { services, task, now } = session;
  const tables = await OpenTables.open(await databaseOf(session), session, written, now);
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

const skipsTriggers = ({ task, tables }: Lane) =>
  tables.some(({ planned }) => relationsOf(task, planned.id).skipsTriggers);

/** Runs `work`, and rolls back unless it commits. */
export async function inTransaction<T>(
  session: LaneSession,
  work: (transaction: TargetTransaction) => Promise<T>,
): Promise<T> {
  const transaction = await (await databaseOf(session)).begin({ skipsTriggers: skipsTriggers(session) });
  try {
    return await work(transaction);
  } finally {
    await transaction.rollback();
  }
}

/** For work that gives the same result if it is done twice. Nothing is committed if it answers undefined. */
export function repeatably<T>(
  session: LaneSession,
  work: (transaction: TargetTransaction) => Promise<T | undefined>,
): Promise<T | undefined> {
  return inTransaction(session, async (transaction) => {
    const result = await work(transaction);
    if (result === undefined) return undefined;
    await session.fence();
    await transaction.commit();
    return result;
  });
}

/** Answers false if it must be called again. */
export async function emptyTargets(session: LaneSession, emptied: Table[]): Promise<boolean> {
  const tables = await openTables(session, emptied);
  return (
    (await repeatably(session, (transaction) =>
      transaction.empty(emptied.map((table) => tables.mapperOf(table).table)),
    )) === true
  );
}

/** `mayBeStale`: the changes may be older than rows that a full sync copied. */
export async function sceneFor(
  session: LaneSession,
  parts: Pick<Scene, 'tables' | 'transaction' | 'phase'>,
  written: Table[],
  mayBeStale: boolean,
): Promise<Scene> {
  const { services, task } = session;
  const isSkipping = skipsTriggers(session);
  const hasCascades = session.tables.some(({ planned }) => isCascadedTo(relationsOf(task, planned.id)));
  const source = mayBeStale || hasCascades ? await shapedSource(services, task) : undefined;
  return {
    ...parts,
    lane: session,
    isUnchecked: isSkipping && (await databaseOf(session)).checksAreTriggers,
    firesTriggers: written.some((table) =>
      parts.tables.descriptionOf(table).triggers.some(({ firesAlways }) => firesAlways || !isSkipping),
    ),
    mayUncheck: written.every(({ planned }) => relationsOf(task, planned.id).mayUncheck),
    dirtyAmong: ({ record }, keys) => dirtyAmong(services, task, record, keys),
    cascades: hasCascades
      ? new Cascades(session, parts.tables, parts.transaction, source as Source, mayBeStale)
      : undefined,
    sourceRows:
      source && mayBeStale
        ? ({ planned, keyColumns }, keys) =>
            source.readRows(
              planned,
              keyColumns,
              keys.map((key) => key.slice(-keyColumns.length)),
            )
        : undefined,
  };
}
