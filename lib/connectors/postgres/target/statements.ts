import type { TableOptions } from '../../../model/schema/target-table.ts';
import type { Run } from '../../sql/runs.ts';
import type { SourceKeys } from '../../sql/source-keys.ts';
import type { PostgresColumn, PostgresTable } from '../catalog.ts';
import { quote } from '../pool.ts';

export interface TableContext {
  table: PostgresTable;
  key: PostgresColumn[];
  untouched: Set<string>;
  member: TableOptions['member'];
  sourceKeys: SourceKeys;
  isOrdered: boolean;
  isBag: boolean;
  /** Only SQL that PostgreSQL 9.2 accepts. */
  legacy: boolean;
  takesCopy: boolean;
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

export function canConflict({ table, key, legacy, sourceKeys }: TableContext): boolean {
  const primary = table.constraints.find(({ kind }) => kind === 'p');
  const isPrimary = primary?.columns.length === key.length && key.every(({ name }) => primary.columns.includes(name));
  return isPrimary && !primary.deferrable && !legacy && !table.hasRules && sourceKeys.matchedExactly.size === 0;
}

export function statementsFor(context: TableContext, { op, columns: names }: Pick<Run, 'op' | 'columns'>): Statements {
  const { table, key, untouched, legacy } = context;
  const given = names.map(context.column);
  const value = (column: PostgresColumn) => `v.c${given.indexOf(column)}::${column.cast}`;
  const matches = key.map((column) => hasValue(context, column, `v.c${given.indexOf(column)}`)).join(' and ');
  if (op === 'delete') return (rows) => [`delete from ${table.sql} t using (${rows}) v where ${matches}`];

  const omitted = table.columns.filter((column) => !column.computed && !given.includes(column));
  const isReset = ({ name, serial }: PostgresColumn) =>
    op === 'upsert' && !serial && !untouched.has(name) && !table.primaryKey.includes(name);
  const reset = omitted.filter(isReset);
  // Text keys are set too: one that the collation calls equal may be spelt differently now.
  const isSet = (column: PostgresColumn) =>
    !column.alwaysIdentity && (!key.includes(column) || column.type.collation !== undefined);
  const set = given.filter(isSet);
  const overriding = given.some(({ alwaysIdentity }) => alwaysIdentity) && !legacy ? 'overriding system value' : '';
  const insert = (rows: string) =>
    `insert into ${table.sql} (${names.map(quote)}) ${overriding} select ${given.map((column) => value(column))} from (${rows}) v`;

  if (context.isBag) return (rows) => [insert(rows)];

  // ON CONFLICT checks the proposed row first, so it fits only where that is the row that would be stored.
  if ((op === 'upsert' || op === 'merge') && reset.length === omitted.length && canConflict(context)) {
    const assignments = [...set, ...reset].map(({ name }) => `${quote(name)} = excluded.${quote(name)}`);
    const action = assignments.length > 0 ? `update set ${assignments}` : 'nothing';
    return (rows) => [`${insert(rows)} on conflict (${key.map(({ name }) => quote(name))}) do ${action}`];
  }

  const assignments = [
    ...set.map((column) => `${quote(column.name)} = ${value(column)}`),
    ...reset.map(({ name }) => `${quote(name)} = default`),
  ];
  const update = (rows: string) => `update ${table.sql} t set ${assignments} from (${rows}) v where ${matches}`;
  const missing = `not exists (select 1 from ${table.sql} t where ${matches})`;
  const updates = (rows: string) => (assignments.length > 0 ? [update(rows)] : []);
  if (op === 'mark') return updates;
  if (op === 'patch') return (rows) => [...updates(rows), `select 1 from (${rows}) v where ${missing}`];
  return (rows) => [...updates(rows), `${insert(rows)} where ${missing}`];
}
