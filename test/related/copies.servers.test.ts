// The full sync of rows that refer to each other, and long chains of them.
import { describe, expect, test } from 'vitest';
import { startMariadb, startPostgres } from '../../scripts/servers.ts';
import { behindWire, databasesOn } from '../support/databases.ts';
import { embeddedRuntime, range } from '../support/runtime.ts';
import { defined, dirtyAtLast, expectNoAlert, started } from './following.ts';

const rig = embeddedRuntime();
const [postgres, mariadb] = [databasesOn(startPostgres), databasesOn(startMariadb)];

const recordingInPostgres = (table) => `
  create or replace function record() returns trigger language plpgsql as $$
    begin insert into public.writes values (tg_table_name, lower(tg_op), new.id, new.other); return null; end $$;
  create trigger record after insert or update or delete on ${table} for each row execute function record();
  alter table ${table} enable always trigger record`;
const recordingInMysql = (table) =>
  ['insert', 'update', 'delete']
    .map((op) => {
      const row = op === 'delete' ? 'old' : 'new';
      return `create trigger ${table}_${op} after ${op} on ${table} for each row insert into writes values ('${table}', '${op}', ${row}.id, ${row}.other)`;
    })
    .join(';');

describe.each([
  ['PostgreSQL', postgres, recordingInPostgres],
  ['MariaDB', mariadb, recordingInMysql],
])('into %s', (_, database, recording) => {
  test('rows that refer to later rows, or in a cycle, are each written once with their true values', async () => {
    const referring = { nodes: 'nodes', teams: 'players', players: 'teams' };
    const tables = Object.keys(referring);
    const each = (make) => tables.map(make).join(';');
    const ddl = each((name) => `create table ${name} (id int primary key, other int not null)`);
    const keys = each((name) => `alter table ${name} add foreign key (other) references ${referring[name]} (id)`);
    const source = await postgres(
      `${ddl}; ${each((name) => `insert into ${name} select n, 3001 - n from generate_series(1, 3000) n`)}; ${keys}`,
    );
    const target = await database(
      `${ddl}; ${keys}; create table writes (name text, op text, id int, other int); ${each(recording)}`,
    );
    const task = await started(rig, source, target, tables, { dirtyThreshold: 1 });
    await task.equals(tables);
    const once = tables.map((name) => `select '${name}', 'insert', id, other from ${name}`).join(' union all ');
    expect((await target.rows('select * from writes')).sort()).toEqual((await source.rows(once)).sort());
    await expectNoAlert(rig, task);
  });

  test('a row that lacks its parent in the end is taken out with its descendants, and follows the parent', async () => {
    const ddl = `create table shelves (id int primary key); create table books (id int primary key, shelf int, sequel_of int);
      create table loans (id int primary key, book int)`;
    const source = await postgres(`${ddl}; insert into shelves values (1);
      insert into books values (10, 1, null), (20, 2, null), (21, 1, 20), (22, 1, 21); insert into loans values (100, 10), (220, 22)`);
    const target = await database(`${ddl}; alter table books add foreign key (shelf) references shelves (id);
      alter table books add foreign key (sequel_of) references books (id); alter table loans add foreign key (book) references books (id) on delete cascade`);
    const tables = ['shelves', 'books', 'loans'];
    const task = await defined(rig, source, target, tables);
    await task.start();
    for (const table of tables) await task.reaches(table, { status: 'incremental' });
    expect(await target.rows('select id from books union all select id from loans order by 1')).toEqual(['10', '100']);
    const waiting = ['books 20', 'books 21', 'books 22', 'loans 220'];
    expect(await dirtyAtLast(task)).toEqual(Object.fromEntries(waiting.map((row) => [row, 'foreign-key'])));
    await task.reaches('books', { read: 4, written: 1, dirty: 3 });

    await source.run('insert into shelves values (2)');
    await expect.poll(task.states).toEqual([]);
    await task.equals(tables);
  });
});

test('a resync does not count a row whose parent came before its end', async () => {
  const ddl = 'create table shelves (id int primary key); create table books (id int primary key, shelf int)';
  const source = await postgres(`${ddl}; insert into shelves values (1); insert into books values (10, 1), (20, 2)`);
  const target = await postgres(`${ddl}; alter table books add foreign key (shelf) references shelves`);
  const task = await defined(rig, source, target, ['shelves', 'books'], { isPlain: true });
  await task.start();
  await task.reaches('books', { status: 'incremental', dirty: 1 });
  // The first copy's quiet retries must be over.
  await rig.pass(400);
  // The parent is committed after its own table's copy, while that of its child is being written.
  await target.run(`create function stall() returns trigger language plpgsql as $$
      begin perform pg_advisory_xact_lock_shared(1); return new; end $$;
    create trigger stall before insert on books for each row execute function stall(); select pg_advisory_lock(1)`);
  const resync = await task.resync({ confirm: true });
  await expect
    .poll(() => target.rows("select 1 from pg_locks where locktype = 'advisory' and objid = 1 and not granted"))
    .not.toEqual([]);
  await source.run('insert into shelves values (2)');
  await target.run('select pg_advisory_unlock(1)');
  expect((await task.wait(resync)).result).toMatchObject({ stillDirty: 0 });
  await task.equals(['shelves', 'books']);
});

describe('a chain below one bad row costs no more than its length', () => {
  const NODES = 'create table nodes (id int primary key, up int references nodes, n int); create index on nodes (up)';
  const chain = (length) =>
    `insert into nodes values ${range(length, (id) => `(${id}, ${id === 1 ? 'null, -1' : `${id - 1}, 0`})`)}`;
  const POSITIVE = 'alter table nodes add constraint positive check (n >= 0)';

  /** Bytes to and from the target, which no load on the machine changes as it does a time. */
  async function costOf(length, { atSource, atTarget, breaking, mending }) {
    const source = await postgres(`${NODES}; ${atSource?.(length) ?? ''}`);
    const target = await behindWire(await postgres(`${NODES}; ${atTarget}`));
    const task = await defined(rig, source, target, ['nodes'], { dirtyThreshold: 5000 });
    await task.start();
    await task.reaches('nodes', { status: 'incremental' });
    await breaking?.(source, target, length);
    await task.done(task.catchUp());
    expect((await task.table('nodes').get()).counters.dirty).toBe(length);
    await target.run(mending);
    await task.done(task.retry({ all: true }));
    await task.equals(['nodes']);
    return target.sent.length + target.receivedBytes;
  }

  const DROP = 'alter table nodes drop constraint positive';
  test.each([
    ['in a copy', { atSource: chain, atTarget: POSITIVE, mending: DROP }],
    ['as inserts', { atTarget: POSITIVE, breaking: (source, _, length) => source.run(chain(length)), mending: DROP }],
    [
      'as deletes',
      {
        atSource: chain,
        atTarget: 'create table pins (node int references nodes)',
        async breaking(source, target, length) {
          await target.run(`insert into pins values (${length})`);
          await source.run('delete from nodes');
        },
        mending: 'delete from pins',
      },
    ],
  ])('%s', async (_, story) => {
    const [short, long] = [await costOf(250, story), await costOf(1000, story)];
    expect(long / short).toBeLessThan(5);
  });
});
