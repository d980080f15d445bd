import { expect, test } from 'vitest';
import { startPostgres } from '../../../scripts/servers.ts';
import { behindWire, databasesOn } from '../../support/databases.ts';
import { expectEqual, from, replicator, T } from '../../support/replication.ts';
import { embeddedRuntime } from '../../support/runtime.ts';

const rig = embeddedRuntime();
const database = databasesOn(startPostgres);
const replicating = replicator(rig, database);

const PLAIN = 'create table t (id int primary key, v text)';
const rows = (first, last, value = "'v'") =>
  `insert into t select n, ${value} from generate_series(${first}, ${last}) n`;
const AWKWARD = String.raw`(array[null, '', '\N', '\.', E'a\tb\nc\rd\\', '漢字😀', repeat('x', 700000 * (n = 97)::int)])[1 + n % 7]`;

test.each([
  ['text', AWKWARD],
  ['boolean', 'nullif(n % 3, 2) = 1'],
  ['money', '(n * -1234.5)::money'],
  ['bytea', 'int4send(n)'],
  ['text[]', String.raw`array[n::text, E'\t"\\', null]`],
  ['timestamptz', "now() + n * interval '1.000001 s'"],
])('a bulk insert of %s arrives as it is', async (type, value) => {
  const { source, target, task } = await replicating(`create table t (id int primary key, v ${type})`);
  await source.run(rows(1, 3000, value));
  await task.reaches(T, { written: 3000, dirty: 0 });
  await expectEqual(source, target);
});

test('a bad row in a bulk insert is set aside alone', async () => {
  const { source, task } = await replicating(PLAIN, {}, `${PLAIN}; alter table t add check (v <> 'bad')`);
  await source.run(rows(1, 3000, "case n when 2000 then 'bad' end"));
  await task.reaches(T, { written: 2999, dirty: 1 });
  expect(await task.causes()).toEqual({ 2000: 'check' });
});

test('a bulk insert overwrites the rows that the target has, and keeps its place among other changes', async () => {
  const { source, target, task } = await replicating(PLAIN, { schemaChanges: 'apply' });
  await target.run(rows(500, 510, "'stale'"));
  await source.run(rows(1, 1000));
  await task.reaches(T, { written: 1000 });
  await source.run(`${rows(1001, 2000)}; delete from t where id % 2 = 0 and id > 1000; ${rows(2001, 3000)};
    update t set v = 'new' where id = 3000; alter table t add w int; ${rows(3001, 4000)}`);
  await task.reaches(T, { written: 4501 });
  await expectEqual(source, target);
});

test("the target's trigger fires once for each row of a bulk insert", async () => {
  const counting = `${PLAIN}; create table fired (id int);
    create function note() returns trigger language plpgsql as $$ begin insert into fired values (new.id); return null; end $$;
    create trigger note after insert on t for each row execute function note(); alter table t enable always trigger note`;
  const { source, target, task } = await replicating(PLAIN, {}, counting);
  await source.run(rows(1, 3000));
  await task.reaches(T, { written: 3000 });
  expect(await target.rows('select count(*) from fired')).toEqual(['3000']);
});

test('a bulk insert that is held is written when its table goes on', async () => {
  const { source, target, task } = await replicating(PLAIN);
  await task.table(T).pause();
  await task.reaches(T, { status: 'paused' });
  await source.run(rows(1, 3000, AWKWARD));
  await task.reaches(T, { held: 3000 });
  await task.table(T).start();
  await expectEqual(source, target);
});

/** Starts a task past its first copy. `wasUnread` tells whether all since then was written without verdicts. */
async function following(ddl, filling, tables = ['t'], targetDdl = ddl) {
  const [source, target] = [await database(`${ddl};${filling}`), await database(targetDdl)];
  const wire = await behindWire(target);
  const task = await rig.start(wire, tables, from(source));
  for (const table of tables) await task.reaches(table, { status: 'incremental' });
  await rig.runtime.settle();
  wire.sent = '';
  return {
    source,
    target,
    task,
    wasUnread: () => /with s0 as|from stdin/.test(wire.sent) && !/savepoint (?!reading)/.test(wire.sent),
  };
}

const LARGE = "(select string_agg(md5(n || ' ' || i), '') from generate_series(1, 300) i)";

test.each(['default', 'full'])('with replica identity %s, each key gets its last state unread', async (identity) => {
  const { source, target, task, wasUnread } = await following(
    `create table t (k text, id int, v text, a text, b text, primary key (id, k)); alter table t replica identity ${identity}`,
    String.raw`insert into t select E'é\t\\', n, 'v', ${LARGE}, ${LARGE} from generate_series(1, 60) n`,
  );
  await source.run(`update t set a = reverse(a) where id % 2 = 0; update t set b = reverse(b) where id % 3 = 0;
    update t set v = (select ${AWKWARD} from (select id as n) x) where id % 5 < 4; delete from t where id % 4 = 0;
    insert into t select min(k), 4, 'again' from t; update t set a = null where id <= 10`);
  await task.reaches('t', { written: 60 + 30 + 20 + 48 + 15 + 1 + 9, dirty: 0 });
  await expectEqual(source, target);
  expect(wasUnread()).toBe(true);
});

const SHOP = `create table p (id int primary key, v int);
  create table t (id int primary key, p int references p on delete cascade, v int unique)`;
const SHOP_ROWS = 'insert into p select n from generate_series(1, 50) n; insert into t select id, id, id from p';

test('related tables are written unread while their references hold', async () => {
  const { source, target, task, wasUnread } = await following(SHOP, SHOP_ROWS, ['p', 't']);
  await source.run(`insert into p values (51); insert into t values (51, 51), (52, 1), (53, null);
    update t set p = 2 where id = 3; delete from p where id between 3 and 12`);
  await task.reaches('t', { written: 50 + 3 + 1 + 9 });
  for (const table of ['p', 't']) await expectEqual(source, target, table);
  expect(wasUnread()).toBe(true);
});

test.each([
  [
    'a parent that the target lacks',
    'delete from p where id = 1',
    'update t set p = 1 where id = 2',
    { 2: 'foreign-key' },
  ],
  [
    'a value that is taken there',
    'insert into t values (99, null, 0)',
    'update t set v = 0 where id = 2',
    { 2: 'unique' },
  ],
  ['a row that the target lacks', 'delete from t where id = 2', 'update t set v = 0 where id = 2', {}],
])('%s is judged alone, and the rest is written', async (_, atTarget, change, causes) => {
  const { source, target, task } = await following(SHOP, SHOP_ROWS, ['p', 't']);
  await target.run(atTarget);
  await source.run(`${change}; update t set v = -id where id > 40`);
  await expectEqual(source, target, '(select * from t where id between 40 and 50)');
  await task.reaches('t', { dirty: Object.keys(causes).length });
  expect(await task.causes()).toEqual(causes);
  if (!causes[2]) await expectEqual(source, target);
});

test.each([
  ['is written unread', PLAIN, 'v', true],
  ["keeps a column of the target's own", `${PLAIN}; alter table t add own serial`, 'own', false],
])('a key change %s', async (_, targetDdl, column, isUnread) => {
  const { source, target, task, wasUnread } = await following(PLAIN, rows(1, 2, 'n'), ['t'], targetDdl);
  await source.run('update t set id = 3 where id = 1; update t set id = 1 where id = 2');
  await task.reaches('t', { written: 2 + 4 });
  expect(await target.rows(`select id, ${column} from t order by id`)).toEqual(['1|2', '3|1']);
  expect(wasUnread()).toBe(isUnread);
});

test('a backlog of several rounds is written whole or judged whole', async () => {
  const { source, target, task } = await following(
    PLAIN,
    'select',
    ['t'],
    `${PLAIN}; alter table t add check (v <> 'bad')`,
  );
  await task.table('t').pause();
  await task.reaches('t', { status: 'paused' });
  await source.run(`${rows(1, 12_000, "repeat('x', 1000)")}; delete from t where id <= 6000`);
  await source.run(`${rows(1, 6000, "repeat('y', 1000)")}; update t set v = 'bad' where id = 1`);
  await task.reaches('t', { held: 24_001 });
  await task.table('t').start();
  await task.reaches('t', { read: 24_001, written: 24_000, dirty: 1 });
  await expectEqual(source, target, '(select * from t where id > 1)');
});

test('a later change of a dirty row heals it', async () => {
  const { source, target, task } = await following(
    PLAIN,
    rows(1, 9),
    ['t'],
    `${PLAIN}; alter table t add check (v <> 'bad')`,
  );
  await source.run("update t set v = 'bad' where id = 1");
  await task.reaches('t', { dirty: 1 });
  await source.run("update t set v = 'good'");
  await task.reaches('t', { dirty: 0 });
  await expectEqual(source, target);
});

test("a column that has grown past the target's is not rounded", async () => {
  const { source, task } = await following('create table t (id int primary key, v numeric(9,1))', 'select');
  await source.run('alter table t alter v type numeric(9,3); insert into t values (1, 0.125), (2, 0.5)');
  await task.reaches('t', { dirty: 1 });
  expect(await task.causes()).toEqual({ 1: 'out-of-range' });
});

test.each([
  ['whose last page is full', 'id int primary key, v numeric(9,2)', 'n, n / 7.0', 22_000],
  [
    'with a key of text and time',
    'v int, k text, at timestamptz, primary key (k, at)',
    "n, '''\\' || n % 7, now() + n * interval '1 us'",
    45_000,
  ],
])('a full sync in binary pages copies a table %s', async (_, columns, values, count) => {
  const ddl = `create table t (${columns}); insert into t select ${values} from generate_series(1, ${count}) n`;
  const { source, target, task } = await replicating(ddl);
  await task.reaches(T, { read: count, written: count });
  await expectEqual(source, target);
});

test('a bad row in a later page of a full sync is set aside alone', async () => {
  const ddl = `${PLAIN}; ${rows(1, 50_000, "case n when 10000 then 'bad' end")}`;
  const { target, task } = await replicating(ddl, {}, `${PLAIN}; alter table t add check (v <> 'bad')`);
  await task.reaches(T, { written: 49_999, dirty: 1 });
  expect(await target.rows('select count(*) from t')).toEqual(['49999']);
});

test.each([
  ['stays in memory', '', false],
  ['is spilt where less memory was chosen', "set logical_decoding_work_mem = '64MB'", true],
])('at the source, a transaction of 80 MB %s', async (_, setting, spills) => {
  const source = await database('create table t (id int primary key, v text); alter table t alter v set storage plain');
  const [name] = await source.rows('select current_database()');
  if (setting) await source.run(`alter database ${name} ${setting}`);
  const task = await rig.start(await database(PLAIN), [T], from(source));
  await task.reaches(T, { status: 'incremental' });
  await source.run(rows(1, 20_000, "repeat('x', 4000)"));
  await task.reaches(T, { written: 20_000 });
  const spilt = `select spill_txns > 0 from pg_stat_replication_slots join pg_replication_slots using (slot_name)
    where database = '${name}' and total_txns > 0`;
  await expect.poll(() => source.rows(spilt)).toEqual([spills ? 't' : 'f']);
});
