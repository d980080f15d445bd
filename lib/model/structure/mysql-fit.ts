// Gives a table that is too wide for MySQL's key or row the types that fit.

import { sum } from '../../general/collections.ts';
import { bytesOf, characterBytes, isString, LONGEST_KEY, shareOf } from './mysql-sizes.ts';
import { asMysql, exactCollation } from './mysql-types.ts';
import type { Typed } from './postgres-types.ts';
import type { ColumnStructure } from './structure.ts';
import { groupColumnOf, typedOf } from './wanted-columns.ts';
import { type CopiedColumn, crossesEngines, type Draft, isBare, keepsDialect } from './wanted-draft.ts';

const LONGEST_ROW = 65_535;
/** Half of InnoDB's page, less a record's header and its hidden columns. */
const LONGEST_RECORD = 8126 - 25;
/** InnoDB moves a value out of its page only if its column can hold more than 255 bytes, and the value is above 40. */
const [LONGEST_INLINE, MOVED_OUT] = [255, 41];
const PLAINEST_KEY = 255;

const isUnlimited = (column: Typed) => bytesOf(column) === Number.POSITIVE_INFINITY;
const retype = (column: ColumnStructure, typed: Typed) => Object.assign(column, typedOf(typed));

/** A primary or a foreign key `shortens` any string. A unique index only gives a length to one that has none. */
function keysOf(draft: Draft): { columns: ColumnStructure[]; shortens?: boolean }[] {
  const { table, source, copied, planned, definition } = draft;
  const wanted = (names: (string | undefined)[]) => names.flatMap((name) => copied.get(name ?? '')?.wanted ?? []);
  const primary = { columns: table.columns.filter(({ name }) => table.primaryKey.includes(name)), shortens: true };
  // Within MySQL, the source's own keys show that they fit.
  if (!crossesEngines(draft) || isBare(draft) || planned.grouped || definition.softDeleteColumn) return [primary];
  const uniques = source.indexes
    .filter(({ kind }) => kind === 'unique')
    .map(({ parts }) => parts.map(({ column }) => column));
  return [
    primary,
    ...[source.primaryKey, ...uniques].map((names) => ({ columns: wanted(names) })),
    ...source.foreignKeys.map(({ columns }) => ({ columns: wanted(columns), shortens: true })),
  ];
}

function fitKeys(draft: Draft, copied: Map<ColumnStructure, CopiedColumn>): void {
  const shares = new Map<ColumnStructure, number>();
  for (const { columns, shortens } of keysOf(draft)) {
    const yields = (column: ColumnStructure) =>
      copied.get(column)?.isChosen === false &&
      !column.inKey?.prefix &&
      (shortens ? isString(column) || isUnlimited(column) : isString(column) && isUnlimited(column));
    const room =
      LONGEST_KEY -
      sum(columns.filter((column) => !yields(column)).map((column) => bytesOf(column, column.inKey?.prefix)));
    const share = shareOf(
      columns.filter(yields).map((column) => bytesOf(column)),
      room,
    );
    if (share < (shortens ? 4 : LONGEST_INLINE)) continue;
    for (const column of columns.filter(yields))
      if (bytesOf(column) > share) shares.set(column, Math.min(share, shares.get(column) ?? share));
  }
  for (const [column, share] of shares) {
    const { actual, isOutgrown } = copied.get(column) as CopiedColumn;
    const collation = column.type.kind === 'binary' ? undefined : (column.collation ?? exactCollation(draft.to));
    const most = Math.floor(share / characterBytes({ ...column, collation }));
    // A shorter one was not Rowkeeper's choice, so it is a difference.
    const present = (actual?.type.length ?? 0) >= Math.min(most, PLAINEST_KEY) ? actual?.type.length : undefined;
    const hasMost = actual ? isUnlimited(actual) || (isOutgrown && (present ?? 0) >= most) : isOutgrown;
    if (hasMost && !draft.table.primaryKey.includes(column.name)) continue;
    const length = isOutgrown
      ? Math.max(most, present ?? 0)
      : (present ?? Math.min(most, isBare(draft) ? PLAINEST_KEY : most));
    retype(column, asMysql(`${collation ? 'varchar' : 'varbinary'}(${length})`, collation));
    column.mayBeOutgrown = !isOutgrown || undefined;
  }
}

const rowBytes = (column: Typed) => {
  const bytes = bytesOf(column);
  return isUnlimited(column) ? 12 : bytes + (isString(column) ? (bytes > 255 ? 2 : 1) : 0);
};
const recordBytes = (column: Typed) => (bytesOf(column) > LONGEST_INLINE ? MOVED_OUT : rowBytes(column));

function fitRow(draft: Draft, copied: Map<ColumnStructure, CopiedColumn>): void {
  const { table, source } = draft;
  const indexed = new Set([
    ...source.indexes.flatMap(({ parts }) => parts.map(({ column }) => column)),
    ...source.foreignKeys.flatMap(({ columns }) => columns),
  ]);
  const kept = new Set([...table.primaryKey, ...groupColumnOf(draft).map(({ name }) => name)]);
  const movable = [...copied.values()].filter(
    ({ wanted, isChosen }) => isString(wanted) && !isUnlimited(wanted) && !isChosen && !kept.has(wanted.name),
  );
  // What the target has moved already goes first, and what it has not goes last, so that a new column changes no other.
  const rankOf = ({ actual, source }: CopiedColumn) =>
    actual ? (isUnlimited(actual) ? 0 : 4) : indexed.has(source.name) ? 3 : source.default ? 2 : 1;
  const limits = [
    [rowBytes, LONGEST_ROW],
    [recordBytes, LONGEST_RECORD],
  ] as const;
  for (const [size, limit] of limits) {
    let excess = sum(table.columns.map(size)) + Math.ceil(table.columns.length / 8) - limit;
    const ranked = movable.toSorted(
      (one, other) => rankOf(one) - rankOf(other) || size(other.wanted) - size(one.wanted),
    );
    for (const { wanted } of ranked) {
      if (excess <= 0) break;
      const name = wanted.type.kind === 'binary' ? 'blob' : 'text';
      const moved = asMysql(wanted.mayBeOutgrown ? `long${name}` : name, wanted.collation);
      if (size(moved) >= size(wanted)) continue;
      excess -= size(wanted) - size(moved);
      retype(wanted, moved).mayBeOutgrown = undefined;
    }
  }
}

export function fitToMysql(draft: Draft): void {
  const copied = new Map([...draft.copied.values()].map((column) => [column.wanted, column]));
  fitKeys(draft, copied);
  const { table, source } = draft;
  const isAsSource = (column: ColumnStructure, at: number) =>
    column.declaration === source.columns[at]?.declaration && column.collation === source.columns[at]?.collation;
  if (!keepsDialect(draft) || !table.columns.every(isAsSource)) fitRow(draft, copied);
}
