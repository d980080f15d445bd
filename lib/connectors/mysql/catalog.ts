import { getOrMake, groupBy, unique } from '../../general/collections.ts';
import { columnsOf } from '../../model/expressions/columns.ts';
import { mysqlType } from '../../model/schema/mysql-types.ts';
import type { Relation } from '../../model/schema/names.ts';
import { candidateNames, findRelation, splitName } from '../../model/schema/names.ts';
import type { TableDescription } from '../../model/schema/target-table.ts';
import type { TargetColumn } from '../../model/values/column.ts';
import type { Index } from '../sql/indexes.ts';
import { checksOf } from './checks.ts';
import { unlessUnreadable } from './definitions.ts';
import type { Crossing, MysqlForeignKey } from './foreign-keys.ts';
import { foreignKeysIn } from './foreign-keys.ts';
import { literal, type MysqlClient, quote, select } from './pool.ts';
import { type Reading, untorn } from './torn-reads.ts';

export interface MysqlColumn extends TargetColumn {
  declaration: string;
  collation: string | null;
  autoIncrement: boolean;
  /** It has `ON UPDATE CURRENT_TIMESTAMP`. */
  isStamped: boolean;
  /** A new row may leave it out. */
  isOptional: boolean;
}

export interface UniqueIndex {
  name: string;
  columns: string[];
  /** Those of which it holds more than a prefix. */
  wholeColumns: string[];
  hasExpression: boolean;
}

export interface NamedIndex extends Index {
  name: string;
}

export interface MysqlTable extends TableDescription, Relation {
  sql: string;
  engine: string | null;
  collation?: string;
  /** MariaDB keeps its rows' history in it. */
  isVersioned: boolean;
  estimatedRows: number;
  foreignKeys: MysqlForeignKey[];
  columns: MysqlColumn[];
  isMariadb: boolean;
  /** The primary key's among them. */
  uniqueIndexes: UniqueIndex[];
  /** Those that a statement can be made to search, the unique ones first. */
  indexes: NamedIndex[];
}

/** Only the same text is equal, to its last space. */
const isExact = (collation: string) => /_(nopad|0900)_bin$/.test(collation);

/** MariaDB's JSON is such a column with a check. */
export const mayHoldJson = ({ declaration, collation }: { declaration: string; collation?: string | null }) =>
  declaration === 'longtext' && collation === 'utf8mb4_bin';

async function markJson(client: MysqlClient, table: MysqlTable): Promise<void> {
  if (!table.isMariadb || !table.columns.some(mayHoldJson)) return;
  const checks = (await checksOf(client, table).catch(unlessUnreadable)) ?? [];
  for (const { name, type } of table.columns.filter(mayHoldJson))
    if (checks.some(({ expression }) => expression === `(json_valid(${quote(name)}))`)) type.variant = 'json';
}

function columnOf([, , name = '', declaration = '', nullable, given, extra = '', fallback]: string[]): MysqlColumn {
  const collation = given ?? null;
  const sql = collation ? `${declaration} collate ${collation}` : declaration;
  return {
    name,
    declaration,
    collation,
    type: {
      ...mysqlType(declaration),
      ...(collation && !isExact(collation) && { collation }),
      native: { engine: 'mysql', sql },
    },
    nullable: nullable === 'YES',
    computed: /(virtual|stored) generated|persistent/i.test(extra),
    autoIncrement: extra.includes('auto_increment'),
    isStamped: /on update/i.test(extra),
    isOptional: nullable === 'YES' || fallback != null,
  };
}

/** Each server reads only its own comment, and only in a version that can hide an index. */
export const IS_VISIBLE = "/*!80000 and is_visible = 'YES' */ /*M!100600 and ignored = 'NO' */";

function indexesOf(rows: string[][]): Pick<MysqlTable, 'primaryKey' | 'uniques' | 'uniqueIndexes' | 'indexes'> {
  const all = [...groupBy(rows, (row) => row[2] as string)].map(([name, parts]) => ({
    name,
    columns: parts.flatMap(([, , , column]) => column ?? []),
    hasExpression: parts.some(([, , , column]) => !column),
    wholeColumns: parts.flatMap(([, , , column, prefix]) => (column && !prefix ? [column] : [])),
    isUnique: parts[0]?.[5] === '1',
    isSearchable: parts[0]?.[6] === '1',
    inputs: parts.flatMap(([, , , column, , , , expression]) => column ?? columnsOf(expression ?? '', 'mysql')),
  }));
  return {
    primaryKey: all.find(({ name }) => name === 'PRIMARY')?.columns ?? [],
    uniques: all
      .filter(({ isUnique, name }) => isUnique && name !== 'PRIMARY')
      .map(({ name, inputs, hasExpression }) => ({ name, columns: inputs, isPlain: !hasExpression })),
    uniqueIndexes: all.filter(({ isUnique }) => isUnique),
    indexes: all.filter(({ isSearchable, hasExpression }) => isSearchable && !hasExpression),
  };
}

// The server opens every table of a schema that it cannot rule out by a plain comparison.
const inSchemas = (list: string[]) =>
  list.length > 0 ? `table_schema in (${list.map(literal)})` : 'table_schema = database()';

/** Each of the names that means a table, with that table. */
export async function findTables(client: MysqlClient, names: string[]) {
  if (names.length === 0) return [];
  const rowsOf = async (sql: string) => (await select(client, sql)) as string[][];
  const schemas = unique(names.flatMap((name) => splitName(name).schema ?? []));
  const relations = (
    await rowsOf(`select table_schema, table_name, table_schema = database(), engine, table_rows,
        concat_ws(' ', @@hostname, @@port, @@server_id, @@datadir), version(), table_type, table_collation
      from information_schema.tables t
      where (${inSchemas(schemas)}${schemas.length > 0 ? ' or table_schema = database()' : ''})
        and lower(table_name) in (${candidateNames(names).map(literal)})`)
  ).map(([schema = '', table = '', visible, engine = null, rows, server = '', version = '', type, collation]) => ({
    collation: collation ?? undefined,
    isVersioned: type === 'SYSTEM VERSIONED',
    isMariadb: version.includes('MariaDB'),
    identity: `${server} ${schema} ${table}`,
    location: { instance: server, database: server, overlaps: [`${schema}.${table}`] },
    schema,
    table,
    engine,
    visible: visible === '1',
    estimatedRows: Number(rows),
  }));
  const byName = groupBy(relations, ({ table }) => table.toLowerCase());
  return names.flatMap((name) => {
    const alike = unique(candidateNames([name])).flatMap((candidate) => byName.get(candidate) ?? []);
    const relation = findRelation(alike, name);
    return relation ? [{ name, relation }] : [];
  });
}

/** `keyed` are the columns that the catalog marks as a primary key's, or as those of a unique index that stands in. */
function fitsTogether({ columns, primaryKey, uniqueIndexes, indexes }: MysqlTable, keyed: string[]): boolean {
  const inUnique = [...primaryKey, ...uniqueIndexes.flatMap((index) => index.columns)];
  const indexed = [...inUnique, ...indexes.flatMap((index) => index.columns)];
  return (
    columns.length > 0 &&
    keyed.every((name) => inUnique.includes(name)) &&
    indexed.every((name) => columns.some((column) => column.name === name))
  );
}

async function readDescriptions(
  client: MysqlClient,
  names: string[],
  crossings: Crossing[],
): Promise<Reading<Map<string, MysqlTable>>> {
  const rowsOf = async (sql: string) => (await select(client, sql)) as string[][];
  const found = await findTables(client, names);
  if (found.length === 0) return { value: new Map(), isTorn: false };
  const where = `${inSchemas(unique(found.map(({ relation }) => relation.schema)))}
    and table_name in (${found.map(({ relation }) => literal(relation.table))})`;
  const byTable = async (sql: string) => groupBy(await rowsOf(sql), ([schema, table]) => `${schema}.${table}`);
  // Unlike key_column_usage, it lists an index on an expression.
  const indexParts = await byTable(`select table_schema, table_name, index_name, column_name, sub_part, non_unique = 0,
    index_type = 'BTREE' ${IS_VISIBLE} /*!80013 , expression */ from information_schema.statistics where ${where} order by non_unique, seq_in_index`);

  const foundSchemas = unique(found.map(({ relation }) => relation.schema));
  const referring = crossings.filter(({ to }) => foundSchemas.includes(to)).map(({ from }) => from);
  const foreignKeys = await foreignKeysIn(client, unique([...foundSchemas, ...referring]));
  const keysOf = new Map<string, MysqlForeignKey[]>();
  for (const key of foreignKeys)
    for (const end of unique([key.child, key.parent])) getOrMake(keysOf, end, () => []).push(key);
  const triggers =
    await byTable(`select event_object_schema, event_object_table, trigger_name from information_schema.triggers
    where event_object_schema in (${foundSchemas.map(literal)}) and event_object_table in (${found.map(({ relation }) => literal(relation.table))})
    order by trigger_name`);
  // Last, so that they show a table which has gone since it was found.
  const columns = await byTable(`select table_schema, table_name, column_name, column_type, is_nullable, collation_name,
    extra, column_default, column_key from information_schema.columns where ${where} order by ordinal_position`);
  const tables = new Map(
    found.map(({ name: asked, relation }) => {
      const name = `${relation.schema}.${relation.table}`;
      const own = (columns.get(name) ?? []).map(columnOf);
      const table: MysqlTable = {
        ...relation,
        name,
        sql: `${quote(relation.schema)}.${quote(relation.table)}`,
        columns: own,
        ...indexesOf(indexParts.get(name) ?? []),
        foreignKeys: keysOf.get(name) ?? [],
        triggers: (triggers.get(name) ?? []).map(([, , trigger = '']) => ({ name: trigger, fires: 'always' })),
        canDefer: false,
      };
      return [asked, table];
    }),
  );
  for (const table of tables.values()) await markJson(client, table);
  const keyedIn = ({ name }: MysqlTable) =>
    (columns.get(name) ?? []).filter((row) => row.at(-1) === 'PRI').map(([, , column = '']) => column);
  return { value: tables, isTorn: [...tables.values()].some((table) => !fitsTogether(table, keyedIn(table))) };
}

/** A few queries for any number of tables. Keys to them are found in their own schemas, and where `crossings` says. */
export const describeMysql = (client: MysqlClient, names: string[], crossings: Crossing[] = []) =>
  untorn(() => readDescriptions(client, names, crossings));
