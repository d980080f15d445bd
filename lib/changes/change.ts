import type { SchemaNotice } from '../sources/structure.ts';
import type { ColumnType } from '../targets/column.ts';

/**
 * Every value travels as text, so that nothing rounds it, and the target column decides what the text means:
 * binary is base64, JSON is its text, an array is a JSON array or a PostgreSQL literal, a boolean is true/false or
 * 1/0, and dates and times are ISO 8601 (UTC where an instant has no offset).
 */
export type Value = string | null;

/** Marks a value that its format could not decode without the target column or a setting. See `interpret`. */
export type Hint = string;

/** Changes with the same columns share one Shape object, so that work on columns is done once a batch. */
export interface Shape {
  columns: string[];
  /** Parallel to `columns`. */
  hints?: (Hint | null)[];
  /** Parallel to `columns`, where the format tells them. Used only to add a column that the target lacks. */
  types?: (ColumnType | null)[];
  /** Columns that the source marked as unchanged. They are not in `columns`. */
  unchanged?: string[];
  /** The target's other nullable columns are NULL, not left alone. */
  absentAreNull?: true;
}

export interface Image {
  shape: Shape;
  values: Value[];
}

export interface RowChange extends Image {
  op: 'insert' | 'update' | 'delete';
  /** An update's old values. Key columns that it lacks did not change. */
  before?: Image;
}

/** Input from a queue or Kafka that could not be read. `message` holds no row values. */
export interface MalformedChange {
  op: 'malformed';
  raw: string;
  message: string;
}

export type Change = RowChange | MalformedChange | { op: 'truncate' } | { op: 'schema'; notice: SchemaNotice };

export const DIRTY_CAUSES = [
  'too-long',
  'out-of-range',
  'bad-value',
  'not-null',
  'unique',
  'foreign-key',
  'check',
  'schema',
  'missing-row',
  'batch',
  'malformed',
  'other',
] as const;
export type DirtyCause = (typeof DIRTY_CAUSES)[number];

/** Why a row was not written. `message` may quote values, so it goes into the dirty row and nowhere else. */
export interface Rejection {
  cause: DirtyCause;
  column: string | null;
  code: string | null;
  message: string;
}
