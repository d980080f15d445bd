// Lengths of time as PostgreSQL compares them: a month has 30 days, and a year 12 months.
import { canonicalNumber } from './numbers.ts';

const SECOND = 1_000_000n;
const DAY = 86_400n * SECOND;
const UNITS: [RegExp, bigint][] = [
  [/^(y|yrs?|years?)$/, 360n * DAY],
  [/^(mons?|months?)$/, 30n * DAY],
  [/^(w|weeks?)$/, 7n * DAY],
  [/^(d|days?)$/, DAY],
  [/^(h|hrs?|hours?)$/, 3600n * SECOND],
  [/^(m|mins?|minutes?)$/, 60n * SECOND],
  [/^(s|secs?|seconds?)$/, SECOND],
  [/^(ms|milliseconds?)$/, 1000n],
];
const AMOUNT = String.raw`\d{1,20}(?:\.\d{1,20})?`;
const PART = new RegExp(String.raw`([+-]?)(?:(\d{1,20}):([0-5]\d)(?::(${AMOUNT}))?|(${AMOUNT}) *([a-z]+)) *`, 'gy');

function times(amount: string, unit: bigint): bigint {
  const [whole = '', fraction = ''] = canonicalNumber(amount).split('.');
  return (BigInt(whole + fraction) * unit) / 10n ** BigInt(fraction.length);
}

/** In ISO 8601, M is a month before the T and a minute after it. */
const inWords = (text: string) =>
  text.replace(/^p([^t]*)(?:t(.*))?$/, (_, date, time = '') => `${date.replace('m', 'mon')}${time}`);

/** Of `04:05:06`, `1 year 2 mons -3 days 04:05:06` or `P1Y2M3DT4H`. Undefined for any other text. */
export function microsOf(given: string): bigint | undefined {
  const text = inWords(given.trim().toLowerCase());
  let [total, read] = [0n, 0];
  for (const [part, sign, hours, minutes = '0', seconds = '0', amount = '0', word = ''] of text.matchAll(PART)) {
    const unit = hours ? SECOND : UNITS.find(([names]) => names.test(word))?.[1];
    if (!unit) return undefined;
    const micros = hours
      ? (BigInt(hours) * 3600n + BigInt(minutes) * 60n) * unit + times(seconds, unit)
      : times(amount, unit);
    total += sign === '-' ? -micros : micros;
    read += part.length;
  }
  return read > 0 && read === text.length ? total : undefined;
}
