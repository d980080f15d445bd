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

const TENANTS = range(14, (n) => n);
const TABLES = TENANTS.flatMap((n) => [`orders${n}`, `items${n}`]);
const inEach = (statement) => TENANTS.map(statement).join(';');
const DDL = inEach(
  (n) => `create table orders${n} (id int primary key, v varchar(9));
    create table items${n} (id int primary key, up int, foreign key (up) references orders${n} (id))`,
);
const ROWS = inEach((n) => `insert into orders${n} values (1, 'a'); insert into items${n} values (1, 1)`);

async function follow(database, { sourceSql = 'select 1', targetSql = 'select 1', settings = {}, stopped = [] } = {}) {
  const source = await database(`${DDL}; ${ROWS}; ${sourceSql}`);
  const target = await database(`${DDL}; ${targetSql}`);
  const task = await defined(rig, source, target, TABLES, settings);
  await task.start();
  await expect.poll(task.states).toEqual(stopped);
  async function apart() {
    const stored = await loadTask(rig.runtime.services, task.id);
    const lanes = [...groupBy(stored.tables, ({ id }) => laneOf(stored, id)).values()];
    return lanes.filter((own) => own.length < 20).map((own) => own.map(({ source }) => source).join());
  }
  const count = async (name) => Number(await target.rows(`select count(*) from ${name}`));
  const holds = (name, rows) => expect.poll(() => count(name)).toBe(rows);
  return { source, target, task, apart, count, holds };
}

test('small families share a lane, unless they have a trigger or a key that leads out of the task', async () => {
  const { source, target, task, apart } = await follow(postgres, {
    targetSql: `create table audits (up int references orders1);
      create function nothing() returns trigger language plpgsql as 'begin return new; end';
      create trigger own before insert on items2 for each row execute function nothing();
      alter table items2 enable always trigger own`,
  });
  expect(await apart()).toEqual(['orders1,items1', 'orders2,items2']);
  await target.run('alter table items3 add foreign key (up) references orders4');
  await source.run(inEach((n) => `insert into items${n} values (2, 1)`));
  await task.equals(TABLES);
  expect(await apart()).toEqual(['orders1,items1', 'orders2,items2']);
  await source.run("insert into orders3 values (2, 'b'); insert into items3 values (3, 2)");
  expect(await dirtyAtLast(task)).toEqual({ 'items3 3': 'foreign-key' });
});

describe.each([
  ['PostgreSQL', postgres, 'begin'],
  ['MariaDB', mariadb, 'set transaction isolation level read committed; begin'],
])('in %s', (_, database, begin) => {
  test('a lock on a parent holds up its whole family and no other', async () => {
    const { source, target, task, apart, count, holds } = await follow(database);
    expect(await apart()).toEqual([]);
    await target.run(`${begin}; select * from orders3 where id = 1 for update`);
    for (const id of [2, 3]) {
      const writes = (n) => `insert into orders${n} values (${id}, 'b'); insert into items${n} values (${id}, 1)`;
      await source.run(`begin; ${inEach(writes)}; commit`);
      for (const name of ['items1', 'items14']) await holds(name, id);
    }
    expect([await count('orders3'), await count('items3')]).toEqual([1, 1]);
    await target.run('commit');
    await task.equals(TABLES);
    await expectNoAlert(rig, task);
  });
});

test('a reader of one table keeps no other family from being truncated', async () => {
  const { source, target, task, holds } = await follow(postgres);
  await target.run('begin; select from items3');
  await source.run(`truncate ${TABLES}`);
  // Reading a table in the open transaction would lock that one too.
  for (const name of ['items1', 'orders14']) await task.reaches(name, { written: 2, held: 0 });
  await task.reaches('items3', { held: 1 });
  await target.run('commit');
  await holds('items3', 0);
  await task.equals(TABLES);
  await expectNoAlert(rig, task);
});

test('a truncate that the target refuses fails its own family alone', async () => {
  const { source, task, holds } = await follow(postgres, {
    sourceSql: 'alter table items3 drop constraint items3_up_fkey',
  });
  await source.run(`truncate ${TABLES.filter((name) => name !== 'items3')}`);
  for (const name of ['orders1', 'orders14']) await holds(name, 0);
  await expect.poll(task.states).toEqual([expect.stringMatching(/^orders3 retrying .*cannot be emptied/)]);
});

test('a family that is stopped amid its full sync does not hide another’s orphans', async () => {
  const { source, task } = await follow(postgres, {
    sourceSql: 'alter table items5 drop constraint items5_up_fkey',
    targetSql: "alter table orders4 add check (v <> 'a')",
    settings: { dirtyThreshold: 1 },
    stopped: [expect.stringMatching(/^orders4 aborted/), expect.stringMatching(/^items4 /)],
  });
  await source.run('insert into items5 values (2, 99)');
  await task.reaches('items5', { status: 'handling-dirty', dirty: 1 });
});
