// Spells alterations as statements, without their semicolons.

import { type Alteration, alteredColumn } from '../../../model/structure/alterations.ts';
import type {
  ColumnStructure,
  Dialect,
  IndexStructure,
  PartitionStructure,
  SequenceStructure,
  TableStructure,
} from '../../../model/structure/structure.ts';
import { confined } from '../expressions.ts';
import { quote } from '../pool.ts';
import {
  checkClause,
  columnClause,
  commentOf,
  foreignKeyClause,
  indexClause,
  isCarried,
  isLiteral,
  partitionClause,
  partitioningClause,
  partsClause,
  standInClause,
  takesOnlyExpressions,
  words,
} from './clauses.ts';
import { isStandIn, sqlName } from './names.ts';
import { serves } from './read-constraints.ts';

type Of<Kind> = Extract<Alteration, { kind: Kind }>;

/** What only the target itself can tell. */
export interface Circumstances {
  /** The table as it is. */
  current?: TableStructure;
  /** The partition that holds the rows of the one to be added. */
  splitting?: PartitionStructure;
}

const keyParts = ({ columns, primaryKey }: TableStructure) =>
  primaryKey.map((column) => ({ column, ...columns.find(({ name }) => name === column)?.inKey }));

/** An AUTO_INCREMENT column must begin an index from the start, and the table's own come only after its rows. */
const lacksIndex = (table: TableStructure, { identity, name }: ColumnStructure) =>
  !!identity &&
  table.primaryKey[0] !== name &&
  !table.indexes.some((index) => isCarried(index) && serves(index, [name]));

function createTable(table: TableStructure, dialect: Dialect): string {
  const { columns, primaryKey, partitioning, comment, collation } = table;
  const clauses = [
    ...columns.map((column) =>
      columnClause(primaryKey.includes(column.name) ? { ...column, nullable: false } : column, dialect),
    ),
    ...(primaryKey.length > 0 ? [`PRIMARY KEY ${partsClause(keyParts(table))}`] : []),
    ...columns.filter((column) => lacksIndex(table, column)).map(({ name }) => standInClause([name])),
    ...table.indexes.filter(isCarried).map((index) => indexClause(index, dialect)),
    ...table.checks.filter(isCarried).map((check) => checkClause(check, dialect)),
    ...table.foreignKeys.filter(isCarried).map((key) => foreignKeyClause(key, dialect)),
  ];
  return words(
    `CREATE TABLE IF NOT EXISTS ${sqlName(table)} (\n  ${clauses.join(',\n  ')}\n)`,
    // The server's own defaults may have no transactions, or keys of only 767 bytes.
    'ENGINE = InnoDB ROW_FORMAT = DYNAMIC',
    collation && dialect.collations.includes(collation) ? `COLLATE ${collation}` : 'CHARACTER SET utf8mb4',
    comment && commentOf(comment, 'table'),
    isCarried(partitioning) && partitioningClause(partitioning),
  );
}

function createSequence(sequence: SequenceStructure): string {
  // MariaDB keeps the outermost 64-bit numbers for itself.
  const limit = 2n ** 63n - 2n;
  const [start, increment, min, max] = [sequence.start, sequence.increment, sequence.min, sequence.max]
    .map(BigInt)
    .map((number) => (number > limit ? limit : number < -limit - 1n ? -limit - 1n : number));
  return `CREATE SEQUENCE IF NOT EXISTS ${sqlName(sequence)} START WITH ${start} INCREMENT BY ${increment} MINVALUE ${min} MAXVALUE ${max} ${sequence.cycles ? 'CYCLE' : 'NOCYCLE'}`;
}

/** MODIFY replaces the whole definition, and in MariaDB a check may be part of that. */
export const restated = (column: ColumnStructure, dialect: Dialect) =>
  words(columnClause(column, dialect), column.ownCheck && `CHECK (${confined(column.ownCheck)})`);

const isVirtual = ({ generated }: ColumnStructure) => isCarried(generated) && !generated.isStored;

/** Each is the action of a statement of its own. */
function columnActions(alteration: Of<'alter-column'>, dialect: Dialect, current?: TableStructure): string[] {
  const { actual, aspects } = alteration;
  const column = alteredColumn(alteration);
  const name = quote(column.name);
  const given = isCarried(column.default) ? column.default.sql : undefined;
  // ALTER COLUMN takes no CURRENT_TIMESTAMP and leaves ON UPDATE. After its DROP DEFAULT, MySQL does not even fill in NULL.
  const isPlain =
    given && isLiteral(given) && !takesOnlyExpressions(column) && column.onUpdate?.sql === actual.onUpdate?.sql;
  if (isPlain && aspects.every((aspect) => aspect === 'default'))
    return [`ALTER COLUMN ${name} SET DEFAULT ${confined(given)}`];
  const standIn = current && lacksIndex(current, column) ? `, ADD ${standInClause([column.name])}` : '';
  const modify = `MODIFY ${restated(column, dialect)}${standIn}`;
  if (isVirtual(actual) === isVirtual(column) && !alteration.discardsValues) return [modify];
  // Neither server changes whether a column is virtual. One that becomes plain is stored first, so that it keeps its values.
  const before = current?.columns[current.columns.findIndex((one) => one.name === column.name) - 1];
  const replace = (by: ColumnStructure) =>
    words(
      `DROP COLUMN ${name}, ADD COLUMN ${restated(by, dialect)}`,
      current && (before ? `AFTER ${quote(before.name)}` : 'FIRST'),
    );
  if (isCarried(column.generated) || !actual.generated || alteration.discardsValues) return [replace(column)];
  return [replace({ ...actual, generated: { ...actual.generated, isStored: true } }), modify];
}

const columnsOf = ({ parts }: IndexStructure) => {
  const end = parts.findIndex(({ column, prefix }) => column === undefined || prefix);
  return parts.slice(0, end < 0 ? undefined : end).map(({ column = '' }) => column);
};

function actionsFor(
  one: Extract<Alteration, { table: unknown }>,
  dialect: Dialect,
  { current, splitting }: Circumstances,
): string[] {
  switch (one.kind) {
    case 'rename-table':
      return [`RENAME TO ${sqlName(one.to)}`];
    case 'add-partition':
      return [
        splitting
          ? `REORGANIZE PARTITION ${quote(splitting.name)} INTO (${partitionClause(one.partition)}, ${partitionClause(splitting)})`
          : `ADD PARTITION (${partitionClause(one.partition)})`,
      ];
    case 'drop-partition':
      return [one.partition.bounds ? `DROP PARTITION ${quote(one.partition.name)}` : 'COALESCE PARTITION 1'];
    case 'add-column':
      return [
        `ADD COLUMN ${columnClause(one.column, dialect)}${one.column.identity ? `, ADD ${standInClause([one.column.name])}` : ''}`,
      ];
    case 'drop-column':
      return [`DROP COLUMN ${quote(one.column.name)}`];
    case 'rename-column':
      return [`RENAME COLUMN ${quote(one.from)} TO ${quote(one.to)}`];
    case 'alter-column':
      return columnActions(one, dialect, current);
    case 'add-index': {
      const relieved =
        current?.indexes.filter((index) => isStandIn(index) && serves(one.index, columnsOf(index))) ?? [];
      return [
        [`ADD ${indexClause(one.index, dialect)}`, ...relieved.map(({ name }) => `DROP INDEX ${quote(name)}`)].join(
          ', ',
        ),
      ];
    }
    case 'drop-index':
      return [
        `DROP INDEX ${quote(one.index.name)}${one.index.isNeeded ? `, ADD ${standInClause(columnsOf(one.index))}` : ''}`,
      ];
    case 'add-check':
      return [`ADD ${checkClause(one.check, dialect)}`];
    case 'drop-check':
      if (one.check.declaredIn) return [`MODIFY ${columnClause(one.check.declaredIn, dialect)}`];
      return [`DROP ${dialect.variant === 'mariadb' ? 'CONSTRAINT' : 'CHECK'} ${quote(one.check.name)}`];
    case 'add-foreign-key':
      return [`ADD ${foreignKeyClause(one.key, dialect)}`];
    case 'drop-foreign-key':
      return [`DROP FOREIGN KEY ${quote(one.key.name)}`];
    default:
      return [];
  }
}

/** None for what MySQL does not have: extensions, types of the user's own, and a sequence's owner. */
export function statementsOf(alteration: Alteration, dialect: Dialect, circumstances: Circumstances = {}): string[] {
  if (alteration.kind === 'create-schema')
    return [`CREATE DATABASE IF NOT EXISTS ${quote(alteration.name)} CHARACTER SET utf8mb4`];
  if (alteration.kind === 'create-sequence')
    return dialect.variant === 'mariadb' ? [createSequence(alteration.sequence)] : [];
  if (alteration.kind === 'create-table') return [createTable(alteration.table, dialect)];
  if (alteration.kind === 'drop-table') return [`DROP TABLE IF EXISTS ${sqlName(alteration.table)}`];
  if (!('table' in alteration)) return [];
  return actionsFor(alteration, dialect, circumstances).map(
    (action) => `ALTER TABLE ${sqlName(alteration.table)} ${action}`,
  );
}
