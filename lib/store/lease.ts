import type { TaskRecord } from '../model/state/task.ts';
import type { TaskIdentity } from '../model/stored/keys.ts';
import { collectionOf } from '../model/stored/keys.ts';
import type { Item } from '../model/stored/stored.ts';
import type { Services } from '../ports/services.ts';

/** How often a reader compares its place with the log's head, and renews its lease. */
export const LOG_CHECK_MS = 4000;
const STALE_MS = 3 * LOG_CHECK_MS;

/** Times are by Rowkeeper's clock. */
export interface LogProgress {
  /** Null while the source cannot be reached. Its clock's offset is kept, to date the changes that come first after that. */
  checkedAt: number | null;
  /** When the oldest change that was not yet queued had been committed; null if the reader was at the head. */
  waitingSince: number | null;
  /** Added to a time of the source's clock, it gives Rowkeeper's. */
  clockOffsetMs: number;
}

/** Who reads a task's log, and what one reader hands to the next. */
export interface Lease {
  runId: string;
  until: number;
  lagBytes: number;
  /** The last change that is queued, which may be within a transaction, and the last place between two. */
  reached?: { feed: string; position: string; token?: string };

  progress?: LogProgress;
  /** While the reader rests: the run that has been sent, and when it is overdue. */
  rest?: { nextRunId: string; until: number };
  /** A digest of the source's catalogue, as the reader last saw it. */
  catalogue?: string;

  /** Runs in a row that failed before they had read anything. */
  failures: number;
}

export const leaseKey = (task: TaskIdentity) => ({ pk: collectionOf(task, 'state'), sk: 'reader' });

export const readLease = ({ items }: Services, task: TaskIdentity) => items.get<Item & Lease>(leaseKey(task));

/** Tables store their high-water marks under this name. */
export const feedOf = ({ capture }: TaskRecord) => `slot-${capture.number}`;

export const reachedIn = (task: TaskRecord, lease: Lease | undefined) =>
  lease?.reached?.feed === feedOf(task) ? lease.reached : undefined;

export const resumeTokenOf = (task: TaskRecord, lease: Lease | undefined) =>
  reachedIn(task, lease)?.token ?? task.capture.from;

/** The age of the oldest change that waits in the source's log: 0 if none does, null if nobody knows. */
export function logLagSeconds(lease: Lease | undefined, now: number): number | null {
  const progress = lease?.progress;
  if (!progress?.checkedAt || now - progress.checkedAt > STALE_MS) return null;
  return Math.max(0, now - (progress.waitingSince ?? now)) / 1000;
}
