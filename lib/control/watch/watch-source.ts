// What is asked of a task's database source each minute.

import { mapAll } from '../../general/concurrency.ts';
import { isDatabase, readsLog } from '../../model/definition/definition.ts';
import { SourceFailure, TargetFailure } from '../../model/failures.ts';
import { statusOf } from '../../model/state/offers.ts';
import type { Task } from '../../model/state/task.ts';
import type { TaskIdentity } from '../../model/stored/keys.ts';
import { identityOf } from '../../model/stored/keys.ts';
import type { Services } from '../../ports/services.ts';
import { hasStructure } from '../../store/compare-structures.ts';
import { sourceOf } from '../../store/credentials.ts';
import { loadFollowed } from '../../store/followed-structure.ts';
import { refreshRelations } from '../../store/relations.ts';
import { sendRetry, sendToTable } from '../../store/send.ts';
import { loadTables } from '../../store/tables.ts';
import { loadTask } from '../../store/tasks.ts';
import { lookAtSource } from '../catalogue/look.ts';
import { lookAtStructure } from '../structure/look.ts';
import { requestBuild } from '../structure/request.ts';
import { dropAbandonedSlot, mayHaveSlot } from '../tasks/end-capture.ts';
import { followTables } from '../tasks/follow-tables.ts';
import { joinNewTables } from '../tasks/join-tables.ts';
import { requestVerify } from '../verify/request.ts';

/** A log's reader stores what it has learnt of renames only every few seconds. */
const REPEATS = { most: 4, afterSeconds: 2 };

export async function requestWatch(services: Services, task: Task): Promise<void> {
  // One that is retrying has a source that would only keep the watch waiting.
  const isAtRest = task.status === 'ready' || task.status === 'finished';
  const isIdle = task.status === 'retrying' || (isAtRest && !mayHaveSlot(task.capture));
  if (isDatabase(task.definition.source) && !isIdle)
    await sendRetry(services, { type: 'watch', task: identityOf(task) });
}

/** A writer notices what changes at its target, but the source's triggers and cascading keys decide too. */
const dependsOnSource = ({ plan }: Task) =>
  Object.values(plan.relations?.byTable ?? {}).some(({ fingerprint }) => fingerprint);

async function verifyRefreshed(services: Services, task: Task): Promise<void> {
  const due = (await loadTables(services, task, task.tables)).filter(
    (table) => table.record.needsVerify && !table.record.awaitedColumns && statusOf(task, table) === 'incremental',
  );
  if (due.length === 0) return;
  await requestVerify(services, task, { tables: due.map(({ planned }) => planned.source) }, 'Rowkeeper');
  const deltas = [{ type: 'verify-due', isDue: false } as const];
  await mapAll(due, ({ planned }) => sendToTable(services, task, planned.id, { type: 'note', deltas }));
}

async function watchStructure(services: Services, task: Task): Promise<void> {
  if (!hasStructure(task.definition)) return;
  const hasCreated = Object.values((await loadFollowed(services, task))?.tables ?? {}).some(
    ({ isCreated }) => isCreated,
  );
  if (hasCreated || task.definition.schemaChanges !== 'notify')
    await requestBuild(services, task, (await lookAtStructure(services, task)).followed);
}

/** Answers `again` if another look is still letting tables join. */
export async function watch(services: Services, given: Task, repeats = 0): Promise<'again' | undefined> {
  if (readsLog(given.definition) && given.capture.state !== 'active')
    return void (await dropAbandonedSlot(services, given));
  const source = await sourceOf(services, given);
  if (!source || given.status === 'ready' || given.status === 'finished') return;
  const isUnsettled = await followTables(services, given);
  if (isUnsettled && readsLog(given.definition) && repeats < REPEATS.most)
    await sendRetry(services, { type: 'watch', task: identityOf(given), repeats: repeats + 1 }, REPEATS.afterSeconds);
  // Before the look, so that a new table which inherits from one of the task's is not taken for a stray.
  const hasJoined = await joinNewTables(services, (await loadTask(services, given)) ?? given);
  const task = await loadTask(services, given);
  if (!task) return;
  await lookAtSource(services, task, source, 'routine');
  if (task.status !== 'running') return;
  await verifyRefreshed(services, task);
  await watchStructure(services, task);
  if (dependsOnSource(task)) await refreshRelations(services, task);
  return hasJoined ? undefined : 'again';
}

/** The reader and the tables report a database that cannot be reached, so this need not. */
export async function watchSource(services: Services, which: TaskIdentity, repeats = 0): Promise<void> {
  const task = await loadTask(services, which);
  try {
    if (task && (await watch(services, task, repeats)) === 'again' && repeats < REPEATS.most)
      await sendRetry(services, { type: 'watch', task: which, repeats: repeats + 1 }, REPEATS.afterSeconds);
  } catch (error) {
    if (!(error instanceof SourceFailure || error instanceof TargetFailure)) throw error;
    services.log.write('WARN', `The watch could not read a catalogue. ${error.message}`, { task: which.id });
  }
}
