import { listed } from '../general/text.ts';
import { TargetFailure } from '../model/failures.ts';
import type { ForeignKey } from '../model/schema/foreign-keys.ts';
import type { TableDescription, TableOptions } from '../model/schema/target-table.ts';
import type { TableProblem } from '../model/shared-problems.ts';
import { shared, toldAlone } from '../model/shared-problems.ts';
import type { ColumnType } from '../model/values/column.ts';
import type { Value } from '../model/values/image.ts';
import type { Rejection } from '../model/values/rejection.ts';

/**
 * - `upsert`: the whole row. Columns left out take their defaults, also in an existing row, except identity, serial,
 *   primary-key and `untouched` columns. In a bag, it always adds a row.
 * - `merge`: sets these columns, and inserts the row if it is missing.
 * - `patch`: sets these columns; a missing row is rejected as `missing-row`.
 * - `mark`: sets these columns; a missing row is fine.
 * - `delete`: a missing row is fine.
 */
export type WriteOp = 'upsert' | 'merge' | 'patch' | 'mark' | 'delete';

export interface Write {
  op: WriteOp;
  /** From `identify`: equal exactly when the target calls the keys equal. */
  key: string;
  /** Exact target names, with every key column and no computed one. Most writes of a batch share one array. */
  columns: string[];
  values: Value[];
}

/** Writes of one table that are all `mark`, and share their columns. */
export interface MarkRun {
  table: TargetTable;
  writes: Write[];
}

/** A `retry` is always exact, also in a mode that would quarantine a whole batch. */
export type Phase = 'full' | 'incremental' | 'retry';

/** Rows as PostgreSQL's COPY prints them, with the types that they were printed from. */
export interface CopyRows {
  data: Buffer;
  /** Without that format's header and trailer. Default: its text format. */
  isBinary?: boolean;
  types: ColumnType[];
}

/** Rows that are written unread, each to a key of its own. */
export interface BulkWrite {
  table: TargetTable;
  /** An `insert` needs its rows to be new, and a `patch` needs them to be there. */
  op: 'insert' | Exclude<WriteOp, 'mark'>;
  columns: string[];
  rows: CopyRows;
  count: number;
}

export interface Lookup {
  by: string[];
  /** What to look for, each parallel to `by`. */
  values: Value[][];
  /** With none, it only asks whether there are rows, and one may stand for all that have a value. */
  columns: string[];
  /** A transaction that is still writing one of the rows must end first, where the engine can tell. */
  waits?: boolean;
  /**
   * Finds what is committed by now, and keeps others from deleting it or changing its key, as a foreign key would.
   * PostgreSQL lets only a login that may update the table lock its rows; any other reads them unlocked.
   */
  locks?: boolean;
  /**
   * Only the rows that this key of the table holds for, where just some of its partitions have it. If `by` is its
   * columns, the values are its parent's, and are compared as it compares them.
   */
  under?: ForeignKey;
  /** The same from the other end: `by` is what this key refers to, and the values are its child's. */
  referredBy?: ForeignKey;
}

/** Asks which of the values a table has rows with. */
export interface Probe extends Pick<Lookup, 'by' | 'values' | 'under' | 'referredBy'> {
  table: TargetTable;
}

export interface OrphanSearch {
  /** The child's columns, and those of the parent that they refer to. */
  by: string[];
  to: string[];
  columns: string[];
  /** As in `Lookup`. */
  under?: ForeignKey;
  limit?: number;
}

/**
 * When an attempt has its deferrable constraints judged: after each statement, or when it ends. Within a deferred
 * attempt they stay deferred.
 */
export type Checks = 'immediate' | 'deferred';

export interface TargetTransaction {
  /**
   * Adds new rows without reading them, and then the `later` ones, which are of the same kind. Answers false, having
   * written nothing, if they must be applied instead.
   */
  copyNew?(table: TargetTable, columns: string[], rows: CopyRows, later?: AsyncIterable<Buffer>): Promise<boolean>;
  /**
   * Makes each stage's writes in any order, and the stages in theirs. Answers false if any row is refused, or must be read
   * first. The transaction is then good only for a rollback.
   */
  writeBulk?(stages: BulkWrite[][]): Promise<boolean>;
  /**
   * Goes with `writeBulk`. Answers each probe's values that were found, and locks their rows as `Lookup.locks` does. If a value
   * cannot be read it answers undefined, and the transaction is good only for a rollback.
   */
  probe?(probes: Probe[]): Promise<Value[][][] | undefined>;
  /** For each of the lookup's values, the rows that have them. */
  find(table: TargetTable, lookup: Lookup): Promise<Value[][][]>;
  /** The child's rows that refer to a row which the parent lacks. It reads the whole table. */
  findOrphans(child: TargetTable, parent: TargetTable, search: OrphanSearch): Promise<Value[][]>;
  /** The column's distinct texts that some collation may call equal to one of these. It may answer others too. */
  findSpellings(table: TargetTable, column: string, texts: string[]): Promise<string[]>;
  /**
   * Has the effect of writing one at a time, in order, and leaving out those that the target rejects. Answers the
   * rejections by index. With `at-once` only the end counts: unless a trigger would fire, each key's last state is tried
   * first, in sets and in any order. `singly` expects most of the writes to be rejected.
   */
  apply(
    table: TargetTable,
    writes: Write[],
    phase: Phase,
    options?: { way?: 'at-once' | 'singly' },
  ): Promise<Map<number, Rejection>>;
  /**
   * Of writes that have been made, each its key's last: those whose rows break a deferrable unique or exclusion
   * constraint, by index. Of two that clash with each other, only the later. A replica's transaction never judges these.
   */
  findClashes(table: TargetTable, writes: Write[]): Promise<Map<number, Rejection>>;
  /**
   * For a bag: removes one row for each of the lookup's values, equal to the letter and with NULL equal to NULL. Answers
   * each removed row's `columns`. It reads the table once for many values, not once for each.
   */
  removeEqual(table: TargetTable, lookup: Lookup): Promise<(Value[] | undefined)[]>;
  /**
   * Sets the write's columns, its key among them, in the row whose key is `from`. Where the engine judges foreign keys
   * when a statement ends, `children` are made in the same one. Elsewhere they are left out, and their keys refuse the move.
   */
  move(table: TargetTable, from: Value[], write: Write, children?: MarkRun[]): Promise<Rejection | undefined>;
  /**
   * Removes the tables' rows, or the members', never by cascade: rows elsewhere that refer to them make it fail as
   * `blocked`. Answers false if it must be called again, so that any size fits a function's time.
   */
  empty(tables: TargetTable[]): Promise<boolean>;
  /** Keeps what `work` wrote only if it answers true and no deferred constraint fails. Answers whether it was kept. */
  attempt(checks: Checks, work: () => Promise<boolean>): Promise<boolean>;
  /** For `hasCommitted`. Undefined where the engine cannot be asked about a past transaction. */
  id(): Promise<string | undefined>;
  commit(): Promise<void>;
  /** Never fails, and does nothing after a commit. */
  rollback(): Promise<void>;
}

/** Its methods use a connection of their own, so they see only what is committed. */
export interface TargetTable {
  description: TableDescription;
  /** Exact target names. Keys are passed around in this order. */
  keyColumns: string[];
  /**
   * One row can decide another's fate, through a trigger or a constraint, so every write is made, in order. This is for
   * an ordinary transaction. A replica's goes by what it leaves switched on.
   */
  isOrdered: boolean;
  /**
   * One text for each key, equal when they name one row (see `TableOptions.sourceColumns`), and unchanged when a column is widened.
   * A key that the target cannot read gets a text of its own. `by` names other columns than the key's.
   */
  identify(keys: Value[][], by?: string[]): Promise<string[]>;
  hasRows(): Promise<boolean>;
  /** The other tables, as their `name`, that hold rows which refer to the rows that `empty` would remove. */
  referrers(): Promise<string[]>;
}

export interface DescribedTable {
  description: TableDescription;
  open(options: TableOptions): TargetTable;
}

/** For each, what the user lacks and how to mend that; undefined where nothing is lacking. */
export interface TargetRights {
  toSkipTriggers?: string;
  toSwitchChecksOff?: string;
}

/**
 * Locks that a transaction takes as it begins and holds to its end. A writer checks that it is still its lane's only after
 * that, so one that stalls before its commit either commits before its successor's first write, or never.
 */
export interface Fence {
  /** Any texts, one for each table that is written. */
  names: string[];
}

/** A failure that is not a row's fault is thrown as a TargetFailure. */
export interface DatabaseTarget {
  kind: 'database';
  /** In a few queries for any number of tables. Missing tables are left out. */
  describe(names: string[]): Promise<Map<string, TableDescription>>;
  /** What would keep Rowkeeper from writing these tables, or from creating the missing ones, each with its remedy. */
  problems(names: string[], options: { willCreate: boolean }): Promise<TableProblem[]>;
  /** Describes the table as it is at this moment. */
  open(name: string, options: TableOptions): Promise<TargetTable>;
  /** The same for any number of tables, in a few queries. Missing tables are left out. */
  openAll(names: string[]): Promise<Map<string, DescribedTable>>;
  rights(): Promise<TargetRights>;
  /** Switching checks off would skip triggers too. Skipping triggers then switches foreign keys off. */
  checksAreTriggers: boolean;
  /** For a replica, foreign keys neither judge nor act. It needs `rights`. */
  begin(options: { asReplica: boolean; fence?: Fence }): Promise<TargetTransaction>;
  hasCommitted(transactionId: string): Promise<boolean>;
  /** As a transaction's `find`, but sees only what is committed. It may be called during a transaction. */
  findCommitted(table: TargetTable, lookup: Lookup): Promise<Value[][][]>;
}

export interface LogEntry {
  op: 'insert' | 'update' | 'delete' | 'truncate';
  row: Record<string, Value>;
  before?: Record<string, Value>;
  unchanged?: string[];
}

export interface LogFile {
  /** Letters, digits and hyphens. The same for every delivery of a batch, and unique within the target table. */
  name: string;
  source: string;
  /** When its changes were accepted. Files of one source table apply in the order of `order`. */
  acceptedAt: number;
  order: number;
  entries: LogEntry[];
}

/** A target that is appended to and judges no rows. It, too, fails with a TargetFailure. */
export interface LogTarget {
  kind: 'log';
  problems(names: string[]): Promise<string[]>;
  /** Readers see all of the file or none. It replaces a file of the same name. */
  publish(name: string, file: LogFile): Promise<void>;
}

export type Target = DatabaseTarget | LogTarget;

export const blockedBy = (table: string, referrers: string[]) =>
  new TargetFailure(
    'blocked',
    `${table} cannot be emptied while rows of ${listed(referrers)} refer to it. Remove those first.`,
  );

export const missingTableProblem = (name: string) =>
  shared({ name }, ({ named, say }) =>
    say(
      `The target has no table "${named}". Create it, or correct the table's "target".`,
      `The target lacks ${named}. Create them, or correct each one's "target".`,
    ),
  );

export const missingTable = (name: string) => new TargetFailure('unavailable', toldAlone(missingTableProblem(name)));

/** A trigger or another writer can keep a row that was found, which would leave the table with one too many. */
export function assertRemoved(table: string, found: number, removed: number): void {
  if (removed === found) return;
  throw new TargetFailure('unavailable', `Target: ${table} let only ${removed} of ${found} rows be deleted`);
}

/** A replica's transaction is checked only against the keys that were described before it began, so it is made again. */
export const keysHaveChanged = () =>
  new TargetFailure('transient', 'Target: a foreign key was added while a batch was being written');
