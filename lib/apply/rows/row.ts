// A row by the target's column names, for code that follows references.

import { unique } from '../../general/collections.ts';
import type { RowQuery } from '../../model/state/doubts.ts';
import type { Image, Value } from '../../model/values/image.ts';
import type { Lookup, TargetTable, Write } from '../../ports/target.ts';
import { isRejection, type Mapper } from './mapping.ts';

export type Row = Record<string, Value>;

export const valuesIn = (row: Row, columns: string[]) => columns.map((name) => row[name] ?? null);

export const rowFrom = (columns: string[], values: Value[]): Row =>
  Object.fromEntries(columns.map((name, at) => [name, values[at] ?? null]));

export const differ = (one: Row, other: Row, columns: string[]) =>
  columns.some((name) => (one[name] ?? null) !== (other[name] ?? null));

/** Those of the wanted columns that an image of the source's has. Empty if one of them cannot be read. */
export function rowOf(mapper: Mapper, image: Image, wanted: string[]): Row {
  const fields = mapper.layoutOf(image.shape).fields.filter(({ name }) => wanted.includes(name));
  const values = mapper.decode(fields, image.values);
  return isRejection(values)
    ? {}
    : rowFrom(
        fields.map(({ name }) => name),
        values,
      );
}

/** Undefined where the write leaves one of the columns out or null, and so refers to nothing. */
export function referenceIn({ op, columns, values }: Write, wanted: string[]): Value[] | undefined {
  const cells = wanted.map((name) => values[columns.indexOf(name)] ?? null);
  return op === 'delete' || cells.includes(null) ? undefined : cells;
}

export interface RowFinder {
  find(table: TargetTable, lookup: Lookup): Promise<Value[][][]>;
}

/** Parallel to `keys`. */
export async function rowsByKey(
  finder: RowFinder,
  table: TargetTable,
  keys: Value[][],
  columns: string[],
): Promise<(Row | undefined)[]> {
  const found = keys.length > 0 ? await finder.find(table, { by: table.keyColumns, values: keys, columns }) : [];
  return found.map(([values]) => values && rowFrom(columns, values));
}

/** The table's own rows that have any of these values: in a group only the member's, and none that is marked as deleted. */
export async function liveRows(
  finder: RowFinder,
  mapper: Mapper,
  { by, values }: RowQuery,
  wanted: string[],
): Promise<Row[][]> {
  const { table, member, markColumns } = mapper;
  const columns = unique([...wanted, ...markColumns]);
  const found = await finder.find(table, {
    by: [...table.keyColumns.slice(0, member.length), ...by],
    values: values.map((own) => [...member, ...own]),
    columns,
  });
  return found.map((rows) => rows.map((cells) => rowFrom(columns, cells)).filter((row) => !mapper.isMarked(row)));
}

export const lacks = (row: Row, columns: string[]) => columns.some((name) => !(name in row));
