import { describe, expect, test } from 'vitest';
import { startMariadb, startPostgres } from '../../../scripts/servers.ts';
import { databasesOn } from '../../support/databases.ts';
import { expectEqual } from '../../support/replication.ts';
import { embeddedRuntime } from '../../support/runtime.ts';
import { CLEAN, following, whileBusy } from '../../support/verify.ts';

const rig = embeddedRuntime();
const postgres = databasesOn(startPostgres);
const mariadb = databasesOn(startMariadb);
const VERIFIED = { drift: null, verifiedAt: expect.any(String) };

test('a repair mends the large values of any number of rows that never rest', async () => {
  const ddl =
    'create table t (id int primary key, hits int, body text); alter table t alter body set storage external;';
  const source = await postgres(
    `${ddl} insert into t select n, 0, repeat(md5(n::text), 100) from generate_series(1, 250) n`,
  );
  const target = await postgres(ddl);
  const task = await following(rig, source, target, ['t']);
  await target.run("update t set body = 'damaged'");
  const result = await whileBusy(source, () => 'update t set hits = hits + 1; select pg_sleep(0.2)', task.repair);
  expect(result).toMatchObject({ different: 250, repaired: 250 });
  await expectEqual(source, target);
  expect(await task.stateOf('t')).toMatchObject(VERIFIED);
});

test('a busy row that a trigger spoils at each write is a difference', async () => {
  const ddl = 'create table t (id int primary key, hits int);';
  const source = await postgres(`${ddl} insert into t values (1, 0)`);
  const target = await postgres(`${ddl} create function spoil() returns trigger language plpgsql as
    $$ begin new.hits = -new.hits; return new; end $$; create trigger spoil before update on t for each row execute function spoil()`);
  const task = await following(rig, source, target, ['t']);
  await source.run('update t set hits = 1');
  const result = await whileBusy(source, () => 'update t set hits = hits + 1', task.compare);
  expect(result).toMatchObject({ found: ['1 different hits'] });
});

describe('under the cascades of a MySQL source', () => {
  const family = (key) => `create table p (id int primary key);
    create table c (id int, p int, note varchar(9), primary key (${key}), foreign key (p) references p (id) on update cascade);`;
  const ROWS = `insert into p values (1), (1000), (2000000);
    insert into c values (1, 1, 'a'), (2, 1000, 'b'), (3, 1000, 'c'), (4, 2000000, 'd'), (5, 2000000, 'e')`;
  const renumber = () => 'update p set id = id + 1 where id >= 1000';

  test('healthy children are clean, and wrong ones are found however they are touched', async () => {
    const [source, target] = [await mariadb(family('id') + ROWS), await postgres(family('id'))];
    const task = await following(rig, source, target, ['p', 'c']);
    const compare = () => whileBusy(source, renumber, () => task.compare({ tables: [task.nameOf('c')] }));
    expect(await compare()).toMatchObject(CLEAN);
    expect(await task.stateOf('c')).toMatchObject(VERIFIED);
    await task.done(task.catchUp());
    await target.run(`update c set p = (select max(id) from p) where id in (1, 2); update c set note = 'x' where id = 3;
      update c set p = 1 where id = 4; delete from c where id = 5; insert into c select 6, max(id) from p`);
    const found = ['1 different p', '2 different p', '3 different note', '4 different p', '5 missing', '6 extra'];
    expect(await compare()).toMatchObject({ found });

    await whileBusy(source, renumber, task.repair);
    expect(await target.rows('select id, p = 1, note from c where id in (1, 3, 6) order by id')).toEqual([
      '1|t|a',
      '3|f|c',
    ]);
    expect((await task.stateOf('c')).drift).toMatch(/left/);
    await task.repair();
    expect(await target.rows('select * from c order by id')).toEqual(await source.rows('select * from c order by id'));
    expect(await task.stateOf('c')).toMatchObject(VERIFIED);
  });

  test('a table whose rows keep changing their keys is not called clean', async () => {
    const [source, target] = [await mariadb(family('id, p') + ROWS), await postgres(family('id, p'))];
    const task = await following(rig, source, target, ['p', 'c']);
    await target.run("update c set note = 'x' where id = 3");
    await source.run(renumber());
    const { problems } = await whileBusy(source, renumber, task.compare);
    expect(problems).toEqual([expect.stringMatching(/\.c: Rows changed their keys/)]);
    expect(await task.stateOf('c')).toMatchObject({ verifiedAt: null });
    expect(await task.stateOf('p')).toMatchObject(VERIFIED);
    await task.done(task.catchUp());
    expect(await task.repair()).toMatchObject({ different: 1, repaired: 1 });
    expect(await task.stateOf('c')).toMatchObject(VERIFIED);
  });
});

test('a table without a key that lacks copies of a row is not called clean while more of them come', async () => {
  const ddl = 'create table t (a int); alter table t replica identity full;';
  const [source, target] = [
    await postgres(`${ddl} insert into t select 1 from generate_series(1, 50)`),
    await postgres(ddl),
  ];
  const task = await following(rig, source, target, ['t']);
  await task.compare();
  await target.run('delete from t');
  await whileBusy(source, () => 'insert into t values (1)', task.compare);
  expect(await task.stateOf('t')).toMatchObject({ verifiedAt: null });
  expect(await task.repair()).toMatchObject({ missing: 50, repaired: 50 });
  await expectEqual(source, target);
});

test.each([
  ['PostgreSQL', postgres],
  ['MariaDB', mariadb],
])('%s: a repair of a referred unique value leaves the right children right', async (_, database) => {
  const ddl = `create table p (id int primary key, u int unique);
    create table c (id int primary key, u int, foreign key (u) references p (u) on update cascade on delete cascade);`;
  const source = await database(`${ddl} insert into p values (1, 10), (2, 20); insert into c values (1, 10), (2, 20)`);
  const target = await database(ddl);
  const task = await following(rig, source, target, ['p', 'c']);
  await target.run(`update p set u = 30 where id = 1; update p set u = 10 where id = 2; update p set u = 20 where id = 1;
    update c set u = id * 10`);
  expect(await task.repair({ tables: [task.nameOf('p')] })).toMatchObject({ different: 2, repaired: 2, dirty: 0 });
  const everything = 'select * from c, p order by p.id, c.id';
  expect(await target.rows(everything)).toEqual(await source.rows(everything));
});
