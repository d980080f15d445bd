// A PostgreSQL login that may not write as a replica.
import { expect, test } from 'vitest';
import { startMariadb, startPostgres } from '../../scripts/servers.ts';
import { databasesOn } from '../support/databases.ts';
import { embeddedRuntime, refusal } from '../support/runtime.ts';
import { defined, dirtyAtLast, expectNoAlert, started } from './following.ts';

const rig = embeddedRuntime();
const [postgres, mariadb] = [databasesOn(startPostgres), databasesOn(startMariadb)];

const PLAIN = { isPlain: true };
const ACTING = 'on delete cascade on update cascade';
const library = (shelved = '', lent = '') => `create table shelves (id int primary key, label varchar(9));
  create table books (id int primary key, shelf int, constraint shelved foreign key (shelf) references shelves (id) ${shelved});
  create table loans (id int primary key, book int, constraint lent foreign key (book) references books (id) ${lent})`;
const ROWS = `insert into shelves values (1, 'a'), (2, 'b'), (3, 'c'); insert into books values (10, 1), (20, 2), (30, 3);
  insert into loans values (100, 10), (200, 20), (300, 30)`;
const TABLES = ['shelves', 'books', 'loans'];
const CASCADING =
  'update shelves set id = 9 where id = 1; delete from shelves where id = 2; update books set id = 31 where id = 30';

const grantsIn = (message) => message.match(/GRANT SET ON PARAMETER[^;]*;/g);
const dropsIn = (message) => message.match(/ALTER TABLE \S+ DROP CONSTRAINT[^;]*;/g).sort();

test('is served where no key acts', async () => {
  const [source, target] = [await postgres(`${library()}; ${ROWS}`), await postgres(library())];
  const task = await started(rig, source, target, TABLES, PLAIN);
  await source.run(`insert into shelves values (4, 'd'); update books set shelf = 4 where id = 10; update shelves set id = 9 where id = 1;
    delete from loans where id = 200; delete from books where id = 20; delete from shelves where id = 2;
    insert into shelves values (2, 'b'); insert into books values (20, 2)`);
  await task.equals(TABLES);
  await expectNoAlert(rig, task);
});

test.each([
  ['PostgreSQL', postgres],
  ['MariaDB', mariadb],
])('gets the cascades of %s where its own keys have no action', async (_, database) => {
  const [source, target] = [await database(`${library(ACTING, ACTING)}; ${ROWS}`), await postgres(library())];
  const task = await started(rig, source, target, TABLES, PLAIN);
  await source.run(CASCADING);
  await task.equals(TABLES);
  await expectNoAlert(rig, task);
});

test('gets the cascaded key change of a parent that has a unique value', async () => {
  const UNIQUE = 'alter table shelves add unique (label)';
  const source = await mariadb(`${library(ACTING, ACTING)}; ${UNIQUE}; ${ROWS}`);
  const task = await started(rig, source, await postgres(`${library()}; ${UNIQUE}`), TABLES, PLAIN);
  for (const sql of [
    'update shelves set id = 9 where id = 1',
    'begin; update shelves set id = id + 20; update shelves set id = id + 20; commit',
  ]) {
    await source.run(sql);
    expect(await dirtyAtLast(task)).toEqual({});
    await task.equals(TABLES);
  }
});

test('has a bad row set aside with its children, which follow it', async () => {
  const [source, target] = [await postgres(`${library()}; ${ROWS}`), await postgres(library())];
  const task = await started(rig, source, target, TABLES, PLAIN);
  await target.run("alter table shelves add constraint known check (label <> 'bad')");
  await source.run("insert into shelves values (4, 'bad'), (5, 'e'); insert into books values (40, 4), (50, 5)");
  expect(await dirtyAtLast(task)).toEqual({ 'shelves 4': 'check', 'books 40': 'foreign-key' });
  await target.run('alter table shelves drop constraint known');
  await task.done(task.retry({ tables: ['shelves'] }));
  await expect.poll(task.states).toEqual([]);
  await task.equals(TABLES);
});

test.each([
  ['the GRANT', grantsIn, ['lent', 'nodes_up_fkey', 'shelved']],
  ['the statements that drop just those keys', dropsIn, ['lent']],
])('is refused once where keys act or form a cycle, and served after %s', async (_, statementsIn, keysLeft) => {
  const ddl = `${library(ACTING)}; create table nodes (id int primary key, up int references nodes)`;
  const [source, target] = [
    await postgres(`${ddl}; ${ROWS}; insert into nodes values (1, 2), (2, 1)`),
    await postgres(ddl),
  ];
  const tables = [...TABLES, 'nodes'];
  const task = await defined(rig, source, target, tables, PLAIN);
  const { message } = await refusal(task.start());
  expect(grantsIn(message)).toEqual([`GRANT SET ON PARAMETER session_replication_role TO ${task.user};`]);
  expect(dropsIn(message)).toEqual([
    'ALTER TABLE public.books DROP CONSTRAINT shelved;',
    'ALTER TABLE public.nodes DROP CONSTRAINT nodes_up_fkey;',
  ]);
  await target.run(statementsIn(message).join(''));
  await task.start();
  await expect.poll(task.states).toEqual([]);
  await source.run(
    'update shelves set id = 9 where id = 1; delete from loans where id = 200; delete from shelves where id = 2',
  );
  await task.equals(tables);
  expect(await target.rows("select conname from pg_constraint where contype = 'f' order by 1")).toEqual(keysLeft);
});

test('holds the tables of an acting key that comes later, and only those, until the GRANT', async () => {
  const NOTES = 'create table notes (id int primary key)';
  const source = await postgres(`${library(ACTING, ACTING)}; ${NOTES}; ${ROWS}`);
  const target = await postgres(`${library()}; ${NOTES}`);
  const task = await started(rig, source, target, [...TABLES, 'notes'], PLAIN);
  await target.run(
    `alter table books drop constraint shelved, add constraint shelved foreign key (shelf) references shelves ${ACTING}`,
  );
  await source.run(`${CASCADING}; insert into notes values (1)`);
  await task.reaches('notes', { status: 'incremental', written: 1 });
  await task.reaches('shelves', { status: 'retrying', held: 2, dirty: 0 });
  const { error } = await task.table('shelves').get();
  expect(dropsIn(error)).toEqual(['ALTER TABLE public.books DROP CONSTRAINT shelved;']);
  expect(await target.rows('select * from books order by id')).toEqual(['10|1', '20|2', '30|3']);

  await target.run(grantsIn(error).join(''));
  await expect.poll(() => rig.pass(60).then(task.states)).toEqual([]);
  await task.equals([...TABLES, 'notes']);
});
