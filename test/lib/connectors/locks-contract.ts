// What a check of references must see of other sessions, and keep them from. It needs a server with several.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { batchOf, connectTarget, write } from './contract.ts';
import { FAMILY, REPLICA } from './replica-contract.ts';

export const PASSWORD = 'scratch';

export function asLogin(database, username) {
  return { ...database, url: Object.assign(new URL(database.url), { username, password: PASSWORD }).href };
}

export const nameOf = (database) => new URL(database.url).pathname.slice(1);

export function locksContract(newDatabase) {
  const parents = (columns, ...ids) => ({ by: ['id'], values: ids.map((id) => [id]), columns, locks: true });

  test.each([[[]], [['name']]])(
    'a parent that was found, with the columns %j, stays until the commit',
    async (columns) => {
      const database = await newDatabase(FAMILY);
      const { open, inTransaction } = await connectTarget(database);
      const p = await open('p');
      const lock = (id) => database.rows(`select id from p where id = ${id} for update nowait`);
      await inTransaction(async (transaction) => {
        await transaction.find(p, parents(columns, '1', '7'));
        await expect(lock(1)).rejects.toThrow(/lock/i);
        expect(await lock(2)).toEqual(['2']);
      }, REPLICA);
      expect(await lock(1)).toEqual(['1']);
    },
  );

  test("a lookup sees what was committed since its transaction began, whatever the server's isolation", async () => {
    const database = await newDatabase(FAMILY);
    // MySQL's default is that already.
    if (database.type !== 'mysql')
      await database.run(`alter database ${nameOf(database)} set default_transaction_isolation = 'repeatable read'`);
    const { open, inTransaction } = await connectTarget(database);
    const p = await open('p');
    await inTransaction(async (transaction) => {
      await transaction.find(p, { ...parents([], '2', '3'), locks: false });
      await database.run('delete from p where id = 2; insert into p (id) values (3)');
      expect(await transaction.find(p, parents([], '2', '3'))).toEqual([[], [[]]]);
    }, REPLICA);
  });

  test.each(['commit', 'rollback'])(
    "a successor's delete waits for the %s of a stalled writer's insert",
    async (end) => {
      const database = await newDatabase(FAMILY);
      const { target, open } = await connectTarget(database);
      const p = await open('p');
      const begin = (...names) => target.begin({ asReplica: false, fence: { names } });
      const stalled = await begin('p', 'c');
      await stalled.apply(p, await batchOf(p, [write('upsert', { id: '70' })]), 'incremental');
      await (await begin('unrelated')).commit();
      const succeeding = begin('p').then(async (successor) => {
        await successor.apply(p, await batchOf(p, [write('delete', { id: '70' })]), 'incremental');
        await successor.commit();
      });
      expect(await Promise.race([succeeding, sleep(300, 'waiting')])).toBe('waiting');
      await stalled[end]();
      await succeeding;
      expect(await database.rows('select id from p where id = 70')).toEqual([]);
    },
  );

  test.each(['a', 'b'])('a replica does not commit past a key that came after %s was described', async (name) => {
    const database = await newDatabase('create table a (id int primary key); create table b (id int primary key)');
    const { open, inTransaction } = await connectTarget(database);
    const insert = async (table) => {
      const batch = await batchOf(table, [write('upsert', { id: '1' })]);
      return inTransaction((transaction) => transaction.apply(table, batch, 'incremental'), REPLICA);
    };
    const outdated = await open(name);
    await database.run('alter table b add foreign key (id) references a (id)');
    await expect(insert(outdated)).rejects.toMatchObject({ kind: 'transient' });
    expect(await database.rows(`select id from ${name}`)).toEqual([]);
    await insert(await open(name));
    expect(await database.rows(`select id from ${name}`)).toEqual(['1']);
  });

  test('a login that may only read a parent can look it up', async () => {
    const database = await newDatabase(FAMILY);
    const login = `reader_${nameOf(database)}`;
    const account = database.type === 'mysql' ? `${login}@'127.0.0.1'` : login;
    const secret = `${database.type === 'mysql' ? 'identified by' : 'password'} '${PASSWORD}'`;
    await database.run(`create user ${account} ${secret}; grant select on p to ${account}`);
    const { open, inTransaction } = await connectTarget(asLogin(database, login));
    const p = await open('p');
    expect(await inTransaction((transaction) => transaction.find(p, parents([], '1', '7')))).toEqual([[[]], []]);
  });
}
