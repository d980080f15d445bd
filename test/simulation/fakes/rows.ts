import type { Value } from '../../../lib/model/values/image.ts';

export type Row = Record<string, Value>;

export const valuesOf = (row: Row | undefined, columns: string[]): Value[] =>
  columns.map((name) => row?.[name] ?? null);

export const rowOf = (columns: string[], values: Value[]): Row =>
  Object.fromEntries(columns.map((name, at) => [name, values[at] ?? null]));

/** Equal where the database calls the values equal. */
export const nameOf = (values: Value[]) => values.join('/').toLowerCase();

/** As in SQL, NULL equals nothing. */
export const has = (row: Row | undefined, columns: string[], values: Value[]) =>
  row !== undefined &&
  columns.every((name, at) => values[at] != null && row[name]?.toLowerCase() === values[at].toLowerCase());

export const differ = (one: Row | undefined, other: Row | undefined, columns: string[]) =>
  nameOf(valuesOf(one, columns)) !== nameOf(valuesOf(other, columns));
