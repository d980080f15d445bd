import { mapAll } from '../general/concurrency.ts';
import { digest } from '../general/text.ts';
import { isDatabase } from '../model/definition/definition.ts';
import type { FollowedColumn } from '../model/schema/column-pairs.ts';
import { type DeclaredColumn, firstDeclared } from '../model/schema/declared-columns.ts';
import type { Narrowest } from '../model/schema/narrowest.ts';
import { narrowestWith } from '../model/schema/narrowest.ts';
import type { ColumnChange, SourceColumn, SourceTable } from '../model/schema/structure.ts';
import { carriedColumns } from '../model/schema/structure.ts';
import type { Table } from '../model/state/table.ts';
import { tablePrefix } from '../model/state/table.ts';
import type { Task } from '../model/state/task.ts';
import type { TaskIdentity } from '../model/stored/keys.ts';
import { collectionOf } from '../model/stored/keys.ts';
import type { Item, Stowed } from '../model/stored/stored.ts';
import type { Services } from '../ports/services.ts';
import { stow, unstow } from './documents.ts';

const MOST_TOLD = 500;
const MOST_CHANGES = 200;

export interface KnownStructure {
  revision: number;
  columns?: SourceColumn[];
  /** Those that the target has last followed, where it follows the source's catalog. */
  followed?: FollowedColumn[];
  /** What the source has said of its columns, oldest first. Remedies are made from it. */
  changes?: ColumnChange[];
  narrowest: Narrowest[];
  /** As of the last statement that was followed, whereas `columns` may be ahead of it. */
  declared?: DeclaredColumn[];
  /** That statement, and the columns that it gave new values. */
  lastStatement?: { clauses: string; changed: string[] };
  /** New columns that have been alerted. */
  told: string[];
  /** New columns that the target may have been given, and that have not been alerted yet. */
  adding?: SourceColumn[];
  primaryKey?: string[];
  /** The table may have dirty rows of format 1, which are filed under keys as the target compares them. */
  foldsKeys?: true;
}

export const NO_STRUCTURE: KnownStructure = { revision: 0, narrowest: [], told: [] };

/** For `TableOptions`. Whatever names the keys of a table's dirty rows must do so with these. */
export function sourceColumnsOf(
  { definition }: Task,
  { record }: Table,
  known: KnownStructure,
): SourceColumn[] | undefined {
  if (!isDatabase(definition.source) || (known.foldsKeys && record.counters.dirty > 0)) return undefined;
  return known.columns ?? [];
}

const keyOf = (task: TaskIdentity, table: string) => ({ pk: collectionOf(task, 'state'), sk: `structure#${table}` });

type StructureItem = Item & { body: Stowed };

async function opened(services: Services, item: StructureItem | undefined): Promise<KnownStructure> {
  if (!item) return NO_STRUCTURE;
  const known = await unstow<KnownStructure>(services, item.body, 'structure');
  const declared = known.declared ?? firstDeclared(known.columns, known.changes);
  return { ...known, declared, narrowest: narrowestWith(known.narrowest, known.columns ?? []) };
}

export const loadStructure = async (services: Services, task: TaskIdentity, table: string) =>
  opened(services, await services.items.get<StructureItem>(keyOf(task, table)));

/** By the tables' ids. */
export async function loadStructures(
  services: Services,
  task: TaskIdentity,
  tables: string[],
): Promise<Map<string, KnownStructure>> {
  const items = await services.items.getMany<StructureItem>(tables.map((table) => keyOf(task, table)));
  const bySk = new Map(items.map((item) => [item.sk, item]));
  return new Map(
    await mapAll(tables, async (table) => [table, await opened(services, bySk.get(keyOf(task, table).sk))] as const),
  );
}

async function itemOf(
  services: Services,
  task: TaskIdentity,
  table: string,
  known: KnownStructure,
): Promise<StructureItem> {
  const next = {
    ...known,
    revision: known.revision + 1,
    told: known.told.slice(-MOST_TOLD),
    changes: known.changes?.slice(-MOST_CHANGES),
  };
  return { ...keyOf(task, table), body: await stow(services, next, `${tablePrefix(task, table)}structure`, 100_000) };
}

export const storeStructure = async (services: Services, task: TaskIdentity, table: string, known: KnownStructure) =>
  services.items.put(await itemOf(services, task, table, known));

const keptAs = (target: string) => `kept-${digest(target).slice(0, 16)}`;

/**
 * Notes the source's columns that a target stands for while it has no table: after a drop, or after a join that created
 * it and then failed. The next table of its name may have other ids, so columns go by their names.
 */
export async function keepColumns(
  services: Services,
  task: TaskIdentity,
  target: string,
  columns: FollowedColumn[] | undefined,
): Promise<void> {
  const followed = columns?.map(({ name, type, nullable, generated, isGone }) => ({
    name,
    type,
    nullable,
    generated,
    isGone,
  }));
  await storeStructure(services, task, keptAs(target), { ...NO_STRUCTURE, followed });
}

export const keptColumnsOf = async (services: Services, task: TaskIdentity, target: string) =>
  (await loadStructure(services, task, keptAs(target))).followed;

/** The structures that later ones are compared with, unless one is known already. `kept` are those of `keepColumns`. */
export async function noteStructures(
  services: Services,
  task: TaskIdentity,
  seen: { table: string; structure: SourceTable; kept?: FollowedColumn[] }[],
): Promise<void> {
  const known = await loadStructures(
    services,
    task,
    seen.map(({ table }) => table),
  );
  const put = await mapAll(
    seen.filter(({ table }) => !known.get(table)?.columns),
    ({ table, structure: { columns, primaryKey }, kept }) =>
      itemOf(services, task, table, {
        ...(known.get(table) as KnownStructure),
        columns: carriedColumns(columns),
        followed: kept ?? columns,
        primaryKey,
      }),
  );
  await services.items.writeMany({ put });
}
