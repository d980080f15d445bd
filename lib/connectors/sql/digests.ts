// Digests of rows, computed in the database. Equal digests must mean equal rows. Equal rows whose digests differ, as a
// zero date and its NULL do, cost only a second look.
import type { ColumnType } from '../../model/values/column.ts';
import type { Value } from '../../model/values/image.ts';

export interface Digests<Column> {
  /** Undefined if it cannot digest these columns. */
  signature(columns: Column[], key: Column[]): string | undefined;
  /** A whole number, which any change of a value or its place changes. */
  of(columns: Column[], seed: number): string;
}

// The shared digest is the first 60 bits of the SHA-256 of the seed and the row's parts, in UTF-8 with commas between.
// NULL is "n". A text is its length in bytes and then itself, or its own SHA-256 if it is longer than this:
export const LONG_TEXT = 500;
// Bytes and JSON are always their SHA-256, and a moment is in UTC, with no zeros at the end of its fraction.

/** Types of one form print a value alike in every engine. */
function formOf({ kind, variant, scale }: ColumnType): string | undefined {
  if (variant === 'money' || variant === 'geometry') return undefined;
  if (kind === 'integer' || kind === 'boolean') return 'number 0';
  if (kind === 'decimal') return scale === undefined ? undefined : `number ${Math.max(scale, 0)}`;
  if (kind === 'text' || kind === 'uuid') return 'text';
  if (kind === 'timestamp' || kind === 'timestamptz') return 'moment';
  return ['date', 'time', 'binary', 'json'].includes(kind) ? kind : undefined;
}

export const isWholeNumber = (text: Value) => /^-?\d+$/.test(text ?? '');

/** Only whole numbers sort alike everywhere. */
const sortsAlike = (type: ColumnType) => formOf(type) === 'number 0' && type.kind !== 'boolean' && !type.variant;

export function sharedSignature(columns: { type: ColumnType }[], key: { type: ColumnType }[]): string | undefined {
  const forms = columns.map(({ type }) => formOf(type));
  if (forms.includes(undefined) || !key.every(({ type }) => sortsAlike(type))) return undefined;
  return JSON.stringify(['shared', forms, key.length]);
}
