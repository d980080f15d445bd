import { describe, expect, test } from 'vitest';
import { startMariadb, startPostgres } from '../../scripts/servers.ts';
import { databasesOn } from '../support/databases.ts';
import { expectEqual, from } from '../support/replication.ts';
import { embeddedRuntime, insert, range, refusal, update } from '../support/runtime.ts';
import { dirtyAtLast, expectNoAlert, started } from './following.ts';
import { plainUserOf } from './plain-user.ts';

const rig = embeddedRuntime();
const [postgres, mariadb] = [databasesOn(startPostgres), databasesOn(startMariadb)];

const remove = (table, id) => ({ table, op: 'delete', row: { id } });

async function follow(ddl, rows, tables, { targetDdl = ddl, isPlain = false, ...settings } = {}) {
  const [source, target] = [await postgres(`${rows.before ?? ddl}; ${rows.sql ?? rows}`), await postgres(targetDdl)];
  const task = await rig.define(isPlain ? await plainUserOf(target) : target, tables, { ...from(source), ...settings });
  async function arrives() {
    for (const table of tables) await task.reaches(table, { status: 'incremental' });
    for (const table of tables) await expectEqual(source, target, table);
    await expect.poll(task.causes).toEqual({});
  }
  return { source, target, task, arrives };
}

const LIBRARY = `create table shelves (id int primary key, label varchar(5) unique);
  create table books (id int primary key, shelf int, foreign key (shelf) references shelves (id) on update cascade on delete cascade);
  create table loans (id int primary key, book int, foreign key (book) references books (id) on delete cascade)`;
const SHELVED = `insert into shelves values (1, 'a'), (2, 'b'); insert into books values (10, 1), (20, 2);
  insert into loans values (100, 10), (200, 20)`;
const LIBRARY_TABLES = ['shelves', 'books', 'loans'];

describe.each([
  ['PostgreSQL', postgres],
  ['MariaDB', mariadb],
])('pushed into %s', (_, database) => {
  test('a rejected key change leaves the old row, and its retry moves it with its children', async () => {
    const target = await database(`${LIBRARY}; ${SHELVED}`);
    const task = await rig.start(target, LIBRARY_TABLES);
    await task.send([update('shelves', { id: 9, label: 'too long' }, { id: 1 })]);
    await expect.poll(task.causes).toEqual({ 9: 'too-long', 10: 'foreign-key' });
    expect(await target.rows('select shelf from books order by id')).toEqual(['1', '2']);
    await task.done(task.retry({ tables: ['shelves'], set: { label: 'c' }, confirm: true }));
    await expect.poll(task.causes).toEqual({});
    expect(await target.rows('select shelf from books order by id')).toEqual(['9', '2']);
    expect(await target.rows('select count(*) from loans')).toEqual(['2']);
  });

  const move = (from, id, label) => update('shelves', { id, label }, { id: from });
  test.each([
    ['deleted', [remove('shelves', 1), move(2, 1, 'too long')], 2, [remove('shelves', 1)], []],
    ['moved on', [remove('shelves', 1), move(2, 1, 'too long')], 2, [move(1, 9, 'c')], ['9|c']],
    ['taken by a third row', [move(1, 9, 'a'), remove('shelves', 9)], 1, [move(2, 9, 'b')], ['9|b']],
  ])(
    'no row stays behind when a key with a refused delete and key change is %s',
    async (_, refused, dirty, later, rows) => {
      const target = await database(`${LIBRARY}; ${SHELVED};
      create table pins (shelf int, foreign key (shelf) references shelves (id)); insert into pins values (1)`);
      const task = await rig.start(target, LIBRARY_TABLES);
      await task.send(refused);
      await task.reaches('shelves', { read: 3, dirty });
      await target.run('delete from pins');
      await task.send(later);
      await expect.poll(() => target.rows('select * from shelves')).toEqual(rows);
      await task.reaches('shelves', { dirty: 0 });
    },
  );

  test('a key change onto a key whose delete is dirty takes neither its place nor its children', async () => {
    const target = await database(`${LIBRARY}; ${SHELVED};
      create table pins (shelf int, foreign key (shelf) references shelves (id)); insert into pins values (1)`);
    const task = await rig.start(target, LIBRARY_TABLES);
    await task.send([remove('shelves', 1)]);
    await task.reaches('shelves', { dirty: 1 });
    await target.run('delete from pins');
    await task.send([move(2, 1, 'b')]);
    await expect.poll(() => target.rows('select * from shelves')).toEqual(['1|b']);
    expect(await target.rows('select * from books')).toEqual(['20|1']);
    await task.reaches('shelves', { dirty: 0 });
  });

  test.each([
    ['a second delete of its parent', [2, 2]],
    ['a delete of its grandparent', [1, 2]],
  ])('a row whose move to another parent is dirty outlasts %s', async (_, deleted) => {
    const target = await database(`create table folders (id int primary key, parent int, name varchar(5),
        foreign key (parent) references folders (id) on delete cascade);
      insert into folders values (1, null, 'a'), (2, 1, 'b'), (3, 2, 'c'), (4, 3, 'd')`);
    const task = await rig.start(target, ['folders']);
    const moved = update('folders', { id: 3, parent: null, name: 'too long' });
    await task.send([moved, ...deleted.map((id) => remove('folders', id))]);
    await expect.poll(task.causes).toMatchObject({ 2: 'foreign-key', 3: 'too-long' });
    await task.send([update('folders', { id: 3, parent: null, name: 'e' })]);
    await task.reaches('folders', { dirty: 0 });
    expect(await target.rows('select id, name from folders where id > 1 order by id')).toEqual(['3|e', '4|d']);
  });

  test('the children of dirty parents are refused by the target amid a large batch, and follow', async () => {
    const target = await database(LIBRARY);
    const task = await rig.start(target, LIBRARY_TABLES);
    const shelf = (id) => insert('shelves', { id, label: id % 100 === 0 ? `too long ${id}` : id });
    await task.send(range(300, (id) => [shelf(id), insert('books', { id, shelf: id })]).flat());
    await task.reaches('books', { written: 297, dirty: 3 });
    const { items } = await task.dirty({ table: 'books' });
    expect(items.map(({ code }) => code)).toEqual(Array(3).fill(expect.stringMatching(/23503|1452/)));
    await task.done(task.retry({ tables: ['shelves'], set: { label: null }, confirm: true }));
    await task.reaches('books', { written: 300, dirty: 0 });
  });

  test('a paused child holds up only its children and a delete that would reach it', async () => {
    const target = await database(`${LIBRARY}; ${SHELVED}`);
    const task = await rig.start(target, LIBRARY_TABLES);
    await task.table('books').pause();
    await task.reaches('books', { status: 'paused' });
    await task.send([
      update('books', { id: 10, shelf: 2 }),
      insert('shelves', { id: 3, label: 'c' }),
      remove('shelves', 1),
      insert('loans', { id: 101, book: 10 }),
    ]);
    await task.reaches('shelves', { written: 1, held: 1, waitingFor: ['books'] });
    await task.reaches('loans', { written: 0, held: 1, waitingFor: ['books'] });
    await task.table('books').start();
    await task.reaches('loans', { written: 1, held: 0, waitingFor: [] });
    await task.reaches('shelves', { written: 2 });
    expect(await target.rows('select id from loans order by id')).toEqual(['100', '101', '200']);
  });

  test('tables join a lane, and leave it, with their held changes in order', async () => {
    const target =
      await database(`create table shelves (id int primary key); create table books (id int primary key, shelf int);
      insert into shelves values (1); insert into books values (10, 1)`);
    const task = await rig.start(target, ['shelves', 'books']);
    await task.table('books').pause();
    await task.reaches('books', { status: 'paused' });
    await task.send([insert('shelves', { id: 2 }), update('books', { id: 10, shelf: 2 })]);
    await task.reaches('shelves', { written: 1 });
    await target.run(
      'alter table books add constraint shelved foreign key (shelf) references shelves (id) on delete cascade',
    );
    await task.send([remove('shelves', 1)]);
    await task.reaches('shelves', { held: 1, waitingFor: ['books'] });
    await task.table('books').start();
    await task.reaches('shelves', { written: 2, held: 0 });
    expect(await target.rows('select * from books')).toEqual(['10|2']);

    await target.run('alter table books drop constraint shelved');
    await task.table('shelves').pause();
    await task.reaches('shelves', { status: 'paused' });
    await task.send([insert('books', { id: 11, shelf: 2 })]);
    await task.reaches('books', { written: 2 });
    await task.send([insert('shelves', { id: 3 }), insert('books', { id: 12, shelf: 3 })]);
    await task.reaches('books', { written: 3, dirty: 0 });
  });
});

test('a delete that was dirty does not clear the references to a row that has taken its key', async () => {
  const ddl = `create table shelves (id int primary key);
    create table books (id int primary key, shelf int, foreign key (shelf) references shelves (id) on update cascade on delete set null)`;
  const source = await mariadb(
    `${ddl}; insert into shelves values (1), (2); insert into books values (10, 1), (20, 2)`,
  );
  const target = await postgres(`${ddl}; create table pins (shelf int references shelves)`);
  const task = await started(rig, source, target, ['shelves', 'books']);
  await target.run('insert into pins values (1)');
  await source.run('begin; update shelves set id = 9 where id = 1; delete from shelves where id = 9; commit');
  expect(await dirtyAtLast(task)).toEqual({ 'shelves 1': 'foreign-key' });
  await source.run('update shelves set id = 1');
  await task.equals(['shelves', 'books']);
  expect(await target.rows('select * from books order by id')).toEqual(['10|NULL', '20|1']);
});

test('keys that are swapped under a child which stays make nothing dirty', async () => {
  const ddl = `create table shelves (id int primary key, label text unique);
    create table books (id int primary key, shelf int references shelves deferrable initially deferred)`;
  const rows = "insert into shelves values (1, 'a'), (2, 'b'); insert into books values (10, 2)";
  const { source, task, arrives } = await follow(ddl, rows, ['shelves', 'books']);
  await task.start();
  await arrives();
  await rig.pass(60);
  await source.run(`update shelves set id = 99 where id = 1; update shelves set id = 1 where id = 2;
    update shelves set id = 2 where id = 99`);
  await task.reaches('shelves', { read: 8 });
  expect(await task.causes()).toEqual({});
  await arrives();
});

test.each([
  ['as a replica', false, LIBRARY],
  ['without special rights', true, LIBRARY.replaceAll(/ on \w+ cascade| unique/g, '')],
])('thousands of keys change at once, %s', async (_, isPlain, ddl) => {
  const rows = `insert into shelves select n, n from generate_series(1, 2000) n; insert into books select n, n from generate_series(1, 2000) n;
    insert into loans select n, n from generate_series(1, 2000) n; create index on books (shelf)`;
  const { source, task, arrives } = await follow(LIBRARY, rows, LIBRARY_TABLES, {
    isPlain,
    targetDdl: `${ddl}; create index on books (shelf)`,
  });
  await task.start();
  await arrives();
  await source.run('update shelves set id = id + 5000');
  await arrives();
  await expectNoAlert(rig, task);
});

test('keys that are declared on partitions join their root to the lane', async () => {
  const ddl = `create table payers (id int primary key);
    create table payments (id int, month int, payer int, primary key (id, month)) partition by list (month);
    create table january partition of payments (foreign key (payer) references payers) for values in (1);
    create table february partition of payments for values in (2)`;
  const rows = 'insert into payers values (1); insert into payments values (1, 1, 1), (2, 2, 404)';
  const { source, task, arrives } = await follow(ddl, rows, ['payments', 'payers']);
  await task.start();
  await arrives();
  await source.run(
    'begin; insert into payers values (2); update payments set payer = 2, month = 3 - month; delete from payers where id = 1; commit',
  );
  await arrives();
  expect((await task.done(task.resync({ confirm: true }))).status).toBe('done');
  await arrives();
  await expectNoAlert(rig, task);
});

describe('tables that refer to each other', () => {
  const teams = (nullable) => `create table teams (id int primary key, captain int ${nullable});
    create table players (id int primary key, team int not null)`;
  const KEYS =
    'alter table teams add foreign key (captain) references players; alter table players add foreign key (team) references teams';
  const cycle = (nullable, settings) =>
    follow(
      `${teams(nullable)}; ${KEYS}`,
      {
        before: teams(nullable),
        sql: `insert into teams select n, 2501 - n from generate_series(1, 2500) n; insert into players select n, n from generate_series(1, 2500) n; ${KEYS}`,
      },
      ['teams', 'players'],
      { dirtyThreshold: 5, ...settings },
    );

  test.each(['null', 'not null'])('through a key that is %s are copied as a replica', async (nullable) => {
    const { task, arrives } = await cycle(nullable);
    await task.start();
    await arrives();
    expect((await task.done(task.resync({ confirm: true }))).status).toBe('done');
    await arrives();
    await expectNoAlert(rig, task);
  });

  test.each(['null', 'not null'])('through a key that is %s are refused without that right', async (nullable) => {
    const { task } = await cycle(nullable, { isPlain: true });
    expect((await refusal(task.start())).message).toMatch(/GRANT SET ON PARAMETER session_replication_role TO plain/);
  });
});

test.each([
  ['with every right', false, 'cascade'],
  ['without special rights', true, 'no action'],
])('unique values that are swapped before the copy reaches them arrive, %s', async (_, isPlain, action) => {
  const ddl = `create table tracks (id int primary key, pos int not null unique check (pos > 0));
    create table plays (id int primary key, track int references tracks on delete ${action})`;
  const rows = 'insert into tracks values (1, 1), (2, 2), (3, 3); insert into plays values (1, 1), (2, 2), (3, 3)';
  const { source, task, arrives } = await follow(ddl, rows, ['tracks', 'plays'], { isPlain });
  await task.table('tracks').pause();
  await task.start();
  const moves = [
    [1, 9],
    [2, 1],
    [3, 2],
    [1, 3],
    [3, 8],
    [2, 2],
    [3, 1],
    [1, 7],
    [2, 3],
    [1, 2],
    [3, 9],
  ];
  for (const [id, pos] of moves) await source.run(`update tracks set pos = ${pos} where id = ${id}`);
  await task.reaches('tracks', { held: moves.length });
  await task.table('tracks').start();
  await task.reaches('tracks', { status: 'incremental', held: 0 });
  await rig.pass(6);
  await arrives();
  await expectNoAlert(rig, task);
});

describe('triggers', () => {
  const TALLY =
    'create table tally (id int primary key, n int); create table votes (id int primary key, tally int references tally)';
  const trigger = (name, statement) => `
    create function ${name}() returns trigger language plpgsql as $$ begin ${statement}; return new; end $$;
    create trigger ${name} after insert on votes for each row execute function ${name}()`;
  const SHARED = `${TALLY}; ${trigger('count_vote', 'update public.tally set n = n + 1')}`;
  const OWN = `create table seen (id int); ${trigger('note_vote', 'insert into public.seen values (new.id)')}`;
  const VOTED = 'insert into tally values (1, 0); insert into votes values (1, 1)';

  test.each([
    ['that only the target has', TALLY],
    ['whose name the source gives to another function', SHARED.replace('trigger count_vote', 'trigger note_vote')],
  ])('one %s fires, once for each row', async (_, ddl) => {
    const { source, target, task, arrives } = await follow(ddl, VOTED, ['tally', 'votes'], {
      targetDdl: `${TALLY}; ${OWN}`,
    });
    await task.start();
    await arrives();
    await source.run('insert into votes values (2, 1)');
    await arrives();
    expect(await target.rows('select id from seen order by id')).toEqual(['1', '2']);
  });

  test('both kinds in one lane are refused, until the target’s own is enabled always', async () => {
    const { source, target, task, arrives } = await follow(SHARED, VOTED, ['tally', 'votes'], {
      targetDdl: `${SHARED}; ${OWN}`,
    });
    expect((await refusal(task.start())).message).toMatch(/votes\.count_vote.*votes\.note_vote.*target\.triggers/s);
    await target.run('alter table votes enable always trigger note_vote');
    await task.start();
    await arrives();
    await source.run('insert into votes values (2, 1)');
    await arrives();
    expect(await target.rows('select id from seen order by id')).toEqual(['1', '2']);
  });

  test('MySQL cannot skip one, and says so at the start', async () => {
    const ddl =
      'create table votes (id int primary key, n int); create trigger doubling before insert on votes for each row set new.n = 2 * new.n';
    const [source, target] = [await mariadb(ddl), await mariadb(ddl)];
    const task = await rig.define(target, ['votes'], { source: { type: 'mysql', url: source.url, changes: 'binlog' } });
    expect((await refusal(task.start())).message).toMatch(/votes\.doubling.*target\.triggers/s);
  });
});

test('a deferrable unique constraint is judged with the whole transaction, and a deferrable key is refused', async () => {
  const ddl = 'create table t (id int primary key, pos int unique deferrable)';
  const { source, task, arrives } = await follow(ddl, 'insert into t select n, n from generate_series(1, 300) n', [
    't',
  ]);
  await task.start();
  await arrives();
  await source.run('update t set pos = 301 - pos');
  await arrives();
  expect((await task.get()).counters).toMatchObject({ written: 600, superseded: 0 });

  const shifting = await follow('create table t (id int primary key deferrable)', 'insert into t values (1)', ['t']);
  expect((await refusal(shifting.task.start())).message).toMatch(/is deferrable.*ALTER TABLE/s);
});
