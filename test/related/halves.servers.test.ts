// Debezium sends a key change as a delete and a create. The target's keys are on, so the delete alone would cascade.
import { describe, expect, test } from 'vitest';
import { startMariadb, startPostgres } from '../../scripts/servers.ts';
import { databasesOn } from '../support/databases.ts';
import { from } from '../support/replication.ts';
import { embeddedRuntime } from '../support/runtime.ts';

const rig = embeddedRuntime();
const [postgres, mariadb] = [databasesOn(startPostgres), databasesOn(startMariadb)];

const LIBRARY = `create table shelves (id int primary key, label varchar(9));
  create table books (id int primary key, shelf int, foreign key (shelf) references shelves (id) on update cascade on delete cascade);
  insert into shelves values (1, 'a'), (2, 'b'), (3, 'c'); insert into books values (10, 1), (20, 2)`;
const CONTENTS = 'select shelves.id, label, books.id from shelves left join books on shelf = shelves.id order by 1';

describe.each([
  ['PostgreSQL', postgres, (at) => ({ connector: 'postgresql', schema: 'shop', lsn: at })],
  ['MySQL', mariadb, (at) => ({ connector: 'mysql', db: 'shop', file: 'bin.000001', pos: 4, row: at })],
])('from and into %s', (_, database, placeOf) => {
  const event = (op, at, row) => ({ op, ...row, source: { ...placeOf(at), table: 'shelves' } });
  const deleted = (id, at) => event('d', at, { before: { id } });
  const created = (id, label, at) => event('c', at, { after: { id, label } });
  const TOMBSTONE = { payload: null };

  /** The source is only the judge. The task knows nothing of it. */
  async function sourceAfter(sql) {
    const [source, target] = [await database(`${LIBRARY}; ${sql}`), await database(LIBRARY)];
    const task = await rig.start(target, ['shelves', 'books'], { format: 'debezium' });
    async function send(...events) {
      await task.send(events.map((one) => JSON.stringify(one)).join('\n'));
      await rig.runtime.settle();
    }
    async function arrives(counters) {
      await task.reaches('shelves', { held: 0, dirty: 0, drift: null, health: 'ok', ...counters });
      expect(await target.rows(CONTENTS)).toEqual(await source.rows(CONTENTS));
    }
    return { task, send, arrives, books: () => target.rows('select * from books order by id') };
  }
  const MOVE = 'update shelves set id = 9 where id = 1';

  test('a key change in one request keeps the children', async () => {
    const { send, arrives } = await sourceAfter(MOVE);
    await send(deleted(1, 7), TOMBSTONE, created(9, 'a', 7));
    await arrives({ read: 2, written: 2 });
  });

  test('so does one in two requests', async () => {
    const { task, send, arrives, books } = await sourceAfter(MOVE);
    await send(deleted(1, 7));
    await rig.pass(15);
    await task.reaches('shelves', { held: 1 });
    expect(await books()).toEqual(['10|1', '20|2']);
    await send(TOMBSTONE, created(9, 'a', 7));
    await arrives({ read: 2, written: 2 });
  });

  test('a delete and a create from two places are no key change', async () => {
    const { send, arrives } = await sourceAfter(
      "delete from shelves where id = 1; insert into shelves values (9, 'a')",
    );
    await send(deleted(1, 7));
    await send(created(9, 'a', 8));
    await arrives({ written: 2 });
  });

  test('a true last delete waits for 30 seconds, and only if it has children', async () => {
    const { send, arrives, books } = await sourceAfter('delete from shelves where id in (1, 3)');
    await send(deleted(3, 6));
    await send(deleted(1, 7));
    await rig.pass(15);
    expect(await books()).toEqual(['10|1', '20|2']);
    await rig.pass(16);
    expect(await books()).toEqual(['20|2']);
    await arrives({ written: 2 });
  });

  test('a delete without children does not wait, and its other half is no drift', async () => {
    const { task, send, arrives } = await sourceAfter('update shelves set id = 9 where id = 3');
    await send(deleted(3, 7));
    expect((await task.table('shelves').get()).counters).toMatchObject({ written: 1, held: 0 });
    await send(created(9, 'c', 7));
    await arrives({ written: 2 });
  });

  test('a half that comes too late marks drift', async () => {
    const { task, send, books } = await sourceAfter(MOVE);
    await send(deleted(1, 7));
    await rig.pass(31);
    await send(created(9, 'a', 7));
    await task.reaches('shelves', { written: 2, health: 'attention' });
    expect(JSON.stringify((await task.table('shelves').get()).drift)).toMatch(/second half of a key change/);
    expect(await books()).toEqual(['20|2']);
  });
});

test('with a database source, a key change in two requests keeps the children in a table outside the task', async () => {
  const [source, target] = [await postgres(LIBRARY), await postgres(`${LIBRARY}; delete from shelves`)];
  const task = await rig.start(target, ['shelves'], { ...from(source, 'push'), format: 'debezium' });
  await task.reaches('shelves', { status: 'incremental' });
  await target.run('insert into books values (10, 1), (20, 2)');
  await source.run('update shelves set id = 9 where id = 1');
  const place = { connector: 'postgresql', schema: 'public', table: 'shelves', lsn: 7 };
  for (const half of [
    { op: 'd', before: { id: 1 } },
    { op: 'c', after: { id: 9, label: 'a' } },
  ]) {
    await task.send(JSON.stringify({ ...half, source: place }));
    await rig.runtime.settle();
  }
  await task.reaches('shelves', { written: 5, held: 0, health: 'ok' });
  expect(await target.rows(CONTENTS)).toEqual(await source.rows(CONTENTS));
});
