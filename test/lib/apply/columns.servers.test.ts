import { expect, test } from 'vitest';
import { startMariadb, startPostgres } from '../../../scripts/servers.ts';
import { databasesOn } from '../../support/databases.ts';
import { embeddedRuntime } from '../../support/runtime.ts';

const rig = embeddedRuntime();
const [mariadb, postgres] = [databasesOn(startMariadb), databasesOn(startPostgres)];
const WAIT = { timeout: 30_000 };
const SHAPE = `select attname, format_type(atttypid, atttypmod), attnotnull, attgenerated, pg_get_expr(adbin, adrelid),
  array(select enumlabel from pg_enum where enumtypid = atttypid order by enumsortorder)
  from pg_attribute left join pg_attrdef on (adrelid, adnum) = (attrelid, attnum)
  where attrelid = 't'::regclass and attnum > 0 and not attisdropped order by 1`;

async function following(from, to, ddl, schemaChanges = 'apply') {
  const [source, target] = [await from(ddl), await to()];
  const changes = source.type === 'mysql' ? 'binlog' : 'logical';
  const task = await rig.start(target, ['t'], {
    schemaChanges,
    source: { type: source.type, url: source.url, changes },
  });
  await task.reaches('t', { status: 'incremental' }, WAIT.timeout);
  async function expectEqual(sql) {
    const got = () => target.rows(sql).catch(String);
    await expect.poll(got, WAIT).toEqual(await source.rows(sql));
    await task.reaches('t', { status: 'incremental', dirty: 0, drift: null, held: 0 }, WAIT.timeout);
    expect(await got()).toEqual(await source.rows(sql));
    expect(await task.alertsOf('dirty-rows')).toEqual([]);
  }
  /** The whole deploy is in the catalog before the writer gets its first row. */
  async function deploy(...statements) {
    await task.pause();
    await task.becomes('paused');
    for (const sql of statements) await source.run(sql);
    await task.start();
    await rig.pass(61);
  }
  return { source, target, task, expectEqual, deploy };
}

const TABLE = `create table t (id int primary key, a varchar(9) not null, b int not null);
  insert into t values (1, 'one', 10), (2, 'two', 20)`;
const OLD_ROWS = "insert into t values (3, 'three', 30); update t set b = 21 where id = 2; delete from t where id = 1";

test.each([
  [
    'a type that the target cannot convert',
    'id, a, b',
    ['alter table t alter a type int using length(a)', 'insert into t values (4, 4, 4)'],
  ],
  [
    'a swap of names',
    'id, a, b',
    [
      'alter table t rename a to c; alter table t rename b to a; alter table t rename c to b',
      "insert into t values (4, 'x', 4)",
    ],
  ],
  [
    'a name that was had in between',
    'id, d, b',
    ['alter table t rename a to c', "insert into t values (4, 'x', 4)", 'alter table t rename c to d'],
  ],
  ['a column that takes a dropped one’s name', 'id, a', ['alter table t drop a; alter table t rename b to a']],
  [
    'a default that is newer than its column',
    'id, c',
    ['alter table t add c int', 'alter table t alter c set default 7', "insert into t values (4, 'x', 4)"],
  ],
  ['a key with other values', 'id, a, b', ['alter table t alter id type uuid using md5(id::text)::uuid']],
])('older rows are overtaken by %s', async (_, columns, statements) => {
  const { source, target, deploy, expectEqual } = await following(postgres, postgres, TABLE);
  await deploy(OLD_ROWS, ...statements);
  await expectEqual(`select ${columns} from t order by id`);
  await rig.pass(61);
  await expect.poll(() => target.rows(SHAPE), WAIT).toEqual(await source.rows(SHAPE));
});

test.each([
  ['PostgreSQL', postgres],
  ['MySQL', mariadb],
])('a deploy at MySQL is followed in %s', async (_, to) => {
  const { deploy, expectEqual } = await following(mariadb, to, TABLE);
  await deploy(
    OLD_ROWS,
    'alter table t change a b varchar(9) not null, change b a int not null',
    "insert into t values (4, 'x', 4); update t set b = length(b)",
    'alter table t modify b int not null',
    'alter table t change a c int not null',
    "alter table t add a enum('x', 'y') not null default 'y', add twice int as (c * 2) stored",
    'insert into t (id, b, c) values (5, 5, 5)',
  );
  await expectEqual('select id, a, b, c, twice from t order by id');
  await deploy('alter table t modify c decimal(4, 1) not null', 'update t set c = 2.5 where id = 5');
  await expectEqual('select id, a, b, c, twice from t order by id');
});

test('a label is renamed, also under rows that have the old one', async () => {
  const { source, target, deploy, expectEqual } = await following(
    postgres,
    postgres,
    "create type state as enum ('open', 'done'); create table t (id int primary key, state state); insert into t values (1, 'done')",
  );
  await deploy(
    "insert into t values (2, 'done')",
    "alter type state rename value 'done' to 'closed'",
    "insert into t values (3, 'closed')",
  );
  await expectEqual('select * from t order by id');
  expect(await target.rows(SHAPE)).toEqual(await source.rows(SHAPE));
  await deploy("alter type state rename value 'open' to 'new'; alter type state rename value 'closed' to 'open'");
  await expectEqual('select * from t order by id');
});

test('what keeps values costs no refresh, and an operator’s own type stays', async () => {
  const { source, target, task, expectEqual } = await following(postgres, postgres, TABLE);
  await target.run('alter table t alter a type text; update t set b = 0 where id = 1');
  await source.run('vacuum full t');
  await rig.pass(61);
  await source.run(
    'alter table t alter a type varchar(20), add c int; alter table t rename b to d; create index on t (a)',
  );
  await rig.pass(61);
  await source.run("insert into t values (3, 'x', 3, 3)");
  await expectEqual('select id, a, c, d from t where id > 1 order by id');
  await task.done(task.catchUp());
  expect(await target.rows('select d, pg_typeof(a) from t where id = 1')).toEqual(['0|text']);
});

test('a refused statement holds the table, says why, and is tried again', async () => {
  const { source, target, task, expectEqual } = await following(postgres, postgres, TABLE);
  await target.run('create view v as select a from t');
  await source.run('alter table t alter a type int using length(a); insert into t values (3, 3, 3)');
  await task.reaches('t', { error: expect.stringMatching(/refuses ALTER TABLE .* view/), dirty: 0 }, WAIT.timeout);
  await target.run('drop view v');
  await rig.pass(600);
  await expectEqual('select * from t order by id');
});

test('under notify, a column that only the target still computes is never green', async () => {
  const ddl = 'create table t (id int primary key, net int, gross int generated always as (net * 2) stored)';
  const [source, target] = [await postgres(`${ddl}; insert into t values (1, 10)`), await postgres(ddl)];
  const task = await rig.start(target, ['t'], { source: { type: 'postgres', url: source.url, changes: 'logical' } });
  await task.reaches('t', { status: 'incremental' }, WAIT.timeout);
  await source.run('alter table t alter gross drop expression; update t set gross = 7');
  await rig.pass(61);
  await task.reaches('t', { health: 'attention' }, WAIT.timeout);
  await target.run('alter table t alter gross drop expression');
  await rig.pass(61);
  await expect.poll(() => target.rows('select gross from t'), WAIT).toEqual(['7']);
});
