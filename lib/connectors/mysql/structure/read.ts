import { groupBy, unique } from '../../../general/collections.ts';
import { symbolOf, tokenize } from '../../../model/expressions/tokens.ts';
import {
  type Dialect,
  type ObjectName,
  type OtherObject,
  qualified,
  type SequenceStructure,
  type Structure,
} from '../../../model/structure/structure.ts';
import { findTables } from '../catalog.ts';
import { unlessUnreadable } from '../definitions.ts';
import { literal, type MysqlClient } from '../pool.ts';
import { isStandIn, sqlName } from './names.ts';
import { readTables } from './read-tables.ts';
import { rowsOf } from './views.ts';

async function readDialect(client: MysqlClient): Promise<Dialect> {
  const [[printed = '', defaultSchema = ''] = []] = await rowsOf(client, 'select version(), database()');
  const [major = 0, minor = 0] = printed.split('.').map(Number);
  const schemas = await rowsOf(client, 'select schema_name from information_schema.schemata');
  // MariaDB's newer collations serve several character sets, and a column names them with its own.
  const collations = await rowsOf(
    client,
    'select collation_name /*M!101001 , full_collation_name */ from information_schema.collation_character_set_applicability',
  );
  return {
    engine: 'mysql',
    ...(printed.includes('MariaDB') && { variant: 'mariadb' }),
    version: 100 * major + minor,
    defaultSchema,
    schemas: schemas.flatMap(([name]) => name ?? []),
    collations: collations.flatMap((names) => names.at(-1) ?? []),
    extensions: [],
  };
}

/** Only MariaDB has them. */
async function readSequences(client: MysqlClient, names: ObjectName[]): Promise<SequenceStructure[]> {
  if (names.length === 0) return [];
  const queries = names.map(
    (name, at) =>
      `select ${at}, start_value, increment, minimum_value, maximum_value, cycle_option from ${sqlName(name)}`,
  );
  const rows = (await rowsOf(client, queries.join(' union all ')).catch(unlessUnreadable)) ?? [];
  return rows.map(([at, start = '', increment = '', min = '', max = '', cycles]) => ({
    ...(names[Number(at)] as ObjectName),
    start,
    increment,
    min,
    max,
    cycles: cycles === '1',
  }));
}

/** The server prints each table of a view with its schema, and each column with its table or alias too. */
function tablesIn(definition: string): string[] {
  const tokens = tokenize(definition, 'mysql').filter((token) => symbolOf(token) !== '(');
  return unique(
    tokens.flatMap((token, at) => {
      const [schema, dot, name, next] = tokens.slice(at + 1, at + 5);
      const isTable =
        /^(from|join|straight_join)$/.test(symbolOf(token)) && symbolOf(dot) === '.' && symbolOf(next) !== '.';
      return isTable ? `${schema?.value}.${name?.value}` : [];
    }),
  );
}

/** Views, routines, events, other logins' grants, and the names of sequences. A view's text takes the right SHOW VIEW. */
async function readObjects(client: MysqlClient, schemas: string[]) {
  const ours = `in (${schemas.map(literal)})`;
  const toOthers = `replace(grantee, '''', '') <> current_user() collate utf8mb3_bin`;
  const parts = [
    ["'view'", 'table_schema', 'table_name', 'view_definition', 'views', ''],
    ["'routine'", 'routine_schema', 'routine_name', "''", 'routines', ''],
    ["'event'", 'event_schema', 'event_name', "''", 'events', ''],
    ["'grant'", 'table_schema', 'grantee', "''", 'schema_privileges', `and ${toOthers}`],
    ["'grant'", 'table_schema', 'grantee', 'table_name', 'table_privileges', `and ${toOthers}`],
    ["'sequence'", 'table_schema', 'table_name', "''", 'tables', "and table_type = 'SEQUENCE'"],
  ];
  // The views' collations differ, and a union would refuse to mix them.
  const queries = parts.map(
    ([kind, schema, name, detail, view, condition]) =>
      `select ${kind}, ${[schema, name, detail].map((field) => `cast(${field} as binary)`)}
        from information_schema.${view} where ${schema} ${ours} ${condition}`,
  );
  const rows = await rowsOf(client, `${queries.join(' union ')} order by 1, 2, 3, 4`);
  return [...groupBy(rows, (row) => JSON.stringify(row.slice(0, 3))).values()].map((same) => {
    const [kind, schema = '', name = '', detail = ''] = same[0] ?? [];
    const tables =
      kind === 'view'
        ? tablesIn(detail)
        : same.flatMap(([, , , table]) => (table ? qualified({ schema, name: table }) : []));
    return { kind: kind as OtherObject['kind'] | 'sequence', schema, name, tables };
  });
}

export async function readStructure(client: MysqlClient, names: string[]): Promise<Structure> {
  const dialect = await readDialect(client);
  const asked = (await findTables(client, names)).map(({ name, relation }) => ({
    name,
    table: { schema: relation.schema, name: relation.table },
  }));
  const read = await readTables(
    client,
    asked.map(({ table }) => table),
    dialect,
  );
  const byName = new Map(read.map((table) => [sqlName(table), table]));
  for (const table of read) table.indexes = table.indexes.filter((index) => !isStandIn(index));
  const schemas = unique(read.map(({ schema }) => schema));
  const objects = await readObjects(client, schemas.length > 0 ? schemas : [dialect.defaultSchema]);
  return {
    dialect,
    tables: Object.fromEntries(
      asked.flatMap(({ name, table }) => {
        const found = byName.get(sqlName(table));
        return found ? [[name, found]] : [];
      }),
    ),
    types: [],
    sequences: await readSequences(
      client,
      objects.flatMap(({ kind, schema, name }) => (kind === 'sequence' ? { schema, name } : [])),
    ),
    extensions: [],
    others: objects.filter((one): one is OtherObject => one.kind !== 'sequence'),
  };
}
