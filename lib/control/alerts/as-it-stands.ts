// An alert waits for its window, and a channel may be tried again long after. So it is checked against the present
// before it is recorded, and before each delivery.

import { sum } from '../../general/collections.ts';
import { shownName } from '../../model/shaping/planned-table.ts';
import { isFailing, laggingAmong, largestLag } from '../../model/state/health.ts';
import type { TableStatus } from '../../model/state/offers.ts';
import { statusOf } from '../../model/state/offers.ts';
import type { Table } from '../../model/state/table.ts';
import { mainCause } from '../../model/state/table.ts';
import type { Task } from '../../model/state/task.ts';
import type { TaskStatus } from '../../model/state/task-status.ts';
import type { Services } from '../../ports/services.ts';
import { currentTables, standingTables } from '../../store/standing.ts';
import type { AlertFacts } from './compose.ts';
import type { AlertState } from './wording.ts';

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

/** A retry or an abort did happen, so it is told in any case, with what has become of it. */
const withStates = (facts: AlertFacts, states: AlertState[]): AlertFacts => ({
  ...facts,
  states: states.every((state) => facts.kind.endsWith(state)) ? undefined : states,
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

/** Undefined if it is no longer true of any of its tables. */
export async function asItStands(services: Services, task: Task, facts: AlertFacts): Promise<AlertFacts | undefined> {
  const { kind, tableIds } = facts;
  if (kind === 'task-retrying' || kind === 'task-aborted') return withStates(facts, [STATE_OF_STATUS[task.status]]);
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
  if (kind === 'table-recovered')
    return about(
      facts,
      tables.filter((table) => !isFailing(task, table)),
    );
  if (kind === 'drift') {
    const drifted = tables.filter(({ record }) => record.drift !== null);
    return about(facts, drifted, { type: 'drift', message: drifted[0]?.record.drift ?? '' });
  }
  return withStates(
    facts,
    tables.map((table) => STATE_OF_STATUS[statusOf(task, table)]),
  );
}
