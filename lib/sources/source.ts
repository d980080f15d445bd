import type { Image, Shape, Value } from '../changes/change.ts';
import type { TableDefinition } from '../task/definition.ts';
import type { SourceTable } from './structure.ts';

export interface SourcePage {
  shape: Shape;
  rows: Value[][];
  /** Where the next page starts; null after the last. */
  cursor: string | null;
}

/** A database that Rowkeeper can copy from. Every method fails with a SourceFailure. */
export interface Source {
  /** Looks at all tables in a few queries. Each problem says the SQL or setting that mends it. */
  inspect(tables: TableDefinition[]): Promise<{ structures: Map<string, SourceTable>; problems: string[] }>;
  /** Makes sure that changes to exactly these tables are kept from now on. Safe to repeat. */
  capture(tables: TableDefinition[]): Promise<void>;
  /** Removes whatever `capture` made. Safe to repeat. */
  release(): Promise<void>;
  /** Resolves if the source answers and, once it has captured, still keeps its changes. */
  ping(): Promise<void>;
  estimateRows(table: TableDefinition): Promise<number>;
  /** One page in key order, bounded in rows and bytes, without the excluded columns. */
  readPage(table: TableDefinition, cursor: string | null): Promise<SourcePage>;
  /** The rows that have these keys now, parallel to `keys`. Key columns are named as in the source. */
  readRows(table: TableDefinition, keyColumns: string[], keys: Value[][]): Promise<(Image | undefined)[]>;
}
