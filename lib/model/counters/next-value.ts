// Where one counter of the target has to go on.

import type { CountedColumn, Position, Series } from './counter.ts';
import { endOf, furthest, isBeyond, rangeOf, signOf, wrapped } from './counter.ts';

/** With fewer values left, the application would fail in its first minutes. */
const ENOUGH_VALUES = 1000n;
/** A row in the last hundredth of what is left is taken for a placeholder. */
const LAST_PART = 100n;

export type NextValue =
  | { kind: 'stays' }
  | { kind: 'moves'; next: bigint }
  /** `columns` are too narrow for it. With none, its own range ends first. */
  | { kind: 'used-up'; end: bigint; columns: CountedColumn[] }
  /** It has room only if it ends at `end`, before the last rows. */
  | { kind: 'placeholder'; end: bigint }
  /** Both cycle, and the source's stands at `next`, which is behind the target's or a round ahead. */
  | { kind: 'lapped'; next: bigint };

/** How many values it can give from `next` to `end`. */
const roomOf = (series: Series, next: bigint, end: bigint) =>
  isBeyond(series, next, end) ? 0n : (end - next) / series.step + 1n;

/** The first at or beyond `value` of the series that has `member`. Servers that share a range each keep to their own. */
function alignedTo(series: Series, member: bigint, value: bigint): bigint {
  const near = member + ((value - member) / series.step) * series.step;
  return isBeyond(series, value, near) ? near + series.step : near;
}

function pastSource(own: Position, source: Position): bigint[] {
  if (source.step === own.step) return [source.next];
  if (signOf(source) === signOf(own)) return [alignedTo(own, own.next, source.next)];
  // It counts the other way, so its first value is the furthest.
  return source.start === undefined ? [] : [alignedTo(own, own.next, source.start + signOf(own))];
}

function limitOf(own: Series, columns: CountedColumn[]) {
  const ends = columns.flatMap((column) => {
    const range = rangeOf(column.type);
    return range ? [{ column, end: endOf({ ...own, ...range }) }] : [];
  });
  const end = ends.reduce((nearest, { end }) => (isBeyond(own, nearest, end) ? end : nearest), endOf(own));
  return { end, columns: ends.filter((one) => one.end === end).map(({ column }) => column) };
}

export function nextValueOf(own: Position, columns: CountedColumn[], sources: Position[]): NextValue {
  const limit = limitOf(own, columns);
  const wanted = furthest(
    own,
    sources.flatMap((source) => pastSource(own, source)),
  );
  const goOn = (next: bigint): NextValue =>
    next !== own.next || (own.isCached && wanted !== undefined) ? { kind: 'moves', next } : { kind: 'stays' };

  // Its rows say nothing, since they may be of any round.
  if (own.cycles && sources.every(({ cycles }) => cycles)) {
    if (wanted === undefined) return { kind: 'stays' };
    if (isBeyond(own, wanted - own.step, limit.end)) return { kind: 'used-up', ...limit };
    if (wrapped(own, wanted) === wrapped(own, own.next)) return goOn(own.next);
    return isBeyond(own, own.next, wanted) ? { kind: 'lapped', next: wrapped(own, wanted) } : goOn(wanted);
  }

  const counted = wanted !== undefined && isBeyond(own, wanted, own.next) ? wanted : own.next;
  const room = roomOf(own, counted, limit.end);
  // A small range, such as a tinyint's, is no fault where the source's is as small.
  const halves = sources.map((source) => roomOf(source, source.next, endOf(source)) / 2n);
  const isShort = room < ENOUGH_VALUES && halves.some((half) => room < half);
  if (room === 0n || isShort) return { kind: 'used-up', ...limit };

  if (own.held === undefined || isBeyond(own, counted, own.held)) return goOn(counted);
  const next = alignedTo(own, counted, own.held + signOf(own));
  const last = limit.end - (room / LAST_PART) * own.step;
  // No counter is ever moved back, so to pass such a row would spend its range for good.
  return isBeyond(own, next, last) ? { kind: 'placeholder', end: last - own.step } : goOn(next);
}
