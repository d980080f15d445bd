import type { TableOptions } from '../../../model/schema/target-table.ts';
import type { WriteOp } from '../../../ports/target.ts';
import type { Liveness } from '../../sql/last-states.ts';
import type { Run } from '../../sql/runs.ts';
import type { SourceKeys } from '../../sql/source-keys.ts';
import type { PostgresColumn, PostgresTable } from '../catalog.ts';
import { quote } from '../pool.ts';
import type { Access } from './plans.ts';
import { ANY_PLAN, accessBy, type Plan, SWEEPING } from './plans.ts';

export interface TableContext extends Liveness {
  table: PostgresTable;
  key: PostgresColumn[];
  untouched: Set<string>;
  member: TableOptions['member'];
  sourceKeys: SourceKeys;
  isBag: boolean;
  /** Only SQL that PostgreSQL 9.2 accepts. */
  legacy: boolean;
  takesCopy: boolean;
  /** Its rows are written in large sets, and set off no other query. */
  isInBulk?: boolean;
  column(name: string): PostgresColumn;
}

/** The statements that write a run from `rows`, a subquery with the text columns c0, c1 and so on. */
export type Statements = (rows: string) => string[];

/** A key is compared as it would be stored, which for numbers and times means rounded. */
export const keyCast = ({ type, sized, cast }: PostgresColumn) =>
  type.kind === 'decimal' || type.kind.startsWith('time') ? sized : cast;

/** The condition that the column of `t` has the value which the expression `text` spells. */
export function hasValue({ sourceKeys }: TableContext, column: PostgresColumn, text: string): string {
  const [own, sought] = [`t.${quote(column.name)}`, `${text}::${keyCast(column)}`];
  if (!sourceKeys.matchedExactly.has(column.name)) return `${own} = ${sought}`;
  return `${own} = ${sought} and ${own}::text collate "C" = ${sought}::text`;
}

/** The same for any of the values that `text` spells in the rows of `rows`, as `v`. An index can serve it once for all. */
export const hasAnyValue = (column: PostgresColumn, text: string, rows: string) =>
  column.type.kind === 'array'
    ? 'true'
    : `t.${quote(column.name)} = any(array(select ${text}::${keyCast(column)} from (${rows}) v))`;

export function accessByKey({ table, key, isInBulk }: TableContext): Access {
  const names = key.map(({ name }) => name);
  const access = accessBy(table, names);
  // Each partition would be searched for all the values.
  const sweeps = isInBulk && access.isIndexed && table.indexes.length === 1 && key.length === 1;
  return sweeps && key[0]?.type.kind !== 'array' ? { ...access, plan: SWEEPING, narrowedBy: names[0] } : access;
}

/** The condition that `t` has the key of `v`, which is a row of `rows` and has the values of the columns `names`. */
export function matchesKey(context: TableContext, names: string[], rows: string): string {
  const { narrowedBy } = accessByKey(context);
  const textOf = (name: string) => `v.c${names.indexOf(name)}`;
  return [
    ...context.key.map((column) => hasValue(context, column, textOf(column.name))),
    ...(narrowedBy ? [hasAnyValue(context.column(narrowedBy), textOf(narrowedBy), rows)] : []),
  ].join(' and ');
}

/** The primary key then refuses at once a row that is not new. */
export function isKeyPrimary({ table, key }: TableContext): boolean {
  const isKey = (columns: (string | null)[]) =>
    columns.length === key.length && key.every(({ name }) => columns.includes(name));
  const isDeferrable = table.deferrables.some(({ elements }) => isKey(elements.map(({ column }) => column)));
  return key.length > 0 && isKey(table.primaryKey) && !isDeferrable;
}

export const canConflict = (context: TableContext) =>
  isKeyPrimary(context) && !context.legacy && !context.table.hasRules && context.sourceKeys.matchedExactly.size === 0;

/** Whether an upsert that leaves the column out gives it its default. */
export const isResetByUpsert = ({ table, untouched, column }: TableContext, name: string) =>
  !column(name).serial && !untouched.has(name) && !table.primaryKey.includes(name);

/** ON CONFLICT checks the proposed row first, so it fits only where that is the row that would be stored. */
function takesOnConflict(context: TableContext, { op, columns }: Pick<Run, 'op' | 'columns'>): boolean {
  const isProposed = ({ name, computed }: PostgresColumn) =>
    computed || columns.includes(name) || (op === 'upsert' && isResetByUpsert(context, name));
  return (op === 'upsert' || op === 'merge') && canConflict(context) && context.table.columns.every(isProposed);
}

/** The queries of triggers and of foreign keys run under it too, so it is set only for a join, and never for a trigger. */
export function planOfWrites(context: TableContext, runs: Run[]): Plan {
  const joins = !context.isBag && runs.some((run) => !takesOnConflict(context, run));
  return joins && !context.hasSideEffects ? accessByKey(context).plan : ANY_PLAN;
}

export function statementsFor(
  context: TableContext,
  { op, columns: names }: { op: WriteOp | 'insert'; columns: string[] },
): Statements {
  const { table, key, legacy } = context;
  const given = names.map(context.column);
  const value = (column: PostgresColumn) => `v.c${given.indexOf(column)}::${column.cast}`;
  const matches = (rows: string) => matchesKey(context, names, rows);
  if (op === 'delete' && accessByKey(context).plan === SWEEPING) {
    const [only] = key as [PostgresColumn];
    return (rows) => [`delete from ${table.sql} t where ${hasAnyValue(only, `v.c${given.indexOf(only)}`, rows)}`];
  }
  if (op === 'delete') return (rows) => [`delete from ${table.sql} t using (${rows}) v where ${matches(rows)}`];

  const omitted = table.columns.filter((column) => !column.computed && !given.includes(column));
  const reset = omitted.filter(({ name }) => op === 'upsert' && isResetByUpsert(context, name));
  // Text keys are set too: one that the collation calls equal may be spelt differently now.
  const isSet = (column: PostgresColumn) =>
    !column.alwaysIdentity && (!key.includes(column) || column.type.collation !== undefined);
  const set = given.filter(isSet);
  const overriding = given.some(({ alwaysIdentity }) => alwaysIdentity) && !legacy ? 'overriding system value' : '';
  const insert = (rows: string) =>
    `insert into ${table.sql} (${names.map(quote)}) ${overriding} select ${given.map((column) => value(column))} from (${rows}) v`;

  if (context.isBag || op === 'insert') return (rows) => [insert(rows)];

  if (takesOnConflict(context, { op, columns: names })) {
    const assignments = [...set, ...reset].map(({ name }) => `${quote(name)} = excluded.${quote(name)}`);
    const action = assignments.length > 0 ? `update set ${assignments}` : 'nothing';
    return (rows) => [`${insert(rows)} on conflict (${key.map(({ name }) => quote(name))}) do ${action}`];
  }

  const assignments = [
    ...set.map((column) => `${quote(column.name)} = ${value(column)}`),
    ...reset.map(({ name }) => `${quote(name)} = default`),
  ];
  const update = (rows: string) => `update ${table.sql} t set ${assignments} from (${rows}) v where ${matches(rows)}`;
  const missing = (rows: string) => `not exists (select 1 from ${table.sql} t where ${matches(rows)})`;
  const updates = (rows: string) => (assignments.length > 0 ? [update(rows)] : []);
  if (op === 'mark') return updates;
  if (op === 'patch') return (rows) => [...updates(rows), `select 1 from (${rows}) v where ${missing(rows)}`];
  return (rows) => [...updates(rows), `${insert(rows)} where ${missing(rows)}`];
}
