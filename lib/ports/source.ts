import type { SourceTransaction } from '../model/changes/change.ts';
import type { TableDefinition } from '../model/definition/definition.ts';
import type { Catalogue, CatalogueEntry, Partition } from '../model/schema/catalogue.ts';
import type { ListedTable } from '../model/schema/names.ts';
import type { SourceTable } from '../model/schema/structure.ts';
import type { TableProblem } from '../model/shared-problems.ts';
import type { ColumnType } from '../model/values/column.ts';
import type { Image, Shape, Value } from '../model/values/image.ts';
import type { ChangeLog, LogStart, ResumeToken } from './change-log.ts';
import type { CopyRows } from './target.ts';

export interface UnreadPage {
  shape: Shape;
  count: number;
  verbatim?: CopyRows;
  /** Lets a later page have its memory, so `verbatim` must not be read again. */
  release?(): void;
  /** Where the next page starts; null after the last of its range. */
  cursor: string | null;
}

export interface SourcePage extends UnreadPage {
  rows(): Value[][];
}

export type BinaryTest = (shape: Shape, types: ColumnType[]) => boolean;

/** Takes a few megabytes of rows. */
export type PageTaker = (shape: Shape, rows: Value[][]) => Promise<void>;

export interface SourceInspection {
  /** By the table's source, as are `tableProblems`. */
  structures: Map<string, SourceTable>;
  /** Those of the server or its user. */
  problems: TableProblem[];
  tableProblems?: Map<string, TableProblem[]>;
}

/** What `capture` has made at a source that keeps changes for Rowkeeper alone, and fills its disk with them. */
export interface SourceSlot {
  /** Removes it by hand. */
  removalSql: string;
  /** Has it keep the changes of these tables too. Safe to repeat. */
  follow(tables: TableDefinition[]): Promise<void>;
  /** Waits for the transactions that wrote to these tables before they were followed. Answers the sources that still have one. */
  outwaitWriters(tables: TableDefinition[], waitMs: number): Promise<string[]>;
  /** By `CatalogueEntry.identity`. Safe to repeat. */
  unfollow(identities: string[]): Promise<void>;
  /** The same through every address of one running database. */
  server(): Promise<string>;
}

/** With what the catalogue last said of it. */
export type SoughtTable = { id: string } & Pick<CatalogueEntry, 'identity' | 'database'>;

/** A database that Rowkeeper can copy from. Every method fails with a SourceFailure. */
export interface Source {
  /** Looks at all tables in a few queries. Each problem says the SQL or setting that mends it. */
  inspect(tables: TableDefinition[]): Promise<SourceInspection>;
  /** What the catalogue says of these tables now, in a few queries. */
  catalogue?(tables: TableDefinition[]): Promise<Catalogue>;
  /**
   * The qualified names that tables have now, by their ids, and null for one that was dropped. It leaves out those of which it
   * has no proof. `readTo` is where the log's reader would resume.
   */
  locate?(tables: SoughtTable[], readTo: ResumeToken | undefined): Promise<Map<string, string | null>>;
  /** Whether a new partition may hold rows that no change has told of. Without this, each may. */
  broughtRows?(partition: Partition): Promise<boolean>;
  /** Whether a partition has ever had a row. Without this, each may have. */
  hasHeldRows?(partition: Partition): Promise<boolean>;
  /** Whether a partition with new storage was only compacted since that `Catalogue.mark`. Without this, none was. */
  keptRows?(partition: Partition, mark: string): Promise<boolean>;
  /** Whether a partition may have been truncated or detached since this transaction wrote to it. */
  mayHaveLostRows?(partition: Partition, transaction: string): Promise<boolean>;
  /** Every table and partition that the user can see, in order of name, but no view and none of the system's. */
  listTables(): Promise<ListedTable[]>;
  /**
   * Makes sure that changes to these tables are kept from now on. Safe to repeat. A source that does not keep
   * its readers' places answers where its log is now, and the first such answer is where reading begins.
   */
  capture(tables: TableDefinition[]): Promise<ResumeToken | undefined>;
  slot?: SourceSlot;
  /** Removes whatever `capture` made. Safe to repeat. */
  release(): Promise<void>;
  /** Resolves if the source answers and, once it has captured, still keeps its changes. */
  ping(resumeFrom?: ResumeToken): Promise<void>;
  /** Tries the very connection that `openLog` would use, and makes nothing at the source. */
  logProblems?(): Promise<string[]>;
  /** Only for a source that captures. Undefined while another reader still has the log. */
  openLog?(start: LogStart): Promise<ChangeLog | undefined>;
  /**
   * Looks at many tables in a few queries, so that their estimates and first pages through this same object need no more.
   * Those pages are then as long as any. Answers the sources that are locked against reading.
   */
  lookAhead?(tables: TableDefinition[]): Promise<string[]>;
  estimateRows(table: TableDefinition): Promise<number>;
  /** One page in key order, bounded in rows and bytes, without the columns that no rule keeps or filters by. */
  readPage(table: TableDefinition, cursor: string | null): Promise<SourcePage>;
  /** The same in COPY's binary format, which spares both databases a quarter of their work. It reads nothing unless `isTaken`. */
  readBinaryPage?(table: TableDefinition, cursor: string, isTaken: BinaryTest): Promise<UnreadPage | undefined>;
  /**
   * Cuts what lies beyond a cursor in two, after about `rows` rows: at least a page, and at most a few. It reads only the
   * keys of the first piece. Undefined if fewer rows are left.
   */
  cutRange(table: TableDefinition, cursor: string, rows: number): Promise<{ first: string; rest: string } | undefined>;
  /**
   * For a table without a key: every row, as of one moment. Answers a mark of that moment, or nothing, having read no
   * row, if it must be called again. Only a source that captures has it.
   */
  readSnapshot?(table: TableDefinition, onPage: PageTaker): Promise<string | undefined>;
  /** Whether a transaction of the log was in the snapshot with this mark. */
  snapshotSaw?(mark: string, transaction: SourceTransaction): boolean;
  /** The rows that have these keys now, parallel to `keys`. Key columns are named as in the source. */
  readRows(table: TableDefinition, keyColumns: string[], keys: Value[][]): Promise<(Image | undefined)[]>;
  /** All rows that have any of these values in these columns now. Only a source whose log leaves out cascades has it. */
  readReferring?(table: TableDefinition, columns: string[], values: Value[][]): Promise<Image[]>;
  /** One name for each text, equal where the column would call the texts equal. The same sources have it. */
  identify?(table: TableDefinition, column: string, texts: string[]): Promise<string[]>;
}
