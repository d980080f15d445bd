// One spelling for each value, so that a hash or a filter gives the same answer whichever way the value came.

import { isObject, JsonError, parseExactly, toJson } from '../../general/json.ts';
import type { ColumnType } from './column.ts';
import { inUtc } from './moments.ts';
import { canonicalNumber, isDouble } from './numbers.ts';
import { BadValue, flagAsNumber, withoutPadding } from './values.ts';

const NUMBER = /^-?\d+(\.\d+)?$/;

export const isMoment = (text: string) => /^\d{4}-/.test(text) && canonicalMoment(text) !== undefined;
export const isDecimal = (text: string) => NUMBER.test(canonicalNumber(text));
export const isNumeric = ({ kind }: ColumnType) => kind === 'integer' || kind === 'decimal' || kind === 'float';

const withoutTrailingZeros = (text: string) =>
  text.replace(/\.(\d*[1-9])?0*$/, (_, digits) => (digits ? `.${digits}` : ''));

/** In UTC, and in a form that sorts as text. */
function canonicalMoment(text: string): string | undefined {
  try {
    return withoutTrailingZeros(inUtc(text).replace(/(?<=\d) (?=\d)/, 'T'));
  } catch (error) {
    if (error instanceof BadValue) return undefined;
    throw error;
  }
}

function withSortedKeys(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withSortedKeys);
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.keys(value)
      .sort()
      .map((name) => [name, withSortedKeys(value[name])]),
  );
}

function canonicalJson(text: string, respell?: (digits: string) => string): string {
  try {
    return toJson(withSortedKeys(parseExactly(text)), respell);
  } catch (error) {
    if (error instanceof JsonError) return text;
    throw error;
  }
}

export function comparable(text: string, type: ColumnType | undefined): string {
  switch (type?.kind) {
    case 'boolean':
    case 'integer':
    case 'decimal':
      return canonicalNumber(flagAsNumber(text));
    case 'float':
      // A single-precision value is printed with more digits by some producers than by its database.
      return canonicalNumber(String(type.bytes === 4 ? Math.fround(Number(text)) : Number(text)));
    case 'date':
    case 'timestamp':
    case 'timestamptz':
      return canonicalMoment(text) ?? text;
    case 'time':
      return withoutTrailingZeros(text);
    case 'uuid':
      return text.toLowerCase();
    case 'json':
      return canonicalJson(text);
    case 'text':
      return type.variant === 'padded' ? withoutPadding(text) : text;
    default:
      return text;
  }
}

/** Also the same for 1.5 and 1.50 inside JSON. A mask's hash tells those apart, and must not change. */
export const comparableByValue = (text: string, type: ColumnType | undefined) =>
  type?.kind === 'json'
    ? canonicalJson(text, (digits) => (isDouble(digits) ? String(Number(digits)) : canonicalNumber(digits)))
    : comparable(text, type);

/** As in PostgreSQL, NaN is greater than any other number. */
const rankOf = (text: string) => ({ '-Infinity': -1, Infinity: 1, NaN: 2 })[text] ?? 0;

/** Of two `comparable` numbers: negative if `a` is less, and NaN if one is no number. */
export function compareNumbers(a: string, b: string): number {
  if (rankOf(a) || rankOf(b)) return rankOf(a) - rankOf(b);
  if (!NUMBER.test(a) || !NUMBER.test(b)) return Number.NaN;
  const places = Math.max(...[a, b].map((number) => number.split('.')[1]?.length ?? 0));
  const scaled = (number: string) => {
    const [whole, fraction = ''] = number.split('.');
    return BigInt(whole + fraction.padEnd(places, '0'));
  };
  return Number(scaled(a) - scaled(b));
}
