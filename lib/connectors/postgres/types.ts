import type { ColumnKind, ColumnType } from '../../model/values/column.ts';

const KINDS: Record<string, ColumnKind> = {
  bool: 'boolean',
  int2: 'integer',
  int4: 'integer',
  int8: 'integer',
  numeric: 'decimal',
  float4: 'float',
  float8: 'float',
  text: 'text',
  varchar: 'text',
  bpchar: 'text',
  citext: 'text',
  bytea: 'binary',
  bit: 'bit',
  varbit: 'bit',
  json: 'json',
  jsonb: 'json',
  uuid: 'uuid',
  date: 'date',
  time: 'time',
  timetz: 'timetz',
  timestamp: 'timestamp',
  timestamptz: 'timestamptz',
  interval: 'interval',
};

const TRAITS: Record<string, Partial<ColumnType>> = {
  bpchar: { variant: 'padded' },
  bit: { variant: 'padded' },
  citext: { collation: 'citext' },
};

/** Types keep their size in a modifier that starts at 4. */
const HEADER = 4;

/** From a base type's catalogue name and modifier. */
export function postgresType(name: string, modifier: number, sql?: string): ColumnType {
  const native = sql ? { native: { engine: 'postgres' as const, sql } } : {};
  if (name.startsWith('_')) return { kind: 'array', element: postgresType(name.slice(1), modifier), ...native };
  if (name === 'money') return { kind: 'decimal', variant: 'money', precision: 19, scale: 2, ...native };
  const type: ColumnType = { kind: KINDS[name] ?? 'other', ...TRAITS[name], ...native };
  if (type.kind === 'integer' || type.kind === 'float') return { ...type, bytes: Number(name.at(-1)) };
  if (modifier < 0) return type;
  if (type.kind === 'text') return { ...type, length: modifier - HEADER };
  if (type.kind === 'bit') return { ...type, length: modifier };
  if (type.kind === 'decimal') {
    return { ...type, precision: (modifier - HEADER) >> 16, scale: (((modifier - HEADER) & 0x7ff) ^ 0x400) - 0x400 };
  }
  return type.kind.startsWith('time') ? { ...type, precision: modifier } : type;
}
