// A migration's next statement comes just as Rowkeeper is acting on what it has read.
import { expect, test } from 'vitest';
import { allItems } from '../../../client/index.ts';
import { lookAtStructure } from '../../../lib/control/structure/look.ts';
import { watchSource } from '../../../lib/control/watch/watch-source.ts';
import { loadTask } from '../../../lib/store/tasks.ts';
import { startMariadb, startPostgres } from '../../../scripts/servers.ts';
import { comparing, following } from '../../support/binlog.ts';
import { behindWire, databasesOn } from '../../support/databases.ts';
import { from } from '../../support/replication.ts';
import { embeddedRuntime } from '../../support/runtime.ts';

const rig = embeddedRuntime();
const [mariadb, postgres] = [databasesOn(startMariadb), databasesOn(startPostgres)];
const table = (name) => `create table ${name} (id int primary key, v varchar(5), n int);
  insert into ${name} values (1, 'one', null);`;
const eventually = (read) => expect.poll(() => rig.pass(21).then(read), { timeout: 40_000, interval: 500 });

const planOf = ({ task }) => loadTask(rig.runtime.services, task.id);

async function ends(sourceWith, ddl = table('t')) {
  return { source: await behindWire(await sourceWith(ddl)), target: await behindWire(await postgres()) };
}

async function started(sourceWith, schemaChanges = 'mirror', ddl = undefined) {
  const { source, target } = await ends(sourceWith, ddl);
  return { source, target, task: await following(rig, source, target, ['*'], { schemaChanges }) };
}

async function expectFollowed({ source, target, task }, sql) {
  const rows = await source.rows(sql);
  await eventually(async () => [await target.rows(sql).catch(String), await task.states()]).toEqual([rows, []]);
  expect((await allItems(task.alerts)).filter(({ kind }) => !['schema-changed', 'lagging'].includes(kind))).toEqual([]);
}

test('a write goes on though the target loses a column after it was described', async () => {
  const run = await started(postgres, 'apply');
  await run.source.run('alter table t drop n');
  await eventually(() => run.task.alertsOf('schema-changed')).toHaveLength(1);
  const dropped = run.target.before(/begin(?! isolation level repeatable)/i, () =>
    run.target.run('alter table t drop n'),
  );
  await run.source.run("update t set v = 'uno'");
  await dropped;
  await expectFollowed(run, 'select * from t');
});

test('a copy goes on though the source loses a column after it was described', async () => {
  const { source, target } = await ends(postgres);
  const dropped = source.before(/copy \(select "id"/, () => source.run('alter table t drop n'));
  const task = await rig.start(target, ['t'], { ...from(source), schemaChanges: 'mirror' });
  await dropped;
  await expectFollowed({ source, target, task: comparing(task, source, target) }, 'select id, v from t');
});

test.each([
  ['new values', 'modify n int not null', 'id, v, n'],
  ['a new column', 'add extra int', 'id, v, extra'],
  ['a new name for a column', 'rename column v to w', '*'],
])('a table gets %s though the source has renamed it before that is read', async (_, clause, columns) => {
  const run = await started(mariadb, 'apply');
  const deployed = run.target.before(/insert into|copy /i, () =>
    run.source.run(`set sql_mode = ''; alter table t ${clause}; alter table t rename to u`),
  );
  await run.source.run("update t set v = 'uno'");
  await deployed;
  await expect.poll(async () => (await run.task.tables()).items[0].source).toMatch(/u$/);
  await expectFollowed(run, `select ${columns} from u`);
});

test('a table is renamed while its columns follow', async () => {
  const run = await started(postgres);
  const renamed = run.target.before(/rename column/i, () => run.source.run('alter table t rename to u'));
  await run.source.run("alter table t rename v to w; update t set w = 'uno'");
  await renamed;
  await expectFollowed(run, 'select * from u');
});

test('an index goes although its column is renamed in the same deploy', async () => {
  const run = await started(postgres, 'mirror', `${table('t')} create index by_v on t (v)`);
  const indexes = "select indexname from pg_indexes where tablename = 't' order by 1";
  await expectFollowed(run, indexes);
  await run.source.run("drop index by_v; alter table t rename v to w; update t set w = 'uno'");
  await expectFollowed(run, indexes);
});

const PUBLISHING = /alter publication \S+ add table[^;\0]*/i;

async function expectToJoin(run, interlude) {
  await run.source.run(table('late'));
  await rig.pass(61);
  await interlude;
  await expectFollowed(run, 'select * from late');
}

test.each([
  ['a filled column', 'add extra int default 7; alter table late alter extra drop default'],
  ['new values', 'alter v type varchar(5) using upper(v)'],
])('changes from before a table got %s do not undo its first copy', async (_, clause) => {
  const run = await started(postgres);
  await run.source.run(table('late'));
  const held = run.source.before(/explain select 1 from only "public"."late"/, async () => {
    await run.source.run(`insert into late values (2, 'two', 2); delete from late where id = 2;
      insert into late values (2, 'two', 2)`);
    await run.source.run(`alter table late ${clause}`);
    await watchSource(rig.runtime.services, await planOf(run));
  });
  await Promise.all([rig.pass(61), held]);
  await run.task.done(run.task.catchUp());
  await expectFollowed(run, 'select * from late order by id');
});

const refusals = async ({ task }) => (await allItems(task.logs)).filter(({ level }) => level !== 'INFO');

test('a new table joins though another look publishes it first', async () => {
  const run = await started(postgres);
  await expectToJoin(
    run,
    run.source.before(PUBLISHING, (text) => run.source.run(text.match(PUBLISHING)[0])),
  );
  expect(await refusals(run)).toEqual([]);
});

test('a new table joins though another look creates its target first', async () => {
  const run = await started(postgres);
  const create = () => run.target.run('create table late (id int primary key, v varchar(5), n int)');
  await expectToJoin(run, run.target.before(/as "defaultSchema"/, create));
});

test('a join that failed after creating the target follows what was altered before its next attempt', async () => {
  const run = await started(postgres);
  const alterAndFail = () =>
    run.source.run(`alter table late alter n type uuid using md5(v)::uuid, alter v type char(4), add extra int default 7;
      create sequence attempts;
      create function refuse() returns event_trigger language plpgsql as $$
        begin if nextval('public.attempts') = 1 then raise exception using errcode = 'query_canceled'; end if; end $$;
      create event trigger refuse on ddl_command_start when tag in ('ALTER PUBLICATION') execute function refuse()`);
  await expectToJoin(run, run.source.before(PUBLISHING, alterAndFail));
  expect(await run.source.rows('select last_value > 1 from attempts')).toEqual(['t']);
});

test("a look between pt-online-schema-change's drop of a table and the rename of its copy keeps the target", async () => {
  const run = await started(mariadb);
  const identity = "select 't'::regclass::oid";
  const before = await run.target.rows(identity);
  await run.source.run(`create table _t_new like t; alter table _t_new add extra int;
    insert into _t_new (id, v) select id, v from t; drop table t`);
  await run.task.done(run.task.catchUp());
  await eventually(async () => (await run.task.tables()).items[0]?.status).not.toBe('incremental');
  await watchSource(rig.runtime.services, await planOf(run));
  expect((await run.task.tables()).items).toHaveLength(1);
  await run.source.run("rename table _t_new to t; insert into t values (2, 'two', 2, 2)");
  await eventually(() => run.target.rows('select * from t order by id')).toEqual(['1|one|NULL|NULL', '2|two|2|2']);
  await eventually(run.task.states).toEqual([]);
  expect(await run.target.rows(identity)).toEqual(before);
});

const CHILD = 'create table child (id int primary key, p int references t)';
const KEYS = "select pg_get_constraintdef(oid) from pg_constraint where contype = 'f'";
const lookBy = (plan) => lookAtStructure(rig.runtime.services, plan);
const toldOf = async ({ task }, kind) =>
  (await allItems(task.logs)).flatMap(({ message }) => message.match(`changed: (\\w+ ${kind}) `)?.[1] ?? []);

test('a look that began before a parent joined does not take the key to it for a dropped one', async () => {
  const run = await started(postgres);
  const old = await planOf(run);
  await run.source.run(table('late'));
  await expectFollowed(run, 'select * from late');
  await run.source.run('alter table t add foreign key (n) references late');
  await expectFollowed(run, KEYS);
  const told = await toldOf(run, 'foreign-key');
  await lookBy(old);
  await expectFollowed(run, KEYS);
  expect([told, await toldOf(run, 'foreign-key')]).toEqual([['add foreign-key'], ['add foreign-key']]);
});

test("a look between a target's rename and the plan's does not take the keys to it for dropped ones", async () => {
  const run = await started(postgres, 'mirror', `${table('t')} ${CHILD}`);
  await expectFollowed(run, KEYS);
  const looked = run.target
    .before(/rename to/i, async () => {})
    .then(() =>
      run.target.before(/begin isolation level repeatable/, async () => {
        // Another look may have been the first to come.
        await expect.poll(() => run.target.rows("select to_regclass('u') is not null")).toEqual(['t']);
        await lookBy(await planOf(run));
      }),
    );
  await run.source.run('alter table t rename to u');
  await Promise.all([looked, expectFollowed(run, KEYS)]);
  expect(await toldOf(run, 'foreign-key')).toEqual([]);
});

test('two looks at once log a change once', async () => {
  const run = await started(postgres);
  const plan = await planOf(run);
  await run.source.run('create index on t (v)');
  await Promise.all([lookBy(plan), lookBy(plan)]);
  expect(await toldOf(run, 'index')).toEqual(['add index']);
});
