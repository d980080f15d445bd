import { describe, expect, test } from 'vitest';
import { allItems } from '../../../client/index.ts';
import { startMysql, startPostgres } from '../../../scripts/servers.ts';
import { databasesOn } from '../../support/databases.ts';
import { from } from '../../support/replication.ts';
import { embeddedRuntime } from '../../support/runtime.ts';

const rig = embeddedRuntime();
const [postgres, mysql] = [databasesOn(() => startPostgres()), databasesOn(() => startMysql())];
const table = (name, value = name) =>
  `create table ${name} (id int primary key, v varchar(80)); insert into ${name} values (1, '${value}');`;
const FAMILY = `${table('parent')} create table child (id int primary key, p int, foreign key (p) references parent (id) on delete cascade);
  insert into child values (1, 1);`;
const KEYS = "select conrelid::regclass, confrelid::regclass from pg_constraint where contype = 'f'";

const tablesOf = (task) => allItems(task.tables);
const bare = ({ source }) => source.split('.').at(-1);
const eventually = (read) => expect.poll(() => rig.pass(21).then(read), { timeout: 40_000, interval: 700 });

/** `rows` has those of each table that the target should have, by its name. */
async function settles({ task, target }, names, rows) {
  const contents = async () => {
    const all = await target.rows("select tablename from pg_tables where schemaname = 'public'");
    const entries = [];
    for (const name of all) entries.push([name, await target.rows(`select * from ${name} order by 1`).catch(() => [])]);
    return Object.fromEntries(entries);
  };
  const shown = (one) => `${bare(one)} ${one.status} ${one.counters.dirty} ${one.drift} ${one.error}`;
  await eventually(async () => ({
    tables: (await tablesOf(task)).map(shown).sort(),
    rows: await contents(),
  })).toEqual({ tables: names.map((name) => `${name} incremental 0 null null`), rows });
}

async function following(database, ddl, tables, schemaChanges = 'apply', changes = undefined) {
  const [source, target] = [await database(ddl), await postgres()];
  const task = await rig.start(target, tables, { ...from(source, changes), schemaChanges });
  await eventually(async () => (await tablesOf(task)).every(({ status }) => status === 'incremental')).toBe(true);
  return { source, target, task };
}

const expectNoTrouble = async ({ task }) =>
  expect((await allItems(task.alerts)).filter(({ kind }) => kind !== 'schema-changed')).toEqual([]);

describe.each([
  ['PostgreSQL', postgres],
  ['MySQL', mysql],
])('%s', (_, database) => {
  test('tables that swap names keep their counters, rules and chosen targets', async () => {
    const tables = ['*', { source: 'a', mask: { v: 'null' } }, { source: 'c', target: 'mine' }];
    const run = await following(database, table('a') + table('b') + table('c'), tables);
    await run.source.run(`alter table a rename to x; alter table b rename to a; alter table x rename to b; alter table c rename to d;
      insert into b values (2, 'secret'); insert into d values (2, 'd')`);
    await settles(run, ['a', 'b', 'd'], { a: ['1|b'], b: ['1|NULL', '2|NULL'], mine: ['1|c', '2|d'] });
    await run.source.run("insert into b values (3, 'secret'); insert into a values (3, 'a')");
    await settles(run, ['a', 'b', 'd'], { a: ['1|b', '3|a'], b: ['1|NULL', '2|NULL', '3|NULL'], mine: ['1|c', '2|d'] });
    expect((await run.task.table('d').get()).counters.written).toBe(2);
    await expectNoTrouble(run);
  });

  test('a rename during a pause is no new table, and a pattern that it leaves still masks it', async () => {
    const run = await following(database, table('p_one') + table('other'), [
      { source: 'p_*', mask: { v: 'null' } },
      'o*',
    ]);
    await run.task.pause();
    await run.source.run("alter table p_one rename to one; insert into one values (2, 'secret')");
    await run.task.start();
    await settles(run, ['one', 'other'], { one: ['1|NULL', '2|NULL'], other: ['1|other'] });
    await expectNoTrouble(run);
  });

  test('a renamed parent keeps its foreign key and its cascade, and a dropped one leaves nothing dirty', async () => {
    const run = await following(database, FAMILY, ['*'], 'mirror');
    await eventually(() => run.target.rows(KEYS)).toEqual(['child|parent']);
    await run.source.run(`alter table parent rename to top; insert into top values (2, 'b'); insert into child values (2, 2);
      delete from top where id = 1`);
    await settles(run, ['child', 'top'], { top: ['2|b'], child: ['2|2'] });
    expect(await run.target.rows(KEYS)).toEqual(['child|top']);
    const drop =
      database === mysql ? 'alter table child drop foreign key child_ibfk_1; drop table top' : 'drop table top cascade';
    await run.source.run(`${drop}; insert into child values (3, 9); ${table('tag')}
      alter table child add t int; alter table child add foreign key (t) references tag (id); update child set t = 1`);
    await settles(run, ['child', 'tag'], { child: ['2|2|1', '3|9|1'], tag: ['1|tag'] });
    await eventually(() => run.target.rows(KEYS)).toEqual(['child|tag']);
    await expectNoTrouble(run);
  });

  test('a task whose only table is dropped starts and is edited, and the table comes back', async () => {
    const run = await following(database, table('t'), ['t']);
    await run.source.run("insert into t values (2, 'last'); drop table t");
    await settles(run, [], { t: ['1|t', '2|last'] });
    await run.task.pause();
    await run.task.put({ ...run.task.definition, maxLagSeconds: 99 });
    await run.task.start();
    await rig.pass(61);
    await run.source.run(`${table('t', 'new')} alter table t add n int not null default 7`);
    await settles(run, ['t'], { t: ['1|new|7'] });
    await run.source.run(`${table('copy')} drop table t; alter table copy rename to t; insert into t values (5, 'e')`);
    await settles(run, ['t'], { t: ['1|copy|7', '5|e|7'] });
    await expectNoTrouble(run);
  });

  test.each(['apply', 'mirror'])("with %s, a copy in the task takes a dropped table's name", async (policy) => {
    const run = await following(database, table('t') + table('copy'), ['*'], policy);
    await run.source.run("drop table t; alter table copy rename to t; insert into t values (2, 'b')");
    await settles(run, ['t'], { t: ['1|copy', '2|b'], ...(policy === 'apply' && { copy: expect.anything() }) });
    await expectNoTrouble(run);
  });
});

test("a table that takes a dropped one's name gives way although its changes wait for a new column", async () => {
  const run = await following(postgres, table('a') + table('b'), ['*']);
  await run.source.run(
    `drop table a; alter table b rename to a; alter table a add w int; insert into a values (2, 'b', 2)`,
  );
  await settles(run, ['a'], { a: ['1|b|NULL', '2|b|2'], b: ['1|b'] });
});

test('a table that moves to another schema takes its target along', async () => {
  const run = await following(postgres, table('t'), ['public.t']);
  await run.source.run("create schema old; alter table t set schema old; insert into old.t values (2, 'b')");
  await settles(run, ['t'], {});
  await eventually(() => run.target.rows('select * from old.t')).toEqual(['1|t', '2|b']);
  expect((await run.task.get()).definition.tables).toEqual([{ source: 'old.t', target: 'old.t' }]);
});

test('a target that a view needs holds its table with the SQL, and is dropped once it can be', async () => {
  const run = await following(postgres, table('t'), ['*'], 'mirror');
  await run.target.run('create view seen as table t');
  await run.source.run('drop table t');
  await eventually(async () => (await tablesOf(run.task))[0].error).toContain('DROP TABLE');
  await run.target.run('drop view seen');
  await settles(run, [], {});
});

test('with pushed changes a renamed table is refreshed, and another database proves no drop', async () => {
  const run = await following(postgres, table('t'), ['t'], 'mirror', 'push');
  await run.source.run("alter table t rename to u; insert into u values (2, 'unsent')");
  const rows = { u: ['1|t', '2|unsent'] };
  await settles(run, ['u'], rows);
  const name = new URL(run.source.url).pathname.slice(1);
  await (await postgres()).run(`drop database ${name} with (force)`);
  await (await postgres()).run(`create database ${name}`);
  await eventually(async () => (await tablesOf(run.task))[0]?.status).toBe('aborted');
  expect(await run.target.rows('select * from u')).toEqual(rows.u);
});

test('a view under the old name does not replace a renamed table, and a member of a group keeps its rows', async () => {
  const tables = ['t', { source: 's_*', target: 'shards' }];
  const run = await following(postgres, table('t') + table('s_a') + table('s_b'), tables, 'mirror');
  await run.source.run(`alter table t rename to u; create view t as table u; insert into t values (2, 'b');
    alter table s_a rename to s_c; update s_c set v = 'c'; drop table s_b`);
  await settles(run, ['s_c', 'u'], { u: ['1|t', '2|b'], shards: ['public.s_a|1|c'] });
  await expectNoTrouble(run);
});

test('a MySQL target is renamed, and loses its foreign keys', async () => {
  const [source, target] = [await postgres(FAMILY), await mysql(FAMILY)];
  const task = await rig.define(target, ['*'], { ...from(source), schemaChanges: 'apply' });
  await task.start({ confirm: true });
  await task.reaches('public.child', { status: 'incremental' });
  await source.run(
    "alter table parent rename to top; drop table child; delete from top; insert into top values (2, 'b')",
  );
  await eventually(() => target.rows('select * from top').catch(() => [])).toEqual(['2|b']);
  expect(await target.rows('select * from child')).toEqual(['1|1']);
  await expectNoTrouble({ task });
});
