import { describe, expect, test } from 'vitest';
import { groupBy } from '../../lib/general/collections.ts';
import { laneOf } from '../../lib/model/relations/relations.ts';
import { loadTask } from '../../lib/store/tasks.ts';
import { startMariadb, startPostgres } from '../../scripts/servers.ts';
import { databasesOn } from '../support/databases.ts';
import { embeddedRuntime, range } from '../support/runtime.ts';
import { defined, dirtyAtLast, expectNoAlert } from './following.ts';

const rig = embeddedRuntime();
const [postgres, mariadb] = [databasesOn(startPostgres), databasesOn(startMariadb)];

const TABLES = range(14, (n) => `t${n}`);
const DDL = TABLES.map((name) => `create table ${name} (id int primary key, v varchar(9) default 'x')`).join(';');
const inEach = (statement) => TABLES.map(statement).join(';');

async function follow(database, { sourceSql = 'select 1', targetSql = 'select 1', settings = {}, stopped = [] } = {}) {
  const source = await database(`${DDL}; ${inEach((name) => `insert into ${name} values (1, 'a')`)}; ${sourceSql}`);
  const target = await database(`${DDL}; ${targetSql}`);
  const task = await defined(rig, source, target, TABLES, settings);
  await task.start();
  await expect.poll(task.states).toEqual(stopped);
  async function alone() {
    const stored = await loadTask(rig.runtime.services, task.id);
    const lanes = [...groupBy(stored.tables, ({ id }) => laneOf(stored, id)).values()];
    return lanes.filter((own) => own.length < 10).map((own) => own.map(({ source }) => source).join());
  }
  const shows = (name, value) => expect.poll(() => target.rows(`select v from ${name} where id = 1`)).toEqual([value]);
  return { source, target, task, alone, shows };
}

test('small unrelated tables share a lane, and leave it when a foreign key joins them', async () => {
  const { source, target, task, alone } = await follow(postgres, {
    sourceSql: "insert into t1 select n, 'a' from generate_series(2, 100002) n; analyze t1",
  });
  expect(await alone()).toEqual(['t1']);
  await target.run('alter table t3 add foreign key (id) references t2');
  await source.run(inEach((name) => `insert into ${name} values (0, 'b')`));
  await task.equals(TABLES);
  expect(await alone()).toEqual(['t1', 't2,t3']);
  await task.reaches('t9', { read: 2, written: 2 });
});

describe.each([
  ['a PostgreSQL table', postgres, 'begin; lock table t3'],
  ['a PostgreSQL row', postgres, 'begin; select * from t3 for update'],
  ['a MariaDB row', mariadb, 'set transaction isolation level read committed; begin; select * from t3 for update'],
])('a lock on %s', (_, database, lock) => {
  test('holds up no other table, and raises no alert if it is short', async () => {
    const { source, target, task, shows } = await follow(database);
    await target.run(lock);
    for (const value of ['b', 'c']) {
      await source.run(`begin; ${inEach((name) => `update ${name} set v = '${value}'`)}; commit`);
      for (const name of ['t1', 't14']) await shows(name, value);
    }
    await task.reaches('t3', { status: 'incremental', held: 2 });
    await target.run('commit');
    await task.equals(TABLES);
    await expectNoAlert(rig, task);
  });
});

test('a long lock fails its table alone', async () => {
  const { source, target, task, shows } = await follow(postgres);
  await target.run('begin; lock table t3');
  await source.run(inEach((name) => `update ${name} set v = 'b'`));
  await shows('t14', 'b');
  const statusAfterAWhile = () => rig.pass(4).then(async () => (await task.table('t3').get()).status);
  await expect.poll(statusAfterAWhile, { timeout: 60_000 }).toBe('retrying');
  expect(await task.states()).toEqual([expect.stringMatching(/^t3 retrying .*lock/)]);
  await target.run('commit');
  await task.table('t3').start();
  await task.equals(TABLES);
});

test('a table that is missing, or stopped amid its full sync, neither stops the others nor hides their dirty rows', async () => {
  const { source, target, task, shows } = await follow(postgres, {
    targetSql: "create unique index on t5 (v); alter table t4 add check (v <> 'a')",
    settings: { dirtyThreshold: 1 },
    stopped: [expect.stringMatching(/^t4 aborted/)],
  });
  await target.run('alter table t3 rename to gone');
  await source.run(`${inEach((name) => `update ${name} set v = 'b'`)}; insert into t5 values (2, 'b')`);
  await shows('t14', 'b');
  await task.reaches('t3', { status: 'retrying', held: 1 });
  await task.reaches('t5', { status: 'handling-dirty', dirty: 1 });
  await target.run('alter table gone rename to t3; drop index t5_v_idx; alter table t4 drop constraint t4_v_check');
  for (const name of ['t3', 't4', 't5']) await task.table(name).start();
  await task.reaches('t5', { status: 'incremental' });
  await task.done(task.retry({ tables: ['t5'], confirm: true }));
  expect(await dirtyAtLast(task)).toEqual({});
  await task.equals(TABLES);
});
