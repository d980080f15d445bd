// A table's statuses, as pure transitions. docs/statuses.md shows them as a table.

import type { AlertCause } from '../definition/alert-event.ts';
import type { Definition } from '../definition/definition.ts';
import type { Failure } from '../failures.ts';
import { type Attempts, nextAttempt, noAttempt, retryAlerts, type Signal, type TaskState } from './task-status.ts';

export interface TableState extends Attempts {
  /** Its own state. The status that it shows also depends on its task and its full sync. */
  mode: 'working' | 'handling-dirty' | 'retrying' | 'paused' | 'aborted';
  /**
   * - `blocked`: skipping the first held change would help.
   * - `gap`: it has missed changes, so a start is not enough.
   * - `absent`: the source has no table of its name, and the next to have it may be another.
   */
  error: { on: 'threshold' | 'failure' | 'blocked' | 'gap' | 'absent'; message: string } | null;
  /** When its last error ended. */
  recoveredAt?: number;
  attemptDue: boolean;
  /** The standing dirty rows that carry the current `epoch`. */
  thresholdCount: number;
  epoch: number;
  /** The task's counts and the table's sync number, when it last looked. */
  seen: Pick<TaskState, 'starts' | 'restarts'> & { sync: number };
}

export interface Rules extends Pick<Definition, 'retry' | 'onThreshold'> {
  task: Pick<TaskState, 'status' | 'starts' | 'restarts'>;
  threshold: number;
  sync: number;
  inFullSync: boolean;
  /** An ignore or a retry is under way, so the count is not final. */
  isBeingHandled: boolean;
  /** What most of its dirty rows have in common. */
  mainCause(): AlertCause & { type: 'threshold' | 'dirty' };
  now: number;
}

export type TableEvent =
  | { type: 'look' | 'start' | 'pause' | 'handle' | 'wrote' | 'healed' | 'attempted' | 'repaired' | 'regained-name' }
  | { type: 'missed-changes' | 'lost-name'; message: string }
  | { type: 'due'; timer: number }
  | { type: 'failed'; failure: Failure; blocked: boolean };

export type TableSignal = Signal | { type: 'abort-task'; cause: AlertCause };
export type Transition = [Partial<TableState>, ...TableSignal[]];

export const NEW_TABLE: Omit<TableState, 'seen'> = {
  mode: 'working',
  error: null,
  attempt: 0,
  nextAttemptAt: null,
  attemptDue: false,
  timer: 0,
  thresholdCount: 0,
  epoch: 0,
};

const hasGap = ({ error }: TableState) => error?.on === 'gap';
export const ignoresStarts = (state: TableState) => hasGap(state) || state.error?.on === 'absent';
const rest = (state: TableState) => ({ ...noAttempt(state), attemptDue: false });
const working = (state: TableState) => ({ ...rest(state), mode: 'working', error: null }) as const;
const countReset = ({ epoch }: TableState) => ({ thresholdCount: 0, epoch: epoch + 1 });
const started = (state: TableState) => ({ ...working(state), ...countReset(state) });
const recovered = (state: TableState): Transition => [working(state), { type: 'alert', kind: 'table-recovered' }];

/** Waits for the next attempt in `mode`, or aborts if there is none. */
function setBack(
  state: TableState,
  rules: Rules,
  mode: 'handling-dirty' | 'retrying' | 'aborted',
  error: NonNullable<TableState['error']>,
  cause: AlertCause,
): Transition {
  const used = state.mode === mode ? state.attempt : 0;
  const attempts = mode === 'aborted' ? undefined : nextAttempt(state, used, rules.retry, rules.now, cause);
  if (attempts) {
    const alerts = retryAlerts('table-retrying', used, rules.retry, cause);
    return [{ ...attempts, attemptDue: false, mode, error }, { type: 'timer' }, ...alerts];
  }
  const escalation: TableSignal[] =
    error.on === 'threshold' && rules.onThreshold === 'abort-task' ? [{ type: 'abort-task', cause }] : [];
  return [{ ...rest(state), mode: 'aborted', error }, { type: 'alert', kind: 'table-aborted', cause }, ...escalation];
}

function overThreshold(state: TableState, rules: Rules): Transition {
  const cause = { ...rules.mainCause(), type: 'threshold' as const, count: state.thresholdCount };
  const most = `${cause.cause}${cause.column ? ` in column "${cause.column}"` : ''}`;
  const message = `${state.thresholdCount} dirty rows reached the threshold of ${rules.threshold}; the main cause is ${most}.`;
  return setBack(state, rules, rules.inFullSync ? 'aborted' : 'handling-dirty', { on: 'threshold', message }, cause);
}

/** Catches up with the task's starts, a resync, and the count against the threshold. */
function look(state: TableState, rules: Rules): Transition {
  const { task, sync } = rules;
  const { seen, mode } = state;
  if (seen.starts !== task.starts || seen.sync !== sync) {
    const isStarted = ignoresStarts(state)
      ? seen.sync !== sync
      : mode === 'aborted' || (mode !== 'paused' && (seen.restarts !== task.restarts || seen.sync !== sync));
    return [{ ...(isStarted && started(state)), seen: { starts: task.starts, restarts: task.restarts, sync } }];
  }
  if (task.status !== 'running' || rules.isBeingHandled) return [{}];
  const isOver = state.thresholdCount >= rules.threshold;
  if (mode === 'working' && isOver) return overThreshold(state, rules);
  return mode !== 'paused' && state.error?.on === 'threshold' && !isOver ? [working(state)] : [{}];
}

function transition(state: TableState, event: TableEvent, rules: Rules): Transition {
  const { mode } = state;
  const isOver = state.thresholdCount >= rules.threshold;
  switch (event.type) {
    case 'look':
      return look(state, rules);
    case 'start':
      return mode === 'working' || ignoresStarts(state) ? [{}] : [started(state)];
    case 'pause':
      return ignoresStarts(state) ? [{}] : [{ ...rest(state), mode: 'paused' }];
    case 'missed-changes': {
      const { message } = event;
      const error = { on: 'gap', message } as const;
      if (hasGap(state)) return [{ error }];
      return setBack(state, rules, 'aborted', error, { type: 'failure', origin: 'source', message, needs: 'repair' });
    }
    case 'lost-name': {
      const { message } = event;
      const cause = { type: 'failure', origin: 'source', message, needs: 'name' } as const;
      return ignoresStarts(state) ? [{}] : setBack(state, rules, 'aborted', { on: 'absent', message }, cause);
    }
    case 'regained-name':
      return state.error?.on === 'absent' ? recovered(state) : [{}];
    case 'repaired':
      return hasGap(state) ? [started(state)] : [{}];
    case 'handle':
      return [countReset(state)];
    case 'due':
      return event.timer === state.timer && state.attempt > 0 ? [{ attemptDue: true }] : [{}];
    case 'wrote':
      if (mode === 'retrying') return recovered(state);
      return mode === 'working' && isOver ? overThreshold(state, rules) : [{}];
    case 'healed':
      return mode === 'handling-dirty' && !isOver ? recovered(state) : [{}];
    case 'attempted':
      if (mode !== 'handling-dirty' || !state.attemptDue) return [{}];
      return isOver ? overThreshold(state, rules) : recovered(state);
    case 'failed': {
      if (mode !== 'working' && mode !== 'retrying') return [{}];
      const { origin, message, retry } = event.failure;
      const error = { on: event.blocked ? 'blocked' : 'failure', message } as const;
      return setBack(state, rules, retry ? 'retrying' : 'aborted', error, { type: 'failure', origin, message });
    }
  }
}

export function transitionTable(state: TableState, event: TableEvent, rules: Rules): Transition {
  const [fields, ...signals] = transition(state, event, rules);
  return [state.error && fields.error === null ? { ...fields, recoveredAt: rules.now } : fields, ...signals];
}
