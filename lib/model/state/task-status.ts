// A task's statuses, as pure transitions. docs/statuses.md shows them as a table.
import type { AlertCause, AlertKind } from '../definition/alert-event.ts';
import type { Definition } from '../definition/definition.ts';
import type { Failure } from '../failures.ts';

export const TASK_STATUSES = ['ready', 'running', 'paused', 'retrying', 'aborted', 'finished'] as const;
export type TaskStatus = (typeof TASK_STATUSES)[number];

export interface Attempts {
  /** The automatic attempt that is being waited for, else 0. */
  attempt: number;
  nextAttemptAt: number | null;
  /** The number of the only timer that counts. */
  timer: number;
  /** When the failure came that the first attempt followed. */
  failingSince?: number;
}

export interface TaskState extends Attempts {
  status: TaskStatus;
  error: string | null;
  runningSince: number;
  /** Tables compare these counts with their own copies, so a start needs to reach no table to hold for it. */
  starts: number;
  /** Starts by an operator of a task that was not running. */
  restarts: number;
  /** Every change to `running`. */
  runs: number;
}

export type TaskEvent =
  | { type: 'start' | 'pause' | 'recovered' | 'finish' }
  | { type: 'failed'; failure: Failure; attemptsUsed: number; cause?: AlertCause };

export type Signal = { type: 'alert'; kind: AlertKind; cause?: AlertCause } | { type: 'timer' } | { type: 'wake' };

export const NEW_TASK: TaskState = {
  status: 'ready',
  error: null,
  attempt: 0,
  nextAttemptAt: null,
  timer: 0,
  runningSince: 0,
  starts: 0,
  restarts: 0,
  runs: 0,
};

/** A timer may fire a minute late, and an outage is to be tried at least every 15. */
const LONGEST_WAIT_MINUTES = 14;

export const noAttempt = ({ timer }: Attempts): Attempts => ({
  attempt: 0,
  nextAttemptAt: null,
  timer: timer + 1,
  failingSince: undefined,
});

/** Undefined when none is left. Only an outage is tried past its attempts, since dirty rows do not mend by waiting. */
export function nextAttempt(
  state: Attempts,
  used: number,
  retry: Definition['retry'],
  now: number,
  cause?: AlertCause,
): Attempts | undefined {
  const hasRunOut = used >= retry.attempts;
  const keepsTrying = retry.afterAttempts === 'keep-trying' && cause?.type === 'failure';
  if (!retry.enabled || (hasRunOut && !keepsTrying)) return undefined;
  const minutes = hasRunOut ? Math.min(retry.intervalMinutes, LONGEST_WAIT_MINUTES) : retry.intervalMinutes;
  return {
    attempt: used + 1,
    nextAttemptAt: now + minutes * 60_000,
    timer: state.timer + 1,
    failingSince: state.failingSince ?? now,
  };
}

/** Trouble is alerted when it begins, and again when it has outlasted its attempts. */
export function retryAlerts(kind: AlertKind, used: number, retry: Definition['retry'], cause: AlertCause): Signal[] {
  if (used === 0) return [{ type: 'alert', kind, cause }];
  const outlasts = used === retry.attempts && cause.type === 'failure';
  return outlasts ? [{ type: 'alert', kind, cause: { ...cause, outlasted: true } }] : [];
}

export const isActive = (status: TaskStatus) => status === 'running' || status === 'retrying';

export function transitionTask(
  state: TaskState,
  event: TaskEvent,
  retry: Definition['retry'],
  now: number,
): [Partial<TaskState>, ...Signal[]] {
  if (state.status === 'finished') return [{}];
  const running = {
    ...noAttempt(state),
    status: 'running',
    error: null,
    runningSince: now,
    runs: state.runs + 1,
  } as const;
  switch (event.type) {
    case 'start':
      if (state.status === 'running') return [{ starts: state.starts + 1 }, { type: 'wake' }];
      return [{ ...running, starts: state.starts + 1, restarts: state.restarts + 1 }, { type: 'wake' }];
    case 'pause':
      return [{ ...noAttempt(state), status: 'paused' }];
    case 'finish':
      return [{ ...noAttempt(state), status: 'finished' }];
    case 'recovered':
      return state.status === 'retrying'
        ? [running, { type: 'wake' }, { type: 'alert', kind: 'task-recovered' }]
        : [{}];
    case 'failed': {
      if (!isActive(state.status)) return [{}];
      const { origin, message: error } = event.failure;
      const cause = event.cause ?? { type: 'failure', origin, message: error };
      const attempts = event.failure.retry ? nextAttempt(state, event.attemptsUsed, retry, now, cause) : undefined;
      if (!attempts)
        return [
          { ...noAttempt(state), status: 'aborted', error },
          { type: 'alert', kind: 'task-aborted', cause },
        ];
      const alerts = retryAlerts('task-retrying', event.attemptsUsed, retry, cause);
      return [{ ...attempts, status: 'retrying', error }, { type: 'timer' }, ...alerts];
    }
  }
}
