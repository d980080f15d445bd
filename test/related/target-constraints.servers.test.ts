// Constraints that only the target has, and that are switched off while Rowkeeper writes.
import { describe, expect, test } from 'vitest';
import { startMariadb, startPostgres } from '../../scripts/servers.ts';
import { databasesOn } from '../support/databases.ts';
import { embeddedRuntime } from '../support/runtime.ts';
import { defined, dirtyAtLast, started } from './following.ts';

const rig = embeddedRuntime();
const [postgres, mariadb] = [databasesOn(startPostgres), databasesOn(startMariadb)];

const ACTING = 'on delete cascade on update cascade';
const SHELVES = 'create table shelves (id int primary key)';
const BOOKS = 'create table books (id int primary key, shelf int)';
const SHELVED = `alter table books add foreign key (shelf) references shelves (id) ${ACTING}`;
const ROWS = 'insert into shelves values (1), (2), (3); insert into books values (10, 1), (20, 2), (30, 3)';

describe.each([
  ['PostgreSQL', postgres],
  ['MariaDB', mariadb],
])('a foreign key in %s', (_, database) => {
  const OUTSIDE = `create table bays (shelf int, n int, label varchar(9), primary key (shelf, n), foreign key (shelf) references shelves (id) ${ACTING});
    create table boxes (id int primary key, shelf int, n int, foreign key (shelf, n) references bays (shelf, n) ${ACTING});
    create table signs (id int primary key, shelf int unique, foreign key (shelf) references shelves (id) on delete set null on update cascade);
    create table visits (shelf int, note varchar(9), foreign key (shelf) references shelves (id) ${ACTING})`;
  const OUTSIDE_ROWS = `insert into bays values (1, 1, 'a'), (1, 2, 'b'), (2, 1, 'c'), (3, 1, 'd'); insert into boxes values (1, 1, 2), (2, 2, 1), (3, 3, 1);
    insert into signs values (1, 1), (2, 2), (3, 3); insert into visits values (1, 'a'), (1, 'a'), (2, 'b'), (2, 'b'), (3, null)`;
  const outsideOf = async (one) => {
    const tables = {};
    for (const name of ['bays', 'boxes', 'signs', 'visits'])
      tables[name] = (await one.rows(`select * from ${name}`)).sort();
    return tables;
  };

  // The source has those tables too, though the task does not, so its own keys show what the actions come to.
  async function withOutside() {
    const source = await postgres(`${SHELVES}; ${OUTSIDE}; insert into shelves values (1), (2), (3); ${OUTSIDE_ROWS}`);
    const target = await database(`${SHELVES}; ${OUTSIDE}`);
    const task = await started(rig, source, target, ['shelves']);
    await target.run(OUTSIDE_ROWS);
    return { source, target, task };
  }

  test('acts on tables outside the task, through two levels and on rows without a key', async () => {
    const { source, target, task } = await withOutside();
    for (const sql of [
      'update shelves set id = 9 where id = 1',
      'delete from shelves where id = 2',
      'update shelves set id = 0 where id = 3; update shelves set id = 3 where id = 9; update shelves set id = 9 where id = 0',
      'update shelves set id = 4 where id = 3; insert into shelves values (3)',
      'delete from shelves where id = 4; insert into shelves values (4)',
      'update shelves set id = 5 where id = 9; delete from shelves where id = 5',
    ]) {
      await source.run(sql);
      await task.equals(['shelves']);
      expect(await outsideOf(target), sql).toEqual(await outsideOf(source));
    }
  });

  test('makes no part of an action that a row two levels down forbids, and all of it on a retry', async () => {
    const { source, target, task } = await withOutside();
    await target.run(
      'create table seals (box int, foreign key (box) references boxes (id)); insert into seals values (2)',
    );
    const before = await outsideOf(target);
    await source.run('delete from shelves where id = 2');
    expect(await dirtyAtLast(task)).toEqual({ 'shelves 2': 'foreign-key' });
    expect(await outsideOf(target)).toEqual(before);
    await target.run('delete from seals');
    await task.done(task.retry({ all: true }));
    await task.equals(['shelves']);
    expect(await outsideOf(target)).toEqual(await outsideOf(source));
  });

  test('takes outside rows along with a key change that was dirty at first', async () => {
    const { source, target, task } = await withOutside();
    await target.run('alter table shelves add constraint small check (id < 50)');
    const before = await outsideOf(target);
    await source.run('update shelves set id = 99 where id = 1');
    expect(await dirtyAtLast(task)).toEqual({ 'shelves 99': 'check', 'shelves 1': 'foreign-key' });
    expect(await outsideOf(target)).toEqual(before);
    await target.run('alter table shelves drop constraint small');
    await task.done(task.retry({ all: true }));
    await task.equals(['shelves']);
    expect(await outsideOf(target)).toEqual(await outsideOf(source));
  });

  test.each([
    ['this task', [['shelves', 'books']]],
    ['another task', [['shelves'], ['books']]],
  ])('changes no row of a table that %s writes', async (_, tablesOfTasks) => {
    const [source, target] = [
      await postgres(`${SHELVES}; ${BOOKS}; ${ROWS}`),
      await database(`${SHELVES}; ${BOOKS}; ${SHELVED}`),
    ];
    const tasks = [];
    for (const tables of tablesOfTasks) tasks.push(await started(rig, source, target, tables));
    const [ofShelves, ofBooks = ofShelves] = tasks;
    await source.run('delete from shelves where id = 1; update shelves set id = 9 where id = 2');
    expect(await dirtyAtLast(ofShelves)).toEqual({ 'shelves 1': 'foreign-key', 'shelves 2': 'foreign-key' });
    expect(await target.rows('select * from books order by id')).toEqual(
      await source.rows('select * from books order by id'),
    );

    await source.run('delete from books where id = 10; update books set shelf = 9 where id = 20');
    await ofBooks.done(ofBooks.catchUp());
    await ofShelves.done(ofShelves.retry({ all: true }));
    await ofShelves.equals(['shelves', 'books']);
  });
});

describe('a deferrable constraint', () => {
  const ROOMS =
    'create table rooms (id int primary key); create table stays (id int primary key, room int references rooms, pos int, nights int4range)';
  const STAYS = "insert into rooms values (1); insert into stays values (1, 1, 1, '[1,3)'), (2, 1, 2, '[3,5)')";

  test.each([
    ['unique (pos) deferrable', '23505'],
    ['unique (pos) deferrable initially deferred', '23505'],
    ['exclude using gist (nights with &&) deferrable', '23P01'],
  ])('%s lets rows pass each other, and sets aside only those that clash in the end', async (constraint, code) => {
    const source = await postgres(`${ROOMS}; ${STAYS}; insert into stays values (3, 1, 2, '[4,5)')`);
    const target = await postgres(`${ROOMS}; alter table stays add ${constraint}`);
    const task = await defined(rig, source, target, ['rooms', 'stays']);
    await task.start();
    await task.reaches('stays', { status: 'incremental' });
    expect(await dirtyAtLast(task)).toEqual({ 'stays 3': 'unique' });
    await source.run(`delete from stays where id = 3;
      update stays set pos = 2, nights = '[3,5)' where id = 1; update stays set pos = 1, nights = '[1,3)' where id = 2`);
    await task.equals(['stays']);

    await source.run(
      "insert into stays values (4, 1, 1, '[2,3)'), (5, 1, 7, '[7,9)'), (6, 1, 7, '[8,9)'), (7, 1, 9, '[9,10)')",
    );
    expect(await dirtyAtLast(task)).toEqual({ 'stays 4': 'unique', 'stays 6': 'unique' });
    expect((await task.dirtyRows()).map((row) => row.code)).toEqual([code, code]);
    expect(await target.rows('select id from stays order by id')).toEqual(['1', '2', '5', '7']);
    await source.run('delete from stays where id in (2, 5)');
    await task.done(task.catchUp());
    await task.done(task.retry({ all: true }));
    await task.equals(['stays']);
  });
});

describe('a key from a table outside the task', () => {
  async function withOutside(ddl, rows) {
    const source = await postgres(`${SHELVES}; ${ddl}; insert into shelves values (-1), (1), (2); ${rows}`);
    const target = await postgres(`${SHELVES}; ${ddl}`);
    const task = await started(rig, source, target, ['shelves']);
    await target.run(rows);
    async function expectSameAfter(sql) {
      await source.run(sql);
      await task.equals(['shelves']);
      const [wanted, actual] = await Promise.all([source, target].map((one) => one.rows('select * from outside')));
      expect(actual.sort()).toEqual(wanted.sort());
    }
    return { source, target, task, expectSameAfter };
  }

  test('sets its default, unless that names no parent', async () => {
    const { source, target, task, expectSameAfter } = await withOutside(
      'create table outside (id int primary key, shelf bigint default -1 references shelves on delete set default on update set default)',
      'insert into outside values (1, 1), (2, 2)',
    );
    await expectSameAfter('delete from shelves where id = 1');
    await target.run('alter table outside alter shelf set default 7');
    await source.run('delete from shelves where id = 2');
    expect(await dirtyAtLast(task)).toEqual({ 'shelves 2': 'foreign-key' });
    expect(await target.rows('select shelf from outside order by id')).toEqual(['-1', '2']);
  });

  test('changes a row without a key once, though two keys reach it', async () => {
    const { expectSameAfter } = await withOutside(
      `create table outside (here int references shelves ${ACTING}, there int references shelves on update cascade on delete set null)`,
      'insert into outside values (1, 1), (1, 1), (2, 1)',
    );
    await expectSameAfter('update shelves set id = 5 where id = 1');
    await expectSameAfter('delete from shelves where id = 5');
  });
});
