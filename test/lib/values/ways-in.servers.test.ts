// Every source type, by every way in, into every target: into columns that a user chose, and into created ones.
import { describe, expect, test } from 'vitest';
import { startMariadb, startMysql, startPostgres } from '../../../scripts/servers.ts';
import { databasesOn } from '../../support/databases.ts';
import { embeddedRuntime } from '../../support/runtime.ts';
import { MYSQL_SAMPLES, POSTGRES_SAMPLES } from './samples.ts';

const rig = embeddedRuntime();
const SERVERS = [
  ['PostgreSQL', databasesOn(startPostgres)],
  ['MariaDB', databasesOn(startMariadb)],
  ['MySQL 8.4', databasesOn(() => startMysql('8.4'))],
];
const OPTIONS = { timestamps: 'micros', timeZone: 'Asia/Shanghai', absentColumns: 'unchanged' };

function debezium({ schema, table, connector }, after, fields) {
  const payload = { op: 'c', after, source: { connector, schema, table } };
  return fields ? { schema: { fields: [{ field: 'after', fields }] }, payload } : payload;
}

/** Each makes the record of a row from its columns. */
const PRODUCERS = {
  debezium: (place, id, columns) =>
    debezium(
      place,
      { id, ...Object.fromEntries(columns.map(({ name, sent }) => [name, sent.debezium[1]])) },
      columns.map(({ name, sent }) => ({ field: name, ...sent.debezium[0] })),
    ),
  bare: (place, id, columns) => debezium(place, rowOf(id, columns, 'bare')),
  canal: ({ schema, table }, id, columns) => ({
    type: 'INSERT',
    database: schema,
    table,
    data: [rowOf(id, columns, 'canal')],
    mysqlType: Object.fromEntries(columns.map(({ name, type }) => [name, type])),
  }),
  maxwell: ({ schema, table }, id, columns) => ({
    type: 'insert',
    database: schema,
    table,
    data: rowOf(id, columns, 'maxwell'),
  }),
  dms: ({ schema, table }, id, columns) => ({
    data: rowOf(id, columns, 'dms'),
    metadata: { 'record-type': 'data', operation: 'insert', 'schema-name': schema, 'table-name': table },
  }),
  native: ({ schema, table }, id, columns) => ({
    op: 'insert',
    table: `${schema}.${table}`,
    row: rowOf(id, columns, 'native'),
  }),
};
const rowOf = (id, columns, way) => ({ id, ...Object.fromEntries(columns.map(({ name, sent }) => [name, sent[way]])) });

/** SQL that prints a column without losing anything. */
function shown(engine, { name, targetType = '', type }) {
  if (engine === 'postgres') return `${name}::text`;
  if (/bit|binary|blob|bytea|point/.test(targetType || type) && !(type.startsWith('bit(4)') && !targetType))
    return `hex(${name})`;
  return (targetType || type).startsWith('json') ? `replace(${name}, ', ', ',')` : name;
}

const ddlOf = (table, columns, typeOf) =>
  `create table ${table} (id int primary key, ${columns.map((column) => `${column.name} ${typeOf(column)}`)});`;

describe.each(SERVERS)('from %s', (_, newSource) => {
  test.each(SERVERS)('to %s', async (_, newTarget) => {
    const [source, target] = [await newSource(), await newTarget()];
    const isPostgres = source.type === 'postgres';
    const samples = (isPostgres ? POSTGRES_SAMPLES : MYSQL_SAMPLES).filter((sample) => sample[target.type]);
    const named = (columns) => columns.map((column, at) => ({ ...column, name: `c${at}` }));
    const tables = {
      chosen: named(
        samples.flatMap((sample) =>
          Object.entries(sample[target.type]).map(([targetType, expected]) => ({ ...sample, targetType, expected })),
        ),
      ),
      created: named(samples.filter(({ isRespelt }) => !isRespelt)),
    };
    const schema = isPostgres ? 'public' : new URL(source.url).pathname.slice(1);
    const names = Object.keys(tables).map((table) => `${schema}.${table}`);
    const inserts = (id) =>
      `set ${isPostgres ? 'timezone' : 'time_zone'} = '+00:00';` +
      Object.entries(tables)
        .map(([table, columns]) => `insert into ${table} values (${id}, ${columns.map(({ sql }) => sql)});`)
        .join('');
    await source.run(
      Object.entries(tables)
        .map(([table, columns]) => ddlOf(table, columns, ({ type }) => type))
        .join('') + inserts(0),
    );
    await target.run(ddlOf('chosen', tables.chosen, ({ targetType }) => targetType));

    const arrives = async (task, read) => {
      for (const name of names) await task.reaches(name, { status: 'incremental', read });
      expect((await task.dirtyRows()).map(({ table, column, message }) => `${table} ${column} ${message}`)).toEqual([]);
    };
    const changes = isPostgres ? 'logical' : 'binlog';
    const follower = await rig.start(target, names, { source: { type: source.type, url: source.url, changes } });
    await arrives(follower, 1);
    await source.run(inserts(1));
    await arrives(follower, 2);

    const ways = ['full sync', 'log', ...Object.keys(PRODUCERS)];
    const carried = (columns, way) => columns.filter(({ sent }) => !(way in PRODUCERS) || sent[way] !== undefined);
    for (const [way, recordOf] of Object.entries(PRODUCERS)) {
      if (carried(samples, way).length === 0) continue;
      const task = await rig.define(target, names, {
        format: way === 'bare' ? 'debezium' : way,
        formatOptions: OPTIONS,
        source: { type: source.type, url: source.url, changes: 'push' },
        initialSync: 'none',
      });
      await task.start({ confirm: true });
      const place = { schema, connector: isPostgres ? 'postgresql' : 'mysql' };
      await task.send(
        Object.entries(tables).map(([table, columns]) =>
          recordOf({ ...place, table }, ways.indexOf(way), carried(columns, way)),
        ),
      );
      await arrives(task, 1);
    }

    for (const [table, columns] of Object.entries(tables)) {
      const rows = await target.rows(`select id, ${columns.map((column) => shown(target.type, column))} from ${table}`);
      const byWay = new Map(rows.map((row) => row.split('|')).map(([id, ...values]) => [ways[id], values]));
      const wrong = [...byWay].flatMap(([way, values]) =>
        carried(columns, way).flatMap((column) => {
          const at = columns.indexOf(column);
          const expected = column.expected ?? byWay.get('full sync')[at];
          return values[at] === expected
            ? []
            : `${way}: ${column.type} into ${column.targetType ?? table} is ${values[at]}, not ${expected}`;
        }),
      );
      expect.soft(wrong).toEqual([]);
    }
  });
});
