// One run of a lane's writer: it takes the steps that `nextStep` names until there is none, or its time is up.

import { Overtaken, ServiceFailure, SourceFailure, TargetFailure } from '../../model/failures.ts';
import type { TableDelta } from '../../model/state/deltas.ts';
import { about } from '../../model/state/deltas.ts';
import { newJob } from '../../model/state/jobs.ts';
import type { Step } from '../../model/state/next-step.ts';
import { nextStep, tablesOf } from '../../model/state/next-step.ts';
import type { Table } from '../../model/state/table.ts';
import { identityOfTable } from '../../model/state/table.ts';
import type { TaskIdentity } from '../../model/stored/keys.ts';
import type { Services } from '../../ports/services.ts';
import { loadLane } from '../../store/lanes.ts';
import { sendWrite } from '../../store/send.ts';
import { reportFailure } from '../../store/task-events.ts';
import { loadTask } from '../../store/tasks.ts';
import { drain } from '../batch/write-inputs.ts';
import { emptyForSync } from '../copy/begin-sync.ts';
import { copyTables } from '../copy/copy-tables.ts';
import { endSync } from '../copy/end-sync.ts';
import { stepJob } from '../jobs/jobs.ts';
import { LaneSession } from '../lane/session.ts';
import { finishIntent } from '../record/intent.ts';
import { readDoubts } from '../repair/read-doubts.ts';
import { writeDoubts } from '../repair/write-doubts.ts';
import { Reshaped, TableTrouble } from '../rows/trouble.ts';
import { createTargets } from '../structure/create-target.ts';
import { renameTarget } from '../structure/rename-target.ts';
import { takeOver } from '../upgrade/take-over.ts';
import { awaitsTables, standAside, whenComplete } from './hand-over.ts';
import type { Commands } from './messages.ts';
import { pendingAmong, takeMessages } from './messages.ts';
import { recordSetback, watchForPoison } from './setbacks.ts';

/** After this long, further work goes behind the messages that are waiting. */
const BUDGET_MS = 5000;
/** More than a pool has connections, all of which may have been dropped. */
const TRANSIENT_TRIES = 6;

const isTransient = (error: unknown) =>
  (error instanceof TargetFailure && error.kind === 'transient') ||
  (error instanceof SourceFailure && error.kind === 'altered');

async function take(session: LaneSession, step: Step, pending: Commands): Promise<void> {
  const each = (deltasOf: (table: Table) => TableDelta) =>
    session.save(tablesOf(step).flatMap((table) => about(table, deltasOf(table))));
  switch (step.kind) {
    case 'take-messages':
      return takeMessages(session, pending);
    case 'create':
      return createTargets(session, step.tables);
    case 'rename-target':
      return renameTarget(session, step.tables[0] as Table);
    case 'drop-job':
      return each(() => ({ type: 'job-ended', isSilent: true }));
    case 'begin-attempt':
      return each(({ record }) => ({
        type: 'job-added',
        job: newJob({ kind: 'attempt', upTo: record.dirtySequence }),
      }));
    case 'finish-intent':
      return finishIntent(session);
    case 'hand-over':
      return session.save([{ type: 'staged', stage: 'closed' }]);
    case 'job':
      return stepJob(session, step.tables);
    case 'drain':
      return drain(session, step.tables);
    case 'empty':
      return emptyForSync(session, step.tables);
    case 'copy':
      return copyTables(session, step.tables);
    case 'end-sync':
      return endSync(session, step.tables);
    case 'read-doubts':
      return readDoubts(session, step.tables);
    case 'write-doubts':
      return writeDoubts(session, step.tables);
    case 'go-on':
      return each(() => ({ type: 'wrote' }));
    case 'rest':
      return;
  }
}

async function work(session: LaneSession, deliveries: Commands): Promise<void> {
  const deadline = session.now + BUDGET_MS;
  let [transientFailures, isStale] = [0, false];
  while (session.state.stage !== 'closed') {
    const pending = pendingAmong(session, deliveries);
    const step = nextStep(session, pending.length > 0);
    if (step.kind === 'rest') return;
    if (isStale) {
      // Only a run that got somewhere is followed by another, which bounds the chain.
      // The queue deletes a run's messages when it ends, so none may be left, however long an ALTER has taken.
      if (session.now > deadline && pending.length === 0)
        return sendWrite(session.services, { task: session.task, lane: session.id, command: { type: 'wake' } });
      await session.refreshTask();
      await session.save([]);
      isStale = false;
      continue;
    }
    try {
      await take(session, step, pending);
      [transientFailures, isStale] = [0, step.kind !== 'take-messages'];
    } catch (thrown) {
      if (thrown instanceof ServiceFailure || thrown instanceof Overtaken) throw thrown;
      isStale ||= thrown instanceof Reshaped;
      if (thrown instanceof Reshaped) continue;
      const error = thrown instanceof TableTrouble ? thrown.error : thrown;
      session.batches.clear();
      if (isTransient(error) && ++transientFailures < TRANSIENT_TRIES) continue;
      await recordSetback(session, step, thrown);
    }
  }
}

/** Handles one lane's messages, and then whatever else the lane has to do. It fails only if AWS does. */
export async function runLane(
  services: Services,
  which: TaskIdentity,
  id: string,
  deliveries: Commands,
): Promise<void> {
  let session: LaneSession | undefined;
  try {
    const task = await loadTask(services, which);
    if (!task) return;
    let lane = await loadLane(services, task, id);
    if (lane.tables.length === 0 || lane.state.stage === 'closed') return await standAside(services, lane, deliveries);
    if (awaitsTables(lane)) {
      // The last of its tables to come will wake it.
      if (pendingAmong(lane, deliveries).length === 0) return;
      lane = await whenComplete(services, lane);
    }
    session = new LaneSession(services, lane);
    if (deliveries.some(({ receiveCount }) => receiveCount > 1)) session.structures.forget();
    await session.save(await takeOver(session));
    await watchForPoison(session, deliveries);
    await work(session, deliveries);
    if (session.state.stage === 'closed')
      await standAside(services, await loadLane(services, session.task, id), deliveries);
  } catch (error) {
    const [only] = session?.tables.length === 1 ? session.tables : [];
    if (error instanceof ServiceFailure)
      await reportFailure(services, session?.task ?? which, error, { table: only && identityOfTable(only) }).catch(
        () => {},
      );
    throw error;
  } finally {
    if (session?.state.strikes && session.state.stage !== 'closed')
      await session.save([{ type: 'struck', strikes: 0 }]).catch(() => {});
  }
}
