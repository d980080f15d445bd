// What a table shows, and which actions it offers. The API enforces the same rules that it lists.

import { isDatabase, readsLog } from '../definition/definition.ts';
import { isBag, isTaskTable } from '../shaping/planned-table.ts';
import { isSyncing } from './sync.ts';
import { rulesFor, type Table } from './table.ts';
import { transitionTable } from './table-status.ts';
import type { Task } from './task.ts';

export const TABLE_STATUSES = [
  'pending',
  'full-sync',
  'incremental',
  'handling-dirty',
  'retrying',
  'paused',
  'aborted',
  'finished',
] as const;
export type TableStatus = (typeof TABLE_STATUSES)[number];

export const TABLE_ACTIONS = ['ignore', 'retry', 'resync', 'export', 'skip'] as const;
export type TableAction = (typeof TABLE_ACTIONS)[number];

export const REFUSALS = {
  'no-dirty-rows': 'it has no dirty rows',
  'not-retryable': 'its dirty rows are all malformed, and can only be ignored or exported',
  'wrong-status': 'it must be incremental or aborted',
  'no-source': 'only a PostgreSQL or MySQL source can be read again; push and Kafka sources keep no copy of the table',
  'no-snapshot': 'it has no key, and nothing could tell which pushed changes a copy has already',
  'task-status': 'the task must be running, paused or aborted',
  'not-blocked': 'it has not aborted on a held change',
} as const;
export type Refusal = keyof typeof REFUSALS;

/** The table as it will be once it has seen its task's latest start. */
export function caughtUp(task: Task, table: Table, now: number): Table {
  const { starts, sync } = table.record.seen;
  if (starts === task.starts && sync === table.planned.sync) return table;
  const [fields] = transitionTable(table.record, { type: 'look' }, rulesFor(task, table, now));
  return { ...table, record: { ...table.record, ...fields } };
}

export function statusOf(task: Task, table: Table): TableStatus {
  const { mode } = table.record;
  if (task.status === 'finished') return task.status;
  if (mode === 'paused' || mode === 'aborted') return mode;
  if (task.status !== 'running') return task.status === 'ready' ? 'pending' : task.status;
  if (mode !== 'working') return mode;
  return isSyncing(table) ? 'full-sync' : 'incremental';
}

/** Why the action is not offered; undefined if it is. */
export function refusalOf(task: Task, table: Table, action: TableAction): Refusal | undefined {
  const { counters, causes, mode, error, backlog } = table.record;
  const isTaskOwn = isTaskTable(table.planned);
  const isAtRest = isTaskOwn || ['incremental', 'aborted'].includes(statusOf(task, table));
  switch (action) {
    case 'export':
      return counters.dirty > 0 ? undefined : 'no-dirty-rows';
    case 'ignore':
      return refusalOf(task, table, 'export') ?? (isAtRest ? undefined : 'wrong-status');
    case 'retry':
      return (
        refusalOf(task, table, 'ignore') ??
        (causes.some(({ cause }) => cause !== 'malformed') ? undefined : 'not-retryable')
      );
    case 'resync':
      if (!isDatabase(task.definition.source) || isTaskOwn) return 'no-source';
      if (isBag(table.planned) && !readsLog(task.definition)) return 'no-snapshot';
      if (task.status === 'running') return isAtRest ? undefined : 'wrong-status';
      return task.status === 'paused' || task.status === 'aborted' ? undefined : 'task-status';
    case 'skip':
      return mode === 'aborted' && error?.on === 'blocked' && backlog ? undefined : 'not-blocked';
  }
}
