// Where a table's rows cannot be looked up at the source, it is sifted: one without a key, or whose key the target holds
// hashed or rounded. Each read of both sides goes in steps, between which only this state is kept.

import type { Stowed } from '../../model/stored/stored.ts';

/** Rows that are set aside in S3, in objects of which each names the one before. */
export interface Pile {
  last?: Stowed;
  weight: number;
}

/** All its ids begin with the same `depth` digits of their hash. */
export interface SortedPile extends Pile {
  depth: number;
  /** While it is being split: one for each next digit. */
  parts?: Pile[];
}

/** What is to be looked for in one read. */
export interface Sought {
  /** One bit for each bucket, as base64. */
  buckets: string;
  /** The differences of the read before. */
  pile: Pile;
  count: number;
}

/** The rows that the writer has written since this read's watch began. */
export interface Written {
  /** The number of the watch. */
  watch: number;
  /** One bit for each hash, deflated. */
  bits?: Stowed;
  /** The latest note that is in those, and the latest that is an object. */
  latest?: string;
  latestBlob?: string;
  /** The table has been emptied, or the watch has run out. */
  isAll?: true;
}

export interface Sifting {
  kind: 'sifting';
  /** `sum` finds the buckets that differ. Each further read `gather`s their rows, which it then `judge`s. */
  step: 'sum' | 'await-watch' | 'gather' | 'settle' | 'judge';
  place: { side: 'target' | 'source'; cursor: string | null };
  sums?: Stowed;
  /** Counts the reads that gather. The first only names suspects, and so needs no watch. */
  read: number;
  sought: Sought;
  written?: Written;
  /** Yet to be judged, the last one first. */
  piles: SortedPile[];
  /** What those that are judged leave for the next read. */
  next: Sought;
}

export const NOTHING_SOUGHT: Sought = { buckets: '', pile: { weight: 0 }, count: 0 };

export const FIRST_PLACE: Sifting['place'] = { side: 'target', cursor: null };

export const NEW_SIFTING: Sifting = {
  kind: 'sifting',
  step: 'sum',
  place: FIRST_PLACE,
  read: 0,
  sought: NOTHING_SOUGHT,
  piles: [],
  next: NOTHING_SOUGHT,
};
