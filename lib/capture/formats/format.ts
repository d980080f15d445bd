import { getOrMake } from '../../general/collections.ts';
import { isObject, type JsonObject, toValue } from '../../general/json.ts';
import type { Change, SourceTransaction } from '../../model/changes/change.ts';
import type { FormatOptions } from '../../model/values/format-options.ts';
import type { Hint, Image, Shape, Value } from '../../model/values/image.ts';

/** A record that does not follow its format. The message quotes no row value. */
export class FormatError extends Error {}

export interface Decoded {
  /** As the record names it; missing for heartbeats and the like. */
  schema?: string;
  table?: string;
  /** Empty for a record that changes nothing. */
  changes: Change[];
  /** What it means for tables that it does not name. */
  elsewhere?: Decoded[];
}

export const NOTHING: Decoded = { changes: [] };

/** A format makes one decoder for each body, which may remember what its records have in common. */
export type Format = (options: FormatOptions) => (record: JsonObject) => Decoded;

export function objectAt(record: JsonObject, field: string): JsonObject {
  const value = record[field];
  if (!isObject(value)) throw new FormatError(`"${field}" must be an object`);
  return value;
}

export function textAt(record: JsonObject, field: string): string {
  const value = record[field];
  if (typeof value !== 'string' || value === '') throw new FormatError(`"${field}" must be text`);
  return value;
}

export const optionalText = (value: unknown) => (typeof value === 'string' && value !== '' ? value : undefined);

export function unknownOperation(field: string, value: string, expected: string): FormatError {
  return new FormatError(`"${field}" is ${JSON.stringify(value.slice(0, 40))}; expected ${expected}`);
}

/** Gives the changes of one transaction the same object. Without an id, what committed at one time counts as one. */
export function transactionMaker() {
  let last: SourceTransaction | undefined;
  return (id: unknown, time: number): { transaction?: SourceTransaction } => {
    const committedAt = time > 0 ? Math.round(time) : undefined;
    const name = toValue(id) || (committedAt && `at ${committedAt}`);
    if (!name) return {};
    if (last?.id !== name) last = { id: name, ...(committedAt && { committedAt }) };
    return { transaction: last };
  };
}

/** NaN for anything but a number that could be a time. */
export const epochOf = (value: unknown) => (Number(toValue(value)) < 1e15 ? Number(toValue(value)) : Number.NaN);

/** A decoded value, alone or with the hint that will finish its decoding. */
export type Cell = Value | [text: string, hint: Hint] | typeof UNCHANGED;
export const UNCHANGED = Symbol('unchanged');

/** Builds images, and gives those with the same columns one Shape. */
export function imageMaker(common: Pick<Shape, 'absentAreNull'> = {}) {
  const shapes = new Map<string, Shape>();
  // A null takes its column's last hint, which keeps shapes few.
  const lastHints = new Map<string, Hint | null>();
  return (
    row: JsonObject,
    cellOf: (value: unknown, column: string) => Cell,
    typesOf?: (columns: string[]) => Shape['types'],
  ): Image => {
    const [columns, unchanged]: [string[], string[]] = [[], []];
    const hints: (Hint | null)[] = [];
    const values: Value[] = [];
    for (const [column, given] of Object.entries(row)) {
      const cell = given === null ? null : cellOf(given, column);
      if (cell === UNCHANGED) {
        unchanged.push(column);
        continue;
      }
      if (cell !== null) lastHints.set(column, Array.isArray(cell) ? cell[1] : null);
      columns.push(column);
      hints.push(lastHints.get(column) ?? null);
      values.push(Array.isArray(cell) ? cell[0] : cell);
    }
    const shape = getOrMake(shapes, JSON.stringify([columns, hints, unchanged]), () => ({
      ...common,
      columns,
      ...(hints.some(Boolean) && { hints }),
      ...(unchanged.length > 0 && { unchanged }),
      ...(typesOf && { types: typesOf(columns) }),
    }));
    return { shape, values };
  };
}
