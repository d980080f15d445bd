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

const NOT_BYTES =
  "One column holds bytes and the other does not, and nothing says how they are encoded. Give the column the source's type, then retry.";

/** Bytes travel as base64, which one column would store as its text, or the other would take any text for. */
function mistakesBytes({ from, to }: ColumnPair): boolean {
  // A mask's text, and what a producer says of a type, have no declaration.
  if (!from?.native || from.variant === 'geometry' || to.variant === 'geometry') return false;
  if (from.kind === 'binary') return !['binary', 'uuid'].includes(to.kind);
  return to.kind === 'binary' && !['bit', 'uuid', 'other'].includes(from.kind);
}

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
  if (mistakesBytes(pair)) return { convert: interpret, refusalOf: () => NOT_BYTES };
  const respell = respelling(pair);
  return { convert: respell && interpret ? (text) => respell(interpret(text)) : (respell ?? interpret) };
}
