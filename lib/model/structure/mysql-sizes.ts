// How many bytes MySQL counts for a column, in a row and in a key.

import type { Typed } from './postgres-types.ts';

export const LONGEST_KEY = 3072;

const CHARACTER_BYTES: [RegExp, number][] = [
  [/^(utf8mb4|utf16|utf32|gb18030)/, 4],
  [/^(utf8|ujis|eucjpms)/, 3],
  [/^(ucs2|big5|gbk|gb2312|sjis|cp932|euckr)/, 2],
];

export const characterBytes = ({ collation = '' }: Typed) =>
  CHARACTER_BYTES.find(([charsets]) => charsets.test(collation))?.[1] ?? 1;

export const isString = ({ type }: Typed) =>
  (type.kind === 'text' && !type.labels) || (type.kind === 'binary' && type.variant !== 'geometry');

const digitBytes = (digits: number) => 4 * Math.floor(digits / 9) + Math.ceil((digits % 9) / 2);

/** The most that a value, or so many of its characters, takes. Infinite for those that are stored apart from their row. */
export function bytesOf(column: Typed, prefix?: number): number {
  const { kind, length, labels, variant, bytes, precision = 0, scale = 0 } = column.type;
  const fraction = Math.ceil(precision / 2);
  if (labels)
    return variant === 'set' ? (labels.length > 32 ? 8 : Math.ceil(labels.length / 8)) : labels.length > 255 ? 2 : 1;
  switch (kind) {
    case 'integer':
    case 'float':
      return variant === 'year' ? 1 : (bytes ?? 8);
    case 'decimal':
      return digitBytes(precision - scale) + digitBytes(scale);
    case 'bit':
      return Math.ceil((length ?? 1) / 8);
    case 'date':
    case 'time':
      return 3 + fraction;
    case 'timestamp':
      return 5 + fraction;
    case 'timestamptz':
      return 4 + fraction;
    case 'uuid':
    case 'other':
      return 16;
    default:
      return (prefix ?? length ?? Number.POSITIVE_INFINITY) * characterBytes(column);
  }
}

/** The most bytes that each of these may take, for all to fit. Those that need less leave the rest to the others. */
export function shareOf(sizes: number[], room: number): number {
  const rising = sizes.toSorted((one, other) => (one < other ? -1 : one > other ? 1 : 0));
  let left = room;
  for (const [at, size] of rising.entries()) {
    const share = Math.floor(left / (rising.length - at));
    if (size > share) return share;
    left -= size;
  }
  return Number.POSITIVE_INFINITY;
}
