// The names that created tables and their columns get.
import { expect, test } from 'vitest';
import { startMariadb, startPostgres } from '../../../scripts/servers.ts';
import { databasesOn } from '../../support/databases.ts';
import { from } from '../../support/replication.ts';
import { embeddedRuntime, refusal } from '../../support/runtime.ts';
import { CLEAN, following } from '../../support/verify.ts';

const rig = embeddedRuntime();
const [mariadb, postgres] = [startMariadb, startPostgres].map(databasesOn);

const lowering = ({ type, url }) => ({ target: { type, url, names: 'lower' } });
const problemsOf = async (task) => (await refusal(task.start())).problems.join();

test('lower-case names hold for columns that come later or are renamed, with and without rules', async () => {
  const source = await mariadb(`create table Plain (Id int primary key, OldName int); insert into Plain values (1, 1);
    create table Ruled like Plain; insert into Ruled values (1, 1)`);
  const target = await postgres('');
  const tables = ['Plain', { source: 'Ruled', target: 'Raw_*', rename: { Id: 'Key' } }];
  const task = await following(rig, source, target, tables, { ...lowering(target), schemaChanges: 'apply' });
  for (const name of ['Plain', 'Ruled'])
    await source.run(
      `alter table ${name} rename column OldName to NewName, add LateComer int; insert into ${name} values (2, 2, 2)`,
    );
  for (const sql of ['select id, newname, latecomer from plain', 'select "Key", newname, latecomer from "Raw_ruled"'])
    await expect
      .poll(() => target.rows(`${sql} order by 1`).catch(String))
      .toEqual(await source.rows('select * from Plain order by 1'));
  expect(await task.compare()).toMatchObject(CLEAN);
});

test.each([
  ['PostgreSQL', postgres, ['"dot.ted"', 'sales."or.ders"', '"raw_a.b"']],
  ['MariaDB', mariadb, ['`dot.ted`', '`or.ders`', '`raw_a.b`']],
])('a table keeps the dot in its name in %s', async (_, database, targets) => {
  const names = ['"dot.ted"', 'sales."or.ders"', '"a.b"'];
  const each = (statement) => names.map(statement).join(';');
  const source = await postgres(
    `create schema sales; ${each((name) => `create table ${name} as select 1 as id; alter table ${name} add primary key (id)`)}`,
  );
  const target = await database('');
  const task = await rig.start(target, ['*', { source: '"a.b"', target: 'raw_*' }], from(source));
  await source.run(each((name) => `insert into ${name} values (2)`));
  await task.done(task.catchUp());
  for (const name of targets) expect(await target.rows(`select id from ${name} order by 1`)).toEqual(['1', '2']);
  expect((await task.done(task.verify())).result).toMatchObject({ missing: 0, extra: 0, different: 0 });
});

test('a MySQL table keeps the dot in its name', async () => {
  const source = await mariadb('create table `dot.ted` (id int primary key); insert into `dot.ted` values (1)');
  const target = await postgres('');
  const task = await rig.start(target, ['*'], from(source));
  await source.run('insert into `dot.ted` values (2)');
  await task.done(task.catchUp());
  expect(await target.rows('select id from "dot.ted" order by 1')).toEqual(['1', '2']);
});

test.each([
  ['create table t (id int primary key, "Name" text, name text)', 't', /In lower case, the column .*Name.*rename/],
  ['create table t (id int primary key)', { source: 't', types: { ident: 'uuid' } }, /types.* of t names .*ident/],
  ['create table "dot.ted" (id int primary key)', 'dot.ted', /source.* as public\.dot\.ted/],
  ['create schema "a.b"; create table "a.b".t (id int primary key)', '*', /schema or database with a dot/],
])('a start is refused after: %s', async (ddl, table, expected) => {
  const [source, target] = [await postgres(ddl), await postgres('')];
  expect(await problemsOf(await rig.define(target, [table], { ...from(source), ...lowering(target) }))).toMatch(
    expected,
  );
});
