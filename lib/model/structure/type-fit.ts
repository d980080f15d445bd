// How a target's column stands to the one that is wanted, whoever chose its type.

import { holds } from '../schema/widening.ts';
import type { ColumnType } from '../values/column.ts';
import type { ColumnStructure } from './structure.ts';

/**
 * - `holds`: it takes every value of the source.
 * - `serves`: it is what applications have for such a column on this engine, though it is not the same.
 * - `lacks`: some values do not fit it.
 */
export type TypeFit = 'holds' | 'serves' | 'lacks';

const MICROSECONDS = 6;

/** A time without a stated precision has microseconds, and a zone takes nothing from a value. */
function plainly(type: ColumnType): ColumnType {
  if (type.variant === 'json') return { kind: 'json' };
  if (type.kind === 'interval' || type.variant === 'duration') return { kind: 'interval' };
  if (!type.kind.startsWith('time')) return type;
  return { kind: type.kind === 'timestamptz' ? 'timestamp' : type.kind, precision: type.precision ?? MICROSECONDS };
}

const isAnyText = ({ kind, length, labels, variant }: ColumnType) => kind === 'text' && !length && !labels && !variant;

/** Whether a column of the first type takes every value of the second. */
export function takesAll(wide: ColumnType, narrow: ColumnType): boolean {
  if (narrow.kind === 'boolean' && wide.kind === 'integer') return true;
  if (narrow.labels && wide.kind === 'text' && !wide.labels && !narrow.variant)
    return narrow.labels.every((label) => [...label].length <= (wide.length ?? Number.POSITIVE_INFINITY));
  return holds(plainly(wide), plainly(narrow));
}

const isUuidAs = ({ kind, length }: ColumnType) =>
  kind === 'uuid' || (kind === 'binary' && length === 16) || (kind === 'text' && (length === 32 || length === 36));

export function typeFit({ type }: ColumnStructure, wanted: ColumnStructure): TypeFit {
  const source = wanted.sourceType ?? wanted.type;
  if (takesAll(type, wanted.type) || takesAll(type, source)) return 'holds';
  if (isUuidAs(type) && isUuidAs(source) && (type.kind === 'uuid' || source.kind === 'uuid')) return 'holds';
  const isSigned =
    type.kind === 'integer' && source.kind === 'integer' && takesAll(type, { ...source, unsigned: type.unsigned });
  const isTimeOfDay = type.kind === 'time' && source.variant === 'duration';
  const isText = (isAnyText(type) && source.kind !== 'binary') || (source.kind === 'text' && type.kind === 'other');
  const isFlag = type.kind === 'boolean' && source.kind === 'integer' && source.bytes === 1;
  return isSigned || isTimeOfDay || isText || isFlag || (type.kind === 'json' && isAnyText(source))
    ? 'serves'
    : 'lacks';
}
