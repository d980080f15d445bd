import { expect, test } from 'vitest';
import { startMariadb, startMysql, startPostgres } from '../../../scripts/servers.ts';
import { databasesOn } from '../../support/databases.ts';
import { embeddedRuntime } from '../../support/runtime.ts';
import { CLEAN, following, whileBusy } from '../../support/verify.ts';

const rig = embeddedRuntime();
const postgres = databasesOn(startPostgres);
const mariadb = databasesOn(startMariadb);
const mysql = databasesOn(() => startMysql('8.4'));

const times = (factor, key = 'primary key') =>
  `create table t (id int ${key}, net int, gross int generated always as (net * ${factor}) stored);`;
const ROWS = 'insert into t (id, net) values (1, 10), (2, 0), (3, 0);';

test.each([
  ['PostgreSQL', postgres, postgres],
  ['MariaDB to PostgreSQL', mariadb, postgres],
  ['PostgreSQL to MySQL', postgres, mysql],
])('%s: another expression is a difference, which a repair leaves as drift', async (_, from, to) => {
  const [source, target] = [await from(times(2) + ROWS), await to(times(3))];
  const task = await following(rig, source, target, ['t']);
  await target.run('update t set net = 1 where id = 2');
  const found = ['1 different gross', '2 different net gross'];
  const problems = [expect.stringMatching(/left 1 difference.*generated columns/)];
  expect(await task.repair()).toMatchObject({ found, repaired: 1, problems });
  expect(await task.stateOf('t')).toMatchObject({ health: 'attention', verifiedAt: null });
  expect(await target.rows('select net from t order by id')).toEqual(['10', '0', '0']);
});

test('a row whose inputs never rest is clean only under the same expression', async () => {
  const source = await postgres(`${times(2)} insert into t values (1, 1000000)`);
  const alike = await following(rig, source, await postgres(times(2)), ['t']);
  const other = await following(rig, source, await postgres(times(3)), ['t']);
  const compare = () => Promise.all([alike.compare(), other.compare()]);
  await whileBusy(source, () => 'update t set net = net + 1', compare);
  expect(await alike.stateOf('t')).toMatchObject({ drift: null, verifiedAt: expect.any(String) });
  expect(await other.stateOf('t')).toMatchObject({ drift: expect.any(String), verifiedAt: null });
});

test('what the target computes from masked, left-out or rounded values is not compared, and the rest is', async () => {
  const ddl = (price, factor) => `create table t (id int primary key, name varchar(64), secret int, price ${price},
    initial char(1) as (left(name, 1)) virtual, small char(1) as (lower(initial)) virtual, hint int as (secret + 1) stored,
    cents int as (price * 100) stored, net int, gross int as (net * ${factor}) stored);`;
  const fill = "insert into t (id, name, secret, price, net) values (1, 'Zoe', 7, 1.25, 0), (2, 'Zed', 8, 1.25, 1)";
  const mask = { name: 'hash', initial: 'keep', small: 'keep', hint: 'keep' };
  const tables = [{ source: 't', mask, excludeColumns: ['secret'] }];
  const task = await following(
    rig,
    await mariadb(ddl('decimal(5,2)', 2) + fill),
    await mariadb(ddl('decimal(5,1)', 3)),
    tables,
  );
  expect(await task.compare()).toMatchObject({ dirty: 0, found: ['2 different gross'] });
});

test('a table without a key has its computed columns compared, and its copies repaired', async () => {
  const source = await postgres(`${times(2, '')} alter table t replica identity full; ${ROWS} ${ROWS}`);
  const target = await postgres(times(3, ''));
  const task = await following(rig, source, target, ['t']);
  await target.run('delete from t where id = 2; insert into t values (4, 4)');
  const found = ['1,10 different gross', '1,10 different gross', '2,0 missing', '2,0 missing', '4,4 extra'];
  expect(await task.repair()).toMatchObject({ found, repaired: 3 });
  expect((await task.stateOf('t')).drift).toMatch(/left 2 differences.*generated/);
});

test('a plain column gets what the source computes from a repair, unless the log lacks it', async () => {
  const plain = 'create table t (id int primary key, net int, gross int)';
  const target = await postgres(plain);
  const logged = await following(rig, await mariadb(times(2) + ROWS), target, ['t']);
  await target.run('update t set gross = 1 where id = 1');
  expect(await logged.repair()).toMatchObject({ found: ['1 different gross'], repaired: 1 });

  const source = await postgres(times(2) + ROWS);
  const unlogged = await following(rig, source, await postgres(plain), ['t']);
  expect(await unlogged.repair()).toMatchObject({ different: 3, repaired: 0 });
  const without = await following(rig, source, await postgres(plain.replace(', gross int', '')), ['t']);
  expect(await without.compare()).toMatchObject(CLEAN);
});
