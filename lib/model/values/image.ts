import type { ColumnType } from './column.ts';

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
  /**
   * For an update of a filtered table whose row the target may lack. `if-present`: it has none of the filter's columns,
   * so a missing row stays missing. `if-whole`: the row may be entering the filter, and is not inserted in part.
   */
  admission?: 'if-present' | 'if-whole';
}

export interface Image {
  shape: Shape;
  values: Value[];
}
