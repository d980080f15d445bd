// What travels on the writes, copies and retries queues.

import type { AlertCause } from '../definition/alert-event.ts';
import type { Failure } from '../failures.ts';
import type { TaskIdentity } from '../stored/keys.ts';
import type { Stowed } from '../stored/stored.ts';
import type { TableDelta } from './deltas.ts';
import type { Loan, RangeAdvance } from './ranges.ts';
import type { RepairCommand } from './repair.ts';

/** Where a batch stands in a feed that may send it again with other boundaries. Positions compare as text. */
export interface FeedSpan {
  name: string;
  first: string;
  last: string;
  /** When its first and its newest record were made, for a feed whose positions can start again. */
  times?: [first: number, newest: number];
}

/** One table's share of a message. */
export interface BatchPart {
  table: string;
  /** The line of the body that has its changes or, for changes in bulk, where their bytes begin and end. */
  line: number | [start: number, end: number];
  /** All its changes, and those of them that are counted: notices and watermarks are not. */
  length: number;
  count: number;
  size: number;
  /** The newest among its changes. */
  watermark?: string;
  feed?: FeedSpan;
  /** How long before it was accepted its first change had been committed, where the source's clock is known. */
  ageMs?: number;
}

export interface BatchCommand {
  type: 'batch';
  acceptedAt: number;
  parts: BatchPart[];
  body: Stowed;
  /** Set where the sender must learn that a retired lane has refused it. */
  id?: string;
  /** An earlier release passed it on from a retired lane, so other lanes may need the same body. */
  passedOn?: unknown;
}

export interface HandleCommand {
  type: 'ignore' | 'retry';
  operation: string;
  /** The table's dirty sequence when the operator asked. */
  upTo: number;
  request: Stowed;
}

export interface RangeMessage {
  task: TaskIdentity;
  table: string;
  loan: Loan;
}

/** A copier gives its range back. */
export interface RangeReport {
  type: 'range-copied';
  loan: string;
  advance: RangeAdvance;
}

export type TableCommand =
  | RangeReport
  | HandleCommand
  | RepairCommand
  /** What a verify came to. */
  | { type: 'verified'; operation: string; deltas: TableDelta[] }
  | { type: 'start' | 'pause' }
  | { type: 'due'; timer: number }
  /** A producer has had its time to bring the changes from before this reading, or else from before the last page. */
  | { type: 'settled'; reading?: string }
  | { type: 'skip'; operation: string; held: string | null }
  /** Something that was found out about the table, elsewhere than in its own changes. */
  | { type: 'note'; deltas: TableDelta[] };

export type LaneCommand =
  | BatchCommand
  | (TableCommand & { table: string })
  | { type: 'wake' }
  | { type: 'heal'; unique?: boolean }
  /** The lane takes no batch behind it. `arrival` asks for word that it has come. */
  | { type: 'hand-over'; arrival?: string };

export interface FailureReport {
  failure: Failure;
  at: number;
  /** The task's `runs` as the reporter knew it. Missing where it could not read the task. */
  run?: number;
  /** Attempts that already ended in this same failure. */
  attemptsUsed?: number;
  table?: { id: string; source: string };
  cause?: AlertCause;
}

export type TaskCommand =
  | { type: 'wake-tables' | 'probe' }
  | { type: 'due'; timer: number }
  | { type: 'failed'; report: FailureReport }
  | { type: 'handle'; action: HandleCommand['type']; operation: string; requests: Stowed };

export type WriteMessage =
  | { task: TaskIdentity; lane: string; command: LaneCommand }
  | { task: TaskIdentity; lane?: undefined; command: TaskCommand };

export interface Garbage {
  /** With the objects that their items point to. `upTo` is an inclusive sort key. */
  partitions?: { pk: string; upTo?: string }[];
  prefixes?: string[];
  blobs?: string[];
  secrets?: string[];
}

export type RetryMessage =
  | { type: 'forward'; message: WriteMessage }
  | { type: 'purge'; garbage: Garbage }
  | { type: 'remove-task'; incarnation: string }
  /** `repeats`: how often it has come again, soon, for a table that is not where the task has it. */
  | { type: 'watch'; task: TaskIdentity; repeats?: number }
  | { type: 'settle-way-back'; id: string }
  | { type: 'sweep' };

export interface Delivery<Message> {
  message: Message;
  /** Rises within a FIFO group, and compares as text. */
  sequence: string;
  receiveCount: number;
}

/** One group a lane, and one for the task. */
export const groupOf = ({ task, lane }: WriteMessage) => `${task.incarnation}/${lane ?? ''}`;
