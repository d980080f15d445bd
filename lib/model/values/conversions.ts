// What becomes of a value between a source's column and a target's of another type. The writer and a verify share it.

import type { ColumnType } from './column.ts';
import { isDecimal, isNumeric } from './comparable.ts';
import type { Value } from './image.ts';
import { hasDate, isZeroDate } from './moments.ts';
import { uuidFromBytes, uuidFromText, uuidSpelling } from './uuids.ts';
import type { Encoder } from './values.ts';

export interface ColumnPair {
  /** Missing where no source has told it. */
  from: ColumnType | undefined;
  to: ColumnType;
  isKey: boolean;
  nullsZeroDates: boolean;
}

export interface Conversion {
  /** Leaves its own results as they are, since a cascade or a repair sends the target's values through it again. */
  convert?: (text: string) => Value;
  /** Why a converted value must not be written, though the target might take it. */
  refusalOf?: (text: string) => string | undefined;
}

const ZERO_DATE_KEY = 'The key has a zero date, and a key cannot be NULL. Give the row a real date at the source.';
const UNITLESS =
  "The source has a number, and nothing says which unit of time it counts. Give the column the source's type, then retry.";

function respelling({ from, to }: ColumnPair): Encoder | undefined {
  if (from?.kind === 'uuid') return uuidSpelling(to);
  if (to.kind !== 'uuid') return undefined;
  if (from?.kind === 'binary') return uuidFromBytes;
  return from?.kind === 'text' ? uuidFromText(from) : undefined;
}

/** `interpret` is what the value's format still has to decode. See `interpreterFor`. */
export function conversionOf(pair: ColumnPair, interpret?: Encoder): Conversion {
  const { from, to, isKey, nullsZeroDates } = pair;
  if (nullsZeroDates && (hasDate(from) || hasDate(to))) {
    const convert = (text: string) => (isZeroDate(text) ? (isKey ? text : null) : (interpret?.(text) ?? text));
    return { convert, refusalOf: isKey ? (text) => (isZeroDate(text) ? ZERO_DATE_KEY : undefined) : undefined };
  }
  // PostgreSQL would read seconds, where Django, for one, counts microseconds.
  if (to.kind === 'interval' && from && isNumeric(from))
    return { convert: interpret, refusalOf: (text) => (isDecimal(text) ? UNITLESS : undefined) };
  const respell = respelling(pair);
  return { convert: respell && interpret ? (text) => respell(interpret(text)) : (respell ?? interpret) };
}
