import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Database } from '../../simulation/fakes/database.ts';
import { OUT_OF_MEMORY } from '../../simulation/fakes/outside.ts';
import { Pipeline } from '../../simulation/pipeline.ts';
import { PushScenario, randomChange } from '../../simulation/push-scenario.ts';
import { seeded } from '../../simulation/random.ts';
import { World } from '../../simulation/world.ts';

/** Answers how many outside calls the writer made. */
async function writeAndCompare(batches, killAt) {
  const world = new World(seeded(1));
  const scenario = new PushScenario(world);
  await scenario.begin({ logLevel: 'ERROR' });
  await world.rest();
  Object.assign(world, { killAt, writerCalls: 0 });
  for (const batch of batches) {
    await scenario.send('posted', batch);
    await world.run(Number.POSITIVE_INFINITY);
  }
  await world.rest();
  await scenario.verify();
  await scenario.assertBooksAndAlerts();
  return world.writerCalls;
}

async function survivesEveryKill(batches) {
  const calls = await writeAndCompare(batches, -10);
  expect(calls).toBeGreaterThan(5);
  for (let killAt = 0; killAt < 2 * calls; killAt++) await writeAndCompare(batches, killAt);
}

const change = (op, row, before) => ({ table: 'posted', op, row, before });

test('any batches equal the model, wherever the writer is killed', async () => {
  const anyChange = fc.nat().map((seed) => randomChange(seeded(seed), 'posted'));
  const batches = fc.array(fc.array(anyChange, { minLength: 1, maxLength: 8 }), { minLength: 1, maxLength: 3 });
  await fc.assert(fc.asyncProperty(batches, survivesEveryKill), { seed: 1, numRuns: 12 });
});

test('a replay does not move a new row’s value into the key that the old row moved to', () =>
  survivesEveryKill([
    [change('insert', { id: 'a', note: 'old' })],
    [change('update', { id: 'b' }, { id: 'a' }), change('insert', { id: 'a', note: 'new' })],
  ]));

test('a key change whose insert is rejected keeps the columns of the deleted row', () =>
  survivesEveryKill([
    [change('insert', { id: 'a', note: 'kept' })],
    [change('update', { id: 'b', code: 'long' }, { id: 'a' })],
    [change('update', { id: 'B', code: 'ok' })],
  ]));

test('a swap of unique values is not judged again', () =>
  survivesEveryKill([
    [change('insert', { id: 'a', slot: '1' }), change('insert', { id: 'b', slot: '2' })],
    [
      change('update', { id: 'a', slot: '9' }),
      change('update', { id: 'b', slot: '1' }),
      change('update', { id: 'a', slot: '2' }),
      change('insert', { id: 'c', slot: '9' }),
    ],
  ]));

function killWriterAtPoison(database) {
  const begin = database.begin.bind(database);
  database.begin = () => {
    const transaction = begin();
    const write = transaction.write.bind(transaction);
    transaction.write = (name, op, row) => {
      if (row.note === 'poison') throw OUT_OF_MEMORY;
      return write(name, op, row);
    };
    return transaction;
  };
}

test('a batch that keeps killing its writer is held and aborts its table, until it is skipped', async () => {
  const world = new World(seeded(1));
  const scenario = new PushScenario(world);
  await scenario.begin();
  const { database } = scenario;
  killWriterAtPoison(database);
  for (const note of ['before', 'poison', 'after']) await scenario.post([change('insert', { id: note, note })]);
  await world.rest();
  expect(await scenario.ok('GET', '/tables/posted')).toMatchObject({
    status: 'aborted',
    actions: ['skip'],
    counters: { written: 1, held: 2 },
  });
  await scenario.ok('POST', '/tables/posted/skip', { confirm: true });
  await world.rest();
  expect([...database.tables.get('posted').keys()]).toEqual(['before', 'after']);
});

test('such a batch aborts no other table of a shared lane', async () => {
  const world = new World(seeded(1));
  const names = [...'abcdefghijkl'];
  const [source, target, pipeline] = [new Database(names), new Database(names), new Pipeline(world, names)];
  world.databases.set('postgres://source/db', source).set('postgres://target/db', target);
  await pipeline.create({
    source: { type: 'postgres', url: 'postgres://source/db', changes: 'push' },
    target: { type: 'postgres', url: 'postgres://target/db' },
    initialSync: 'none',
  });
  await pipeline.ok('POST', '/start');
  await world.rest();
  expect(new Set(pipeline.records.map(({ lane }) => lane)).size).toBe(1);
  killWriterAtPoison(target);
  await pipeline.post(
    names.map((table) => ({ table, op: 'insert', row: { id: '1', note: table === 'e' ? 'poison' : 'x' } })),
  );
  await world.rest();
  const stopped = (await pipeline.list('/tables')).filter(({ status }) => status !== 'incremental');
  expect(stopped).toMatchObject([{ source: 'e', status: 'aborted', actions: ['resync', 'skip'] }]);
  expect(names.filter((name) => target.rowsOf(name).size === 0)).toEqual(['e']);
});
