import type { TargetColumn } from '../values/column.ts';
import type { ForeignKey, Trigger } from './foreign-keys.ts';
import type { TableLocation } from './location.ts';
import type { SourceColumn } from './structure.ts';

export interface TableDescription {
  /** Qualified, and the same however the table was named. */
  name: string;
  /** Equal for the same table of the same running server, however it was reached. */
  identity?: string;
  /** `describe` tells it, and `open` need not. */
  location?: TableLocation;
  columns: TargetColumn[];
  primaryKey: string[];
  /** Its unique indexes, each with every column that decides whether two rows clash. A plain one finds a row by those. */
  uniques?: { name: string; columns: string[]; countsNulls?: boolean; isPlain?: boolean }[];
  /** Those from it and those to it. */
  foreignKeys: ForeignKey[];
  /** Those that are switched on. */
  triggers: Trigger[];
  /** For a partition: the `name` of the table that it is part of. */
  root?: string;
  /** Some constraint can wait until a transaction ends. */
  canDefer: boolean;
  /** One of those is a unique or exclusion constraint, which nothing but `findClashes` judges for a replica. */
  defersClashes?: boolean;
}

export interface TableOptions {
  /** Columns that identify a row, to be found with `matchColumn`; they need no unique index. Default: the primary key. */
  key?: string[];
  /** Nothing identifies a row, also where the table has a primary key of its own. */
  isBag?: boolean;
  /** Columns that an upsert leaves as they are. */
  untouched: string[];
  /** Set for a database source, whose keys stay as far apart as it keeps them. By the target's names; any may be missing. */
  sourceColumns?: SourceColumn[];
  /** For a member of a group: the rows that are its own. The column joins the key if it is not in it. */
  member?: { column: string; value: string };
}

/** The columns that can be given a value. */
export const writableColumns = ({ columns }: TableDescription) =>
  columns.filter(({ computed }) => !computed).map(({ name }) => name);

/** With `asReplica`, a write sets off the replica's triggers in place of the ordinary ones. */
export const firesTriggers = ({ triggers }: TableDescription, asReplica: boolean) =>
  triggers.some(({ fires }) => fires !== (asReplica ? 'origin' : 'replica'));
