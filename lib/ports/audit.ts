// Reading a database in order to compare it with another. Sources and targets are read alike.

import type { CounterMove, Counters, RefusedMove } from '../model/counters/counter.ts';
import type { DatabaseSourceDefinition, TargetDefinition } from '../model/definition/definition.ts';
import type { TargetColumn } from '../model/values/column.ts';
import type { Value } from '../model/values/image.ts';

/** Which of a table's rows count. */
export interface RowScope {
  /** Not those of the tables that inherit from it. */
  ownRowsOnly?: boolean;
  /** Those of one member of a group. */
  member?: { column: string; value: string };
  /** Not those in which this column is true. */
  deletedColumn?: string;
}

/** A place in a table's key order. It means the same to every `Ranges` with one signature. */
export type Bound = Value[];

/** A null bound leaves that end open. */
export interface KeyRange {
  after: Bound | null;
  upTo: Bound | null;
}

/** An engine's own digests are the quickest, and take every type. Shared ones are equal across engines. */
export const DIGEST_KINDS = ['own', 'shared'] as const;
export type DigestKind = (typeof DIGEST_KINDS)[number];

/** Digests of rows by their place in the key's order, computed in the database. */
export interface Ranges {
  /** Equal for tables that sort their keys alike and spell equal values alike. */
  signature: string;
  /** The bound of the range's first `rows` rows; null if it has fewer. */
  boundAfter(range: KeyRange, rows: number): Promise<Bound | null>;
  digest(range: KeyRange, seed: number): Promise<{ rows: number; digest: string }>;
  /** Each row's key, followed by its digest. */
  list(range: KeyRange, seed: number): Promise<Value[][]>;
}

/** One after another, a table's slices hold once each row that has not been written meanwhile. */
export interface Slice<Row> {
  batches: AsyncIterable<Row[]> | Row[][];
  /** Null for the last. */
  cursor: string | null;
}

/** Column names are exact. Each call is a few short queries, and each batch of rows is bounded in bytes. */
export interface AuditedTable {
  columns: TargetColumn[];
  primaryKey: string[];
  /** Other tables inherit from it. */
  hasHeirs: boolean;
  /** The rows from the cursor on, in the order of `key`, which tells them apart. */
  page(columns: string[], key: string[], cursor: string | null): Promise<{ rows: Value[][]; cursor: string | null }>;
  /** The next share of a table that need have no key. The cursor holds no value of a `withheld` column. */
  slice(columns: string[], withheld: string[], cursor: string | null): Promise<Slice<Value[]>>;
  /** The rows that have any of these keys, in no order. A key that the table cannot read finds none. */
  find(columns: string[], key: string[], keys: Value[][]): AsyncIterable<Value[][]>;
  /** The values as the column would round, pad or respell them. One that it would refuse stays as it is. */
  storedAs(column: string, texts: string[]): Promise<string[]>;
  /** Undefined where the engine has no such digests for these columns. */
  ranges(columns: string[], key: string[], kind: DigestKind): Ranges | undefined;
}

/** Fails as the source or the target that it reads. */
export interface Audit {
  /** Fails where the user cannot see every row. */
  open(name: string, scope: RowScope): Promise<AuditedTable>;
  /** A sentence, with its remedy, for each open or prepared transaction that has written one of these tables. */
  openWriters(tables: string[]): Promise<string[]>;
  /** Those that fill these tables' columns, and the sequences that belong to no column. It scans no rows. */
  counters(tables: string[]): Promise<Counters>;
  /** Has each give no value before `next` from now on. None moves back. Answers those that it may not move. */
  advance(moves: CounterMove[]): Promise<RefusedMove[]>;
}

export type DatabaseDefinition = DatabaseSourceDefinition | Exclude<TargetDefinition, { type: 'hive' }>;
