import { expect, test } from 'vitest';
import { sortable } from '../../../lib/model/stored/keys.ts';
import { loadTask } from '../../../lib/store/tasks.ts';
import { requestTaskWatermark, requestWatermark } from '../../../lib/store/watermarks.ts';
import { servicesIn } from '../../simulation/fakes/services.ts';
import { PushScenario } from '../../simulation/push-scenario.ts';
import { seeded } from '../../simulation/random.ts';
import { World } from '../../simulation/world.ts';

/** A running task with pushed changes, and machines beside its handlers whose clocks stand still at any time. */
async function pushedTask() {
  const world = new World(seeded(1));
  const scenario = new PushScenario(world);
  await scenario.begin();
  await world.rest();
  const services = servicesIn(world, { call: async (work) => work(), atEnd() {} });
  const machineAt = (now) => ({ ...services, clock: { ...services.clock, now: () => now } });
  const task = await loadTask(services, 'sim');
  const table = task.bySource.get('queued').id;
  return {
    world,
    scenario,
    task,
    machineAt,
    ask: (now = world.now) => requestWatermark(machineAt(now), task, [table]),
    passed: () => scenario.records.find((record) => scenario.tableOf(record) === 'queued')?.watermark ?? '',
  };
}

const insert = (id) => [{ table: 'queued', op: 'insert', row: { id } }];

test('ids rise in the order of asking, within one millisecond and on clocks that differ', async () => {
  const { world, ask } = await pushedTask();
  const ids = [];
  for (const skew of [0, 0, 0, 0, 0, 0, 60_000, -60_000, 1, 0]) ids.push(await ask(world.now + skew));
  expect(ids).toEqual([...new Set(ids)].sort());
});

test('requests that race get ids of their own, between the earlier and the later ones', async () => {
  const { ask } = await pushedTask();
  const before = await ask();
  const raced = await Promise.all(Array.from({ length: 100 }, () => ask()));
  const after = await ask();
  expect(new Set(raced).size).toBe(100);
  expect(raced.filter((id) => id <= before || id >= after)).toEqual([]);
});

test('a watermark from a fast clock does not end a later catch-up', async () => {
  const { world, scenario, task, machineAt } = await pushedTask();
  await requestTaskWatermark(machineAt(world.now + 3_600_000), task);
  await world.rest();
  await scenario.send('queued', insert('a'));
  const { id } = await scenario.ok('POST', '/catch-up');
  expect((await scenario.ok('GET', `/operations/${id}`)).status).toBe('running');
  await world.rest();
  expect((await scenario.ok('GET', `/operations/${id}`)).status).toBe('done');
});

test("one table's watermark does not overtake the inbox, where an earlier one waits behind a change", async () => {
  const { world, scenario, task, machineAt, ask, passed } = await pushedTask();
  await scenario.send('queued', insert('a'));
  world.aws.queues.inbox[0].visibleAt = world.now + 600_000;
  const earlier = await requestTaskWatermark(machineAt(world.now), task);
  const later = await ask(world.now + 1);
  await world.run(Number.POSITIVE_INFINITY);
  expect(passed() < earlier).toBe(true);
  await world.rest();
  expect([passed(), scenario.database.rowsOf('queued').size]).toEqual([later, 1]);
});

test("the released version's watermark still arrives, and sorts before every new one", async () => {
  const { world, ask, passed } = await pushedTask();
  const old = `${sortable(world.now + 3_600_000)}-zzzzzzzzzzzzzzzz`;
  world.aws.enqueue('inbox', JSON.stringify({ format: 2, rowkeeperWatermark: old }), { group: 'sim' });
  await world.rest();
  expect(passed()).toBe(old);
  const id = await ask();
  await world.rest();
  expect(passed()).toBe(id);
});

test.each([true, false])("a deleted task's watermark leaves the inbox (made again: %s)", async (isMadeAgain) => {
  const { world, scenario, ask, passed } = await pushedTask();
  await ask();
  await scenario.ok('POST', '/pause');
  await scenario.ok('DELETE', '?confirm=true');
  if (isMadeAgain) await scenario.begin();
  await world.rest();
  expect(world.aws.queues.inbox).toEqual([]);
  if (isMadeAgain) expect(passed()).toBe('');
});
