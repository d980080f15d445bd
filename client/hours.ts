const UNITS: [spelling: RegExp, minutes: number][] = [
  [/^(m|mins?|minutes?)$/, 1],
  [/^(h|hrs?|hours?)$/, 60],
  [/^(d|days?)$/, 24 * 60],
];
const AMOUNT = /(\d*\.?\d+)\s*([a-z]+)\s*/gy;

/** Reads a length of time such as 90m, 1h30m or 2 days. A bare number is hours. Undefined for anything else, and for 0. */
export function hoursIn(typed: string): number | undefined {
  const text = typed
    .trim()
    .toLowerCase()
    .replace(/^[\d.]+$/, '$&h');
  if (text.replace(AMOUNT, '') !== '') return undefined;
  let minutes = 0;
  for (const [, count, unit = ''] of text.matchAll(AMOUNT))
    minutes += Number(count) * (UNITS.find(([spelling]) => spelling.test(unit))?.[1] ?? Number.NaN);
  return minutes > 0 && Number.isFinite(minutes) ? minutes / 60 : undefined;
}
