// What is left of a table's copy, as ranges of its key. The lane lends them to copiers, and counts them in.

import { sum } from '../../general/collections.ts';
import { digest, jsonBytes } from '../../general/text.ts';
import type { SyncProgress } from './sync.ts';
import type { Task } from './task.ts';

/** A range is in a copier's hands. A task has `copyConnections` slots, and each is one FIFO group. */
export interface Loan {
  id: string;
  slot: number;
}

export interface KeyRange {
  /** The source's own text for where its next page begins and where it ends. Null before the table's first page. */
  cursor: string | null;
  /** It reaches to the table's end, so more can be cut from it. */
  isOpen?: true;
  loan?: Loan;
  /** Its next page is the lane's to write. */
  isRefused?: true;
}

/** The rows from `from` up to `to` are written. */
export interface RangeAdvance {
  from: string | null;
  /** Null at the range's end, and missing if no page was written. */
  to?: string | null;
  count: number;
  isRefused?: true;
  /** When the work on these rows began. */
  since?: number;
}

/** The rows that have been copied since the copy last stood still. */
export interface Pace {
  since: number;
  at: number;
  rows: number;
}

export const WHOLE_TABLE: KeyRange[] = [{ cursor: null, isOpen: true }];

/** A slot's next range is queued while it copies one, so that it does not wait for the lane. */
const LOANS_A_SLOT = 2;
/** A cursor holds two keys, which may be long, and a record must fit an item. */
const MOST_RANGE_BYTES = 64 * 1024;
/** Longer than a copier takes to report. */
const STANDSTILL_MS = 60_000;
/** A shorter copy gains less from copiers than their starts, connections and scattered inserts into the key's index cost. */
const LONG_SECONDS = 5;
/** Until then, a pace says more about opening the table than about its rows. */
const TELLING_MS = 300;

export const withoutLoan = ({ loan, ...range }: KeyRange): KeyRange => range;

/** The least busy one. Each table begins at another, so that small ones do not all queue for the first. */
export function freeSlot({ definition: { copyConnections } }: Task, table: string, ranges: KeyRange[]) {
  const first = Number.parseInt(digest(table).slice(0, 6), 16);
  const slots = Array.from({ length: copyConnections }, (_, at) => (first + at) % copyConnections);
  const loads = slots.map((slot) => sum(ranges.map(({ loan }) => Number(loan?.slot === slot))));
  const least = Math.min(...loads);
  return least < LOANS_A_SLOT ? slots[loads.indexOf(least)] : undefined;
}

/** The range that the lane has something to do for. Undefined while it only waits for its copiers. */
export function rangeInHand(task: Task, table: string, { ranges }: SyncProgress): KeyRange | undefined {
  const idle = ranges.filter(({ loan }) => !loan);
  const mayLend = ({ isOpen }: KeyRange) =>
    !isOpen || idle.length === ranges.length || jsonBytes(ranges) < MOST_RANGE_BYTES;
  return (
    idle.find(({ isRefused }) => isRefused) ??
    (freeSlot(task, table, ranges) === undefined ? undefined : idle.find(mayLend))
  );
}

/** Undefined if no range begins there, because the sync has started over since. */
export function advanced(old: SyncProgress, advance: RangeAdvance, now: number): SyncProgress | undefined {
  const { from, to, count, isRefused, since } = advance;
  if (old.stage !== 'copy' || !old.ranges.some(({ cursor }) => cursor === from)) return undefined;
  const ranges = old.ranges.flatMap((range) => {
    if (range.cursor !== from) return [range];
    return to === null ? [] : [{ cursor: to ?? from, isOpen: range.isOpen, isRefused }];
  });
  const pace =
    old.pace && now - old.pace.at < STANDSTILL_MS
      ? { since: old.pace.since, at: now, rows: old.pace.rows + count }
      : { since: since ?? now, at: now, rows: since === undefined ? 0 : count };
  return { ...old, ranges, pace, stage: ranges.length > 0 ? 'copy' : 'done', copied: old.copied + count };
}

/** Null until there is a pace, and once the table has turned out larger than its estimate. */
export function secondsLeft({ pace, copied, estimated }: SyncProgress): number | null {
  if (!pace?.rows || copied >= estimated) return null;
  return Math.ceil(((estimated - copied) * (pace.at - pace.since)) / pace.rows / 1000);
}

/** By the time that it has left, or has taken, since an estimate can be far too low. */
export function isLong(progress: SyncProgress): boolean {
  const taken = progress.pace ? progress.pace.at - progress.pace.since : 0;
  return taken >= TELLING_MS && Math.max(taken / 1000, secondsLeft(progress) ?? 0) > LONG_SECONDS;
}
