// Joins the task's pure transitions to its record.

import { readsLog } from '../model/definition/definition.ts';
import { classify } from '../model/failures.ts';
import type { Effect, LogLine } from '../model/state/effects.ts';
import type { FailureReport } from '../model/state/messages.ts';
import type { Task } from '../model/state/task.ts';
import type { TaskEvent, TaskState } from '../model/state/task-status.ts';
import { transitionTask } from '../model/state/task-status.ts';
import type { TaskIdentity } from '../model/stored/keys.ts';
import type { Services } from '../ports/services.ts';
import { sendWrite } from './send.ts';
import { changeTask, type TaskChange } from './tasks.ts';

function describe(event: TaskEvent, { status, attempt, error }: TaskState): LogLine[] {
  if (event.type === 'recovered') return [{ level: 'WARN', message: 'The retry succeeded, and the task runs again' }];
  if (event.type !== 'failed') return [];
  if (status === 'aborted') return [{ level: 'ERROR', message: `The task aborted. ${error}` }];
  return [{ level: 'WARN', message: `The task waits for attempt ${attempt}. ${error}` }];
}

export function changeFor(
  services: Services,
  task: Task,
  event: TaskEvent,
  table?: FailureReport['table'],
): TaskChange {
  const at = services.clock.now();
  const [fields, ...signals] = transitionTask(task, event, task.definition.retry, at);
  const next = { ...task, ...fields };
  const effects = signals.flatMap((signal): Effect[] => {
    if (signal.type === 'timer') return [{ type: 'timer', timer: next.timer, at: next.nextAttemptAt ?? at }];
    if (signal.type === 'alert')
      return [
        {
          type: 'alert',
          event: { id: services.newId(), kind: signal.kind, cause: signal.cause, at, since: task.failingSince, table },
        },
      ];
    const wake: Effect = { type: 'tell-task', command: { type: 'wake-tables' } };
    return readsLog(task.definition) ? [wake, { type: 'start-reader' }] : [wake];
  });
  return { fields, effects, log: next.timer === task.timer ? [] : describe(event, next) };
}

/** `isAttempt` marks the outcome of the attempt that the task was waiting for. */
export function failureChange(
  services: Services,
  task: Task,
  report: FailureReport,
  isAttempt = false,
): TaskChange | undefined {
  const { failure, at, run, attemptsUsed = 0, cause, table } = report;
  // A report that waited in the queue while the task was started again is about a run that is over.
  if (run === undefined ? at < task.runningSince : run < task.runs) return undefined;
  const isNewLoss = failure.origin === 'slot' && task.capture.state === 'active';
  const loss = isNewLoss ? { capture: { ...task.capture, state: 'lost' as const, at } } : undefined;
  const counts = task.status === 'running' || (task.status === 'retrying' && (isAttempt || !failure.retry));
  if (!counts) return loss && { fields: { ...loss, error: failure.message } };
  const used = isAttempt ? task.attempt : attemptsUsed;
  const change = changeFor(services, task, { type: 'failed', failure, attemptsUsed: used, cause }, table);
  return { ...change, fields: { ...change.fields, ...loss } };
}

export const recordFailure = (services: Services, task: TaskIdentity, report: FailureReport) =>
  changeTask(services, task, (current) => failureChange(services, current, report));

/** Through the store if it works, else through the queue. It fails only if both do. */
export async function reportFailure(
  services: Services,
  task: TaskIdentity & { runs?: number },
  error: unknown,
  details: Pick<FailureReport, 'attemptsUsed' | 'table'> = {},
): Promise<void> {
  const report = { failure: classify(error), at: services.clock.now(), run: task.runs, ...details };
  try {
    await recordFailure(services, task, report);
  } catch {
    const oncePerMinute = `failed-${report.failure.origin}-${report.run ?? ''}-${Math.floor(report.at / 60_000)}`;
    await sendWrite(services, { task, command: { type: 'failed', report } }, oncePerMinute);
  }
}
