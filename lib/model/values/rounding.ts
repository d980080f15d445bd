// Where a column keeps fewer digits than a value has, the database rounds without a word.
import type { ColumnType } from './column.ts';
import { shortestFloat } from './encodings.ts';
import { canonicalNumber } from './numbers.ts';

const FLOAT_DIGITS = 9;
const DOUBLE_DIGITS = 17;
/** Both engines count to microseconds at most, so that is no column's choice. */
const FINEST_TIME = 6;
/** More than any column has. It is stored, so it cannot be Infinity. */
export const ANY_DIGITS = 100_000;

const isTime = ({ kind }: ColumnType) => kind.startsWith('time');

/** How many digits after the point a value of this type can have, as far as one type can be held against another. */
export function digitsOf(type: ColumnType): number {
  if (type.element) return digitsOf(type.element);
  if (type.kind === 'integer' || type.kind === 'date') return 0;
  if (type.kind === 'float') return type.bytes === 4 ? FLOAT_DIGITS : DOUBLE_DIGITS;
  if (type.kind === 'decimal') return type.scale ?? ANY_DIGITS;
  return isTime(type) ? (type.precision ?? FINEST_TIME) : ANY_DIGITS;
}

/** Tells the values that the column would round. Undefined for a column that rounds nothing. */
export function roundingTest(type: ColumnType): ((text: string) => boolean) | undefined {
  const { kind, scale, precision = FINEST_TIME, element } = type;
  if (element) {
    const rounds = roundingTest(element);
    return rounds && ((text) => text.split(/[{}[\]",]/).some(rounds));
  }
  if (kind === 'float' && type.bytes === 4) {
    return (text) =>
      Number.isFinite(Number(text)) && ![Math.fround(Number(text)), Number(shortestFloat(text))].includes(Number(text));
  }
  if (isTime(type) && precision < FINEST_TIME) {
    const finer = new RegExp(`:\\d\\d\\.\\d{${precision}}0*[1-9]`);
    return (text) => finer.test(text);
  }
  if (kind !== 'decimal' || scale === undefined) return undefined;
  const fits = new RegExp(scale < 0 ? '^0$' : `^-?\\d+(\\.\\d{0,${scale}}0*)?$`);
  return (text) => !fits.test(text) && canonicalNumber(text, scale) !== canonicalNumber(text);
}

/** Whether a value of `from` can have digits that `to` would round away. */
export const mayRound = (to: ColumnType, from: ColumnType) =>
  roundingTest(to) !== undefined && digitsOf(from) > digitsOf(to);
