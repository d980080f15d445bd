// Reads where auto-increment counters and MariaDB's sequences stand, in a few queries for any number of them and
// without a scan of rows.

import { chunks, groupBy, unique } from '../../../general/collections.ts';
import type { CountedColumn, Counter, Counters, Position } from '../../../model/counters/counter.ts';
import { furthest, holdsNumbers, rangeOf } from '../../../model/counters/counter.ts';
import { mysqlType } from '../../../model/schema/mysql-types.ts';
import type { ObjectName } from '../../../model/structure/structure.ts';
import type { Side } from '../../sql/audit.ts';
import { sequenceStatements } from '../../sql/sequences.ts';
import { findTables, IS_VISIBLE } from '../catalog.ts';
import { execute, literal, type MysqlClient, quote, select } from '../pool.ts';
import { currentUser, deniedAmong } from '../rights.ts';
import { sequencesIn, sqlName } from '../structure/names.ts';
import { ask, type Question, rowsOf } from '../structure/views.ts';

export const TABLES_A_QUERY = 200;
/** Where a float's whole numbers end. */
const FLOAT_ENDS: Record<number, bigint> = { 4: 2n ** 24n, 8: 2n ** 53n };

const COLUMNS: Question = {
  fields: "column_name, column_type, extra like '%auto_increment%', column_default",
  view: 'columns',
  rest: "and (extra like '%auto_increment%' or column_default like '%nextval(%')",
};
const INDEXED: Question = {
  fields: 'column_name',
  view: 'statistics',
  rest: `and seq_in_index = 1 and index_type = 'BTREE' ${IS_VISIBLE}`,
};
const REQUIRED: Question = {
  fields: 'column_name',
  view: 'columns',
  rest: "and is_nullable = 'NO' and column_default is null and extra not like '%generated%'",
};
const NEXT_VALUE_ALONE = /^nextval\(`(?:[^`]|``)*`\.`(?:[^`]|``)*`\)$/;

interface Filled extends CountedColumn {
  place: ObjectName;
  isAutoIncrement: boolean;
  isIndexed: boolean;
  draws: ObjectName[];
}

interface Draft extends Counter {
  columns: Filled[];
}

async function filledColumns(client: MysqlClient, side: Side, tables: Map<string, ObjectName>): Promise<Filled[]> {
  const places = [...tables.values()];
  const columnsOf = await ask(client, places, COLUMNS);
  const indexedOf = await ask(client, side.name === 'target' ? places : [], INDEXED);
  return [...tables].flatMap(([table, place]) =>
    columnsOf(place).map(([name = '', declaration = '', isAutoIncrement, fallback = '']) => ({
      table,
      name,
      type: isAutoIncrement === '1' || NEXT_VALUE_ALONE.test(fallback) ? mysqlType(declaration) : undefined,
      place,
      isAutoIncrement: isAutoIncrement === '1',
      isIndexed: indexedOf(place).some(([first]) => first === name),
      draws: sequencesIn(fallback),
    })),
  );
}

/** By the tables' quoted names. */
async function nextValues(client: MysqlClient, tables: ObjectName[]): Promise<Map<string, bigint>> {
  const values = new Map<string, bigint>();
  // MySQL would answer from a cache that can be a day old.
  await execute(client, '/*!80003 set information_schema_stats_expiry = 0 */');
  for (const some of chunks(tables, TABLES_A_QUERY)) {
    // For a table that nobody has opened since its restart, MySQL tells the last value in place of the next.
    await select(client, some.map((table) => `select 1 from ${sqlName(table)} where false`).join(' union all '));
    const rowsOfTable = await ask(client, some, { fields: 'auto_increment', view: 'tables' });
    for (const table of some) values.set(sqlName(table), BigInt(rowsOfTable(table)[0]?.[0] ?? 0));
  }
  await execute(client, '/*!80003 set information_schema_stats_expiry = default */');
  return values;
}

async function autoIncrements(client: MysqlClient, filled: Filled[]): Promise<Draft[]> {
  const numbered = filled.filter(({ isAutoIncrement }) => isAutoIncrement);
  const nextOf = await nextValues(client, unique(numbered.map(({ place }) => place)));
  return [...groupBy(numbered, ({ place }) => sqlName(place))].map(([sql, columns]) => {
    const { type } = columns[0] as Filled;
    const next = nextOf.get(sql) || 1n;
    const max = rangeOf(type)?.max ?? FLOAT_ENDS[type?.bytes ?? 8] ?? 0n;
    const state = { kind: 'read', step: 1n, min: 1n, max, cycles: false, next, isCached: false } as const;
    return { sql, use: 'own', columns, state };
  });
}

function positionOf([next = '', step = '', min = '', max = '', start = '', cycles, cache]: string[]): Position {
  return {
    next: BigInt(next),
    // With 0, it steps as the server's auto-increment counters do.
    step: BigInt(step) || 1n,
    min: BigInt(min),
    max: BigInt(max),
    start: BigInt(start),
    cycles: cycles === '1',
    isCached: Number(cache) > 1 && (next !== start || cycles === '1'),
  };
}

/** Those of these schemas, and those that a default names, which the catalog hides from a user without rights to them. */
async function sequences(client: MysqlClient, schemas: string[], filled: Filled[]): Promise<Draft[]> {
  const inSchemas = `table_schema in (${schemas.map(literal)})`;
  const listed = await rowsOf(
    client,
    `select table_schema, table_name from information_schema.tables where ${inSchemas} and table_type = 'SEQUENCE' order by 1, 2`,
  );
  const all = [
    ...listed.map(([schema = '', name = '']) => ({ schema, name })),
    ...filled.flatMap(({ draws }) => draws),
  ];
  const byName = new Map(all.map((sequence) => [sqlName(sequence), sequence]));
  if (byName.size === 0) return [];
  const defaults = await rowsOf(
    client,
    `select column_default from information_schema.columns where ${inSchemas} and column_default like '%nextval(%'`,
  );
  const inDefaults = new Set(defaults.flatMap(([sql = '']) => sequencesIn(sql).map(sqlName)));
  const drawing = groupBy(
    filled.flatMap((column) => column.draws.map((sequence) => ({ column, sequence }))),
    ({ sequence }) => sqlName(sequence),
  );

  const positions = new Map<string, Position>();
  const denied = await deniedAmong([...byName.keys()], TABLES_A_QUERY, async (some) => {
    const fields =
      'next_not_cached_value, increment, minimum_value, maximum_value, start_value, cycle_option, cache_size';
    const rows = await select(client, some.map((sql, at) => `select ${at}, ${fields} from ${sql}`).join(' union all '));
    for (const [at, ...row] of rows as string[][]) positions.set(some[Number(at)] as string, positionOf(row));
  });
  const user = denied.length > 0 && (await currentUser(client));
  return [...byName].map(([sql, sequence]) => {
    const position = positions.get(sql);
    return {
      sql,
      sequence,
      use: inDefaults.has(sql) ? 'default' : 'none',
      columns: (drawing.get(sql) ?? []).map(({ column }) => column),
      state: position
        ? { kind: 'read', ...position }
        : { kind: 'unreadable', remedy: `Run: GRANT SELECT ON ${sql} TO ${user};` },
    };
  });
}

/** A row outside a counter's range is in nobody's way. */
async function addHeld(client: MysqlClient, counters: Draft[]): Promise<void> {
  const asked = counters.flatMap(({ state, columns }) =>
    state.kind === 'read'
      ? columns.filter((one) => one.isIndexed && holdsNumbers(one.type)).map((one) => ({ ...one, state }))
      : [],
  );
  for (const some of chunks(asked, TABLES_A_QUERY)) {
    const queries = some.map(
      ({ place, name, state: { step, min, max } }, at) =>
        `select ${at}, concat(truncate(${step < 0n ? 'min' : 'max'}(${quote(name)}), 0)) from ${sqlName(place)}
          where ${quote(name)} between ${min} and ${max}`,
    );
    for (const [at, value] of await select(client, queries.join(' union all '))) {
      const { state } = some[Number(at)] as (typeof some)[number];
      if (value != null) state.held = furthest(state, [state.held ?? [], BigInt(value)].flat());
    }
  }
}

export async function countersOf(client: MysqlClient, side: Side, names: string[]): Promise<Counters> {
  const found = await findTables(client, names);
  const hasSequences = found.some(({ relation }) => relation.isMariadb);
  const tables = new Map(found.map(({ name, relation }) => [name, { schema: relation.schema, name: relation.table }]));
  const schemas = new Map([...tables].map(([name, { schema }]) => [name, schema]));
  const filled = await filledColumns(client, side, tables);
  const counters = [
    ...(await autoIncrements(client, filled)),
    ...(hasSequences ? await sequences(client, unique(schemas.values()), filled) : []),
  ];
  await addHeld(client, counters);
  const requiredOf = await ask(client, side.name === 'target' ? [...tables.values()] : [], REQUIRED);
  const required = new Map([...tables].map(([name, place]) => [name, requiredOf(place).flatMap(([one]) => one ?? [])]));
  return { counters, schemas, required, statements: hasSequences ? sequenceStatements(quote) : undefined };
}
