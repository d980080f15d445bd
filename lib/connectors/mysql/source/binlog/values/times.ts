// Dates and times of the binary log, as the text that a session in UTC is given.
import { type Bytes, padded } from './bytes.ts';

const ZERO_MOMENT = '0000-00-00 00:00:00';
const DATETIME_BIAS = 2 ** 39;
const CLOCK_BITS = 17;

/** Fractions are stored two digits to a byte. */
const fractionBytes = (digits: number) => (digits + 1) >> 1;

const fractionText = (fraction: number, digits: number) =>
  digits === 0 ? '' : `.${padded(fraction, 2 * fractionBytes(digits)).slice(0, digits)}`;

const TWO_DIGITS = Array.from({ length: 100 }, (_, number) => padded(number, 2));
const two = (number: number) => TWO_DIGITS[number] ?? String(number);

const dayText = (year: number, month: number, day: number) => `${padded(year, 4)}-${two(month)}-${two(day)}`;

const clockText = (clock: number) => `${two(clock >> 12)}:${two((clock >> 6) & 63)}:${two(clock & 63)}`;

function momentText(moment: number): string {
  const date = Math.floor(moment / 2 ** CLOCK_BITS);
  const months = date >> 5;
  return `${dayText(Math.floor(months / 13), months % 13, date & 31)} ${clockText(moment % 2 ** CLOCK_BITS)}`;
}

const readFraction = (bytes: Bytes, digits: number) => fractionText(bytes.bigEndian(fractionBytes(digits)), digits);

export function readYear(bytes: Bytes): string {
  const year = bytes.unsigned(1);
  return year === 0 ? '0' : String(1900 + year);
}

export function readDate(bytes: Bytes): string {
  const date = bytes.unsigned(3);
  return dayText(date >> 9, (date >> 5) & 15, date & 31);
}

export const readDatetime = (bytes: Bytes, digits: number) =>
  momentText(bytes.bigEndian(5) - DATETIME_BIAS) + readFraction(bytes, digits);

export function readTimestamp(bytes: Bytes, digits: number): string {
  const seconds = bytes.bigEndian(4);
  const fraction = readFraction(bytes, digits);
  if (seconds === 0 && Number(fraction) === 0) return ZERO_MOMENT + fraction;
  const iso = new Date(seconds * 1000).toISOString();
  return `${iso.slice(0, 10)} ${iso.slice(11, 19)}${fraction}`;
}

/** The clock and its fraction are one signed number, so a negative time borrows across the two. */
export function readTime(bytes: Bytes, digits: number): string {
  const width = 3 + fractionBytes(digits);
  const time = bytes.bigEndian(width) - 256 ** width / 2;
  const [size, unit] = [Math.abs(time), 256 ** fractionBytes(digits)];
  return `${time < 0 ? '-' : ''}${clockText(Math.floor(size / unit))}${fractionText(size % unit, digits)}`;
}

/** Inside JSON, every kind is one signed number whose lowest 24 bits are microseconds. */
export function packedTimeText(kind: 'date' | 'time' | 'moment', packed: bigint): string {
  const size = packed < 0n ? -packed : packed;
  const [whole, fraction] = [Number(size >> 24n), fractionText(Number(size & 0xffffffn), 6)];
  if (kind === 'time') return `${packed < 0n ? '-' : ''}${clockText(whole)}${fraction}`;
  return kind === 'date' ? momentText(whole).slice(0, 10) : momentText(whole) + fraction;
}
