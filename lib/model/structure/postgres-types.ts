// The PostgreSQL type that holds a source's values, spelt as the catalog prints it.

import type { ColumnType } from '../values/column.ts';
import type { ColumnStructure, Dialect } from './structure.ts';

export type Typed = Pick<ColumnStructure, 'type' | 'declaration' | 'collation' | 'mayBeOutgrown'>;

const INTEGERS = { 2: 'smallint', 4: 'integer', 8: 'bigint' } as const;
const LONGEST_VARCHAR = 10_485_760;
const BYTES_OF_CHARACTER = 4;

const SPELLINGS = {
  boolean: 'boolean',
  binary: 'bytea',
  bit: 'bit varying',
  uuid: 'uuid',
  date: 'date',
  time: 'time without time zone',
  timetz: 'time with time zone',
  timestamp: 'timestamp without time zone',
  timestamptz: 'timestamp with time zone',
  interval: 'interval',
};

export const asPostgres = (declaration: string, type: ColumnType): Typed => ({
  declaration,
  type: { ...type, native: { engine: 'postgres', sql: declaration } },
});

/** By what it holds alone, whichever engine it is from. */
function translated(type: ColumnType, dialect: Dialect): Typed {
  const { kind, precision, scale = 0, bytes = 8, unsigned } = type;
  const isGaussdb = dialect.variant === 'gaussdb';
  switch (kind) {
    case 'integer': {
      const width = ([2, 4, 8] as const).find((one) => one >= bytes + (unsigned ? 1 : 0));
      if (!width) return translated({ kind: 'decimal', precision: 20 }, dialect);
      return asPostgres(INTEGERS[width], { kind, bytes: width });
    }
    case 'decimal': {
      if (!precision) return asPostgres('numeric', { kind });
      const digits = plainDigits(precision, scale);
      return asPostgres(`numeric(${digits.precision},${digits.scale})`, { kind, ...digits });
    }
    case 'float':
      return asPostgres(bytes === 4 ? 'real' : 'double precision', { kind, bytes });
    case 'text': {
      // GaussDB counts bytes.
      const length = (type.length ?? 0) * (isGaussdb ? BYTES_OF_CHARACTER : 1);
      if (!length || length > LONGEST_VARCHAR) return asPostgres('text', { kind });
      return asPostgres(`character varying(${length})`, { kind, length });
    }
    case 'json':
      return asPostgres(isGaussdb ? 'json' : 'jsonb', { kind });
    case 'array': {
      const element = translated(type.element ?? { kind: 'text' }, dialect);
      return asPostgres(`${element.declaration}[]`, { kind, element: { ...element.type, native: undefined } });
    }
    case 'other':
      return asPostgres('text', { kind: 'text' });
    default:
      if (type.variant === 'duration') return asPostgres('interval', { kind: 'interval' });
      return asPostgres(SPELLINGS[kind], { kind });
  }
}

/** Only PostgreSQL 15 and later have a scale that is negative, or above the precision. */
export const plainDigits = (precision: number, scale: number) => ({
  precision: Math.max(precision - Math.min(scale, 0), scale),
  scale: Math.max(scale, 0),
});

/** Whether a PostgreSQL type would be missing at this server, or would hold less there. */
export function isLacking(type: ColumnType, dialect: Dialect): boolean {
  const { kind, length, precision = 0, scale = 0, native } = { ...type, ...type.element, native: type.native };
  if (dialect.version < 1500 && kind === 'decimal' && (scale < 0 || scale > precision)) return true;
  if (dialect.version < 1400 && /^\w+multirange(\[\])?$/.test(native?.sql ?? '')) return true;
  return dialect.variant === 'gaussdb' && (kind === 'json' || (kind === 'text' && length !== undefined));
}

/** It needs no type of the user's own. */
export function postgresTyped(type: ColumnType, dialect: Dialect): Typed {
  if (type.native?.engine !== 'postgres' || isLacking(type, dialect)) return translated(type, dialect);
  return { type, declaration: type.native.sql };
}
