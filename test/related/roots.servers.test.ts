import { describe, expect, test } from 'vitest';
import { startMariadb, startPostgres } from '../../scripts/servers.ts';
import { databasesOn } from '../support/databases.ts';
import { embeddedRuntime, insert, range } from '../support/runtime.ts';
import { following } from '../support/verify.ts';

const rig = embeddedRuntime();
const postgres = databasesOn(startPostgres);

const ticketsOf = (width) => `create table people (id int primary key, code varchar(9) unique, name varchar(${width}));
  create table tickets (id int primary key, owner int, title varchar(${width}), foreign key (owner) references people (id));
  create table replies (id int primary key, ticket int, author varchar(9),
    foreign key (ticket) references tickets (id), foreign key (author) references people (code));`;
const TABLES = ['people', 'tickets', 'replies'];

/** Each dirty row with what it waits for, its root, and how many wait for it. */
async function waitsOf(task) {
  const rows = await task.dirtyRows();
  const nameOf = (id) =>
    rows.filter((row) => row.id === id).map(({ table, key }) => `${table.split('.').at(-1)} ${key.id}`)[0];
  const told = ({ id, waitsFor, rootId, waiting }) => [
    nameOf(id),
    [waitsFor && (nameOf(waitsFor.id) ?? `absent ${Object.values(waitsFor.key)}`), nameOf(rootId) ?? null, waiting],
  ];
  return Object.fromEntries(rows.map(told));
}

describe.each([
  ['PostgreSQL', postgres],
  ['MariaDB', databasesOn(startMariadb)],
])('into %s', (_, database) => {
  test('rows from a log name their parent, their child, or the holder of their value', async () => {
    const source = await postgres(
      `${ticketsOf(99)} insert into people values (1, 'a', ''), (2, 'b', ''), (3, 'c', ''); insert into tickets values (9, 1, '')`,
    );
    const task = await following(rig, source, await database(ticketsOf(3)), TABLES);
    await source.run(`insert into people values (5, 'e', 'too long'); insert into tickets values (1, 5, '');
      insert into replies values (1, 1, null), (2, null, 'e');
      update tickets set owner = 2, title = 'too long' where id = 9; delete from people where id = 1;
      update people set code = 'x', name = 'too long' where id = 3; insert into people values (4, 'c', '')`);
    await expect
      .poll(() => waitsOf(task))
      .toEqual({
        'people 5': [null, null, 3],
        'tickets 1': ['people 5', 'people 5', 1],
        'replies 1': ['tickets 1', 'people 5', 0],
        'replies 2': ['people 5', 'people 5', 0],
        'tickets 9': [null, null, 1],
        'people 1': ['tickets 9', 'tickets 9', 0],
        'people 3': [null, null, 1],
        'people 4': ['people 3', 'people 3', 0],
      });
    const [first, second, third] = (await task.summary()).items;
    expect(first).toMatchObject({ table: 'public.people', cause: 'too-long', count: 2, roots: 2, waiting: 4 });
    expect([second.waiting, third.waiting]).toEqual([1, undefined]);
  });

  test('pushed rows follow their root out of an abort, and one whose parent never came has none', async () => {
    const target = await database(ticketsOf(3));
    const task = await rig.start(target, TABLES, { dirtyThreshold: 10, retry: { enabled: false } });
    const tickets = range(30, (id) => insert('tickets', { id, owner: id === 30 ? 6 : 5 }));
    await task.send([insert('people', { id: 5, name: 'too long' }), ...tickets]);
    await task.reaches('tickets', { status: 'aborted', dirty: 30 });
    expect(await waitsOf(task)).toMatchObject({ 'people 5': [null, null, 29], 'tickets 30': ['absent 6', null, 0] });
    const ids = [(await task.summary()).items[0].rootId];
    await task.done(task.retry({ ids, set: { name: 'Ann', code: 'far too long' } }));
    expect(await task.dirtyRow(ids[0])).toMatchObject({
      column: 'name',
      correctionError: expect.stringMatching(/long/),
    });
    expect((await task.summary()).items[0]).toMatchObject({ column: 'name', waiting: 29 });
    await task.done(task.retry({ ids, set: { name: 'Ann' } }));
    await task.reaches('tickets', { status: 'incremental', written: 29, dirty: 1 });
  });
});

test('a key of two columns is found as the list shows it', async () => {
  const task = await rig.start(
    await postgres('create table t (region text, id int, v int, primary key (region, id))'),
    ['t'],
  );
  await task.send(
    [
      ['eu', 7],
      ['eu', 8],
      ['a, b', 7],
    ].map(([region, id]) => insert('t', { region, id, v: 'x' })),
  );
  await task.reaches('t', { dirty: 3 });
  for (const key of ['eu, 7', 'EU,7', 'a, b, 7']) expect((await task.dirty({ key })).total, key).toBe(1);
});
