// Rows are in doubt where the log cannot settle what they are. They are read from the source, and written once their
// table has passed a watermark from after that read. docs/architecture.md says why that is enough.

import type { Stowed } from '../stored/stored.ts';
import type { Value } from '../values/image.ts';
import type { WatchName } from './key-watch.ts';
import type { Lane } from './lane.ts';
import { familiesIn, familyIn, idsOf, tablesIn } from './lane.ts';
import { isSyncing, needsSync } from './sync.ts';
import type { Table, TableRecord } from './table.ts';
import { mayHeal } from './table.ts';

/** The rows that have one of these values in these columns of the target, on either side. */
export interface RowQuery {
  by: string[];
  values: Value[][];
}

/** One step's doubts about a table. Each names the one before, so that the table's record holds only the last. */
export interface DoubtNote {
  queries: RowQuery[];
  /** Any row that lacks its parent, or is dirty, may be one that a cascade took unseen. */
  includesOrphans: boolean;
  previous?: Stowed;
}

export interface Age {
  /** When the oldest of them arose, for the lag. */
  since: number;
  /** The last watermark that the table had passed by then. */
  after: string;
}

export interface Doubts extends Age {
  notes: Stowed;
  /** Otherwise they arose only because other rows were in doubt, and lapse if they had nothing to do with those. */
  isFirm: boolean;
}

/** Doubts whose rows have been read from the source. */
export interface Reading extends Age {
  id: string;
  /** A `RepairRequest` for the rows that differed, and how many of them have been dealt with. */
  request: Stowed;
  done: number;
  /** The `nameOfQuery` of everything that was looked at. */
  names: Stowed;
  watermark: string;
  /** A later change has gone through these rows, and may have spread what was wrong with them. */
  isMet?: boolean;
}

/** Stands for a watermark that is asked for only after the settling time. No table has passed it. */
export const SETTLING = '~';

/** Stands for the watermark that a record of stored format 2 lacks, until its writer has asked for one. */
export const UNASKED = '~~';

export const DOUBTS_WATCH: WatchName = { operation: 'doubts', number: 0 };

/** Errs toward calling two the same, since a collation may. */
export const nameOfQuery = (by: string[], values: Value[]) =>
  JSON.stringify([by, values.map((value) => value?.trimEnd())]).toLowerCase();

export const olderOf = (one: Age, other: Age = one): Age => ({
  since: Math.min(one.since, other.since),
  after: [one.after, other.after].sort()[0] as string,
});

export function oldestDoubt({ doubts, reading }: TableRecord): Age | undefined {
  return doubts ? olderOf(doubts, reading) : reading;
}

/** Some of its rows were read from the source later than the changes that it has yet to write. */
export const isAhead = (table: Table) => needsSync(table) || (table.record.aheadUntil ?? '') > table.record.watermark;

/** Whether a change may meet rows in the lane that are not as it met them at the source. */
export const isUnsure = ({ tables }: Pick<Lane, 'tables'>) =>
  tables.some((table) => isSyncing(table) || isAhead(table) || oldestDoubt(table.record));

/** The same for the rows that this table's changes can meet. */
export const isUnsureFor = (lane: Lane, table: Table) => isUnsure({ tables: familyIn(lane, table) });

/** Some dirty rows may only have waited for a copy or for rows in doubt, and that wait has ended. */
export function hasBecomeSure(before: Lane, after: Lane): boolean {
  const waiting = after.tables.filter(({ record }) => mayHeal(record));
  return familiesIn(after, waiting).some(
    (tables) => !isUnsure({ tables }) && isUnsure({ tables: tablesIn(before, idsOf(tables)) }),
  );
}

/** Every change from before the watermark is written or dirty, with its rows in doubt and any copy. */
export function hasSettled(table: Table, watermark: string): boolean {
  const { record } = table;
  const doubt = oldestDoubt(record);
  if (needsSync(table) || (doubt && doubt.after < watermark)) return false;
  // A table that is not writing holds the watermark too, though no change stands before it.
  const holdsOnlyIt = record.counters.held === 0 && (record.backlog?.watermark ?? '') >= watermark;
  return holdsOnlyIt || (record.watermark >= watermark && !record.catchingUp);
}
