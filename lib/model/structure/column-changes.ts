// Alterations that make room at a target for one column, where the source tells no more than that column's type.

import type { ColumnChange, SourceColumn } from '../schema/structure.ts';
import { holds } from '../schema/widening.ts';
import type { ColumnType } from '../values/column.ts';
import { matchColumn } from '../values/column.ts';
import type { Alteration } from './alterations.ts';
import { columnFor } from './columns.ts';
import type { ColumnStructure, Dialect, ObjectName, TableStructure } from './structure.ts';
import { isColumnName } from './wanted-names.ts';

/** In characters of four bytes: what MySQL's index holds, and what leaves room in its row. */
const LONGEST_INDEXED = 768;
const LONGEST_VARCHAR = 8000;

export const nameOf = ({ schema, name }: ObjectName): ObjectName => ({ schema, name });

export const adding = (table: TableStructure, column: SourceColumn, dialect: Dialect): Alteration => ({
  kind: 'add-column',
  table: nameOf(table),
  column: columnFor(column, dialect),
});

export const allowingNull = (table: TableStructure, actual: ColumnStructure): Alteration => ({
  kind: 'alter-column',
  table: nameOf(table),
  actual,
  wanted: { ...actual, nullable: true },
  aspects: ['nullable'],
});

/** MySQL's unlimited text can have no plain default, and no whole index. Undefined for a column that has neither. */
function longerVarchar({ primaryKey, indexes }: TableStructure, actual: ColumnStructure): number | undefined {
  const { length } = actual.type;
  const isIndexed =
    primaryKey.includes(actual.name) ||
    indexes.some(
      ({ parts, method }) =>
        method !== 'fulltext' && parts.some(({ column, prefix }) => column === actual.name && !prefix),
    );
  if (!length || !(isIndexed || actual.default)) return undefined;
  return Math.max(length, Math.min(isIndexed ? LONGEST_INDEXED : LONGEST_VARCHAR, Math.max(255, 4 * length)));
}

/** A text keeps its collation. */
export function widening(
  table: TableStructure,
  actual: ColumnStructure,
  type: ColumnType,
  dialect: Dialect,
): Alteration {
  const plain = columnFor({ name: actual.name, type }, dialect);
  const isText = plain.type.kind === 'text';
  const length =
    dialect.engine === 'mysql' && isText && /text$/.test(plain.declaration) && longerVarchar(table, actual);
  const wanted = {
    ...plain,
    ...(length && { type: { ...plain.type, length }, declaration: `varchar(${length})` }),
    ...(isText && { collation: actual.collation }),
  };
  return { kind: 'alter-column', table: nameOf(table), actual, wanted, aspects: ['type'] };
}

/** What a source's change means for a table. Nothing is narrowed or dropped: undefined if it would have to be. */
export function following(
  table: TableStructure,
  change: Exclude<ColumnChange, { kind: 'drop' }>,
  dialect: Dialect,
): Alteration[] | undefined {
  if (!isColumnName(change.kind === 'rename' ? change.to : change.column.name, dialect)) return undefined;
  if (change.kind === 'rename') {
    const [from, to] = [matchColumn(table.columns, change.from), matchColumn(table.columns, change.to)];
    if (from && !to) return [{ kind: 'rename-column', table: nameOf(table), from: from.name, to: change.to }];
    return (from === to ? from : !(from && to)) ? [] : undefined;
  }
  const { name, type } = change.column;
  const existing = matchColumn(table.columns, name);
  if (!existing) return [adding(table, change.column, dialect)];
  if (change.kind === 'add' || !type || holds(existing.type, type)) return [];
  return holds(type, existing.type) ? [widening(table, existing, type, dialect)] : undefined;
}
