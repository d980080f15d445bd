// Keys, values and errors that could leave a row wrong, lost or stuck, from the source to the operator's remedy.
import { describe, expect, test } from 'vitest';
import { allItems } from '../../../client/index.ts';
import { startMariadb, startPostgres } from '../../../scripts/servers.ts';
import { databasesOn } from '../../support/databases.ts';
import { embeddedRuntime, insert } from '../../support/runtime.ts';

const rig = embeddedRuntime();
const [postgres, mariadb] = [databasesOn(startPostgres), databasesOn(startMariadb)];

/** Follows the source's table `t` through its log, or with `changes` in another way. */
async function follow(
  source,
  target,
  { changes = source.type === 'postgres' ? 'logical' : 'binlog', ...settings } = {},
) {
  const name = `${source.type === 'postgres' ? 'public' : new URL(source.url).pathname.slice(1)}.t`;
  const task = await rig.start(target, [name], {
    source: { type: source.type, url: source.url, changes },
    ...settings,
  });
  await task.reaches(name, { status: 'incremental' });
  return { ...task, name };
}

const holds = (database, sql, rows) => expect.poll(() => database.rows(sql)).toEqual(rows);
const dirtyAre = (task, causes) => expect.poll(task.causes).toEqual(causes);
const retry = (task) => task.done(task.retry({ all: true }));

async function remedyOf(task) {
  const { json } = await rig.call('GET', `/v1/tasks/${task.id}/dirty/summary?remedies=true`);
  return json.items[0].remedy;
}

describe('keys', () => {
  test.each([
    ['MariaDB', () => mariadb('create table t (code varchar(9) primary key, n int)')],
    ['citext', () => postgres('create extension citext; create table t (code citext primary key, n int)')],
  ])('two that the source keeps apart never become one row of %s', async (_, newTarget) => {
    const source = await postgres(
      "create table t (code text primary key, n int); insert into t values ('kx', 1), ('kX', 2)",
    );
    const target = await newTarget();
    const task = await follow(source, target);
    const [[stored], [refused]] = [await target.rows('select code from t'), Object.keys(await task.causes())];
    expect([stored, refused].sort()).toEqual(['kX', 'kx']);
    await source.run(`insert into t values ('KX', 3); update t set n = 4 where code = '${refused}'`);
    await dirtyAre(task, { KX: 'unique', [refused]: 'unique' });
    await source.run(`delete from t where code <> '${stored}'`);
    await dirtyAre(task, {});
    expect(await target.rows('select * from t')).toEqual(await source.rows('select * from t'));
  });

  test("a dirty key is still cleared after the target has been given the source's collation", async () => {
    const source = await mariadb('create table t (code varchar(9) collate utf8mb4_bin primary key, n int)');
    const target = await mariadb('create table t (code varchar(9) primary key, n int)');
    const task = await follow(source, target);
    await source.run("insert into t values ('kx', 1), ('KX', 2)");
    await dirtyAre(task, { KX: 'unique' });
    await target.run('alter table t modify code varchar(9) collate utf8mb4_bin');
    await source.run('update t set n = n + 10');
    await dirtyAre(task, {});
    await holds(target, 'select * from t order by n', ['kx|11', 'KX|12']);
  });

  test('row-level security that comes to the target later holds a delete, and names its remedy', async () => {
    const database = await postgres('create table t (id int primary key); insert into t values (1)');
    const url = Object.assign(new URL(database.url), { username: 'hemmed', password: 'pw' });
    await database.run("create role hemmed login password 'pw'; grant all on t to hemmed");
    const task = await rig.start({ type: 'postgres', url: url.href }, ['t']);
    await task.send([insert('t', { id: 2 })]);
    await task.reaches('t', { written: 1 });
    await database.run('alter table t enable row level security; create policy own on t using (id > 1)');
    await task.send([{ table: 't', op: 'delete', row: { id: 1 } }]);
    await task.reaches('t', { status: 'retrying', written: 1, held: 1 });
    await database.run((await task.table('t').get()).error.match(/ALTER ROLE.*?;/)[0]);
    await rig.pass(121);
    await holds(database, 'select * from t', ['2']);
  });
});

describe('a column that the source widened', () => {
  const NARROW = 'create table t (id int primary key, rate numeric(6,2), seen timestamp(0), ratio real)';

  test('is not rounded, also by a resync, and the offered statements let its rows in', async () => {
    const [source, target] = [await postgres(NARROW), await postgres(NARROW)];
    const task = await follow(source, target);
    await source.run(`alter table t alter rate type numeric(12,6), alter seen type timestamp(3), alter ratio type float8;
      insert into t values (1, 0.004321, null, null), (2, null, '2027-01-01 00:00:00.5', null),
        (3, null, null, 0.123456789012), (4, 1.25, '2027-01-01', 0.5)`);
    const refused = { 1: 'out-of-range', 2: 'out-of-range', 3: 'out-of-range' };
    // The look at the catalog refreshes the table, which offers no action meanwhile.
    await rig.pass(61);
    await task.done(task.catchUp());
    await dirtyAre(task, refused);
    await task.done(task.resync({ confirm: true }));
    expect(await task.causes()).toEqual(refused);
    for (let left = 2; left >= 0; left--) {
      await target.run(await remedyOf(task));
      await retry(task);
      await task.reaches(task.name, { dirty: left });
    }
    const all = 'select * from t order by id';
    expect(await target.rows(all)).toEqual(await source.rows(all));
  });

  test('is not rounded when it comes from a binary log', async () => {
    const ddl = 'create table t (id int primary key, rate decimal(6,2), seen datetime)';
    const source = await mariadb(ddl);
    const task = await follow(source, await mariadb(ddl));
    await source.run(`alter table t modify rate decimal(12,6), modify seen datetime(3);
      insert into t values (1, 0.004321, null), (2, null, '2027-01-01 00:00:00.5'), (3, 1.25, '2027-01-01')`);
    await dirtyAre(task, { 1: 'out-of-range', 2: 'out-of-range' });
  });

  test('is not rounded when its changes are pushed with no word of that', async () => {
    const task = await follow(await postgres(NARROW), await postgres(''), { changes: 'push' });
    await task.send([insert(task.name, { id: 1, rate: '0.004321' }), insert(task.name, { id: 2, rate: '1.250000' })]);
    await dirtyAre(task, { 1: 'out-of-range' });
  });

  test("is told by Canal's types, while a scale that the user chose still rounds", async () => {
    const target = await postgres('create table t (id int primary key, grown numeric(9,2), chosen numeric(9,2))');
    const task = await rig.start(target, ['shop.t'], { format: 'canal' });
    const send = (id, grown, type) =>
      task.send([
        {
          type: 'INSERT',
          database: 'shop',
          table: 't',
          data: [{ id, grown, chosen: '1.2345' }],
          mysqlType: { id: 'int', grown: type, chosen: 'decimal(9,4)' },
        },
      ]);
    await send('1', '1.25', 'decimal(9,2)');
    await holds(target, 'select * from t', ['1|1.25|1.23']);
    await send('2', '1.2345', 'decimal(9,4)');
    await dirtyAre(task, { 2: 'out-of-range' });
  });
});

describe('errors', () => {
  test.each([
    ['PostgreSQL', postgres, 'numeric'],
    ['MariaDB', mariadb, 'decimal'],
  ])('one statement follows a rename and adds every new column with its type, on %s', async (_, database, decimal) => {
    const source = await database('create table t (id int primary key, old int); insert into t values (1, 7)');
    const target = await database('create table t (id int primary key, old int check (old >= 0))');
    const task = await follow(source, target);
    await source.run(`insert into t values (2, -1); alter table t rename column old to fresh; insert into t values (4, 4);
      alter table t add price decimal(9,2), add born date; insert into t values (3, 3, 1.5, '2027-01-01')`);
    await dirtyAre(task, { 2: 'check', 3: 'schema', 4: 'schema' });
    const { json } = await rig.call('GET', `/v1/tasks/${task.id}/dirty/summary?remedies=true`);
    const { remedy } = json.items.find(({ cause }) => cause === 'schema');
    expect(remedy).toMatch(new RegExp(`${decimal}\\(9,2\\).*date`, 's'));
    await target.run(remedy);
    await retry(task);
    // The row from before the rename has found its column, and fails as it did.
    expect(await task.causes()).toEqual({ 2: 'check' });
    const all = 'select * from t where id <> 2 order by id';
    expect(await target.rows(all)).toEqual(await source.rows(all));
  });

  test('whatever refuses a value, it dirties its row and is in no alert or log', async () => {
    const target = await postgres(`create extension ltree; create extension hstore;
      create table t (id int primary key, words tsvector, path ltree, pairs hstore, note text);
      create function refuse() returns trigger language plpgsql as $$ begin
        if new.note is not null then raise 'no %', new.note using errcode = '42501'; end if; return new; end $$;
      create trigger refuse before insert on t for each row execute function refuse()`);
    const task = await rig.start(target, ['t'], { dirtyThreshold: 4, retry: { enabled: false } });
    const rows = [{ words: "'CANARY" }, { path: 'CANARY..x' }, { pairs: 'CANARY=' }, { note: 'CANARY' }, {}];
    await task.send(rows.map((row, id) => insert('t', { id, ...row })));
    await task.reaches('t', { status: 'aborted', written: 1, dirty: 4, actions: expect.arrayContaining(['retry']) });
    await rig.pass(181);
    const told = [await allItems(task.alerts), await allItems(task.logs), await task.table('t').get(), rig.logged];
    expect(told[0]).not.toEqual([]);
    expect(JSON.stringify(told)).not.toContain('CANARY');
  });
});
