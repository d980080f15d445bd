import { expect, test } from 'vitest';
import { startMariadb, startPostgres } from '../../../scripts/servers.ts';
import { databasesOn } from '../../support/databases.ts';
import { embeddedRuntime, insert } from '../../support/runtime.ts';

const rig = embeddedRuntime();
const [postgres, mariadb] = [databasesOn(startPostgres), databasesOn(startMariadb)];

async function remediesFor(database, rows) {
  const task = await rig.start(database, ['t']);
  await task.send(rows.map((row, at) => insert('t', { id: at + 2, ...row })));
  await task.reaches('t', { dirty: rows.length });
  return (await task.summary({ remedies: true })).items.map(({ remedy }) => remedy);
}

test("MySQL's remedies keep the rest of a column, and do not undo each other in any order", async () => {
  const db =
    await mariadb(`create table t (id int primary key, name varchar(5) collate utf8mb4_bin not null default 'anon' comment 'is NOT NULL',
    code varchar(5) unique, n int unsigned not null default 7) character set latin1; insert into t (id, name) values (1, '中文')`);
  const definition = async () => (await db.rows('show create table t'))[0];
  const mended = (await definition())
    .replaceAll('varchar(5)', 'varchar(255)')
    .replaceAll(' NOT NULL DEFAULT', ' DEFAULT');
  const remedies = await remediesFor(db, [{ name: 'too long' }, { name: null }, { code: 'too long' }, { n: null }]);
  for (const order of [remedies, remedies.toReversed()]) {
    for (const remedy of order) await db.run(remedy);
    expect(await definition()).toBe(mended);
  }
  expect(await db.rows('select name from t')).toEqual(['中文']);
});

test("PostgreSQL's remedy keeps a column's collation and default", async () => {
  const db = await postgres(`create table t (id int primary key, v varchar(2) collate "C" default 'x')`);
  for (const remedy of await remediesFor(db, [{ v: 'too long' }])) await db.run(remedy);
  await db.run('insert into t (id) values (1)');
  expect(await db.rows('select v, pg_typeof(v), pg_collation_for(v) from t')).toEqual(['x|text|"C"']);
});
