import type { CauseCount, Operation, Table, Task } from '../client/index.ts';
import { shownHealth, showsLag } from '../client/standing.ts';
import { wayBackLines } from './cutover-report.ts';
import { formatTable } from './terminal.ts';

/** The API's `ready` would be taken for a cut-over's Ready. */
export const statusOf = ({ status }: Task) => (status === 'ready' ? 'not started' : status);

const healthOf = (one: Task | Table) => shownHealth(one) ?? '-';

function lagOf(one: Task | Table): string {
  if (!showsLag(one)) return '-';
  return one.lagSeconds === null ? 'unknown' : `${one.lagSeconds} s`;
}

/** Messages go under the table, where there is room for all of them. */
const notes = (pairs: [subject: string, message: string | null][]) =>
  pairs.flatMap(([subject, message]) => (message ? `\n${subject}: ${message}` : [])).join('');

export function tasksReport(tasks: Task[]): string {
  const rows = tasks.map((task) => {
    const { written, dirty, held } = task.counters;
    return [task.id, statusOf(task), healthOf(task), lagOf(task), written, dirty, held, task.abortedTables];
  });
  const head = ['task', 'status', 'health', 'lag', 'written', 'dirty', 'held', 'aborted tables'];
  return formatTable(head, rows) + notes(tasks.map(({ id, error }) => [id, error]));
}

/** What is said of one task, under its tables. A cut-over that is under way has made no mark on the task yet. */
export function taskNotes({ cutover, notices }: Task, latestCutover?: Operation): string[] {
  const { createdAt, status, result } = latestCutover ?? {};
  const ending = result?.ready ? 'was ready' : status === 'failed' ? 'failed' : 'was not ready';
  return [
    ...(createdAt
      ? [`The cut-over of ${createdAt.slice(0, 19).replace('T', ' ')} UTC ${result ? ending : 'is under way'}.`]
      : []),
    ...(cutover?.reverseTask ? wayBackLines(cutover.reverseTask) : []),
    ...notices,
  ];
}

function buildingNote({ done, total, current, share }: NonNullable<Table['building']>): string {
  const percent = share === null ? '' : ` (${Math.floor(100 * share)}%)`;
  return `built ${done} of ${total} indexes and constraints${current ? `, now ${current}${percent}` : ''}`;
}

function noteOf({ building, fullSync, resyncPending, nextAttemptAt, attempt, waitingFor }: Table): string {
  if (nextAttemptAt) return `attempt ${attempt} at ${nextAttemptAt.slice(11, 19)} UTC`;
  if (waitingFor.length > 0) return `waits for ${waitingFor.join(', ')}`;
  if (resyncPending) return 'resync pending';
  if (fullSync) return `copied ${fullSync.done} of about ${fullSync.total}`;
  return building ? buildingNote(building) : '';
}

export function tablesReport(tables: Table[]): string {
  const rows = tables.map((table) => {
    const { read, written, dirty, held } = table.counters;
    return [
      table.source,
      table.status,
      healthOf(table),
      lagOf(table),
      read,
      written,
      dirty,
      held,
      `${table.thresholdCount}/${table.dirtyThreshold}`,
      noteOf(table),
    ];
  });
  return (
    formatTable(['table', 'status', 'health', 'lag', 'read', 'written', 'dirty', 'held', 'threshold', ''], rows) +
    notes(tables.map(({ source, error }) => [source, error])) +
    notes(tables.map(({ source, building }) => [source, building?.error ?? null])) +
    notes(tables.map(({ source, drift }) => [`${source} may differ from its source`, drift]))
  );
}

export function summaryReport(counts: CauseCount[]): string {
  if (counts.length === 0) return 'No dirty rows.';
  return formatTable(
    ['rows', 'table', 'cause', 'column', 'waiting for them', 'would mend the target'],
    counts.map((one) => [one.count, one.table, one.cause, one.column, one.waiting, one.remedy]),
  );
}
