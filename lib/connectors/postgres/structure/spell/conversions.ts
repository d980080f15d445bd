// How a column's values, its default and the expressions on it get from one type to another.

import { columnTokens } from '../../../../model/expressions/columns.ts';
import type { ColumnStructure } from '../../../../model/structure/structure.ts';
import type { ColumnType } from '../../../../model/values/column.ts';
import { quote } from '../../pool.ts';

type Typed = Pick<ColumnStructure, 'type' | 'declaration'>;

const FAMILIES: Record<string, string> = {
  integer: 'number',
  decimal: 'number',
  float: 'number',
  date: 'moment',
  timestamp: 'moment',
  timestamptz: 'moment',
  timetz: 'time',
};

/** PostgreSQL converts by itself within a family. A column of text may have labels too, which a check enforces. */
function familyOf({ type, declaration }: Typed): string {
  const isEnum = type.labels && !/^(text|varchar|character|char)\b/i.test(declaration);
  if (isEnum || type.kind === 'other') return declaration;
  if (type.kind === 'array') return `${familyOf({ type: type.element ?? { kind: 'other' }, declaration })}[]`;
  return FAMILIES[type.kind] ?? type.kind;
}

const CONVERSIONS: Record<string, (value: string) => string> = {
  'boolean number': (value) => `${value}::integer`,
  'text binary': (value) => `convert_to(${value}, 'UTF8')`,
  'binary text': (value) => `convert_from(${value}, 'UTF8')`,
  'binary uuid': (value) => `encode(${value}, 'hex')::uuid`,
  'uuid binary': (value) => `uuid_send(${value})`,
  'moment time': (value) => value,
  'time interval': (value) => value,
};

/** A cast to a size cuts a value, so the size is left to the assignment, which fails instead. */
const UNSIZED: Record<string, string> = { text: '', 'text[]': '::text[]', bit: '::varbit', 'bit[]': '::varbit[]' };

function converted(value: string, from: Typed, to: Typed): string {
  const [old, family] = [familyOf(from), familyOf(to)];
  if (old === family) return value;
  return CONVERSIONS[`${old} ${family}`]?.(value) ?? `${value}::text${UNSIZED[family] ?? `::${to.declaration}`}`;
}

/** The digits after the point. */
function fractionOf({ kind, precision, scale }: ColumnType): number {
  if (kind === 'integer') return 0;
  if (kind === 'date') return -1;
  if (kind === 'decimal' && precision) return scale ?? 0;
  return kind.startsWith('time') ? (precision ?? 6) : Number.POSITIVE_INFINITY;
}

/** Whether PostgreSQL might change a value without a word. It cuts a text that has only spaces past the limit. */
function mayCut(from: ColumnType, to: ColumnType): boolean {
  if (from.element && to.element) return mayCut(from.element, to.element);
  if (to.kind === 'text') return !to.variant && !from.variant && (to.length ?? Infinity) < (from.length ?? Infinity);
  if (to.kind === 'float') return from.kind !== 'float' || (from.bytes ?? 8) > (to.bytes ?? 8);
  if (to.kind === 'interval' || to.kind === 'time' || to.kind === 'timetz') return true;
  return fractionOf(to) < fractionOf(from);
}

/** PostgreSQL's own casts would keep only 15 digits, or go by the session's time zone. */
const EXACT: Record<string, (value: string) => string> = {
  'float decimal': (value) => `${value}::text::numeric`,
  'date timestamptz': (value) => `(${value}::timestamp AT TIME ZONE 'UTC')`,
  'timestamp timestamptz': (value) => `(${value} AT TIME ZONE 'UTC')`,
  'timestamptz timestamp': (value) => `(${value} AT TIME ZONE 'UTC')`,
  'timestamptz date': (value) => `(${value} AT TIME ZONE 'UTC')`,
};

export const WOULD_CUT = 'would be cut: ';

/** Undefined where PostgreSQL needs none, and may then spare the table a rewrite. It fails on a value that would change. */
export function using(from: ColumnStructure, to: Typed): string | undefined {
  const column = quote(from.name);
  const cast = converted(column, from, to);
  if (cast !== column) return cast;
  const value = EXACT[`${from.type.kind} ${to.type.kind}`]?.(column) ?? column;
  if (!mayCut(from.type, to.type)) return value === column ? undefined : value;
  const back = value === column ? `::${from.declaration}` : '';
  // An expression has no way to raise an error, but for a cast that fails.
  const failure = `('${WOULD_CUT}' || ${column}::text)::boolean`;
  return `CASE WHEN ${value}::${to.declaration}${back} IS NOT DISTINCT FROM ${value} THEN ${value} WHEN ${failure} THEN ${value} END`;
}

export const changesFamily = (from: Typed, to: Typed) => familyOf(from) !== familyOf(to);

/** A literal stays a literal, so that it reads as the source's does, and no longer depends on the old type. */
export function convertedDefault(sql: string, from: Typed, to: Typed): string {
  const pair = `${familyOf(from)} ${familyOf(to)}`;
  if (pair === 'boolean number' && /^(true|false)$/.test(sql)) return sql === 'true' ? '1' : '0';
  const [, quoted, bare] = sql.match(/^(?:('(?:[^']|'')*')::[\w ."[\]]+|([\d.]+|true|false))$/) ?? [];
  if (quoted && !CONVERSIONS[pair]) return quoted;
  if (!changesFamily(from, to)) return sql;
  return bare ? `'${bare}'` : converted(`(${sql})`, from, to);
}

/** A check's or an index's expression, so that it means the same once the column has its new type. */
export function convertedExpression(sql: string, from: ColumnStructure, to: Typed): string {
  const column = quote(from.name);
  // IS NULL suits any type.
  const uses = columnTokens(sql, 'postgres').filter(
    ({ value, end }) => value === from.name && !/^ IS (NOT )?NULL/.test(sql.slice(end)),
  );
  if (uses.length === 0) return sql;
  if (from.type.labels && to.type.kind === 'text')
    return sql.replaceAll(`::${from.declaration}`, () => `::${to.declaration}`);
  const isFlag = from.type.kind === 'boolean' && familyOf(to) === 'number';
  const asBefore = isFlag ? `(${column} <> 0)` : `(${converted(column, to, from)})`;
  return uses.reduceRight((text, { start, end }) => text.slice(0, start) + asBefore + text.slice(end), sql);
}
