// What a mask gives in place of a value, and which columns can take that.
import { createHmac } from 'node:crypto';
import type { Mask } from '../definition/table-entry.ts';
import { isHashing } from '../definition/table-entry.ts';
import type { ColumnType } from '../values/column.ts';

export const FEWEST_DIGITS = 16;
const REDACTED_TEXT = 'REDACTED';
/** Reserved by RFC 2606, so no mail reaches anyone, and every validator takes it. */
const DOMAIN = '@example.com';

const suffixOf = (mask: Mask) => (mask === 'email' ? DOMAIN : '');

/** An address has fewer, so that it fits most columns whole and is the same in all of them. */
export const allDigitsOf = (mask: Mask) => (mask === 'email' ? 32 : 64);

/** How many of a hash's digits a column has room for. */
export const digitsIn = (mask: Mask, { kind, length }: ColumnType) =>
  Math.min(allDigitsOf(mask), kind === 'text' && length ? length - suffixOf(mask).length : Number.POSITIVE_INFINITY);

export const hashed = (mask: Mask, secret: string, text: string, digits = allDigitsOf(mask)) =>
  createHmac('sha256', secret).update(text).digest('hex').slice(0, digits) + suffixOf(mask);

/** For a mask that gives every value the same text. */
export const fixedTextOf = (mask: Mask) =>
  mask === 'redact' ? REDACTED_TEXT : typeof mask === 'object' ? String(mask.value) : undefined;

/** The shortest text that the mask can give. */
export const sampleOf = (mask: Mask) =>
  isHashing(mask) ? 'f'.repeat(FEWEST_DIGITS) + suffixOf(mask) : fixedTextOf(mask);

/** The type of a column that is made for the mask. */
export function maskedType<Type extends ColumnType | null | undefined>(type: Type, mask?: Mask): ColumnType | Type {
  if (isHashing(mask) || mask === 'redact') return { kind: 'text', length: 64 };
  const length = (mask && fixedTextOf(mask)?.length) ?? 0;
  return type?.kind === 'text' && length > (type.length ?? length) ? { kind: 'text', length } : type;
}
