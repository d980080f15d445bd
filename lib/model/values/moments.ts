// Dates and times are ISO 8601 and nothing else. A database would also take "today" or 01/02/03, by its own clock
// and settings, and would drop an offset that its column has no room for.
import type { ColumnType } from './column.ts';
import { BadValue } from './values.ts';

const ZONE = String.raw`(?: ?(Z|UTC|GMT|[+-]\d\d?(?::?\d\d){0,2}))?`;
const CLOCK = String.raw`(\d\d?):?(\d\d)(?::?(\d\d)(\.\d+)?)?${ZONE}`;
const MOMENT = new RegExp(String.raw`^(\d{4,7}-\d\d?-\d\d?|\d{8})(?:Z|[T ]${CLOCK})?( BC)?$`, 'i');
const TIME = new RegExp(`^(?=\\d\\d?:)${CLOCK}$`, 'i');
/** What nearly every value looks like, and every engine reads alike. */
const PLAIN = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|\+00(:00)?)?$/;
const INFINITY = /^[+-]?infinity$/i;

export const hasDate = (type: ColumnType | undefined) =>
  type?.kind === 'date' || Boolean(type?.kind.startsWith('timestamp'));

/** MySQL's 0000-00-00, and a date whose month or day alone is zero. */
export const isZeroDate = (text: string) => /^\d{4}-(00-\d\d|\d\d-00)/.test(text);

const two = (number: number | string) => String(number).padStart(2, '0');

/** A year counted through zero, as PostgreSQL spells it, with the `rest` of its date or time. */
export const inEra = (year: number, rest: string) =>
  `${String(year < 1 ? 1 - year : year).padStart(4, '0')}${rest}${year < 1 ? ' BC' : ''}`;

/** Seconds east of UTC. */
export function offsetOf(zone = ''): number {
  const [, sign, hours = 0, minutes = 0, seconds = 0] = zone.match(/([+-])(\d\d?)(?::?(\d\d))?(?::?(\d\d))?$/) ?? [];
  if (Number(hours) > 18 || Number(minutes) > 59) throw new BadValue('The value has an offset that no zone has');
  return (sign === '-' ? -1 : 1) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds));
}

function partsOf(text: string) {
  const [, date, hours, minutes = '00', seconds = '00', fraction = '', zone, era] = text.trim().match(MOMENT) ?? [];
  if (!date) throw new BadValue('The value is not a date or time in ISO 8601 form');
  const [year = '', month = '', day = ''] = date.replace(/^(\d{4})(\d\d)(\d\d)$/, '$1-$2-$3').split('-');
  const clock = `${two(hours ?? 0)}:${minutes}:${seconds}`;
  return { year, monthAndDay: `-${two(month)}-${two(day)}`, clock, fraction, zone, era: era ? ' BC' : '' };
}

export function checkedMoment(text: string): string {
  if (!PLAIN.test(text) && !INFINITY.test(text)) partsOf(text);
  return text;
}

export function dateOf(text: string): string {
  if (/^\d{4}-\d\d-\d\d$/.test(text) || INFINITY.test(text)) return text;
  const { year, monthAndDay, clock, fraction, era } = partsOf(text);
  if (/[1-9]/.test(clock + fraction)) throw new BadValue('The value has a time of day, which a date column would drop');
  return year + monthAndDay + era;
}

/** For a column without a zone: the same instant in UTC, with no offset. */
export function inUtc(text: string): string {
  const plain = PLAIN.exec(text);
  if (plain) return plain[2] ? text.slice(0, -plain[2].length) : text;
  if (INFINITY.test(text)) return text;
  const { year, monthAndDay, clock, fraction, zone, era } = partsOf(text);
  const offset = offsetOf(zone);
  if (offset === 0) return `${year}${monthAndDay} ${clock}${fraction}${era}`;
  // The calendar repeats every 400 years, so any year can be worked out in one that Date has.
  const counted = era ? 1 - Number(year) : Number(year);
  const standIn = 2000 + (counted % 400);
  const isRealDay = new Date(`${standIn}${monthAndDay}`).toJSON()?.startsWith(standIn + monthAndDay);
  const moved = new Date(Date.parse(`${standIn}${monthAndDay}T${clock}Z`) - offset * 1000);
  if (!isRealDay || Number(year) === 0 || Number.isNaN(moved.getTime()))
    throw new BadValue('There is no such date or time');
  const iso = moved.toISOString();
  return inEra(counted + moved.getUTCFullYear() - standIn, `${iso.slice(4, 10)} ${iso.slice(11, 19)}${fraction}`);
}

function clockOf(text: string) {
  const [, hours, minutes, seconds = '00', fraction = '', zone] = text.trim().match(TIME) ?? [];
  if (!hours) throw new BadValue('The value is not a time of day in ISO 8601 form');
  return { clock: `${two(hours)}:${minutes}:${seconds}`, fraction, zone };
}

export function checkedTime(text: string): string {
  clockOf(text);
  return text;
}

export function timeInUtc(text: string): string {
  const { clock, fraction, zone } = clockOf(text);
  if (offsetOf(zone) === 0) return clock + fraction;
  const moved = new Date(Date.parse(`2000-01-01T${clock}Z`) - offsetOf(zone) * 1000).toJSON();
  if (!moved) throw new BadValue('There is no such time of day');
  return moved.slice(11, 19) + fraction;
}
