import type { ColumnType } from '../values/column.ts';

const UNLIMITED = Number.POSITIVE_INFINITY;
const magnitudeBits = ({ bytes = 8, unsigned }: ColumnType) => 8 * bytes - (unsigned ? 0 : 1);

function wholeDigits(type: ColumnType): number {
  if (type.kind === 'integer') return Math.ceil(magnitudeBits(type) * Math.log10(2));
  return (type.precision ?? UNLIMITED) - (type.scale ?? 0);
}

const fractionDigits = (type: ColumnType) =>
  type.kind === 'integer' ? 0 : type.precision ? (type.scale ?? 0) : UNLIMITED;

/** Whether `wide` holds every value of `narrow`. */
export function holds(wide: ColumnType, narrow: ColumnType): boolean {
  if (wide.kind === 'decimal' && (narrow.kind === 'decimal' || narrow.kind === 'integer')) {
    return wholeDigits(wide) >= wholeDigits(narrow) && fractionDigits(wide) >= fractionDigits(narrow);
  }
  if (wide.kind !== narrow.kind) return false;
  if (wide.element && narrow.element) return holds(wide.element, narrow.element);
  if (wide.labels) return narrow.labels?.every((label) => wide.labels?.includes(label)) ?? false;
  if (wide.kind === 'integer')
    return magnitudeBits(wide) >= magnitudeBits(narrow) && (!wide.unsigned || !!narrow.unsigned);
  if (wide.kind === 'other') return wide.native?.sql === narrow.native?.sql;
  return (['length', 'precision', 'bytes'] as const).every(
    (size) => (wide[size] ?? UNLIMITED) >= (narrow[size] ?? UNLIMITED),
  );
}
