import { describe, expect, test } from 'vitest';
import { openPair } from '../../../lib/control/verify/pair.ts';
import { loadTask } from '../../../lib/store/tasks.ts';
import { startMariadb, startMysql, startPostgres } from '../../../scripts/servers.ts';
import { databasesOn } from '../../support/databases.ts';
import { embeddedRuntime, range } from '../../support/runtime.ts';
import { CLEAN, following } from '../../support/verify.ts';

const rig = embeddedRuntime();
const postgres = databasesOn(startPostgres);
const MYSQLS = [
  ['MariaDB', databasesOn(startMariadb)],
  ['MySQL 8.4', databasesOn(() => startMysql('8.4'))],
];

/** Each column's type, a value, and another that differs from it as little as can be. */
const OF_POSTGRES = {
  small: ['smallint', '-32768', '-32767'],
  big: ['bigint', '9223372036854775807', '9223372036854775806'],
  exact: ['numeric(30,10)', '1.5', '1.5000000001'],
  single: ['real', '0.1', '0.10000001'],
  dbl: ['float8', '0.1', '0.10000000000000002'],
  flag: ['boolean', 'true', 'false'],
  words: ['text', "'好 😀'", "'好 😀 '"],
  short: ['varchar(9)', "'a'", "'A'"],
  padded: ['char(4)', "'a'", "' a'"],
  blank: ['text', "''", 'null'],
  bytes: ['bytea', "'\\x00ff'", "'\\x00ff00'"],
  day: ['date', "'2027-01-02'", "'2027-01-03'"],
  clock: ['time', "'03:04:05.1'", "'03:04:05.100001'"],
  moment: ['timestamp', "'2027-01-02 03:04:05'", "'2027-01-02 03:04:05.000001'"],
  instant: ['timestamptz', "'2027-01-02 03:04:05+08'", "'2027-01-02 03:04:05+07'"],
  span: ['interval', "'1 day 2 hours'", "'1 day 3 hours'"],
  uid: ['uuid', "'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'", "'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A12'"],
  doc: ['jsonb', `'{"b": 1.10, "aa": [1, null]}'`, `'{"b": 1.10, "aa": [null, 1]}'`],
  numbers: ['int[]', "'{1,NULL}'", "'{1}'"],
  tags: ['text[]', `'{"a,b",c}'`, "'{a,b,c}'"],
  flags: ['boolean[]', "'{t}'", "'{f}'"],
  bits: ['bit(3)', "B'101'", "B'100'"],
  address: ['inet', "'10.0.0.1'", "'10.0.0.2'"],
};

const OF_MYSQL = {
  tiny: ['tinyint(1)', '1', '0'],
  big: ['bigint unsigned', '18446744073709551615', '18446744073709551614'],
  exact: ['decimal(30,10)', '1.5', '1.5000000001'],
  single: ['float', '0.1', '0.10000001'],
  dbl: ['double', '0.1', '0.10000000000000002'],
  words: ['text', "'好 😀'", "'好 😀 '"],
  short: ['varchar(9)', "'a'", "'A'"],
  latin: ['varchar(9) character set latin1', "'é'", "'e'"],
  padded: ['char(4)', "'a'", "' a'"],
  blank: ['varchar(9)', "''", 'null'],
  bytes: ['blob', "x'00ff'", "x'00ff00'"],
  fixed_bytes: ['binary(3)', "x'01'", "x'02'"],
  day: ['date', "'2027-01-02'", "'2027-01-03'"],
  clock: ['time(6)', "'03:04:05.1'", "'03:04:05.100001'"],
  moment: ['datetime(6)', "'2027-01-02 03:04:05'", "'2027-01-02 03:04:05.000001'"],
  instant: ['timestamp(3) null', "'2027-01-02 03:04:05'", "'2027-01-02 03:04:05.001'"],
  vintage: ['year', '2027', '2028'],
  doc: ['json', `'{"b": 1.5, "aa": [1, null]}'`, `'{"b": 1.5, "aa": [null, 1]}'`],
  mood: ["enum('calm','wild')", "'calm'", "'wild'"],
  extras: ["set('a','b')", "'a,b'", "'b'"],
  one_bit: ['bit(1)', "b'1'", "b'0'"],
  bits: ['bit(10)', "b'101'", "b'100'"],
  place: ['point', 'point(1, 2)', 'point(1, 3)'],
};

/** Row N has the other value in column N. Moving each row to its neighbour's key then changes two known columns. */
async function expectEveryTypeCompared(columns, openSource, openTarget, whileEqual = async () => {}) {
  const entries = Object.entries(columns);
  const rowOf = (id) => `(${id}, ${entries.map(([, [, value, other]], at) => (id === at + 1 ? other : value))})`;
  const source =
    await openSource(`create table t (id int primary key, ${entries.map(([name, [type]]) => `${name} ${type}`)});
    insert into t values ${[...entries.keys(), entries.length].map((at) => rowOf(at + 1))}`);
  const target = await openTarget();
  const task = await following(rig, source, target, ['t']);
  expect(await task.compare()).toMatchObject({ ...CLEAN, rows: entries.length + 1, dirty: 0 });
  await whileEqual(task);
  const table = (await task.stateOf('t')).target;
  const before = await target.rows(`select * from ${table} order by id`);
  await target.run(`create table plain as select * from ${table} where id = ${entries.length + 1}`);
  for (const [name] of entries) await target.run(`update ${table} set ${name} = (select ${name} from plain)`);
  const found = entries.map(([name], at) => `${at + 1} different ${name}`).sort();
  expect(await task.repair()).toMatchObject({ found, repaired: entries.length, dirty: 0 });
  expect(await target.rows(`select * from ${table} order by id`)).toEqual(before);
}

const SHARED = 'small tiny big exact flag words short latin blank bytes day moment instant vintage uid'.split(' ');
const LONG = { long_words: ['text', "concat(repeat('é', 300), 'a')", "concat(repeat('é', 300), 'b')"] };
const sharedOf = (columns) => ({
  ...Object.fromEntries(Object.entries(columns).filter(([name]) => SHARED.includes(name))),
  ...LONG,
});

/** Otherwise a verify would still be right, but would read every row. */
async function expectEqualDigests({ id }) {
  const { services } = rig.runtime;
  const task = await loadTask(services, id);
  const { source, target } = (await openPair(services, task, task.tables[0])).ranges;
  const whole = { after: null, upTo: null };
  expect(await source.digest(whole, 7)).toEqual(await target.digest(whole, 7));
}

test('every type is compared and repaired from PostgreSQL to PostgreSQL', () =>
  expectEveryTypeCompared(OF_POSTGRES, postgres, postgres));

describe.each(MYSQLS)('%s', (_, mysql) => {
  test('every type is compared and repaired from PostgreSQL', () =>
    expectEveryTypeCompared(OF_POSTGRES, postgres, mysql));
  test('every type is compared and repaired to PostgreSQL', () => expectEveryTypeCompared(OF_MYSQL, mysql, postgres));
  test('every type is compared and repaired to itself', () => expectEveryTypeCompared(OF_MYSQL, mysql, mysql));

  test('the types that both engines print alike are compared by their digests', async () => {
    await expectEveryTypeCompared(sharedOf(OF_POSTGRES), postgres, mysql, expectEqualDigests);
    await expectEveryTypeCompared(sharedOf(OF_MYSQL), mysql, postgres, expectEqualDigests);
  });

  test("a range may end at a key that the target's column cannot hold, and a comma may move between texts", async () => {
    const source = await mysql('create table t (id bigint unsigned primary key, a text, b text)');
    const target = await postgres('create table t (id int primary key, a text, b text)');
    await source.run(
      `insert into t values ${range(4999, (n) => `(${n}, 'x,1', 'y')`)}, (18446744073709551615, '', '')`,
    );
    const task = await following(rig, source, target, ['t']);
    await target.run("update t set a = 'x', b = '1,y' where id = 7");
    expect(await task.compare()).toMatchObject({ rows: 5000, different: 1, dirty: 1 });
  });

  test('keys that sort differently are paired, and rounding that the target was given is no difference', async () => {
    const source =
      await postgres(`create table t (code text, n int, price numeric, at timestamp, primary key (code, n));
      insert into t select (array['a', 'B', '_', 'é'])[n % 4 + 1] || n, n, n / 7.0, '2027-01-02 03:04:05.6' from generate_series(1, 6000) n`);
    const target = await mysql(
      'create table t (code varchar(9), n int, price decimal(9,2), at datetime, primary key (code, n))',
    );
    const task = await following(rig, source, target, ['t']);
    await target.run(`update t set code = 'A4' where n = 4; delete from t where n = 5999;
      update t set price = price + 0.01 where n = 3; insert into t (code, n) values ('zz', 1)`);
    const { found, ...result } = await task.repair();
    expect(found.filter((one) => !/^a4,/i.test(one))).toEqual([
      'zz,1 extra',
      'é3,3 different price',
      'é5999,5999 missing',
    ]);
    expect(result).toMatchObject({ rows: 6000, dirty: 0 });
    expect(await target.rows('select code from t where n = 4')).toEqual(['a4']);
    expect(await task.compare()).toMatchObject(CLEAN);
  });

  test('a table without a key is compared and repaired, from it and to it', async () => {
    const ddl =
      "create table t (a varchar(9), n float, flag bit(1)); insert into t values ('a', 0.1, b'1'), ('a', 0.1, b'1'), ('A', null, b'0');";
    for (const [source, target] of [
      [await mysql(ddl), await postgres()],
      [await postgres(`${ddl} alter table t replica identity full`), await mysql()],
    ]) {
      const task = await following(rig, source, target, ['t']);
      await target.run("delete from t where n is not null; insert into t (a) values ('b')");
      expect(await task.repair()).toMatchObject({ missing: 2, extra: 1, repaired: 3 });
      expect(await task.compare()).toMatchObject({ ...CLEAN, rows: 3 });
    }
  });

  test("a cut-over moves counters past the other engine's", async () => {
    const fill = "insert into t (v) values ('a'), ('b'), ('c'); delete from t where id > 1";
    const serial = 'create table t (id serial primary key, v text);';
    const counted = 'create table t (id int auto_increment primary key, v text);';
    for (const [source, target] of [
      [await postgres(serial + fill), await mysql(counted)],
      [await mysql(counted + fill), await postgres(serial)],
    ]) {
      const task = await following(rig, source, target, ['t']);
      expect(await task.cutOver()).toMatchObject({ ready: true });
      await target.run("insert into t (v) values ('new')");
      expect(await target.rows('select max(id) from t')).toEqual(['4']);
    }
  });
});
