// The plan says which full sync a table should have had, and its record how far it has come. A resync only raises that number.

import { readsLog } from '../definition/definition.ts';
import { isBag } from '../shaping/planned-table.ts';
import type { KeyRange, Pace } from './ranges.ts';
import { WHOLE_TABLE, withoutLoan } from './ranges.ts';
import type { Table } from './table.ts';
import type { Task } from './task.ts';

export interface SyncProgress {
  number: number;
  stage: 'empty' | 'copy' | 'done';
  /** The task's run in which the last page was written or lent. */
  run: number;
  /** The target has been emptied for this sync, and what was held before a resync has been dropped. */
  hasEmptied: boolean;
  /** A transaction that empties the target is about to commit, or has. The sync can no longer be withdrawn. */
  mayBeEmptied?: true;
  /** What is left to copy, in key order. */
  ranges: KeyRange[];
  /** Begun by stored format 2, whose copy could leave dirty rows ahead of itself. Only the lane looks for those. */
  staysInLane?: true;
  pace?: Pace;
  copied: number;
  estimated: number;
  /** The newest watermark that a resync dropped. The table passes it when the copy ends. */
  watermark?: string;
  /** As in `TableRecord`, once a bag's copy is done. */
  snapshot?: string;
  /** Source failures since an operator's start, so that a task which fails at each restart runs out of attempts. */
  failures: number;
  restarts: number;
}

const isBehindPlan = ({ planned, record }: Table) => planned.sync > record.syncedFor;

/** Its rows are copied again over those that the target has. */
export const isRefreshing = (table: Table) => table.record.needsRefresh && !isBehindPlan(table);

export const needsSync = (table: Table) => isBehindPlan(table) || table.record.needsRefresh;

/** It shows `full-sync`. */
export const isSyncing = (table: Table) => needsSync(table) || table.record.catchingUp !== undefined;

/** Its target still holds the rows from before the sync that it needs. */
export const awaitsEmptying = (table: Table) =>
  isBehindPlan(table) && !(table.record.sync?.number === table.planned.sync && table.record.sync.hasEmptied);

/**
 * Its copy is still to begin, and no older change is written after it. Otherwise an insert from before an ALTER would
 * undo the values that the copy has brought. A keyless table passes over the changes that its snapshot saw, and a
 * resync after a gap drops the held ones.
 */
export const awaitsFinalCopy = (table: Table) =>
  awaitsEmptying(table) && (isBag(table.planned) || table.planned.resync?.hasGap === true);

export function syncProgress(task: Task, table: Table): SyncProgress {
  const { sync } = table.record;
  const stage = isRefreshing(table) ? 'copy' : 'empty';
  const start = { stage, run: task.runs, ranges: WHOLE_TABLE, copied: 0, pace: undefined } as const;
  const counted = { failures: 0, restarts: task.restarts };
  if (sync?.number !== table.planned.sync)
    return {
      ...start,
      ...counted,
      number: table.planned.sync,
      hasEmptied: false,
      mayBeEmptied: sync?.mayBeEmptied,
      estimated: 0,
      watermark: sync?.watermark,
    };
  const recounted = sync.restarts === task.restarts ? sync : { ...sync, ...counted };
  if (sync.run === task.runs) return recounted;
  const current = { ...recounted, ranges: sync.ranges.map(withoutLoan) };
  const isMidway = sync.stage === 'copy' && sync.ranges.some(({ cursor }) => cursor !== null);
  return !isMidway || task.definition.resumeFullSync ? current : { ...current, ...start };
}

/** For a copy that would start over, and cannot. */
export function resumedProgress(task: Task, table: Table): SyncProgress {
  const { ranges, copied } = table.record.sync as SyncProgress;
  return { ...syncProgress(task, table), stage: 'copy', ranges: ranges.map(withoutLoan), copied };
}

/** A copy is no snapshot, so the table's foreign keys are not judged until it has caught up. */
export const isUnjudged = (table: Table) =>
  table.record.catchingUp !== undefined || (needsSync(table) && !awaitsEmptying(table));

/** A keyless table is refreshed by emptying it, which must lose nothing that a new snapshot would not bring back. */
export const isCopiedAnew = ({ definition }: Task, { record }: Table) =>
  readsLog(definition) && record.syncedFor > 0 && !definition.softDeleteColumn;
