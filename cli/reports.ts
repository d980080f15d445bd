import type { CauseCount, Operation, Table, Task } from '../client/index.ts';
import { shownHealth, showsLag } from '../client/standing.ts';
import { groupBy, sum, unique } from '../lib/general/collections.ts';
import { plural } from '../lib/general/text.ts';
import { wayBackLines } from './cutover-report.ts';
import { formatTable } from './terminal.ts';

/** The API's `ready` would be taken for a cut-over's Ready. */
export const statusOf = ({ status }: Task) => (status === 'ready' ? 'not started' : status);

const healthOf = (one: Task | Table) => shownHealth(one) ?? '-';

function lagOf(one: Task | Table): string {
  if (!showsLag(one)) return '-';
  return one.lagSeconds === null ? 'unknown' : `${one.lagSeconds} s`;
}

const MOST_LISTED = 20;

/** Messages go under the table, where there is room for all of them. One that several have is given once. */
function notes(pairs: [subject: string, message: string | null][], lead = ''): string {
  const told = groupBy(
    pairs.filter(([, message]) => message),
    ([, message]) => message,
  );
  return [...told].map(([message, own]) => `\n${named(own.map(([subject]) => subject))}${lead}: ${message}`).join('');
}

function named(subjects: string[]): string {
  return subjects.slice(0, 3).join(', ') + (subjects.length > 3 ? ` and ${subjects.length - 3} more` : '');
}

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

function syncNote({ done, total, secondsLeft }: NonNullable<Table['fullSync']>): string {
  const left = secondsLeft && (secondsLeft < 120 ? `${secondsLeft} s` : `${Math.round(secondsLeft / 60)} min`);
  return `copied ${done} of about ${total}${left ? `, about ${left} left` : ''}`;
}

function noteOf({ building, fullSync, resyncPending, nextAttemptAt, attempt, waitingFor }: Table): string {
  if (nextAttemptAt) return `attempt ${attempt} at ${nextAttemptAt.slice(11, 19)} UTC`;
  if (waitingFor.length > 0) return `waits for ${waitingFor.join(', ')}`;
  if (resyncPending) return 'resync pending';
  if (fullSync) return syncNote(fullSync);
  return building ? buildingNote(building) : '';
}

function tableRows(tables: Table[]): string {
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
  return formatTable(['table', 'status', 'health', 'lag', 'read', 'written', 'dirty', 'held', 'threshold', ''], rows);
}

/** The gravest first. A table of which none holds needs no line of its own. */
const CONCERNS: ((table: Table) => boolean)[] = [
  ({ status }) => status === 'aborted',
  ({ error, building }) => Boolean(error ?? building?.error),
  ({ counters, drift }) => counters.dirty > 0 || drift !== null,
  (table) => shownHealth(table) === 'attention',
  (table) => table.status !== 'pending' && noteOf(table) !== '',
  (table) => shownHealth(table) === 'behind' || table.status === 'paused' || table.counters.held > 0,
];

function summedUp(tables: Table[], areAll: boolean): string {
  const standings = groupBy(tables, (table) => [table.status, shownHealth(table)].filter(Boolean).join(' and '));
  const counts = [...standings].map(([standing, { length }]) =>
    standings.size > 1 ? `${length} ${standing}` : standing,
  );
  const written = plural(sum(tables.map(({ counters }) => counters.written)), 'change');
  return `${plural(tables.length, areAll ? 'table' : 'other table')}: ${counts.join(', ')}, with ${written} written. --all lists every table.`;
}

/** Leads with the tables that need attention or are under way, and sums up the rest unless `all` are wanted. */
export function tablesReport(tables: Table[], all = false): string {
  const notable = unique(CONCERNS.flatMap((concern) => tables.filter(concern)));
  const listed = all ? unique([...notable, ...tables]) : notable.slice(0, MOST_LISTED);
  const rest = tables.filter((table) => !listed.includes(table));
  // Those that share a message with a listed table are named with it.
  const messages = (of: (table: Table) => string | null, lead?: string) => {
    const shown = new Set(listed.map(of));
    return notes(
      notable.filter((table) => shown.has(of(table))).map((table) => [table.source, of(table)]),
      lead,
    );
  };
  return [
    listed.length > 0 &&
      tableRows(listed) +
        messages(({ error }) => error) +
        messages(({ building }) => building?.error ?? null) +
        messages(({ drift }) => drift, ' may differ from the source'),
    rest.length > 0 && summedUp(rest, listed.length === 0),
  ]
    .filter(Boolean)
    .join('\n\n');
}

export function summaryReport(counts: CauseCount[]): string {
  if (counts.length === 0) return 'No dirty rows.';
  return formatTable(
    ['rows', 'table', 'cause', 'column', 'waiting for them', 'would mend the target'],
    counts.map((one) => [one.count, one.table, one.cause, one.column, one.waiting, one.remedy]),
  );
}
