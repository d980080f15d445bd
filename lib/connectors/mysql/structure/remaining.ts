// What is left to do of an alteration, given what the target has by now.

import { canonical } from '../../../model/expressions/canonical.ts';
import { type Alteration, alteredColumn } from '../../../model/structure/alterations.ts';
import type {
  Dialect,
  ForeignKeyStructure,
  IndexStructure,
  ObjectName,
  TableStructure,
} from '../../../model/structure/structure.ts';
import { literal, type MysqlClient } from '../pool.ts';
import { isStandIn, otherName, sqlName } from './names.ts';
import { serves } from './read-constraints.ts';
import { readTables } from './read-tables.ts';
import { restated } from './statements.ts';
import { rowsOf } from './views.ts';

export interface Remaining {
  /** With names that are free, and with columns as they are now. */
  alteration: Alteration;
  current?: TableStructure;
}

type OfTable = Exclude<Extract<Alteration, { table: unknown }>, { kind: 'create-table' }>;
type Named = { name: string };

const folded = (name: string) => name.toLowerCase();
const withName = <T extends Named>(all: T[], { name }: Named) => all.find((one) => folded(one.name) === folded(name));

const meaningOf = (sql: string) => canonical(sql, 'mysql');

const indexMeaning = ({ kind, method, parts }: IndexStructure) =>
  JSON.stringify([
    kind,
    method === 'hash' ? 'btree' : method,
    parts.map(({ column, expression = '', prefix, isDescending }) => [
      column ? folded(column) : meaningOf(expression),
      prefix,
      !!isDescending,
    ]),
  ]);

const keyMeaning = ({ columns, parent, parentColumns, onDelete, onUpdate }: ForeignKeyStructure) =>
  JSON.stringify([columns.map(folded), sqlName(parent), parentColumns.map(folded), onDelete, onUpdate]);

/** The names of foreign keys are unique in a schema, as are those of MySQL's checks. */
async function takenIn(client: MysqlClient, { schema }: ObjectName, names: Named[], view: string): Promise<Named[]> {
  if (names.length === 0) return [];
  const rows = await rowsOf(
    client,
    `select constraint_name from information_schema.${view} where constraint_schema = ${literal(schema)}`,
  );
  return rows.map(([name = '']) => ({ name }));
}

const takenKeys = (client: MysqlClient, table: ObjectName, keys: Named[]) =>
  takenIn(client, table, keys, 'referential_constraints');
const takenChecks = (client: MysqlClient, table: ObjectName, checks: Named[], { variant }: Dialect) =>
  takenIn(client, table, variant === 'mariadb' ? [] : checks, 'check_constraints');

const freelyNamed = <T extends Named>(one: T, taken: Named[], meaning: unknown): T =>
  withName([...taken, { name: 'PRIMARY' }], one) ? { ...one, name: otherName(one.name, meaning) } : one;

/** Undefined if the table has the same under any name. The server may have reworded it, so its other name also tells. */
function unlessMade<T extends Named>(
  one: T,
  table: ObjectName,
  own: T[],
  meaning: (one: T) => string,
  taken: Named[] = [],
) {
  const identity = [sqlName(table), meaning(one)];
  if (own.some((other) => meaning(other) === meaning(one) || other.name === otherName(one.name, identity)))
    return undefined;
  return freelyNamed(one, [...own, ...taken], identity);
}

async function remainingOf(
  client: MysqlClient,
  one: OfTable,
  current: TableStructure,
  dialect: Dialect,
): Promise<Alteration | undefined> {
  const partitions = current.partitioning?.partitions ?? [];
  switch (one.kind) {
    case 'add-column':
      return withName(current.columns, one.column) ? undefined : one;
    case 'drop-column':
      return withName(current.columns, one.column) && one;
    case 'rename-column': {
      const has = (name: string) => current.columns.some((column) => column.name === name);
      return has(one.to) && !has(one.from) ? undefined : one;
    }
    case 'alter-column': {
      const actual = withName(current.columns, one.actual);
      if (!actual) return one;
      return restated(alteredColumn({ ...one, actual }), dialect) === restated(actual, dialect)
        ? undefined
        : { ...one, actual };
    }
    case 'add-partition': {
      const partition = unlessMade(one.partition, current, partitions, ({ bounds, name }) =>
        bounds ? meaningOf(bounds) : name,
      );
      return partition && { ...one, partition };
    }
    case 'drop-partition':
      return withName(partitions, one.partition) && one;
    case 'add-index': {
      const index = unlessMade(
        one.index,
        current,
        current.indexes.filter((index) => !isStandIn(index)),
        indexMeaning,
      );
      return index && { ...one, index };
    }
    case 'drop-index': {
      const index = withName(current.indexes, one.index);
      return index && { ...one, index };
    }
    case 'add-check': {
      const taken = await takenChecks(client, current, [one.check], dialect);
      const enforced = current.checks.filter(({ isUnproven }) => !isUnproven || one.check.isUnproven);
      const check = unlessMade(one.check, current, enforced, ({ condition }) => meaningOf(condition.sql), taken);
      return check && { ...one, check };
    }
    case 'drop-check': {
      const check = withName(current.checks, one.check);
      return check && { ...one, check };
    }
    case 'add-foreign-key': {
      // The index that the server makes for a key takes the key's name.
      const indexes = current.indexes.filter((index) => !serves(index, one.key.columns));
      const key = unlessMade(one.key, current, current.foreignKeys, keyMeaning, [
        ...(await takenKeys(client, current, [one.key])),
        ...indexes,
      ]);
      return key && { ...one, key };
    }
    case 'drop-foreign-key':
      return withName(current.foreignKeys, one.key) && one;
    default:
      return one;
  }
}

async function withFreeNames(client: MysqlClient, table: TableStructure, dialect: Dialect): Promise<TableStructure> {
  const free = <T extends Named>(all: T[], taken: Named[]) => all.map((one) => freelyNamed(one, taken, sqlName(table)));
  return {
    ...table,
    indexes: free(table.indexes, []),
    checks: free(table.checks, await takenChecks(client, table, table.checks, dialect)),
    foreignKeys: free(table.foreignKeys, await takenKeys(client, table, table.foreignKeys)),
  };
}

/** Undefined if it has been made. */
export async function remaining(
  client: MysqlClient,
  alteration: Alteration,
  dialect: Dialect,
): Promise<Remaining | undefined> {
  if (alteration.kind === 'create-table')
    return { alteration: { ...alteration, table: await withFreeNames(client, alteration.table, dialect) } };
  if (!('table' in alteration) || alteration.kind === 'drop-table') return { alteration };
  const [current] = await readTables(client, [alteration.table], dialect);
  if (!current) {
    const isRenamed =
      alteration.kind === 'rename-table' && (await readTables(client, [alteration.to], dialect)).length > 0;
    return isRenamed ? undefined : { alteration };
  }
  const rest = await remainingOf(client, alteration, current, dialect);
  return rest && { alteration: rest, current };
}
