// How a start gets hold of the source's log.

import { listed } from '../../general/text.ts';
import { SourceFailure } from '../../model/failures.ts';
import { Problem } from '../../model/problem.ts';
import type { PlannedTable } from '../../model/shaping/planned-table.ts';
import type { Task } from '../../model/state/task.ts';
import type { Services } from '../../ports/services.ts';
import type { Source } from '../../ports/source.ts';
import { readLease, resumeTokenOf } from '../../store/lease.ts';
import { reportFailure } from '../../store/task-events.ts';
import { changeTask, loadTask } from '../../store/tasks.ts';
import { differs } from './redefinition.ts';

export const changedMeanwhile = () =>
  new Problem(409, 'The task was changed or deleted while it was being started. Start it again.');

/** By its time, a resync that a fast clock took just before the log was lost would pass for one that mends the loss. */
const isResyncedSince = ({ resync }: PlannedTable, loss: number) =>
  resync?.afterLoss === undefined ? (resync?.at ?? 0) >= loss : resync.afterLoss === loss;

/** Changes were missed, so no table may go on from where it was. */
export async function gapProblems(services: Services, task: Task, source: Source): Promise<string[]> {
  if (task.capture.state === 'active') {
    await source.ping(resumeTokenOf(task, await readLease(services, task))).catch(async (error) => {
      if (error instanceof SourceFailure && error.kind === 'slot-lost') await reportFailure(services, task, error);
    });
  }
  const { state, at } = ((await loadTask(services, task)) ?? task).capture;
  if (at === undefined || state === 'active') return [];
  const stale = task.tables.filter((table) => !isResyncedSince(table, at)).map((table) => table.source);
  if (stale.length === 0) return [];
  const lost = source.slot ? 'The replication slot' : "The task's place in the source's log";
  return [`${lost} was lost, and changes with it. Resync ${listed(stale)}, then start the task.`];
}

/** The capture exists before the start answers, so that no change made after it is missed. */
export async function beginCapture(services: Services, task: Task, source: Source): Promise<void> {
  const isSameSource = (current: Task) => !differs(current.definition.source, task.definition.source);
  // Recorded first, so that a slot whose making is cut short is removed.
  const announced = await changeTask(services, task, (current) => {
    const { capture } = current;
    if (current.planId !== task.planId || capture.at !== task.capture.at) throw changedMeanwhile();
    if (capture.state === 'active') return undefined;
    return {
      fields: { capture: { ...capture, state: 'creating', since: services.clock.now(), isReleased: undefined } },
    };
  });
  if (!announced) throw changedMeanwhile();
  if (announced.capture.state === 'active') return;

  // What a lost capture left may be an invalid slot, or a slot without its publication.
  if (task.capture.at !== undefined) await source.release();
  const from = await source.capture(task.tables);
  const begun = await changeTask(services, task, (current) => {
    const { state, number, at } = current.capture;
    if (state !== 'creating' || !isSameSource(current)) return undefined;
    return { fields: { capture: { state: 'active', number: number + 1, at, from } } };
  });
  if (begun?.capture.state === 'active' && isSameSource(begun)) return;
  // Whoever deleted or moved the task looked for the slot before it was there.
  await source.release();
  throw changedMeanwhile();
}
