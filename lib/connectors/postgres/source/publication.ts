// What says which tables a slot carries: Rowkeeper's own publications, or one that someone else keeps.

import { setTimeout as sleep } from 'node:timers/promises';
import type { Membership } from '../../../model/schema/catalogue.ts';
import type { TableProblem } from '../../../model/shared-problems.ts';
import type { PostgresTable } from '../catalog.ts';
import { type Queryable, select } from '../pool.ts';

export interface Member {
  membership: Membership;
}

/** By the oids of its tables. */
export interface Published {
  whole: Map<string, Member>;
  /** Those whose partitions are published one by one, for their updates and deletes. */
  byPartition: Map<string, Member>;
}

export interface Publication {
  name: string;
  /** Someone else keeps it, so a table's obstacle also holds while it is a member. */
  isKept?: true;
  /** Only for Rowkeeper's own. */
  removalSql?: string;
  /** Those that the slot is read through. */
  names(): Promise<string[]>;
  /** Only while there is no slot. */
  create(): Promise<void>;
  add(tables: PostgresTable[]): Promise<void>;
  remove(oids: string[]): Promise<void>;
  published(): Promise<Published>;
  /** What keeps Rowkeeper from using it at all. */
  problems(): Promise<string[]>;
  /** By the table's oid: why it does not, or could not, carry all of the table's changes. */
  obstacles(tables: PostgresTable[]): Promise<Map<string, TableProblem>>;
  /**
   * What a transaction wrote before its table was published is never in the log, so a copy must wait to see it.
   * Answers whether all such transactions have ended.
   */
  outwaitWriters(table: PostgresTable, waitMs: number): Promise<boolean>;
}

const WRITER_POLL_MS = 100;

/** The locks of the transactions that have written to the table `$1`. */
export const WRITERS = `
  with recursive tree (oid) as (select $1::oid union select inhrelid from pg_inherits join tree on inhparent = tree.oid),
    locks as materialized (select * from pg_locks where granted)
  select own.transactionid from locks writing join locks own using (virtualtransaction)
  where writing.relation in (select oid from tree)
    and writing.database = (select oid from pg_database where datname = current_database())
    and writing.mode in ('RowExclusiveLock', 'AccessExclusiveLock')
    and own.locktype = 'transactionid' and own.mode = 'ExclusiveLock'`;

export async function outwait(db: Queryable, sql: string, values: unknown[], waitMs: number): Promise<boolean> {
  for (const until = Date.now() + waitMs; ; await sleep(WRITER_POLL_MS)) {
    if ((await select(db, sql, values)).length === 0) return true;
    if (Date.now() >= until) return false;
  }
}
