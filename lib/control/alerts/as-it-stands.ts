// An alert waits for its window, and a channel may be tried again long after. So it is checked against the present
// before it is recorded, and before each delivery.

import { sum } from '../../general/collections.ts';
import type { AlertCause } from '../../model/definition/alert-event.ts';
import { laneOf } from '../../model/relations/relations.ts';
import { shownName } from '../../model/shaping/planned-table.ts';
import { isFailing, laggingAmong, largestLag } from '../../model/state/health.ts';
import type { TableStatus } from '../../model/state/offers.ts';
import { statusOf } from '../../model/state/offers.ts';
import type { Table } from '../../model/state/table.ts';
import { mainCause } from '../../model/state/table.ts';
import type { Task } from '../../model/state/task.ts';
import type { Attempts, TaskStatus } from '../../model/state/task-status.ts';
import type { Services } from '../../ports/services.ts';
import { rootsOf } from '../../store/root-rows.ts';
import { currentTables, standingTables } from '../../store/standing.ts';
import type { AlertFacts, AlertState, RootRows } from './facts.ts';

const STATE_OF_STATUS: Record<TableStatus | TaskStatus, AlertState> = {
  ready: 'paused',
  pending: 'paused',
  paused: 'paused',
  finished: 'paused',
  running: 'working',
  'full-sync': 'working',
  incremental: 'working',
  'handling-dirty': 'retrying',
  retrying: 'retrying',
  aborted: 'aborted',
};

const MOST_ROOTS = 3;
const NEEDS = { gap: 'repair', absent: 'name' } as const;

/** A status keeps only its error's words, so the rest of what was told holds only while those are the same. */
function failureNow(told: AlertCause | undefined, message: string, attempts: Attempts, task: Task): AlertCause {
  const old = told?.type === 'failure' ? told : undefined;
  const outlasted = attempts.attempt > task.definition.retry.attempts ? old?.outlasted : undefined;
  return { type: 'failure', origin: old?.message === message ? old.origin : undefined, message, outlasted };
}

function causeOfTask(task: Task, told: AlertCause | undefined): AlertCause | undefined {
  if (task.error === null) return undefined;
  // The task's error only repeats in English what the table that aborted it has told.
  if (told?.type === 'threshold' && task.status === 'aborted') return told;
  return failureNow(told, task.error, task, task);
}

function causeOfTable(task: Task, { record }: Table, told: AlertCause | undefined): AlertCause | undefined {
  const { error } = record;
  if (!error) return undefined;
  if (error.on === 'threshold') return { ...mainCause(record), type: 'threshold', count: record.thresholdCount };
  if (error.on === 'gap' || error.on === 'absent')
    return { type: 'failure', origin: 'source', message: error.message, needs: NEEDS[error.on] };
  return failureNow(told, error.message, record, task);
}

/** A table that has aborted goes first, as it does for the next step. */
function causeAmong(task: Task, tables: Table[], told: AlertCause | undefined): AlertCause | undefined {
  const failing = tables.filter(({ record }) => record.error);
  const worst = failing.find(({ record }) => record.mode === 'aborted') ?? failing[0];
  return worst ? causeOfTable(task, worst, told) : causeOfTask(task, undefined);
}

/** Undefined for tables whose records were stored without the time. */
const lastRecovery = (tables: Table[]) =>
  Math.max(0, ...tables.map(({ record }) => record.recoveredAt ?? 0)) || undefined;

/** A retry or an abort did happen, so it is told in any case, with what has become of it. */
const withOutcome = (facts: AlertFacts, states: AlertState[], present?: AlertCause, ended?: number): AlertFacts => ({
  ...facts,
  states: states.every((state) => facts.kind.endsWith(state)) ? undefined : states,
  cause: present ?? facts.cause,
  isOver: !present,
  ended: present ? undefined : ended,
});

function about(facts: AlertFacts, tables: Table[], cause = facts.cause): AlertFacts | undefined {
  if (tables.length === 0) return undefined;
  const planned = tables.map((table) => table.planned);
  return {
    ...facts,
    cause,
    tables: planned.flatMap((table) => shownName(table) ?? []),
    tableIds: planned.map(({ id }) => id),
  };
}

function aboutDirtyRows(facts: AlertFacts, tables: Table[]): AlertFacts | undefined {
  const dirty = tables.filter(({ record }) => record.counters.dirty > 0);
  const [most] = dirty.map(({ record }) => mainCause(record)).sort((a, b) => b.count - a.count);
  return (
    most &&
    about(facts, dirty, { type: 'dirty', ...most, count: sum(dirty.map(({ record }) => record.counters.dirty)) })
  );
}

async function checked(services: Services, task: Task, facts: AlertFacts): Promise<AlertFacts | undefined> {
  const { kind, tableIds } = facts;
  const resumed = task.status === 'running' ? task.runningSince : undefined;
  if (kind === 'task-recovered') return resumed === undefined ? undefined : { ...facts, ended: resumed };
  if (kind === 'task-retrying' || kind === 'task-aborted')
    return withOutcome(facts, [STATE_OF_STATUS[task.status]], causeOfTask(task, facts.cause), resumed);
  if (kind === 'lagging') {
    const behind = laggingAmong(task, await standingTables(services, task));
    const seconds = largestLag(behind.map(({ lagSeconds }) => lagSeconds));
    return about(facts, behind, { type: 'lag', seconds, limit: task.definition.maxLagSeconds });
  }
  if (!tableIds) return facts;

  const tables = await currentTables(
    services,
    task,
    tableIds.flatMap((id) => task.byId.get(id) ?? []),
  );
  if (kind === 'dirty-rows') return aboutDirtyRows(facts, tables);
  if (kind === 'table-recovered') {
    const recovered = tables.filter((table) => !isFailing(task, table));
    return about({ ...facts, ended: lastRecovery(recovered) }, recovered);
  }
  if (kind === 'drift') {
    const drifted = tables.filter(({ record }) => record.drift !== null);
    return about(facts, drifted, { type: 'drift', message: drifted[0]?.record.drift ?? '' });
  }
  const states = tables.map((table) => STATE_OF_STATUS[statusOf(task, table)]);
  return withOutcome(facts, states, causeAmong(task, tables, facts.cause), lastRecovery(tables));
}

/** A row waits only for one of its own lane. A task's alert is about all lanes. */
async function rootsBehind(services: Services, task: Task, { tableIds = [] }: AlertFacts): Promise<RootRows[]> {
  const lanes = new Set(tableIds.map((id) => laneOf(task, id)));
  const related = task.tables.filter(({ id }) => lanes.size === 0 || lanes.has(laneOf(task, id)));
  return (await rootsOf(services, task))
    .filter(({ table }) => related.some(({ source }) => source === table))
    .slice(0, MOST_ROOTS)
    .map(({ table, cause, column, count, waiting }) => ({ table, cause, column, count, waiting }));
}

/** Undefined if it is no longer true of any of its tables. */
export async function asItStands(services: Services, task: Task, given: AlertFacts): Promise<AlertFacts | undefined> {
  const facts = await checked(services, task, given);
  if (!facts) return undefined;
  const isOfDirtyRows = !facts.isOver && (facts.cause?.type === 'dirty' || facts.cause?.type === 'threshold');
  return { ...facts, roots: isOfDirtyRows ? await rootsBehind(services, task, facts) : undefined };
}
