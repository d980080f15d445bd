// What a task's definition and plan become when its source has renamed tables.

import type { Definition } from '../../model/definition/definition.ts';
import { setsRowsAside } from '../../model/definition/definition.ts';
import type { TableEntry } from '../../model/definition/table-entry.ts';
import { isPattern, RULE_FIELDS } from '../../model/definition/table-entry.ts';
import { defaultTarget, inTargetCase, meets, patternsOver, tableOf } from '../../model/definition/table-patterns.ts';
import type { Plan } from '../../model/relations/plan.ts';
import type { ListedTable } from '../../model/schema/names.ts';
import { joinName, qualifiedName, splitName } from '../../model/schema/names.ts';
import type { PlannedTable } from '../../model/shaping/planned-table.ts';
import { memberNameOf } from '../../model/shaping/planned-table.ts';
import type { Services } from '../../ports/services.ts';
import { planTables } from './plan-tables.ts';
import { differs } from './redefinition.ts';

export interface Rename {
  table: PlannedTable;
  to: ListedTable;
}

const SETTINGS = [...RULE_FIELDS, 'key', 'keyless', 'dirtyThreshold'] as const;

/** With the rules that it has from patterns, which may not meet it under another name. */
function entryFor(table: TableEntry, source: string, target: string): TableEntry {
  const settings = SETTINGS.flatMap((field) => (table[field] === undefined ? [] : [[field, table[field]]]));
  return { source, target, ...Object.fromEntries(settings) };
}

/** An entry that named no schema names none afterwards, if that finds the table. */
export const newSourceOf = ({ table, to }: Rename) =>
  !splitName(table.source).schema && to.visible ? joinName({ table: to.table }) : qualifiedName(to);

function newTargetOf(definition: Definition, table: PlannedTable, source: string): string {
  const present = table.dueTarget ?? table.target;
  if (table.grouped || !setsRowsAside(definition)) return present;
  const entry = definition.tables.find((one) => one.source === (table.pattern ?? table.source));
  if (entry?.target && isPattern(entry.target)) return tableOf(definition, entry, source, []).target;
  // A stored definition has its default targets filled in.
  const usual = [defaultTarget(definition, table.source), inTargetCase(definition, splitName(table.source).table)];
  return entry?.target === undefined || usual.includes(entry.target) ? defaultTarget(definition, source) : present;
}

/** The pattern that takes the table under its new name just as it is, if any. Otherwise it needs an entry. */
function patternFor(definition: Definition, { table, to }: Rename, entry: TableEntry): string | undefined {
  const [first, ...others] = patternsOver(definition.tables, entry.source);
  if (!table.pattern || !first || !meets(first.source, to)) return undefined;
  const taken = tableOf(definition, first, entry.source, others);
  return differs(entryFor(taken, taken.source, taken.target), entry) ? undefined : first.source;
}

/** Each entry takes the place of the table's old one, and of a dropped table's that had the name. */
function withEntries(definition: Definition, changes: { old: string; entry: TableEntry }[]): Definition {
  const byOld = new Map(changes.map(({ old, entry }) => [old, entry]));
  const taken = new Set(changes.map(({ entry }) => entry.source));
  const kept = definition.tables.flatMap((one) => byOld.get(one.source) ?? (taken.has(one.source) ? [] : one));
  return { ...definition, tables: [...kept, ...[...byOld.values()].filter((entry) => !kept.includes(entry))] };
}

/** The tables keep their ids and, until their writers have renamed those, their targets. */
export function withRenames(services: Services, plan: Plan, renames: Rename[]): Plan {
  const changes = renames.map((rename) => {
    const { table, to } = rename;
    const source = newSourceOf(rename);
    const target = newTargetOf(plan.definition, table, source);
    const awaiting = plan.departed?.some((old) => old.source === source);
    const awaited = plan.definition.tables.filter((one) => awaiting && one.source === source);
    const entry = entryFor(tableOf(plan.definition, table, source, awaited), source, target);
    const pattern = awaited.length > 0 ? undefined : patternFor(plan.definition, rename, entry);
    const renamed: PlannedTable = {
      ...table,
      source,
      pattern,
      foundIn: table.foundIn && to.schema,
      dueTarget: target === table.target && !table.nextTarget ? undefined : target,
      memberName: table.grouped ? memberNameOf(table) : undefined,
    };
    return { old: table.source, entry, renamed };
  });
  const definition = withEntries(
    plan.definition,
    changes.filter(({ renamed }) => !renamed.pattern),
  );
  const byId = new Map(changes.map(({ renamed }) => [renamed.id, renamed]));
  const next = {
    ...plan,
    definition,
    tables: plan.tables.map((table) => byId.get(table.id) ?? table),
    departed: plan.departed?.filter(({ source }) => !changes.some(({ entry }) => entry.source === source)),
  };
  return { ...next, tables: planTables(services, definition, next).tables };
}

/** For tables whose targets cannot get their due names. Their entries then say where they stay. */
export function withTargetsKept(plan: Plan, tables: PlannedTable[]): Plan {
  const changes = tables.map((table) => ({ old: table.source, entry: entryFor(table, table.source, table.target) }));
  const ids = new Set(tables.map(({ id }) => id));
  return {
    ...plan,
    definition: withEntries(plan.definition, changes),
    tables: plan.tables.map((one) => (ids.has(one.id) ? { ...one, pattern: undefined, dueTarget: undefined } : one)),
  };
}
