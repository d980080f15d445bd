// What a step's failure does to its tables or its task.

import { unique } from '../../general/collections.ts';
import type { Failure } from '../../model/failures.ts';
import { classify, Overtaken, SourceFailure, TargetFailure } from '../../model/failures.ts';
import { about } from '../../model/state/deltas.ts';
import { familiesIn, idsOf, isSharedLane, tablesIn } from '../../model/state/lane.ts';
import type { Step } from '../../model/state/next-step.ts';
import { nextStep, tablesOf } from '../../model/state/next-step.ts';
import { stepAside } from '../../model/state/stepping-aside.ts';
import { syncProgress } from '../../model/state/sync.ts';
import type { Table } from '../../model/state/table.ts';
import { identityOfTable } from '../../model/state/table.ts';
import { reportFailure } from '../../store/task-events.ts';
import type { LaneSession } from '../lane/session.ts';
import { TableTrouble } from '../rows/trouble.ts';
import { isAnyAway } from '../structure/moved-table.ts';
import type { Commands } from './messages.ts';
import { pendingAmong } from './messages.ts';

const SUSPECT_AFTER_RECEIVES = 3;
const MOST_STRIKES = 3;

const POISON: Failure = {
  level: 'table',
  origin: 'unexpected',
  retry: false,
  message: "The writer keeps dying on this table's next batch, probably out of memory or time. See the function's log.",
};

/** What one of them cannot get past would then abort the others too. */
const spansFamilies = (session: LaneSession, tables: Table[]) => familiesIn(session, tables).length > 1;

const stepAllAside = (session: LaneSession, tables: Table[]) =>
  tables.flatMap((table) => stepAside(session, table, session.now));

async function recordFailure(session: LaneSession, step: Step, thrown: unknown): Promise<void> {
  const { services, task } = session;
  // A copy that blames no table has failed at the first of those that were ready.
  const inHand = step.kind === 'copy' ? step.tables.slice(0, 1) : tablesOf(step);
  const trouble = thrown instanceof TableTrouble ? thrown : new TableTrouble(idsOf(inHand), thrown, false);
  const tables = tablesIn(session, trouble.tables);
  const isLocked =
    (trouble.error instanceof TargetFailure || trouble.error instanceof SourceFailure) &&
    trouble.error.kind === 'locked';
  const mayWait = (isLocked && isSharedLane(session)) || (trouble.isSkippable && spansFamilies(session, tables));
  const waits = mayWait ? stepAllAside(session, tables) : [];
  if (waits.length > 0) return session.save(waits);
  const failure = classify(trouble.error);
  // A copy or a read has met a rename or a drop before the watch has, which lets the table go on.
  if (failure.level === 'table' && failure.origin === 'source' && (await isAnyAway(session, tables)))
    failure.retry = true;
  const withJobs =
    step.kind === 'job' || step.kind === 'finish-intent' ? tables.filter(({ record }) => record.jobs.length > 0) : [];
  if (withJobs.length > 0)
    return session.save(withJobs.flatMap((table) => about(table, { type: 'job-ended', error: failure.message })));
  const isSync = step.kind === 'empty' || step.kind === 'copy';
  if (failure.level === 'table') {
    return session.save(
      tables.flatMap((table) => about(table, { type: 'failed', failure, blocked: trouble.isSkippable && !isSync })),
    );
  }
  const [table] = tables;
  const progress = isSync && table ? syncProgress(task, table) : undefined;
  await reportFailure(services, task, trouble.error, {
    table: table && identityOfTable(table),
    attemptsUsed: progress?.failures,
  });
  if (table && progress)
    await session.save(about(table, { type: 'sync', progress: { ...progress, failures: progress.failures + 1 } }));
  await session.refreshTask();
  // The report is still on its way.
  if (session.task.status === 'running') throw new Overtaken();
}

/** Fails if the failure changed nothing, since the same step would come next. The queue then tries it again later. */
export async function recordSetback(session: LaneSession, step: Step, thrown: unknown): Promise<void> {
  // What looks like a bug may be another writer's clean-up.
  await session.fence();
  const [{ version }, { status }] = [session, session.task];
  await recordFailure(session, step, thrown);
  if (session.version === version && session.task.status === status)
    throw thrown instanceof TableTrouble ? thrown.error : thrown;
}

/** A message that keeps coming back may be what kills the writer, so its runs are counted. */
export async function watchForPoison(session: LaneSession, deliveries: Commands): Promise<void> {
  if (deliveries.every(({ receiveCount }) => receiveCount < SUSPECT_AFTER_RECEIVES)) return;
  session.mayMerge = false;
  const { strikes } = session.state;
  if (strikes < MOST_STRIKES) return session.save([{ type: 'struck', strikes: strikes + 1 }]);
  const [first] = pendingAmong(session, deliveries);
  const inBatch =
    first?.message.type === 'batch'
      ? tablesIn(
          session,
          first.message.parts.map(({ table }) => table),
        )
      : [];
  const suspects = unique([...inBatch, ...tablesOf(nextStep(session, false))]);
  const giveUp = (table: Table) =>
    about(table, { type: 'job-ended', error: POISON.message }, { type: 'failed', failure: POISON, blocked: true });
  const waits = spansFamilies(session, suspects) ? stepAllAside(session, suspects) : [];
  await session.save([...(waits.length > 0 ? waits : suspects.flatMap(giveUp)), { type: 'struck', strikes: 0 }]);
}
