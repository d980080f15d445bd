// What may change in a task that exists.

import { isDeepStrictEqual } from 'node:util';
import { unique } from '../../general/collections.ts';
import { listed } from '../../general/text.ts';
import { addressOf } from '../../model/definition/address.ts';
import type { Definition, TableDefinition } from '../../model/definition/definition.ts';
import type { Rules } from '../../model/definition/table-entry.ts';
import { namedBy, RULE_FIELDS, withholds } from '../../model/definition/table-entry.ts';
import { patternsOver, tableOf } from '../../model/definition/table-patterns.ts';
import { matchesTable } from '../../model/definition/wildcards.ts';
import { Problem } from '../../model/problem.ts';
import type { Plan } from '../../model/relations/plan.ts';
import { laneOf } from '../../model/relations/relations.ts';
import type { RuledTable } from '../../model/shaping/column-rules.ts';
import { keptColumns } from '../../model/shaping/column-rules.ts';
import type { PlannedTable } from '../../model/shaping/planned-table.ts';
import { isBag } from '../../model/shaping/planned-table.ts';
import { exposedColumns } from '../../model/shaping/withheld.ts';
import type { Effect } from '../../model/state/effects.ts';
import { drifted } from '../../model/state/gaps.ts';
import { cleanUpOf, lossOf } from '../../model/state/removal.ts';
import { awaitsEmptying, needsSync } from '../../model/state/sync.ts';
import type { Table } from '../../model/state/table.ts';
import type { Task } from '../../model/state/task.ts';
import type { Services } from '../../ports/services.ts';
import { loadTables } from '../../store/tables.ts';

export const differs = (a: unknown, b: unknown) =>
  !isDeepStrictEqual(JSON.parse(JSON.stringify(a ?? null)), JSON.parse(JSON.stringify(b ?? null)));

/** Where a connection leads, whoever logs in. */
function withoutLogin(place: Definition['source'] | Definition['target']) {
  const rest = { ...place, secretArn: undefined, ca: undefined, iam: undefined };
  if (!('url' in place) || !place.url) return rest;
  const { host, pathname } = new URL(place.url);
  return { ...rest, url: `${host}${pathname}` };
}

/** The stored plan, with each table marked if the target moves, so that the next start looks at what is there. */
export async function afterMove(services: Services, task: Task, old: Definition, next: Definition): Promise<Plan> {
  if (task.status === 'ready' || addressOf(old.target) === addressOf(next.target)) return task.plan;
  const syncing = (await loadTables(services, task, task.tables)).filter(needsSync).map(({ planned }) => planned.id);
  // A first sync that was under way starts anew, so that it asks before it empties a table in the new place.
  const moved = (table: PlannedTable): PlannedTable =>
    syncing.includes(table.id) && !table.resync ? { ...table, sync: table.sync + 1 } : { ...table, targetMoved: true };
  const departed = task.plan.departed?.map((table) => ({ ...table, target: '' }));
  return { ...task.plan, tables: task.plan.tables.map(moved), departed };
}

/** The changes that need the task to be paused. */
export function frozenChanges(task: Task, old: Definition, next: Definition, tables: PlannedTable[]): string[] {
  const fixedPart = ({
    name,
    dirtyThreshold,
    onThreshold,
    maxLagSeconds,
    verify,
    retry,
    notify,
    tables,
    source,
    target,
    ...rest
  }: Definition) => ({
    ...rest,
    source: withoutLogin(source),
    target: withoutLogin(target),
  });
  const [before, after]: Record<string, unknown>[] = [fixedPart(old), fixedPart(next)];
  const bySource = new Map(tables.map((table) => [table.source, table]));
  const fixedTable = (table?: TableDefinition) => table && [table.target, table.key, table.keyless, rulesOf(table)];
  return [
    ...Object.keys(before ?? {}).filter((field) => differs(before?.[field], after?.[field])),
    ...task.tables
      .filter((table) => differs(fixedTable(table), fixedTable(bySource.get(table.source))))
      .map(({ source }) => `tables: ${source}`),
  ];
}

const rulesOf = (table: Rules) => RULE_FIELDS.map((field) => (namedBy(table, field).length > 0 ? table[field] : null));

const shapingOf = (table: PlannedTable) => [rulesOf(table), table.hashDigits];

const RULES_CHANGED =
  'Its rules for columns or rows have changed, and the target has rows that the old ones shaped. Repair or resync the table.';

/** A table whose first full sync is still to come has no such rows, unless it holds changes. */
export function driftOfRules(task: Task, tables: Table[], next: Plan): Effect[] {
  const bySource = new Map(next.tables.map((table) => [table.source, table]));
  const changed = tables.filter((table) => {
    const planned = bySource.get(table.planned.source);
    const hasRows = table.record.backlog !== null || (task.status !== 'ready' && !awaitsEmptying(table));
    return planned && hasRows && differs(shapingOf(planned), shapingOf(table.planned));
  });
  return changed.map(({ planned }) => markDrift(next, planned.id, RULES_CHANGED));
}

export const markDrift = (plan: Plan, table: string, message: string): Effect => ({
  type: 'tell-lane',
  lane: laneOf({ plan }, table),
  command: { type: 'note', table, deltas: [drifted(message)] },
});

/** Renaming or hashing a key column changes the key as the target has it. */
const keyOf = (table: PlannedTable) => [table.key, isBag(table), keptColumns(table, table.key ?? table.rowKey ?? [])];

/** A task that was never started has withheld nothing yet. */
function exposures(task: Task, { definition, tables }: Plan): string[] {
  const bySource = new Map(tables.map((table) => [table.source, table]));
  function successorsOf(old: PlannedTable): RuledTable[] {
    const kept = bySource.get(old.source);
    if (kept) return [kept];
    // Under another spelling, or taken by a pattern at the next start, it would begin anew.
    const name = old.foundIn ? `${old.foundIn}.${old.source}` : old.source;
    const respelt = tables.filter(
      ({ id, source }) => !task.byId.has(id) && (matchesTable(source, name) || matchesTable(name, source)),
    );
    const [taking, ...others] = patternsOver(definition.tables, name);
    return respelt.length > 0 || !taking ? respelt : [tableOf(definition, taking, name, others)];
  }
  return (task.status === 'ready' ? [] : task.tables.filter(withholds)).flatMap((old) => {
    const columns = unique(successorsOf(old).flatMap((next) => exposedColumns(old, next)));
    return columns.length > 0 ? `${listed(columns, 50)} of ${old.source}` : [];
  });
}

/** Refuses what would strand dirty rows. Answers what needs `confirm`, and the clean-up of the tables that go. */
export function checkTables(task: Task, tables: Table[], plan: Plan): { warnings: string[]; effects: Effect[] } {
  const { definition, tables: kept } = plan;
  const bySource = new Map(kept.map((table) => [table.source, table]));
  const rekeyed = tables.filter(({ planned, record }) => {
    const next = bySource.get(planned.source);
    return (
      next &&
      record.counters.dirty > 0 &&
      (differs(keyOf(next), keyOf(planned)) ||
        (planned.grouped && definition.groupColumn !== task.definition.groupColumn))
    );
  });
  if (rekeyed.length > 0) {
    throw new Problem(
      409,
      `The key of ${listed(rekeyed.map(({ planned }) => planned.source))} cannot change while it has dirty rows. Retry or ignore them first.`,
    );
  }
  const removed = tables.filter(({ planned }) => !bySource.has(planned.source));
  const [loss, exposed] = [lossOf(removed), exposures(task, plan)];
  const warnings = [
    ...(exposed.length > 0 ? [`This would copy what has been withheld: ${exposed.join('; ')}.`] : []),
    ...(loss ? [`Removing ${listed(removed.map(({ planned }) => planned.source))} loses ${loss}.`] : []),
  ];
  return { warnings, effects: cleanUpOf(task, removed) };
}
