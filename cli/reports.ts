import type { CauseCount, Table, Task } from '../client/index.ts';
import { formatTable } from './terminal.ts';

export const tasksReport = (tasks: Task[]) =>
  formatTable(
    ['task', 'status', 'written', 'dirty', 'held', 'aborted tables', 'error'],
    tasks.map(({ id, status, counters, abortedTables, error }) => [
      id,
      status,
      counters.written,
      counters.dirty,
      counters.held,
      abortedTables,
      error,
    ]),
  );

function noteOf({ fullSync, resyncPending, nextAttemptAt, attempt }: Table): string {
  if (nextAttemptAt) return `attempt ${attempt} at ${nextAttemptAt.slice(11, 19)} UTC`;
  if (resyncPending) return 'resync pending';
  return fullSync ? `copied ${fullSync.done} of about ${fullSync.total}` : '';
}

export function tablesReport(tables: Table[]): string {
  const rows = tables.map((table) => {
    const { read, written, dirty, held } = table.counters;
    return [
      table.source,
      table.status,
      read,
      written,
      dirty,
      held,
      `${table.thresholdCount}/${table.dirtyThreshold}`,
      noteOf(table),
    ];
  });
  const errors = tables.filter(({ error }) => error).map(({ source, error }) => `\n${source}: ${error}`);
  return formatTable(['table', 'status', 'read', 'written', 'dirty', 'held', 'threshold', ''], rows) + errors.join('');
}

export function summaryReport(counts: CauseCount[]): string {
  if (counts.length === 0) return 'No dirty rows.';
  return formatTable(
    ['rows', 'table', 'cause', 'column', 'would mend the target'],
    counts.map((one) => [one.count, one.table, one.cause, one.column, one.remedy]),
  );
}
