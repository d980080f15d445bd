// What a source's catalogue says of a table, and what two looks at it tell that its log does not.

import type { TableProblem } from '../shared-problems.ts';
import { isConverted, isRecomputed } from './column-pairs.ts';
import { compareColumns } from './compare-columns.ts';
import { isRedeclared } from './mysql-declaration.ts';
import { splitName } from './names.ts';
import type { ColumnChange, SourceColumn } from './structure.ts';

export interface CatalogueColumn extends SourceColumn {
  /** Adding it gave the rows that were there a value. */
  fillsOldRows?: boolean;
}

export interface Partition {
  /** As a table's, where the log names partitions. */
  identity?: string;
  /** Differs once it has been detached and attached again. */
  id: string;
  name: string;
  /** Differs once it has been truncated or rewritten. */
  storage?: string;
  /** The transaction that gave it that storage. */
  storedBy?: string;
  /** The log has its updates and deletes only once the slot follows it by itself. */
  isFollowedApart?: boolean;
  /** The slot does not follow it so yet. */
  isUnfollowed?: boolean;
  /** Where the slot does. */
  membership?: Membership;
}

/** The log has carried rows of this partition, as rows of the table above it. */
export interface PartitionWrite {
  /** Both as `CatalogueEntry.identity`. */
  table: string;
  partition: string;
  name: string;
  transaction: string;
}

/** What has the log carry a table or a partition. It shows afterwards that something was changed and put back. */
export interface Membership {
  publication: string;
  /** Differs once the table has been taken out and added again. */
  entry: string;
  /** How often someone else has altered the publication's options. */
  alterations: number;
}

/** An engine leaves out what it cannot tell, and what its log tells by itself. */
export interface CatalogueEntry {
  /** Survives a rename, an alteration and a truncate, and differs for another table of the same name. */
  identity?: string;
  /** Where that identity holds. Differs for another database, also one that was restored from this one. */
  database?: string;
  primaryKey: string[];
  columns: CatalogueColumn[];
  /** Differs once all its rows have been written anew, for whatever reason. */
  storage?: string;
  partitions?: Partition[];
  /** As in `SourceTable`. */
  heirs?: string[];
  /** The log does not carry its changes. */
  isUnfollowed?: boolean;
  membership?: Membership;
  /** Differs once it has been renamed or moved, also back again. */
  namedBy?: string;
  /** Why following it would be wrong or would harm the source, with the remedy. */
  obstacle?: string;
  /** Why two of its rows could become one, with the remedy. */
  keyProblem?: string;
}

export interface Catalogue {
  /** By the table's `source`. A table that the source lacks is left out. */
  tables: Map<string, CatalogueEntry>;
  /** What the owner should know, such as a short retention of the log, hidden rows, and each `keyProblem`. */
  notices: TableProblem[];
  /** This moment, for `Source.keptRows`. */
  mark?: string;
}

/** The tables that inherit and are not among these sources. */
export function heirsOutside(heirs: string[] | undefined, tables: { source: string }[]): string[] {
  if (!heirs?.length) return [];
  const sources = new Set(tables.map(({ source }) => source.toLowerCase()));
  return heirs.filter((heir) => ![heir, splitName(heir).table].some((name) => sources.has(name.toLowerCase())));
}

export const strayHeir = (source: string, heir: string) =>
  `${heir} inherits from ${source}, and its rows are not copied with it. Add ${heir} to the task.`;

export const isSameKey = (a: string[], b: string[]) =>
  a.length === b.length && a.every((name) => b.some((other) => other.toLowerCase() === name.toLowerCase()));

/** The key, under the names that its columns have after these changes. */
export const keyAfter = (key: string[], changes: ColumnChange[]) =>
  key.map((name) => changes.flatMap((one) => (one.kind === 'rename' && one.from === name ? one.to : []))[0] ?? name);

/** Where columns have no ids, a new name in the place of one that is gone is taken for a rename. */
export function changesBetween(before: CatalogueColumn[], after: CatalogueColumn[]): ColumnChange[] {
  const changes = compareColumns(before, after);
  const dropped = new Set(changes.flatMap((change) => (change.kind === 'drop' ? change.name : [])));
  return changes.map((change) => {
    if (change.kind !== 'add' || change.column.id !== undefined) return change;
    const from = before[after.indexOf(change.column)]?.name;
    return from !== undefined && dropped.has(from) ? { kind: 'rename', from, to: change.column.name } : change;
  });
}

export const hasNewKey = (before: CatalogueEntry, after: CatalogueEntry) =>
  !isSameKey(keyAfter(before.primaryKey, changesBetween(before.columns, after.columns)), after.primaryKey);

/** The partitions that both looks saw, each as it was and as it is. */
export function lastingPartitions(before: CatalogueEntry, after: CatalogueEntry): [Partition, Partition][] {
  const old = new Map(before.partitions?.map((partition) => [partition.id, partition]));
  return (after.partitions ?? []).flatMap((now) => (old.has(now.id) ? [[old.get(now.id) as Partition, now]] : []));
}

function wasRewritten(before: CatalogueEntry, after: CatalogueEntry): boolean {
  const lasting = lastingPartitions(before, after);
  return (
    before.storage !== after.storage ||
    (lasting.length > 0 && lasting.every(([old, now]) => old.storage !== now.storage))
  );
}

/** The columns whose values, in rows that were there, are not known to be unchanged. */
export function filledColumns(before: CatalogueEntry, after: CatalogueEntry): string[] {
  const isRewritten = wasRewritten(before, after);
  const changes = changesBetween(before.columns, after.columns);
  const isFilled = (column: CatalogueColumn) => {
    const kind = changes.find((change) => 'column' in change && change.column === column)?.kind;
    if (kind === 'add') return isRewritten || column.fillsOldRows;
    const old = before.columns.find(({ id, name }) =>
      column.id === undefined ? name === column.name : id === column.id,
    );
    if (!old) return column.id !== undefined;
    if (isRedeclared(old, column)) return true;
    // A change of type may keep the type and compute new values.
    return isConverted(old, column) || isRecomputed(old, column) || (isRewritten && old.alteredBy !== column.alteredBy);
  };
  const isNew = ({ id }: CatalogueColumn) => !before.columns.some((old) => old.id === id);
  return after.columns
    .filter((column) => !(column.generated?.isUnlogged && isNew(column)) && isFilled(column))
    .map(({ name }) => name);
}

export interface PartitionChanges {
  added: Partition[];
  removed: Partition[];
  /** Truncated, or only compacted: the catalogue cannot tell. */
  restored: Partition[];
}

export function partitionChanges(before: CatalogueEntry, after: CatalogueEntry): PartitionChanges {
  const absentFrom = ({ partitions }: CatalogueEntry) => {
    const ids = new Set(partitions?.map(({ id }) => id));
    return ({ id }: Partition) => !ids.has(id);
  };
  // Adding a column or changing its type rewrites every partition, and loses no row.
  const rewriters = new Set(
    changesBetween(before.columns, after.columns).map((change) => 'column' in change && change.column.alteredBy),
  );
  return {
    added: after.partitions?.filter(absentFrom(before)) ?? [],
    removed: before.partitions?.filter(absentFrom(after)) ?? [],
    restored: lastingPartitions(before, after)
      .filter(([old, now]) => old.storage !== now.storage && !(now.storedBy && rewriters.has(now.storedBy)))
      .map(([, now]) => now),
  };
}
