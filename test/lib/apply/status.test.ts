import { expect, test } from 'vitest';
import { classify, ServiceFailure, SourceFailure, TargetFailure } from '../../../lib/model/failures.ts';
import { NEW_TABLE, transitionTable } from '../../../lib/model/state/table-status.ts';
import { NEW_TASK, transitionTask } from '../../../lib/model/state/task-status.ts';

const retry = { enabled: true, attempts: 2, intervalMinutes: 1 };
const task = { status: 'running', starts: 1, restarts: 1 };
const RULES = {
  task,
  retry,
  onThreshold: 'abort-table',
  threshold: 5,
  sync: 0,
  now: 0,
  mainCause: () => ({ cause: 'check', column: null }),
};
const failed = { type: 'failed', failure: classify(new TargetFailure('unavailable', 'down')) };
const over = { thresholdCount: 5 };
const due = (attempt) => ({ mode: 'handling-dirty', attempt, attemptDue: true, error: { on: 'threshold' } });
const told = (signals) => signals.map((signal) => signal.kind ?? signal.type).join(' ');

test.each([
  [{ thresholdCount: 4 }, 'wrote', {}, 'working', ''],
  [over, 'wrote', {}, 'handling-dirty', 'timer table-retrying'],
  [over, 'wrote', { inFullSync: true }, 'aborted', 'table-aborted'],
  [over, 'wrote', { retry: { enabled: false }, onThreshold: 'abort-task' }, 'aborted', 'table-aborted abort-task'],
  [{ ...over, ...due(1) }, 'attempted', {}, 'handling-dirty', 'timer'],
  [{ ...over, ...due(2) }, 'attempted', {}, 'aborted', 'table-aborted'],
  [due(1), 'attempted', {}, 'working', 'table-recovered'],
  [{}, failed, {}, 'retrying', 'timer table-retrying'],
  [{ mode: 'retrying', attempt: 2 }, failed, { onThreshold: 'abort-task' }, 'aborted', 'table-aborted'],
  [{ mode: 'retrying', attempt: 1 }, 'wrote', {}, 'working', 'table-recovered'],
  [{ mode: 'aborted', error: { on: 'threshold' } }, 'look', {}, 'working', ''],
  [{ mode: 'aborted', error: { on: 'threshold' } }, 'look', { task: { ...task, status: 'paused' } }, 'aborted', ''],
  [{ mode: 'aborted', error: { on: 'failure' } }, 'look', {}, 'aborted', ''],
  [{ mode: 'aborted', ...over }, 'look', { task: { ...task, starts: 2 } }, 'working', ''],
  [{ mode: 'paused' }, 'look', { task: { ...task, starts: 2, restarts: 2 } }, 'paused', ''],
])('a table in %j on %j with %j is %s', (fields, event, rules, mode, signals) => {
  const state = { ...NEW_TABLE, seen: { ...task, sync: 0 }, ...fields };
  const [changed, ...sent] = transitionTable(state, event.type ? event : { type: event }, { ...RULES, ...rules });
  expect([changed.mode ?? state.mode, told(sent)]).toEqual([mode, signals]);
});

test('only the timer that is waited for makes an attempt due', () => {
  const fire = (state, timer) => transitionTable({ ...NEW_TABLE, timer: 3, ...state }, { type: 'due', timer }, RULES);
  expect([fire({ attempt: 1 }, 3), fire({ attempt: 1 }, 2), fire({}, 3)]).toEqual([[{ attemptDue: true }], [{}], [{}]]);
});

test.each([
  [new SourceFailure('network', ''), 0, 'retrying', 'timer task-retrying'],
  [new SourceFailure('network', ''), 1, 'retrying', 'timer'],
  [new SourceFailure('network', ''), 2, 'aborted', 'task-aborted'],
  [new SourceFailure('refused', ''), 0, 'aborted', 'task-aborted'],
  [new SourceFailure('slot-lost', ''), 0, 'aborted', 'task-aborted'],
  [new ServiceFailure('DynamoDB', 'refused', ''), 0, 'retrying', 'timer task-retrying'],
  [new ServiceFailure('SQS', 'network', ''), 0, 'retrying', 'timer task-retrying'],
  [new ServiceFailure('SQS', 'refused', ''), 0, 'aborted', 'task-aborted'],
  [new TypeError('quotes a row'), 0, 'aborted', 'task-aborted'],
])('a running task that meets %o after %i attempts is %s', (error, attemptsUsed, status, signals) => {
  const [changed, ...sent] = transitionTask(
    { ...NEW_TASK, status: 'running' },
    { type: 'failed', failure: classify(error), attemptsUsed },
    retry,
    0,
  );
  expect([changed.status, told(sent), changed.error.includes('quotes a row')]).toEqual([status, signals, false]);
});
