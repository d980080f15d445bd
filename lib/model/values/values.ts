// What every target checks before it sends a value, because a database would take it and silently change it.

import type { ColumnType, TargetColumn } from './column.ts';
import type { Value } from './image.ts';
import type { DirtyCause, Rejection } from './rejection.ts';

/** A value that its column cannot take. */
export class BadValue extends Error {
  constructor(
    message: string,
    readonly dirtyCause: DirtyCause = 'bad-value',
  ) {
    super(message);
  }
}

export function rejectionOf(error: unknown, column: string): Rejection {
  if (!(error instanceof BadValue)) throw error;
  return { cause: error.dirtyCause, column, code: null, message: error.message };
}

export type Encoder = (text: string) => string;

export const isBase64 = (text: string) => /^[A-Za-z0-9+/]*={0,2}$/.test(text) && text.length % 4 === 0;

export function base64ToHex(text: string): string {
  const bare = text.replace(/[\r\n]/g, '');
  if (!isBase64(bare.padEnd(Math.ceil(bare.length / 4) * 4, '=')) || bare.length % 4 === 1) {
    throw new BadValue('Binary values must be base64');
  }
  return Buffer.from(bare, 'base64').toString('hex');
}

export function wellFormed(text: string): string {
  if (!text.isWellFormed()) throw new BadValue('The text holds half of a surrogate pair, which is not a character');
  return text;
}

/** Both engines drop the spaces that do not fit without a word, which is harmless only where the column pads. */
export function withItsSpaces(text: string, { length = Number.POSITIVE_INFINITY, variant }: ColumnType): string {
  if (text.length > length && variant !== 'padded' && text.endsWith(' ') && [...text].length > length) {
    throw new BadValue(`The value is longer than the column's ${length} characters`, 'too-long');
  }
  return text;
}

export const mayCutSpaces = (to: ColumnType, from: ColumnType) =>
  to.kind === 'text' &&
  (to.variant === 'padded' ? from.variant !== 'padded' : (from.length ?? Infinity) > (to.length ?? Infinity));

export const withoutPadding = (text: string) => (text.endsWith(' ') ? text.replace(/(?<! ) +$/, '') : text);

export const flagAsNumber = (text: string) => (text === 'true' ? '1' : text === 'false' ? '0' : text);

export function isTooLong({ type }: TargetColumn, value: Value | undefined): boolean {
  const limit = (type.kind === 'text' && type.length) || Number.POSITIVE_INFINITY;
  return value != null && value.length > limit && [...value.slice(0, 2 * limit + 2).trimEnd()].length > limit;
}

export function isOutOfRange({ type }: TargetColumn, value: Value | undefined): boolean {
  if (type.kind !== 'decimal' && type.kind !== 'integer') return false;
  const size = Math.abs(Number(value));
  if (type.kind === 'decimal') return size >= 10 ** ((type.precision ?? 1000) - (type.scale ?? 0));
  const bits = 8 * (type.bytes ?? 8);
  return type.unsigned ? Number(value) < 0 || size >= 2 ** bits : size >= 2 ** (bits - 1);
}

export const MISSING_ROW: Rejection = {
  cause: 'missing-row',
  column: null,
  code: null,
  message:
    'The change marks a value as unchanged, but the target has no row to keep it from. Set the value, or resync.',
};
