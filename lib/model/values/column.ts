export type ColumnKind =
  | 'boolean'
  | 'integer'
  | 'decimal'
  | 'float'
  | 'text'
  | 'binary'
  | 'bit'
  | 'json'
  | 'uuid'
  | 'date'
  | 'time'
  | 'timetz'
  | 'timestamp'
  | 'timestamptz'
  | 'interval'
  | 'array'
  | 'other';

/**
 * What sets a type apart from the others of its kind.
 * - text: `padded` is CHAR, `set` is MySQL's, and `json` is MariaDB's, which is text with a check.
 * - binary: `padded` is BINARY, and `geometry` any of MySQL's spatial types.
 * - bit: `padded` has a fixed length.
 * - time: a `duration` may be negative or longer than a day.
 */
export type TypeVariant = 'padded' | 'set' | 'json' | 'geometry' | 'duration' | 'money' | 'year';

/** A column's type in terms that every engine shares. Domains are described by their base type. */
export interface ColumnType {
  kind: ColumnKind;
  variant?: TypeVariant;
  /** The engine's name for how its texts compare. Missing where only the same text is equal. */
  collation?: string;
  /** The engine's own declaration, such as `character varying(32)`, good for that engine only. */
  native?: {
    engine: 'postgres' | 'mysql';
    sql: string /** The server only speaks that engine's SQL, and may store the type otherwise. */;
    isFork?: boolean;
  };
  /** The server would store an empty value as NULL, as Oracle does. */
  emptyIsNull?: boolean;
  /** Characters of text, bytes of binary, bits of bit; missing where unlimited. */
  length?: number;
  /** Digits of a decimal, or of a time's fraction. */
  precision?: number;
  scale?: number;
  /** Width of an integer or a float. */
  bytes?: number;
  unsigned?: boolean;
  element?: ColumnType;
  /** The members of an enum or a MySQL set, in order. Its kind is `text`. */
  labels?: string[];
}

export interface TargetColumn {
  name: string;
  type: ColumnType;
  nullable: boolean;
  /** The target computes it, so it is never written. */
  computed: boolean;
  /** Those of an enum that is a type of the user's own, in order. */
  labels?: string[];
}

/** By exact name, else by the only name that differs just in case. */
export function matchColumn<Column extends { name: string }>(columns: Column[], name: string): Column | undefined {
  const exact = columns.find((column) => column.name === name);
  if (exact) return exact;
  const alike = columns.filter((column) => column.name.toLowerCase() === name.toLowerCase());
  return alike.length === 1 ? alike[0] : undefined;
}

/**
 * The kinds whose bytes every version of PostgreSQL reads alike, or refuses. An interval is none: the bytes of
 * infinity are a finite one before version 17. Arrays, and types such as regclass, hold ids of their own database.
 */
const STABLE_BYTES: ColumnKind[] = [
  'boolean',
  'integer',
  'decimal',
  'float',
  'text',
  'binary',
  'bit',
  'json',
  'uuid',
  'date',
  'time',
  'timetz',
  'timestamp',
  'timestamptz',
];

/** Whether PostgreSQL's binary values of one are known to mean the same in the other. */
export const areSameBytes = (one: ColumnType, other: ColumnType) =>
  [one, other].every(
    ({ kind, native }) => native?.engine === 'postgres' && !native.isFork && STABLE_BYTES.includes(kind),
  ) && one.native?.sql === other.native?.sql;
