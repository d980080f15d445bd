// The encodings that producers use. Each function answers undefined for input that is not in its encoding.
import { isObject } from '../../general/json.ts';
import { inEra } from './moments.ts';
import { isBase64 } from './values.ts';

const NANOS = { millis: 1_000_000n, micros: 1000n, nanos: 1n };
export type TimeUnit = keyof typeof NANOS;

const SECOND = 1_000_000_000n;
const DAY_MS = 86_400_000;
/** How Debezium's releases spell PostgreSQL's infinities: in microseconds, in milliseconds, or as the largest counts. */
const INFINITE_COUNTS = new Map([
  ['9223372036825200000', 'infinity'],
  ['-9223372036832400000', '-infinity'],
  ['9223372036825200', 'infinity'],
  ['-9223372036832400', '-infinity'],
  ['9223372036854775807', 'infinity'],
  ['-9223372036854775808', '-infinity'],
]);
/** The same counts as days, which overflow 32 bits. */
const INFINITE_DAYS = new Map([
  ['-2147472692', 'infinity'],
  ['-2147472691', '-infinity'],
]);
/** And as dates. */
const INFINITE_DATES = new Map([
  ['+294247-01-10', 'infinity'],
  ['-290308-12-21', '-infinity'],
  ['+292278994-08-16', 'infinity'],
  ['-292275055-05-16', '-infinity'],
  ['-5877611-06-21', 'infinity'],
  ['-5877611-06-22', '-infinity'],
]);

export const infinityOf = (count: string) => INFINITE_COUNTS.get(count);

export const isInteger = (text: string) => /^-?\d{1,30}$/.test(text);
const two = (number: bigint) => String(number).padStart(2, '0');
const fractionOf = (nanos: bigint) => `.${String(nanos).padStart(9, '0')}`.replace(/\.?0*$/, '');

/** A big-endian two's-complement integer, with `scale` digits after the point. */
export function decimalFromBytes(base64: string, scale: number): string | undefined {
  if (!base64 || base64.length > 100_000 || !isBase64(base64) || !(Math.abs(scale) < 20_000) || scale % 1)
    return undefined;
  const bytes = Buffer.from(base64, 'base64');
  const unscaled = BigInt.asIntN(bytes.length * 8, BigInt(`0x0${bytes.toString('hex')}`));
  if (scale <= 0) return String(unscaled * 10n ** BigInt(-scale));
  const digits = String(unscaled < 0n ? -unscaled : unscaled).padStart(scale + 1, '0');
  return `${unscaled < 0n ? '-' : ''}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

function calendar(milliseconds: number, time: (iso: string) => string): string | undefined {
  const date = new Date(milliseconds);
  if (Number.isNaN(date.getTime())) return undefined;
  const iso = date.toISOString();
  return inEra(date.getUTCFullYear(), `${iso.slice(-20, -14)}${time(iso)}`);
}

/** ISO 8601 signs a year outside 0001 to 9999, which PostgreSQL would read as an offset. */
export function fromSignedYear(text: string): string {
  const [, year, day = '', time = ''] = text.match(/^([+-]\d{4,}|0000)(-\d\d-\d\d)(.*)$/) ?? [];
  return year ? (INFINITE_DATES.get(year + day) ?? inEra(Number(year), day + time)) : text;
}

export const dateFromDays = (days: string) =>
  INFINITE_DAYS.get(days) ?? (isInteger(days) ? calendar(Number(days) * DAY_MS, () => '') : undefined);

export function timestampFromEpoch(count: string, unit: TimeUnit): string | undefined {
  if (!isInteger(count)) return undefined;
  const nanos = BigInt(count) * NANOS[unit];
  const fraction = ((nanos % SECOND) + SECOND) % SECOND;
  const milliseconds = Number((nanos - fraction) / 1_000_000n);
  return infinityOf(count) ?? calendar(milliseconds, (iso) => `T${iso.slice(-13, -5)}${fractionOf(fraction)}`);
}

/** Also a duration: it may be negative, or longer than a day. */
export function timeFromCount(count: string, unit: TimeUnit): string | undefined {
  if (!isInteger(count)) return undefined;
  const nanos = BigInt(count.replace('-', '')) * NANOS[unit];
  const seconds = nanos / SECOND;
  const clock = [seconds / 3600n, (seconds / 60n) % 60n, seconds % 60n].map(two).join(':');
  return `${count.startsWith('-') ? '-' : ''}${clock}${fractionOf(nanos % SECOND)}`;
}

/** Little-endian bytes, as a number. */
export const numberFromBits = (base64: string) =>
  isBase64(base64) ? String(BigInt(`0x0${Buffer.from(base64, 'base64').reverse().toString('hex')}`)) : undefined;

export const bitsFromNumber = (number: string, length = 1) =>
  /^-?\d+$/.test(number)
    ? (number.startsWith('-') ? BigInt.asUintN(64, BigInt(number)) : BigInt(number)).toString(2).padStart(length, '0')
    : undefined;

export const bytesFromBits = (bits: string) =>
  Buffer.from(
    BigInt(`0b${bits}`)
      .toString(16)
      .padStart(2 * Math.ceil(bits.length / 8), '0'),
    'hex',
  ).toString('base64');

/** The fewest digits that name the same four-byte float: 1.1, not 1.100000023841858. */
export function shortestFloat(text: string): string {
  const float = Math.fround(Number(text));
  for (let digits = 1; digits <= 9 && Number.isFinite(float); digits++) {
    const short = Number(float.toPrecision(digits));
    if (Math.fround(short) === float) return String(short);
  }
  return text;
}

/** MySQL keeps an invalid enum value as position 0, the empty text. */
export const memberAt = (position: string, labels: string[]) => ['', ...labels][Number(position)];

export function membersOf(mask: string, labels: string[]): string | undefined {
  if (!/^\d{1,20}$/.test(mask) || BigInt(mask) >> BigInt(labels.length) > 0n) return undefined;
  return labels.filter((_, at) => (BigInt(mask) >> BigInt(at)) & 1n).join();
}

export const variableDecimal = (value: unknown) =>
  isObject(value) && typeof value.value === 'string' ? decimalFromBytes(value.value, Number(value.scale)) : undefined;

/** Decodes each element of an array, of any depth. Undefined if one cannot be. */
export function mapElements(items: unknown[], decode: (item: unknown) => unknown): unknown[] | undefined {
  const decoded = items.map((item) =>
    item === null ? null : Array.isArray(item) ? mapElements(item, decode) : decode(item),
  );
  return decoded.includes(undefined) ? undefined : decoded;
}
