// What a step came to. Steps answer deltas, and only `sumDeltas` turns them into records.

import type { Departure } from '../schema/structure.ts';
import type { Building } from './building.ts';
import type { Doubts, Reading } from './doubts.ts';
import type { Effect, LogLine } from './effects.ts';
import type { Job, JobCounts } from './jobs.ts';
import type { WatchDelta } from './key-watch.ts';
import type { Intent, LaneState } from './lane.ts';
import type { RangeAdvance } from './ranges.ts';
import type { Aside } from './stepping-aside.ts';
import type { SyncProgress } from './sync.ts';
import type { Backlog, Counters, DirtySummary, Table, TableRecord } from './table.ts';
import type { TableEvent } from './table-status.ts';

export type TableDelta =
  | TableEvent
  | { type: 'count'; counts: Partial<Counters> }
  | { type: 'fed'; feeds: TableRecord['feeds'] }
  | { type: 'backlog'; backlog: Backlog | null }
  | { type: 'keyed'; keyColumns: string[] }
  | { type: 'read' | 'filed' | 'created' }
  | { type: 'passed' | 'changed-after'; watermark: string }
  | { type: 'dirty-rows'; summary: DirtySummary; towardThreshold: number }
  /** Every dirty row is void at once. */
  | { type: 'emptied' }
  | { type: 'counts-reset' }
  | { type: 'sync'; progress: SyncProgress }
  /**
   * By the lane, in that sync and run, and with `dirtySequence` as it was before. It may wait in an intent while copiers'
   * reports are counted in, so it names only its own range.
   */
  | ({ type: 'page-written'; number: number; run: number; dirtySequence: number } & RangeAdvance)
  /** Its last page is written. Without a watermark there is nothing to catch up with. */
  | { type: 'copied'; watermark?: string }
  | { type: 'retried-after-copy' }
  | { type: 'caught-up' }
  | { type: 'awaits-half'; isWaiting: boolean; waitedTo?: number }
  | { type: 'aside'; aside: Aside }
  | { type: 'lone-deletes'; logPlaces: string[] }
  | { type: 'ahead' | 'settled'; watermark: string }
  | { type: 'doubts'; doubts: Doubts | undefined }
  | { type: 'reading'; reading: Reading | undefined }
  | { type: 'reading-changed'; fields: Partial<Reading> }
  /** Its rows are to be copied again, without emptying the target. */
  | { type: 'refresh' }
  | { type: 'outdated'; watermark: string; columns: string[]; isWhole: boolean }
  | { type: 'refresh-later'; columns: string[] }
  | { type: 'look-due'; isDue: boolean }
  | { type: 'building'; building?: Building }
  | { type: 'verify-due'; isDue: boolean }
  | { type: 'departed'; departure: Departure | undefined }
  | { type: 'drifted'; message: string }
  /**
   * No difference was found. `since` and `unverifiedAt` are the record's `driftedAt` and `unverifiedAt` from before the
   * comparison. It `isWhole` unless a row was passed over for being dirty.
   */
  | { type: 'verified'; since: number; unverifiedAt?: number; isWhole?: boolean }
  /** It may differ by an operator's choice, or in a way that only a verify can tell. */
  | { type: 'unverified' }
  | { type: 'moved' }
  | { type: 'dismissed' }
  | WatchDelta
  | { type: 'job-added'; job: Job }
  | { type: 'job-searched'; found: Pick<Job, 'rows' | 'searchedTo' | 'total'> }
  /** Does nothing if the job of that name has failed meanwhile. */
  | { type: 'job-advanced'; name: string; counts: Partial<JobCounts> }
  | { type: 'job-ended'; error?: string; isSilent?: boolean }
  | { type: 'log'; line: LogLine };

export type LaneDelta =
  | { type: 'consumed'; sequence: string }
  | { type: 'staged'; stage: LaneState['stage'] }
  | { type: 'intended'; intent: Intent | null }
  | { type: 'struck'; strikes: number }
  /** Quiet retries, by their places in `HEAL_DELAYS_SECONDS`. */
  | { type: 'heal-later'; tiers: number[] }
  | { type: 'effect'; effect: Effect };

export type Delta = (TableDelta & { table: string }) | (LaneDelta & { table?: undefined });

export const about = ({ planned }: Pick<Table, 'planned'>, ...deltas: TableDelta[]): Delta[] =>
  deltas.map((delta) => ({ ...delta, table: planned.id }));

export const logged = (level: LogLine['level'], message: string): TableDelta => ({
  type: 'log',
  line: { level, message },
});

export const effected = (...effects: Effect[]): Delta[] => effects.map((effect) => ({ type: 'effect', effect }));
