// Values whose column has another type at the target: through a copy, the log, a verify and a repair.
import { expect, test } from 'vitest';
import { startMariadb, startPostgres } from '../../../scripts/servers.ts';
import { databasesOn } from '../../support/databases.ts';
import { embeddedRuntime } from '../../support/runtime.ts';
import { CLEAN, following } from '../../support/verify.ts';

const rig = embeddedRuntime();
const [mariadb, postgres] = [startMariadb, startPostgres].map(databasesOn);

const uuid = (n) => `3f2b8c1e-5d47-4a90-b1c3-7e6f5a4d3c0${n}`;
const digits = (n) => uuid(n).replaceAll('-', '');
const nulling = ({ type, url }) => ({ target: { type, url, zeroDates: 'null' } });
const caughtUp = (task) => task.done(task.catchUp());
const rejected = async (task) =>
  (await task.dirtyRows()).map(({ key, column }) => `${Object.values(key)} ${column}`).sort();

test.each([
  ['binary(16)', (n) => `x'${digits(n)}'`],
  ['char(32)', (n) => `'${digits(n)}'`],
  ['char(36)', (n) => `'${uuid(n).toUpperCase()}'`],
])('%s keys become uuids, also in cascades, bags and repairs', async (type, id) => {
  const refers = `parent ${type}, foreign key (parent) references p (id) on delete cascade on update cascade`;
  const source = await mariadb(`create table p (id ${type} primary key, n int);
    create table c (id ${type} primary key, ${refers}); create table bag (${refers});
    insert into p values (${id(1)}, 1), (${id(2)}, 2); insert into c values (${id(3)}, ${id(1)}), (${id(4)}, ${id(2)});
    insert into bag values (${id(1)}), (${id(2)})`);
  const target = await postgres(`create table p (id uuid primary key, n int);
    create table c (id uuid primary key, parent uuid references p); create table bag (parent uuid)`);
  const task = await following(rig, source, target, ['p', 'c', 'bag']);
  await source.run(
    `update p set id = ${id(5)} where n = 1; delete from p where n = 2; insert into p values (${id(6)}, 6)`,
  );
  await caughtUp(task);
  const contents = () =>
    target.rows(`select id || ' ' || n from p union all select id || ' ' || parent from c
      union all select parent::text from bag order by 1`);
  const expected = [`${uuid(3)} ${uuid(5)}`, uuid(5), `${uuid(5)} 1`, `${uuid(6)} 6`];
  expect(await contents()).toEqual(expected);
  expect(await task.compare()).toMatchObject(CLEAN);

  await target.run(`update p set n = 0 where n = 6; insert into p values ('${uuid(7)}', 7); delete from c;
    update bag set parent = '${uuid(6)}'`);
  expect(await task.repair()).toMatchObject({ missing: 2, extra: 2, different: 1 });
  expect(await contents()).toEqual(expected);

  await target.run('alter table p add constraint small check (n < 8)');
  await source.run(`insert into p values (${id(8)}, 8)`);
  await caughtUp(task);
  await target.run('alter table p drop constraint small');
  await task.done(task.retry({ all: true, fromSource: true }));
  expect(await contents()).toEqual([...expected, `${uuid(8)} 8`]);
});

test.each([
  ['binary(16)', 'lower(hex(id))'],
  ['char(32)', 'id'],
])('a uuid key becomes %s', async (type, read) => {
  const source = await postgres(
    `create table t (id uuid primary key, n int); insert into t values ('${uuid(1)}', 1), ('${uuid(2)}', 2)`,
  );
  const target = await mariadb(`create table t (id ${type} primary key, n int)`);
  const task = await following(rig, source, target, ['t']);
  await source.run(`update t set id = '${uuid(3)}' where n = 2`);
  await caughtUp(task);
  expect(await task.compare()).toMatchObject(CLEAN);
  await target.run("update t set n = 0 where n = 1; update t set id = repeat('a', length(id)) where n = 2");
  expect(await task.repair()).toMatchObject({ missing: 1, extra: 1, different: 1 });
  expect(await target.rows(`select ${read}, n from t order by n`)).toEqual([`${digits(1)}|1`, `${digits(3)}|2`]);
});

test('two spellings of one uuid that the source keeps apart never become one row', async () => {
  const source = await postgres(`create table t (id text primary key, other text);
    insert into t values ('${uuid(1)}', '${digits(2).toUpperCase()}'), ('${uuid(1).toUpperCase()}', null), ('${digits(1)}', null)`);
  const target = await postgres('create table t (id uuid primary key, other uuid)');
  const task = await following(rig, source, target, ['t']);
  expect(await rejected(task)).toHaveLength(2);
  await source.run(`delete from t where other is null`);
  await caughtUp(task);
  expect(await rejected(task)).toEqual([]);
  expect(await target.rows('select * from t')).toEqual([`${uuid(1)}|${uuid(2)}`]);
  expect(await task.compare()).toMatchObject(CLEAN);
});

test.each([
  ['PostgreSQL', postgres, 'timestamp'],
  ['MariaDB', mariadb, 'datetime'],
])('zero dates become NULL in %s, and are dirty in a key', async (_, database, moment) => {
  const tables = (at) => `create table t (id int primary key, day date, at ${at});
    create table bag (day date, n int); create table days (day date primary key)`;
  const rows = (id) => `set sql_mode = ''; insert into t values (${id}, '2020-00-05', '0000-00-00 00:00:00');
    insert into bag values ('2020-05-00', ${id}); insert into days values ('200${id}-00-00')`;
  const [source, target] = [await mariadb(`${tables('datetime')}; ${rows(1)}`), await database(tables(moment))];
  const task = await following(rig, source, target, ['t', 'bag', 'days'], nulling(target));
  await source.run(
    `${rows(2)}; delete from bag where n = 1; update days set day = '2001-01-01' where year(day) = 2001`,
  );
  await caughtUp(task);
  const nulls = async () => [
    ...(await target.rows('select id from t where day is null and at is null order by 1')),
    ...(await target.rows('select n from bag where day is null')),
  ];
  expect(await nulls()).toEqual(['1', '2', '2']);
  expect(await task.dirtyRows()).toMatchObject([{ column: 'day', message: expect.stringContaining('zero date') }]);
  expect(await task.compare()).toMatchObject(CLEAN);
  await target.run("update t set day = '2020-01-05' where id = 1; delete from bag");
  expect(await task.repair()).toMatchObject({ missing: 1, different: 1 });
  expect(await nulls()).toEqual(['1', '2', '2']);
});

test('pushed changes are converted as copied rows are', async () => {
  const source = await mariadb('create table t (id binary(16) primary key, at timestamp null)');
  const target = await postgres('create table t (id uuid primary key, at timestamptz)');
  const settings = { source: { type: 'mysql', url: source.url, changes: 'push' }, format: 'canal', ...nulling(target) };
  const task = await rig.start(target, ['t'], settings);
  await task.reaches('t', { status: 'incremental' });
  const data = [{ id: Buffer.from(digits(1), 'hex').toString('latin1'), at: '0000-00-00 00:00:00' }];
  await task.send(
    JSON.stringify({ type: 'INSERT', table: 't', mysqlType: { id: 'binary(16)', at: 'timestamp' }, data }),
  );
  await expect.poll(() => target.rows('select id from t where at is null')).toEqual([uuid(1)]);
});

test('a value that its chosen type cannot hold is dirty under that column', async () => {
  const fine = {
    wide: 0,
    flag: 1,
    bit: 1,
    big: 1,
    word: "'a'",
    size: "'s'",
    mood: "'s'",
    doc: `'{"b":1, "a":2}'`,
    span: 'null',
    bytes: 'null',
    hex: 'null',
  };
  const row = (id, own) => `(${id}, '2027-01-02 03:04:05', ${Object.values({ ...fine, ...own })})`;
  const past = '9223372036854775808';
  const rows = (first) =>
    [
      {},
      { flag: 2, wide: 2 },
      { big: past, wide: past },
      { size: "'x'" },
      { mood: "'x'", word: "'x'" },
      { doc: "'{'" },
      { span: 1500000 },
      { bytes: "'abc'" },
      { hex: "'00ff'" },
    ].map((own, at) => row(first + at, own));
  const source =
    await mariadb(`create table t (id int primary key, at datetime, wide decimal(20), flag tinyint(1), one bit(1),
    big bigint unsigned, word enum('a', 'x'), size enum('s', 'x'), mood text, doc text, span bigint, bytes blob, hex text); insert into t values ${rows(1)}`);
  const target = await postgres(`create type word as enum ('a', 'x'); create type mood as enum ('s');
    create table t (id int primary key, at timestamptz, wide numeric(20), flag boolean, one boolean, big bigint, word word,
      size text check (size in ('s')), mood mood, doc jsonb, span interval, bytes text, hex bytea)`);
  const task = await following(rig, source, target, ['t']);
  await source.run(`insert into t values ${rows(11)}`);
  await caughtUp(task);
  const columns = ['flag', 'big', 'size', 'mood', 'doc', 'span', 'bytes', 'hex'];
  expect(await rejected(task)).toEqual(
    columns.flatMap((name, at) => [`${at + 2} ${name}`, `${at + 12} ${name}`]).sort(),
  );
  const held = "select id from t where flag and one and doc->>'a' = '2' and at = '2027-01-02 03:04:05Z' order by 1";
  expect(await target.rows(held)).toEqual(['1', '11']);
  expect(await task.compare()).toMatchObject(CLEAN);
});

test('enums, domains, their arrays, composites and citext arrive and verify', async () => {
  const columns =
    'mood mood, moods mood[], n positive, ns positive[], bytes blob, flags flag[], pair pair, pairs pair[], name citext';
  const schema = `create extension citext; create type mood as enum ('sad', 'so "so"'); create domain positive as int check (value > 0);
    create domain blob as bytea; create domain flag as boolean; create type pair as (mood mood, note text);
    create table t (id positive, kind mood, code citext, ${columns}, primary key (id, kind, code)); create table bag (id int, ${columns});
    create table plain (id positive primary key, bytes blob)`;
  const values = `'sad', array['so "so"'::mood, null], 1, '{1,2}', '\\x00ff', '{t,f}', row('sad', 'a,"b')::pair, array[row(null, '')::pair], 'Ab'`;
  const rows = (id) =>
    `insert into t values (${id}, 'sad', 'Xy', ${values}); insert into bag values (${id}, ${values})`;
  const source = await postgres(`${schema}; alter table bag replica identity full; ${rows(1)}; ${rows(2)};
    insert into plain select n, '\\x01' from generate_series(1, 2500) n`);
  const target = await postgres(schema);
  const task = await following(rig, source, target, ['t', 'bag', 'plain']);
  await source.run(
    `${rows(3)}; delete from t where id = 2; delete from bag where id = 2; update t set name = 'AB' where id = 1`,
  );
  await caughtUp(task);
  const contents = (database) =>
    database.rows(
      'select t::text from t union all select bag::text from bag union all select plain::text from plain order by 1',
    );
  expect(await contents(target)).toEqual(await contents(source));
  expect(await task.compare()).toMatchObject(CLEAN);
  await target.run(
    "update t set name = 'ab' where id = 1; update t set pair.note = '' where id = 3; update bag set moods = '{}' where id = 1",
  );
  expect(await task.repair()).toMatchObject({ different: 2, missing: 1, extra: 1 });
  expect(await contents(target)).toEqual(await contents(source));
});

test("a copy from MySQL into like columns keeps each value, and sets aside those that PostgreSQL can't hold", async () => {
  const source = await mariadb(String.raw`set sql_mode = '';
    create table t (id int zerofill primary key, price decimal(8,2), share double, note varchar(20) charset latin1, day date, at datetime(3), stamp timestamp null);
    insert into t select seq, -seq / 4, 1e300, 'é\t\\N', '2027-01-02', '2027-01-02 03:04:05.678', '2027-01-02 03:04:05' from seq_1_to_30000;
    update t set day = '2027-00-02' where id = 25000; update t set note = 'a\0' where id = 25001`);
  const target =
    await postgres(`create table t (id bigint primary key, price numeric(8,2), share float8, note varchar(20),
    day date, at timestamp(3), stamp timestamptz)`);
  const task = await following(rig, source, target, ['t']);
  expect(await rejected(task)).toEqual(['25000 day', '25001 note']);
  const isAsGiven = String.raw`price = -id / 4.0 and share = 1e300 and note = E'é\t\\N' and day = '2027-01-02'
    and at = '2027-01-02 03:04:05.678' and stamp = '2027-01-02 03:04:05+00'`;
  expect(await target.rows(`select count(*), count(*) filter (where ${isAsGiven}) from t`)).toEqual(['29998|29998']);
});
