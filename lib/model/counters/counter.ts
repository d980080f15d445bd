// Sequences and auto-increment counters, in terms that every engine shares.

import type { ObjectName } from '../structure/structure.ts';
import type { ColumnType } from '../values/column.ts';

export interface CountedColumn {
  /** As it was asked for. */
  table: string;
  name: string;
  /** Missing where a default computes something else from the number, such as `'INV-' || nextval(…)`. */
  type?: ColumnType;
}

export interface Series {
  /** Negative where it counts down. */
  step: bigint;
  min: bigint;
  max: bigint;
  /** An auto-increment counter does not remember it. */
  start?: bigint;
  cycles: boolean;
}

export interface Position extends Series {
  /** Past all that it has given out or cached. At the end of its range this is outside it, also if it cycles. */
  next: bigint;
  /** Values before `next` may still come out of a cache. */
  isCached: boolean;
  /** At a target: the furthest value in its range that its columns hold, of those that an index begins with. */
  held?: bigint;
}

export interface Counter {
  /** In SQL: the sequence, or the table that has the auto-increment column. */
  sql: string;
  /** Missing for an auto-increment counter. */
  sequence?: ObjectName;
  /** `own` belongs to a column, `default` is named in defaults, and `none` is called only by code. */
  use: 'own' | 'default' | 'none';
  /** Those that it fills in the tables that were asked for. */
  columns: CountedColumn[];
  state: ({ kind: 'read' } & Position) | { kind: 'unreadable'; remedy: string };
}

/** Statements for an operator. */
export interface SequenceStatements {
  create(name: ObjectName, series: Series): string;
  /** Without `end`, as far as the engine can count. */
  limit(sql: string, series: Series, end?: bigint): string;
}

export interface Counters {
  counters: Counter[];
  /** The schema of each table that was asked for and exists. */
  schemas: Map<string, string>;
  /** At a target: each table's columns that refuse NULL and have no default. */
  required?: Map<string, string[]>;
  /** Missing where the engine has no sequences. */
  statements?: SequenceStatements;
}

export interface CounterMove {
  counter: Counter;
  from: Position;
  /** The next value that it is to give. */
  next: bigint;
}

export interface RefusedMove {
  counter: Counter;
  remedy: string;
}

export const signOf = ({ step }: Series) => (step < 0n ? -1n : 1n);
export const endOf = (series: Series) => (series.step < 0n ? series.min : series.max);
export const isWithin = ({ min, max }: Series, value: bigint) => min <= value && value <= max;
export const isBeyond = (series: Series, value: bigint, other: bigint) => (value - other) * signOf(series) > 0n;

export const furthest = (series: Series, values: bigint[]): bigint | undefined =>
  values.length > 0 ? values.reduce((most, one) => (isBeyond(series, one, most) ? one : most)) : undefined;

/** The value that it gives when it stands at `next`: one that cycles begins again after its end. */
export const wrapped = (series: Series, next: bigint) =>
  isWithin(series, next) ? next : series.step < 0n ? series.max : series.min;

export const holdsNumbers = (type?: ColumnType) => type?.kind === 'integer' || type?.kind === 'decimal';

/** The least and the greatest whole number of a type. Undefined if it has no such bounds. */
export function rangeOf(type?: ColumnType): { min: bigint; max: bigint } | undefined {
  if (type?.kind === 'decimal' && type.precision !== undefined) {
    const max = 10n ** BigInt(Math.max(0, type.precision - (type.scale ?? 0))) - 1n;
    return { min: -max, max };
  }
  if (type?.kind !== 'integer' || !type.bytes) return undefined;
  const size = 2n ** BigInt(8 * type.bytes);
  return type.unsigned ? { min: 0n, max: size - 1n } : { min: -size / 2n, max: size / 2n - 1n };
}
