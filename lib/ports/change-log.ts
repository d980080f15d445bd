// A source's own log of changes: a PostgreSQL slot, which keeps its reader's place, or a binary log, which does not.

import type { Bulk } from '../model/changes/bulk.ts';
import { RUN, readBulk } from '../model/changes/bulk.ts';
import type { Change, SourceTransaction } from '../model/changes/change.ts';
import type { TableDefinition } from '../model/definition/definition.ts';
import type { PartitionWrite } from '../model/schema/catalogue.ts';

/** A place between two transactions. Only the log reads it. The reader stores it, so it stays under 100 KB. */
export type ResumeToken = string;

/** Changes of one table share one object for as long as it is described the same. */
export interface LoggedTable {
  schema: string;
  name: string;
  /** As `CatalogueEntry.identity`, where the log tells it. A table is then followed under any name. */
  identity?: string;
  /** The task's id for it, where the log tells no identity and its reader keeps track of renames. */
  id?: string;
}

export type FollowedTable = TableDefinition & { id?: string };

/** Changes of any tables and transactions. `transaction` is the first one's. */
export interface LoggedBulk extends Bulk {
  op: 'bulk';
  /** Parallel to `forms`. */
  tables: LoggedTable[];
  count: number;
  transaction?: SourceTransaction;
}

export interface LoggedChange {
  /** For the catalogue watch. The change beside it is then only a placeholder, and is not queued. */
  partitionWrite?: PartitionWrite;
  table: LoggedTable;
  /** Rises through the log, is the same when the log is read again, and compares as text. A bulk has its first change's, and that one's table. */
  position: string;
  /** With its `transaction`. */
  change: Change | LoggedBulk;
  /** About as many bytes as it took in the log. */
  size: number;
}

/** Changes of committed transactions only, in commit order. A transaction may go on in the next page. */
export interface LogPage {
  changes: LoggedChange[];
  /** The last place between transactions that this page passed, and how many of its changes lie before it. */
  boundary?: { token: ResumeToken; after: number };
  /** More has arrived already. */
  hasMore?: boolean;
}

export const tablesOfLogged = ({ table, change }: LoggedChange) => (change.op === 'bulk' ? change.tables : [table]);

/** For whoever needs the changes one by one. */
export function unbulked(logged: LoggedChange[], charset?: BufferEncoding): (LoggedChange & { change: Change })[] {
  const all: (LoggedChange & { change: Change })[] = [];
  for (const one of logged) {
    const { change: bulk } = one;
    if (bulk.op !== 'bulk') all.push({ ...one, change: bulk });
    else {
      const tableOf = (at: number) => bulk.tables[bulk.runs[at + RUN.form] as number] as LoggedTable;
      const size = one.size / bulk.count;
      readBulk(bulk, (change, position, at) => all.push({ table: tableOf(at), change, position, size }), charset);
    }
  }
  return all;
}

export interface LogHead {
  token: ResumeToken;
  /** Epoch milliseconds, by the source's clock. */
  sourceTime: number;
  /** How much log lies between the acknowledged place and the head. */
  lagBytes: number;
}

export interface LogStart {
  /** The last acknowledged place, or else what `capture` answered. A slot has no need of it. */
  resumeFrom: ResumeToken | undefined;
  /** Changes up to this position are queued already, so the log may leave them out. Empty if none are. */
  queuedThrough: string;
  /** The target only appends, so no cascade that the log leaves out can be done again there. */
  isAppendOnly?: boolean;
  /** A renamed table will get its new name in the task, so two of its tables may exchange theirs. */
  followsRenames?: boolean;
  /**
   * The task's tables, read afresh. A log that holds other tables too may leave a change out only if an answer that
   * came after the change lacks its table; otherwise a table that joins the task would miss it.
   */
  tables(): Promise<FollowedTable[]>;
}

/** Every method fails with a SourceFailure, of the kind `slot-lost` if changes are gone for good. */
export interface ChangeLog {
  /** Answers as soon as there is anything, with a few megabytes at most, or with nothing after `waitMs`. */
  read(waitMs: number): Promise<LogPage>;
  /** Everything before this place is on the queue, so the source may let go of it. */
  acknowledge(token: ResumeToken): void;
  /**
   * Where the log ends now. Reading reaches it soon, also on an idle source. A `recent` head, asked for every few
   * seconds, may lack the last moment's commits; an `exact` one lacks none. It may be called during a `read`.
   */
  head(precision: 'recent' | 'exact'): Promise<LogHead>;
  /** Whether a reader at `token` has read all that lies before `head`. */
  hasReached(token: ResumeToken, head: ResumeToken): boolean;

  close(): Promise<void>;
}
