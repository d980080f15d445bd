// From a wall clock in a named zone to UTC.
import { getOrMake, unique } from '../../general/collections.ts';
import { offsetOf } from './moments.ts';
import { BadValue } from './values.ts';

const FIXED_OFFSET = /^[+-](0\d|1[0-4]):[0-5]\d$/;
const WALL_CLOCK = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(\.\d+)?$/;
const DAY_MS = 86_400_000;

const formats = new Map<string, Intl.DateTimeFormat>();
const formatOf = (timeZone: string) =>
  getOrMake(formats, timeZone, () => new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' }));

/** A name such as Asia/Shanghai, or an offset such as +08:00. An abbreviation such as CST means several zones. */
export function isTimeZone(zone: string): boolean {
  try {
    return FIXED_OFFSET.test(zone) || (/\/|^(UTC|GMT)$/i.test(zone) && Boolean(formatOf(zone)));
  } catch {
    return false;
  }
}

const offsetAt = (zone: string, time: number) =>
  1000 * offsetOf(FIXED_OFFSET.test(zone) ? zone : formatOf(zone).format(time).replace('\u2212', '-'));

/** Any other text, such as a zero date or a correction with its own offset, is left for the column to judge. */
export function fromZone(text: string, zone: string): string {
  const [, date = '', clock, fraction = ''] = text.match(WALL_CLOCK) ?? [];
  const wall = new Date(`${date}T${clock}Z`);
  if (!wall.toJSON()?.startsWith(date)) return text;
  const offsets = unique([-DAY_MS, DAY_MS].map((distance) => offsetAt(zone, wall.getTime() + distance)));
  const instants = offsets
    .map((offset) => wall.getTime() - offset)
    .filter((instant) => offsets.length === 1 || instant + offsetAt(zone, instant) === wall.getTime());
  if (instants.length !== 1) {
    throw new BadValue(
      `The clocks of ${zone} showed this time ${instants.length ? 'twice' : 'never'}. Correct it with its offset, and have Canal run in UTC.`,
    );
  }
  return new Date(instants[0] as number).toISOString().slice(0, 19).replace('T', ' ') + fraction;
}
