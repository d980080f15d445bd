// Functions' clocks differ, so none of these may be decided by comparing their times.
import { expect, test } from 'vitest';
import { requestResync } from '../../../lib/control/handling/resync.ts';
import { SourceFailure } from '../../../lib/model/failures.ts';
import { drifted } from '../../../lib/model/state/gaps.ts';
import { sendToTable } from '../../../lib/store/send.ts';
import { recordFailure, reportFailure } from '../../../lib/store/task-events.ts';
import { loadTask } from '../../../lib/store/tasks.ts';
import { BagScenario } from '../../simulation/bag-scenario.ts';
import { seeded } from '../../simulation/random.ts';
import { RepairScenario } from '../../simulation/repair-scenario.ts';
import { World } from '../../simulation/world.ts';
import { servicesOf, simulatedTask } from '../../support/simulated.ts';

const HOUR_MS = 3_600_000;
const skewed = (services, ms) => ({ ...services, clock: { ...services.clock, now: () => services.clock.now() + ms } });

test('a verifier with a fast clock clears the drift from before its scan, and none from after it', async () => {
  const world = new World(seeded(1));
  const scenario = new RepairScenario(world);
  await scenario.play(0);
  await world.rest();
  const { createHandler } = world.handlers.verifier;
  world.handlers.verifier = { createHandler: (services) => createHandler(skewed(services, HOUR_MS)) };
  const task = await loadTask(servicesOf(world), 'sim');
  const markDrift = (name) =>
    sendToTable(servicesOf(world), task, task.bySource.get(name).id, { type: 'note', deltas: [drifted('Detached')] });
  await markDrift('parent');
  await world.rest();
  world.aws.observers.push((_, { run }) => run?.text?.includes('"name":"finish"') && markDrift('child'));
  await scenario.ok('POST', '/verify');
  await world.rest();
  expect((await scenario.list('/tables')).map(({ source, drift }) => [source, drift]).sort()).toEqual([
    ['child', 'Detached'],
    ['parent', null],
  ]);
});

test('only a resync that was asked for after the log was lost lets the task start', async () => {
  const world = new World(seeded(1));
  const scenario = Object.assign(new BagScenario(world), { isPushed: false });
  await scenario.play(0);
  await world.rest();
  const services = servicesOf(world);
  const resync = async (skewMs) =>
    requestResync(skewed(services, skewMs), await loadTask(services, 'sim'), { confirm: true }, 'admin');
  await resync(HOUR_MS);
  await world.rest();
  await reportFailure(services, await loadTask(services, 'sim'), new SourceFailure('slot-lost', 'It is gone'));
  expect((await scenario.call('POST', '/start', { confirm: true })).json.detail).toContain('was lost');
  await resync(-HOUR_MS);
  await scenario.ok('POST', '/start', { confirm: true });
});

test("a failure counts if it is of the task's present run, whatever its time", async () => {
  const { world, scenario, services } = await simulatedTask();
  const earlier = await loadTask(services, 'sim');
  await scenario.ok('POST', '/pause');
  await scenario.ok('POST', '/start');
  const failure = { level: 'task', origin: 'source', retry: false, message: 'It broke' };
  const task = await recordFailure(services, earlier, { failure, at: world.now + HOUR_MS, run: earlier.runs });
  expect(task.status).toBe('running');
  await reportFailure(skewed(services, -HOUR_MS), task, new SourceFailure('network', 'The source is down'));
  expect((await loadTask(services, 'sim')).status).toBe('retrying');
});
