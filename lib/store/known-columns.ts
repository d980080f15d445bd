// Keeps the plan's record of a ruled table's columns in step with its source.

import { isDeepStrictEqual } from 'node:util';
import { isDatabase } from '../model/definition/definition.ts';
import type { Rules } from '../model/definition/table-entry.ts';
import { namedBy } from '../model/definition/table-entry.ts';
import { findRuled } from '../model/shaping/column-rules.ts';
import type { KnownColumn } from '../model/shaping/known-columns.ts';
import { afterSeeing, holdersOf } from '../model/shaping/known-columns.ts';
import type { PlannedTable } from '../model/shaping/planned-table.ts';
import type { Task } from '../model/state/task.ts';
import type { Shape } from '../model/values/image.ts';
import type { Services } from '../ports/services.ts';
import { sourceOf } from './credentials.ts';
import { changeTask } from './tasks.ts';

/** As stored, where a field that is undefined does not exist. */
const asStored = (columns: KnownColumn[] | undefined) => JSON.parse(JSON.stringify(columns ?? null));

/** Stores what `learn` makes of the known columns, and answers the table with that. */
export async function learnColumns(
  services: Services,
  task: Task,
  table: PlannedTable,
  learn: (known: KnownColumn[]) => KnownColumn[],
): Promise<PlannedTable> {
  const isNews = (known: KnownColumn[] | undefined) => !isDeepStrictEqual(asStored(learn(known ?? [])), known ?? []);
  if (!isNews(table.knownColumns)) return table;
  const saved = await changeTask(services, task, ({ plan, byId }) => {
    const known = byId.get(table.id)?.knownColumns;
    if (!byId.has(table.id) || !isNews(known)) return undefined;
    const knownColumns = learn(known ?? []);
    return {
      plan: { ...plan, tables: plan.tables.map((one) => (one.id === table.id ? { ...one, knownColumns } : one)) },
    };
  });
  return { ...table, knownColumns: saved?.byId.get(table.id)?.knownColumns ?? learn(table.knownColumns ?? []) };
}

export const lacksRuledColumn = (table: PlannedTable, names: string[], fields: (keyof Rules)[]) =>
  fields.some((field) => namedBy(table, field).some((ruled) => findRuled(table, ruled, names).length === 0));

/** A column that nobody has seen may be a ruled one under a new name, or be computed from one. */
export function hasUnseenColumn(
  task: Task,
  { knownColumns }: PlannedTable,
  { columns, unchanged = [] }: Shape,
): boolean {
  if (!isDatabase(task.definition.source)) return false;
  return !knownColumns || [...columns, ...unchanged].some((name) => holdersOf(knownColumns, name).length === 0);
}

export async function sourceColumnsNow(services: Services, task: Task, table: PlannedTable) {
  return (await (await sourceOf(services, task))?.inspect([table]))?.structures.get(table.source)?.columns;
}

/** `seen` are names from rows. Those that the source lacks are noted too, so that it is not asked about them again. */
export async function askSourceForColumns(
  services: Services,
  task: Task,
  table: PlannedTable,
  seen: string[] = [],
): Promise<PlannedTable> {
  const columns = await sourceColumnsNow(services, task, table);
  if (!columns) return table;
  return learnColumns(services, task, table, (old) => {
    const known = afterSeeing(old, columns);
    const strays = seen.filter((name) => holdersOf(known, name).length === 0);
    return [...known, ...strays.map((name): KnownColumn => ({ names: [name], isDropped: true }))];
  });
}
