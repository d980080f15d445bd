// Finds everything that would keep tables from working, before anything is changed.

import { groupBy, unique } from '../collections.ts';
import { mapAll } from '../concurrency.ts';
import { SourceFailure, TargetFailure } from '../failures.ts';
import type { Services } from '../services.ts';
import type { SourceColumn, SourceTable } from '../sources/structure.ts';
import { excluder } from '../table/mapping.ts';
import { awaitsEmptying, type Table } from '../table/record.ts';
import { tableOptions } from '../table/session.ts';
import { matchColumn } from '../targets/column.ts';
import { keyColumnsOf } from '../targets/keys.ts';
import type { DatabaseTarget, TableDescription } from '../targets/target.ts';
import { type Definition, isDatabase } from './definition.ts';
import { type PlannedTable, type TableFacts, withoutCycles } from './plan.ts';

/** As many as a pool has connections. */
export const AT_A_TIME = 4;

export interface Inspection {
  problems: string[];
  /** Parallel to the tables. */
  facts: Pick<TableFacts, 'grouped' | 'parents'>[];
  /** By the table's source. */
  structures: Map<string, SourceTable>;
  /** The target tables to create, by name. */
  missing: Map<string, SourceTable>;
  /** Targets whose rows a first full sync would remove. */
  occupied: string[];
}

/** Turns a database's failure into one more problem. */
export async function noting<T>(problems: string[], work: () => T | Promise<T>): Promise<T | undefined> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof TargetFailure || error instanceof SourceFailure)) throw error;
    problems.push(error.message);
    return undefined;
  }
}

function checkColumns(definition: Definition, table: PlannedTable, target: TableDescription): string[] {
  const problems: string[] = [];
  const demand = (setting: string, name: string | null, type: string, kinds?: string[]) => {
    const column = name === null ? undefined : matchColumn(target.columns, name);
    if (name === null || (column && (!kinds || kinds.includes(column.type.kind)))) return;
    const remedy = column ? `Make it a ${type}.` : `Run: ALTER TABLE ${target.name} ADD COLUMN ${name} ${type};`;
    problems.push(`The target table ${target.name} needs the ${type} column "${name}" for ${setting}. ${remedy}`);
  };
  demand('softDeleteColumn', definition.softDeleteColumn, 'boolean', ['boolean', 'integer', 'bit']);
  demand('syncTimeColumn', definition.syncTimeColumn, 'timestamp', ['timestamp', 'timestamptz', 'text']);
  demand('groupColumn', table.grouped ? definition.groupColumn : null, 'varchar(255)');
  const group = table.grouped && matchColumn(target.columns, definition.groupColumn);
  if (group && !table.key && !target.primaryKey.includes(group.name)) {
    problems.push(`Several tables share ${target.name}, so "${group.name}" must be part of its primary key.`);
  }
  const excluded = (table.key ?? target.primaryKey).find(excluder(table));
  if (excluded)
    problems.push(`The key column "${excluded}" of ${table.source} is excluded. Take it out of excludeColumns.`);
  return problems;
}

function structureFor(
  definition: Definition,
  members: PlannedTable[],
  structures: Map<string, SourceTable>,
): SourceTable | undefined {
  const [first] = members as [PlannedTable];
  const primaryKey = first.key ?? structures.get(first.source)?.primaryKey;
  if (!primaryKey) return undefined;
  const own = (name: string | null | false, type: SourceColumn['type'], nullable = true) =>
    name ? [{ name, type, nullable }] : [];
  const group = own(first.grouped && definition.groupColumn, { kind: 'text', length: 255 }, false);
  const copied = members.flatMap(
    (member) => structures.get(member.source)?.columns.filter(({ name }) => !excluder(member)(name)) ?? [],
  );
  const all = [
    ...group,
    ...copied,
    ...own(definition.softDeleteColumn, { kind: 'boolean' }),
    ...own(definition.syncTimeColumn, { kind: 'timestamptz' }),
  ];
  // Only the key is NOT NULL: the source checks the rest, and a column that it drops stays here.
  const columns = [...groupBy(all, ({ name }) => name).values()].map(([column]) => ({
    ...(column as SourceColumn),
    nullable: true,
  }));
  const key = [...group.map(({ name }) => name), ...primaryKey.map((name) => matchColumn(columns, name)?.name ?? name)];
  return { columns: columns.map((column) => ({ ...column, nullable: !key.includes(column.name) })), primaryKey: key };
}

/** `definition` has its secrets. Problems are looked for in `checked`, and relations among all `tables`. */
export async function inspect(
  services: Services,
  definition: Definition,
  incarnation: string,
  tables: Table[],
  checked: Set<string>,
): Promise<Inspection> {
  const problems: string[] = [];
  const target = await services.target(definition.target);
  const names = unique(tables.map(({ planned }) => planned.target));
  const described = target.kind === 'database' ? await noting(problems, () => target.describe(names)) : undefined;
  const targetName = (table: PlannedTable) => described?.get(table.target)?.name ?? table.target;
  const sharing = groupBy(
    tables.map(({ planned }) => planned),
    targetName,
  );
  const isShared = (table: PlannedTable) => (sharing.get(targetName(table))?.length ?? 0) > 1;
  const all = tables.map(({ planned }) => ({
    ...planned,
    grouped: target.kind === 'database' && (planned.grouped || isShared(planned)),
  }));
  const own = all.filter(({ id }) => checked.has(id));

  const { source } = definition;
  const keyed = own.map((table) => {
    const primaryKey = described
      ?.get(table.target)
      ?.primaryKey.filter((name) => !table.grouped || name !== definition.groupColumn);
    return { ...table, key: table.key ?? (primaryKey?.length ? primaryKey : undefined) };
  });
  const found = isDatabase(source)
    ? await noting(problems, async () => (await services.source(source, incarnation)).inspect(keyed))
    : undefined;
  problems.push(...(found?.problems ?? []));
  const structures = found?.structures ?? new Map<string, SourceTable>();

  if (described || target.kind === 'log') {
    const targets = unique(own.map((table) => table.target));
    problems.push(
      ...((await noting(problems, () => target.problems(targets, { willCreate: isDatabase(source) }))) ?? []),
    );
  }
  const missing = new Map<string, SourceTable>();
  for (const [name, members] of groupBy(described ? own : [], (table) => table.target)) {
    const description = described?.get(name);
    const structure = description ? undefined : structureFor(definition, members, structures);
    if (structure) missing.set(name, structure);
    for (const table of description ? members : []) {
      problems.push(...checkColumns(definition, table, description as TableDescription));
      await noting(problems, () => keyColumnsOf(description as TableDescription, { key: table.key }));
    }
  }

  const isFirstSync = new Set(
    tables.filter((table) => awaitsEmptying(table) && !table.planned.resync).map(({ planned }) => planned.id),
  );
  const hasRows = async (table: PlannedTable) =>
    (await (target as DatabaseTarget).open(table.target, tableOptions(table, definition.groupColumn))).hasRows();
  const candidates =
    problems.length > 0 ? [] : own.filter((table) => isFirstSync.has(table.id) && described?.has(table.target));
  const occupied = await mapAll(
    candidates,
    async (table) => ((await noting(problems, () => hasRows(table))) ? [table.target] : []),
    AT_A_TIME,
  );

  const parentsOf = (table: PlannedTable) =>
    (described?.get(table.target)?.references ?? [])
      .filter((name) => name !== targetName(table))
      .flatMap((name) => sharing.get(name) ?? []);
  const parents = withoutCycles(new Map(all.map((table) => [table.id, parentsOf(table).map(({ id }) => id)])));
  const facts = all.map(({ id, grouped }) => ({ grouped, parents: parents.get(id) ?? [] }));
  return { problems: unique(problems), facts, structures, missing, occupied: unique(occupied.flat()) };
}
