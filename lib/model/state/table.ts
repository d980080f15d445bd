import { matchesTable } from '../definition/wildcards.ts';
import type { Departure } from '../schema/structure.ts';
import type { PlannedTable } from '../shaping/planned-table.ts';
import { isTaskTable } from '../shaping/planned-table.ts';
import type { TaskIdentity } from '../stored/keys.ts';
import { blobPrefixOf } from '../stored/keys.ts';
import type { Item, Stowed } from '../stored/stored.ts';
import type { DirtyCause } from '../values/rejection.ts';
import type { Building } from './building.ts';
import type { Doubts, Reading } from './doubts.ts';
import type { Job } from './jobs.ts';
import type { KeyWatch } from './key-watch.ts';
import type { Garbage } from './messages.ts';
import type { Aside } from './stepping-aside.ts';
import type { SyncProgress } from './sync.ts';
import type { Rules, TableState } from './table-status.ts';
import type { Task } from './task.ts';
import type { Dependence } from './waiting.ts';

export const NO_COUNTS = { read: 0, written: 0, dirty: 0, superseded: 0, ignored: 0, held: 0 };
export type Counters = typeof NO_COUNTS;

export interface CauseCount {
  cause: DirtyCause;
  column: string | null;
  count: number;
}

export interface DirtyIndex {
  snapshot: string | null;
  /** Hashes, as base64. */
  added: string;
  removed: string;
}

export const EMPTY_INDEX: DirtyIndex = { snapshot: null, added: '', removed: '' };

/** What is known of a table's dirty rows without reading them. */
export interface DirtySummary {
  /** Counts every row that has become dirty. */
  dirtySequence: number;
  index: DirtyIndex;
  causes: CauseCount[];
  /** How many only wait for a copy to catch up, or for rows in doubt. They count toward no threshold and raise no alert. */
  expected: number;
  /** The old keys of rejected key changes, whose rows still stand at the target. */
  vacating: Stowed | null;
}

export const NO_DIRTY_ROWS = { index: EMPTY_INDEX, causes: [], expected: 0, vacating: null };

export interface Backlog {
  /** The sort keys of its oldest and its newest batch. */
  first: string;
  last: string;
  /** The changes of the first batch that have been taken already. */
  done: number;
  /** The `Place` and the dependence of its next change. */
  oldestAt: number;
  index: number;
  position?: string;
  dependence: Dependence;
  /** The age that this change had when it was accepted. */
  ageMs?: number;
  newestAt: number;
  /** The newest that it holds. */
  watermark?: string;
}

/** Only the writer of its `lane` changes it. */
export interface TableRecord extends Item, TableState, DirtySummary {
  version: number;
  /** The version of the task by which it was last saved. */
  taskVersion?: number;
  lane: string;
  counters: Counters;
  feeds: Record<string, { position: string; at?: number }>;
  /** Numbers the batches, for a target that orders files by it. */
  batches: number;
  backlog: Backlog | null;
  /** The sources of the tables that its next step waits for. */
  waitingFor: string[];
  /** The id of the last watermark that it has passed; they sort in the order in which they were asked for. */
  watermark: string;
  /** The newest watermark that had come before its latest change. */
  changedAfter?: string;
  /** Dirty rows of earlier generations no longer count, and are being removed. */
  generation: number;
  /** Moves whenever its dirty rows do, also where a retry only replaces one. */
  dirtyRevision?: number;
  keyColumns: string[];
  jobs: Job[];
  syncedFor: number;
  syncedAt: number | null;
  sync: SyncProgress | null;
  /** The slots whose copiers may still have a transaction open on it. */
  copierSlots?: number[];
  /** For a bag: the source's mark of the snapshot that it was copied from. */
  snapshot?: string;
  /** From its last page until it has passed `aheadUntil`, and its foreign keys have been checked. */
  catchingUp?: { copied: number; reports: string[]; hasSettled?: true; isResync?: true; hasRetried?: true };
  /** A watermark from after the last time that it was given rows as the source had them just then. */
  aheadUntil?: string;
  /** Its only held change is a delete that may be half of a key change. */
  awaitsHalf?: boolean;
  /** See `stepAside`. */
  aside?: Aside;
  /** Deletes that were accepted by then have waited long enough. */
  halvesWaitedTo?: number;
  /** The `logPlace` of its latest deletes that were written with no other half. */
  loneDeletes?: string[];
  doubts?: Doubts;
  reading?: Reading;
  /** The `awaitsCreation` that has been seen to. */
  createdFor?: number;
  building?: Building;
  needsRefresh: boolean;
  /** It is refreshed once its target has these. */
  awaitedColumns?: string[];
  /** The source altered it, and had renamed it by the time that its columns were to be read. */
  needsLook?: true;
  /**
   * The target's columns are ahead of its changes. Until it has caught up these are written without `columns` and without
   * those that the target lacks, or with `isWhole` not at all. Then it is refreshed.
   */
  outdated?: { columns: string[]; isWhole: boolean };
  /** Its refresh may leave rows that the source no longer has, so a verify is to follow. */
  needsVerify?: boolean;
  /** When it was last truncated, or emptied for a full sync. */
  emptiedAt?: number;
  /** The statement that took its source's name, until one gives that name to a table. */
  departure?: Departure;
  /** Why the target may differ from the source. */
  drift: string | null;
  driftedAt?: number;
  /** When it was last known to equal its source. Nothing since has given a reason to doubt that. */
  verifiedAt: number | null;
  /** When it was last given such a reason that is no drift, since it was emptied. */
  unverifiedAt?: number;
  /** When a row last changed its key and took along values that the feed did not give. A scan can miss such a row. */
  movedAt?: number;
  /** One for each verify that is taking a second look at some of its keys. */
  watches?: KeyWatch[];
  lastReadAt: number | null;
}

export interface Table {
  planned: PlannedTable;
  record: TableRecord;
}

export const tablePrefix = (task: TaskIdentity, id: string) => `${blobPrefixOf(task)}${id}/`;
export const heldPartition = (task: TaskIdentity, id: string) => `held#${task.incarnation}#${id}`;
export const dirtyPartition = (task: TaskIdentity, { sk, generation }: Pick<TableRecord, 'sk' | 'generation'>) =>
  `dirty#${task.incarnation}#${sk}#${generation}`;

export const garbageOf = (task: TaskIdentity, record: TableRecord): Garbage => ({
  partitions: [{ pk: dirtyPartition(task, record) }, { pk: heldPartition(task, record.sk) }],
  prefixes: [tablePrefix(task, record.sk)],
});

/** Starts a new generation, in which every dirty row so far is superseded. */
export function withoutDirtyRows(record: TableRecord): TableRecord {
  const { dirty } = record.counters;
  if (dirty === 0) return record;
  const counters = addCounts(record.counters, { dirty: -dirty, superseded: dirty });
  return { ...record, ...NO_DIRTY_ROWS, generation: record.generation + 1, thresholdCount: 0, counters };
}

export const oldestHeldAt = ({ backlog, counters }: TableRecord) =>
  backlog && counters.held > 0 ? backlog.oldestAt : null;

/** Names what a skip would give up, so that a skip which comes late or twice gives up nothing else. */
export const firstHeld = ({ backlog }: TableRecord) =>
  backlog && `${backlog.first}${backlog.done > 0 ? ` ${backlog.done}` : ''}`;

export const hasCause = ({ causes }: Pick<TableRecord, 'causes'>, wanted: DirtyCause) =>
  causes.some(({ cause }) => cause === wanted);

/** Some of its dirty rows may only wait for other rows. */
export const mayHeal = (record: TableRecord) => hasCause(record, 'foreign-key') || record.expected > 0;

export const mainCause = ({ causes }: TableRecord): CauseCount =>
  causes.reduce((most, one) => (one.count > most.count ? one : most), { cause: 'other', column: null, count: 0 });

export const thresholdOf = (task: Task, planned: PlannedTable) =>
  isTaskTable(planned) ? Number.POSITIVE_INFINITY : (planned.dirtyThreshold ?? task.definition.dirtyThreshold);

export const rulesFor = (task: Task, table: Table, now: number): Rules => ({
  task,
  retry: task.definition.retry,
  onThreshold: task.definition.onThreshold,
  threshold: thresholdOf(task, table.planned),
  sync: table.planned.sync,
  inFullSync: table.planned.sync > table.record.syncedFor,
  isBeingHandled: table.record.jobs.length > 0,
  mainCause: () => ({ type: 'dirty', ...mainCause(table.record) }),
  now,
});

export function addCounts<Name extends string, Counted extends Record<Name, number>>(
  counted: Counted,
  deltas: Partial<Record<Name, number>>,
): Counted {
  const sums = Object.entries<number | undefined>(deltas).map(([name, delta = 0]) => [
    name,
    counted[name as Name] + delta,
  ]);
  return { ...counted, ...Object.fromEntries(sums) };
}

export const identityOfTable = ({ planned: { id, source } }: Table) => ({ id, source });

/** The name that a statement has given its source, while the task has yet to follow. */
export const otherNameOf = ({ planned, record: { departure } }: Table) =>
  departure?.kind === 'renamed' && departure.to && !matchesTable(planned.source, departure.to)
    ? departure.to
    : undefined;

/** For a table that is known to have a job. */
export const jobOf = ({ record }: Table) => record.jobs[0] as Job;
