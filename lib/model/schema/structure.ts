import type { ColumnType } from '../values/column.ts';
import type { Image } from '../values/image.ts';
import type { AddedKey, ForeignKey, Trigger } from './foreign-keys.ts';
import type { TableLocation } from './location.ts';

export interface Generated {
  engine: 'postgres' | 'mysql';
  /** Missing where it needs a function or a type that another database may lack. */
  expression?: string;
  /** Differs once it has been given an expression again, where the source has such a thing. */
  id?: string;
  /** The columns that it is computed from. */
  inputs?: string[];
  isStored: boolean;
  /** Its values come neither with changes nor with pages, so only a target that computes them can have them. */
  isUnlogged?: boolean;
}

export interface SourceColumn {
  name: string;
  /** Missing where the source names a column without its type. */
  type?: ColumnType;
  nullable: boolean;
  /** Survives a rename, where the source has such a thing (PostgreSQL's attnum). */
  id?: number;
  /** How the source computes it. The expression is good for that engine only. */
  generated?: Generated;
  /** As in `TargetColumn`. */
  labels?: string[];
  /** The source orders its texts by their bytes. */
  sortsByBytes?: boolean;
  /** By their ids: the labels and the lists of fields, in its type at any depth, by which its values are printed. */
  spellings?: Record<string, string>;
  /** The transaction that last altered it. */
  alteredBy?: string;
}

export interface SourceTable {
  /** Qualified, as its foreign keys name it. */
  name?: string;
  /** Those from it and those to it. */
  foreignKeys?: ForeignKey[];
  triggers?: Trigger[];
  columns: SourceColumn[];
  primaryKey: string[];
  location?: TableLocation;
  /** What a column gets that names none, where a table has such a thing. */
  collation?: string;
  /** The tables that inherit from it, with their schemas. Its readers see their rows as its own. */
  heirs?: string[];
}

/** The columns that its changes and its pages carry. */
export const carriedColumns = <Column extends SourceColumn>(columns: Column[]) =>
  columns.filter(({ generated }) => !generated?.isUnlogged);

export type ColumnChange =
  | { kind: 'add'; column: SourceColumn }
  | { kind: 'drop'; name: string }
  | { kind: 'rename'; from: string; to: string; type?: ColumnType }
  | { kind: 'retype'; column: SourceColumn };

/** What a MySQL statement or catalog says of a column, as far as it decides values. */
export interface Declaration {
  /** Such as `int unsigned` or `varchar(20)`. */
  type: string;
  nullable: boolean;
  charset?: string;
  /** It computes or numbers its values, or was not understood to its end. */
  isUnsure?: true;
}

/** An added column has no `from`, a dropped one no `to`, and one that is only renamed no `declaration`. */
export interface ColumnClause {
  from?: string;
  to?: string;
  declaration?: Declaration;
}

export type StructureNotice =
  /** The whole structure as it is now. It may be sent again and again; only a difference is a change. */
  | { kind: 'columns'; columns: SourceColumn[]; primaryKey?: string[] }
  | { kind: 'alter'; changes: ColumnChange[] }
  | { kind: 'key'; primaryKey: string[] };

export type Departure = { kind: 'drop-table' } | { kind: 'renamed'; to?: string };

/** Names are qualified. */
export type NameNotice =
  | Departure
  /** The catalogue lacked it, so it was dropped or renamed. */
  | { kind: 'absent' }
  /** A table has been given its name. `by` is what that one was called before. */
  | { kind: 'replaced'; by?: string }
  | { kind: 'created' };

/** The rows that had the values of `from`, in a foreign key's columns, got those of `to`, or else were deleted. */
export interface CascadedRows {
  from: Image;
  to?: Image;
}

/** What a source says about a table, in order with the table's rows. */
export type SchemaNotice =
  | StructureNotice
  | NameNotice
  /** Rows have gone with no change, unless a truncate of the whole table has come since that time. */
  | { kind: 'drift'; reason: string; unlessEmptiedSince?: number }
  /** Changes may have been missed, or none: only a verify can tell. */
  | { kind: 'suspect'; reason: string }
  /** Foreign keys from it or to it may have changed. */
  | { kind: 'foreign-keys'; added?: AddedKey[] }
  /** A foreign key acted on its rows, for a parent whose change the task does not carry. */
  | { kind: 'cascaded'; key: string; rows: CascadedRows[] }
  /** A statement has altered it, so its columns are compared with the catalog, also if no row follows. */
  | { kind: 'altered' }
  /** An online schema tool has made, altered or dropped its copy of the table. It is never queued. */
  | { kind: 'copy'; copy: string; event: 'create' | 'drop' | SchemaNotice[] }
  /** The tool has put its copy in the table's place. `notices` tell what it did to the copy. */
  | { kind: 'swapped'; copy: string; notices: SchemaNotice[] }
  /** Its producer sends all its rows anew. */
  | { kind: 'reloaded' }
  /** Rows have come, or got new values in `columns`, with no change. A statement's `clauses` may have given more. */
  | {
      kind: 'refresh';
      reason: string;
      columns?: string[];
      clauses?: ColumnClause[];
      /** The table's `where` names one of them. */
      refilters?: boolean;
    };
