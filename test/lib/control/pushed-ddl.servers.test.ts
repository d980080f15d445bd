import { expect, test } from 'vitest';
import { startMariadb, startPostgres } from '../../../scripts/servers.ts';
import { databasesOn } from '../../support/databases.ts';
import { embeddedRuntime } from '../../support/runtime.ts';

const rig = embeddedRuntime();
const [mariadb, postgres] = [databasesOn(startMariadb), databasesOn(startPostgres)];
const TABLE = 'create table t (id int primary key, v varchar(5));';
const T = 'shop.t';

const canal = (table, sql, database = 'shop') => JSON.stringify({ database, table, type: 'ALTER', isDdl: true, sql });
const row = (data, database = 'shop') => JSON.stringify({ database, table: 't', type: 'INSERT', data: [data] });
const aborted = (text) => ({ status: 'aborted', error: expect.stringContaining(text) });
const drifts = (text) => ({ drift: expect.stringContaining(text) });
const pushedTo = async (format, settings) => {
  const target = await postgres(TABLE);
  return { target, task: await rig.start(target, [{ source: T, target: 't' }], { format, ...settings }) };
};

test.each([
  ['canal', canal('old', 'RENAME TABLE t TO old'), 'renamed to shop.old'],
  ['canal', canal('t', 'rename table t to _t_del, _t_gho to t'), 'Another table'],
  ['canal', canal('t', 'DROP TABLE `a`, `t`'), 'dropped'],
  [
    'maxwell',
    JSON.stringify({ database: 'shop', table: 't', type: 'table-alter', sql: 'alter table t rename to d.u' }),
    'renamed to d.u',
  ],
  [
    'debezium',
    JSON.stringify({ source: { db: 'shop', table: 'old,t' }, ddl: 'RENAME TABLE t TO old' }),
    'renamed to shop.old',
  ],
])('without a database source, %s %s aborts the table, and a start leaves its drift', async (format, record, text) => {
  const { task } = await pushedTo(format);
  await task.send(record);
  await task.reaches(T, aborted(text));
  await task.start();
  await task.reaches(T, { status: 'incremental', health: 'attention', ...drifts(text) });
});

test.each([
  ['ALTER TABLE t DROP PARTITION p0', 'DROP PARTITION'],
  ['alter table t truncate partition p0', 'TRUNCATE PARTITION'],
  ['alter table other exchange partition p0 with table t', 'EXCHANGE PARTITION'],
  ['alter table t add n int default 3', 'new values'],
  ['alter table t modify v varchar(9) not null', 'new values'],
  ['alter table t drop primary key', 'lost its primary key'],
])('%s is drift', async (sql, text) => {
  const { task } = await pushedTo('canal');
  await task.send(canal(sql.split(' ')[2], sql));
  await task.reaches(T, { status: 'incremental', ...drifts(text) });
});

test('harmless statements are no drift, and a new primary key overwrites nothing', async () => {
  const { task, target } = await pushedTo('canal');
  const harmless = [
    'create table if not exists t (id int)',
    'alter table t add w varchar(5)',
    'alter table t modify w varchar(9)',
    'alter table t drop primary key, add primary key (`id`)',
  ];
  const rekey = 'alter table t drop primary key, add constraint p primary key (v(3), id)';
  await task.send(
    [...harmless.map((sql) => canal('t', sql)), row({ id: 1, v: 'a' }), canal('t', rekey), row({ id: 1, v: 'b' })].join(
      '\n',
    ),
  );
  await task.reaches(T, { ...aborted('new primary key (v, id)'), drift: null, written: 1, held: 1 });
  await target.run('alter table t drop constraint t_pkey, add primary key (v, id)');
  await task.start();
  await expect.poll(() => target.rows('select v from t order by v')).toEqual(['a', 'b']);
});

test('without a database source, a swap whose copy was seen is drift, and masks hold', async () => {
  const target = await postgres(TABLE);
  const tables = [{ source: T, target: 't', mask: { v: 'null' } }];
  const task = await rig.start(target, tables, { format: 'canal', schemaChanges: 'apply' });
  await task.send(canal('_t_new', 'create table _t_new like t'));
  await task.send(canal('_t_new', 'alter table _t_new rename column v to w'));
  await task.send(
    `${canal('t', 'drop table t')}\n${canal('t', 'rename table _t_new to t')}\n${row({ id: 1, w: 'a' })}`,
  );
  await task.reaches(T, { status: 'incremental', written: 1, ...drifts('online schema change') });
  expect(await target.rows('select count(*), count(w) from t')).toEqual(['1|0']);
});

test("DMS's first load is no drift, and its reload is", async () => {
  const { task } = await pushedTo('dms', { formatOptions: { absentColumns: 'null' } });
  const record = (type, operation, more) =>
    JSON.stringify({ ...more, metadata: { 'record-type': type, operation, 'schema-name': 'shop', 'table-name': 't' } });
  const load = [
    record('control', 'drop-table'),
    record('control', 'create-table'),
    record('data', 'load', { data: { id: 1 } }),
  ].join('\n');
  await task.send(load);
  await task.reaches(T, { written: 1, drift: null });
  await task.send(load);
  await task.reaches(T, { written: 2, ...drifts('DMS') });
});

async function fromMysql(ddl, schemaChanges = 'apply') {
  const [source, target] = [await mariadb(ddl), await postgres()];
  const schema = new URL(source.url).pathname.slice(1);
  const settings = {
    format: 'canal',
    schemaChanges,
    source: { type: 'mysql', url: source.url, changes: 'push' },
  };
  const name = `${schema}.t`;
  const task = await rig.start(target, [{ source: name, target: 't' }], settings);
  await task.reaches(name, { status: 'incremental' });
  const told = async (table, sql) => {
    await source.run(sql);
    await task.send(canal(table, sql, schema));
  };
  const expectEqual = async () =>
    expect
      .poll(() => target.rows('select * from t order by id'))
      .toEqual(await source.rows('select * from t order by id'));
  return { source, task, name, told, expectEqual };
}

test("a MySQL source's catalogue tells what its producer does not", async () => {
  const { source, task, name, expectEqual } = await fromMysql(`create table t (id int primary key, v varchar(5))
    partition by range (id) (partition low values less than (10), partition high values less than (20)); insert into t values (1, 'a'), (11, 'b')`);
  await source.run('alter table t modify v varchar(50)');
  await rig.pass(61);
  await task.reaches(name, { status: 'incremental', written: 2 });
  await source.run("alter table t add tier varchar(9) default 'basic'");
  await rig.pass(61);
  await expectEqual();
  await source.run('alter table t drop partition low');
  await rig.pass(61);
  await task.reaches(name, drifts('"low" was detached or dropped'));
});

test("a pushed run of gh-ost is an ALTER, with its copy's renames", async () => {
  const { source, task, name, told, expectEqual } = await fromMysql(`${TABLE} insert into t values (1, 'a')`);
  await told('_t_gho', 'create table _t_gho like t');
  await told('_t_gho', 'alter table _t_gho change v w varchar(5), add n int default 3');
  await source.run('insert into _t_gho (id, w) select * from t');
  await told('t', 'rename table t to _t_del, _t_gho to t');
  await expectEqual();
  await task.reaches(name, { status: 'incremental', drift: null });
});

test('with apply, a pushed rename is followed with a refresh, and so is a pushed drop', async () => {
  const { source, task, name, told, expectEqual } = await fromMysql(`${TABLE} insert into t values (1, 'a')`);
  const names = () => rig.pass(5).then(async () => (await task.tables()).items.map((table) => table.source));
  await source.run("insert into t values (2, 'b')");
  await told('old', 'rename table t to old');
  await expect.poll(names).toEqual([name.replace(/t$/, 'old')]);
  await told('t', 'rename table old to t');
  await expect.poll(names).toEqual([name]);
  await expectEqual();
  await told('t', 'drop table t');
  await expect.poll(names).toEqual([]);
});

test('with notify, a MySQL table that is renamed and back goes on, and one that is made anew does not', async () => {
  const { source, task, name, told, expectEqual } = await fromMysql(`${TABLE} insert into t values (1, 'a')`, 'notify');
  await told('old', 'rename table t to old');
  await task.reaches(name, aborted('goes on by itself'));
  await source.run("update old set v = 'b'");
  await told('t', 'rename table old to t');
  await rig.pass(61);
  await expectEqual();
  await task.reaches(name, { status: 'incremental' });
  await told('old', 'rename table t to old');
  await told('t', 'create table t like old');
  await rig.pass(61);
  await task.reaches(name, aborted('Another table'));
  await task.done(task.resync({ confirm: true }));
  await expectEqual();
});
