// Whatever dies between deciding an alert and sending it, the alert is sent or says why it was not.

import { expect, test } from 'vitest';
import { asItStands } from '../../../lib/control/alerts/as-it-stands.ts';
import { notify } from '../../../lib/control/alerts/notify.ts';
import { ServiceFailure } from '../../../lib/model/failures.ts';
import { loadLane, saveLane } from '../../../lib/store/lanes.ts';
import { recordFailure } from '../../../lib/store/task-events.ts';
import { loadTask } from '../../../lib/store/tasks.ts';
import { servicesIn } from '../../simulation/fakes/services.ts';
import { simulatedTask } from '../../support/simulated.ts';

const BAD_ROW = [{ table: 'posted', op: 'insert', row: { id: 'a', code: 'long' } }];
const LONG_AFTER_MS = 600_000;

const outcomesOf = async (scenario) =>
  (await scenario.list('/alerts')).map(({ kind, deliveries: [{ status, error }] }) => `${kind}: ${error ?? status}`);

/** Has notifiers handle the alerts queue, whatever its delays, until they have made so many calls. Answers whether one died. */
async function notifyUntil(world, calls) {
  const died = new Error('died');
  let left = calls;
  const services = servicesIn(world, {
    call: async (work) => (left-- > 0 ? work() : Promise.reject(died)),
    atEnd() {},
  });
  for (const queue = world.aws.queues.alerts; queue.length > 0; queue.shift()) {
    world.now = Math.max(world.now, queue[0].visibleAt);
    const error = await notify(services, JSON.parse(queue[0].body)).catch((thrown) => thrown);
    if (error === died) return true;
    if (error) throw error;
  }
  return false;
}

/** Lets everything but the notifier run, and leaves its messages in their queue. */
async function withoutNotifier(world, work) {
  const { notifier } = world.handlers;
  const keepAll = async ({ Records }) => ({
    batchItemFailures: Records.map(({ messageId }) => ({ itemIdentifier: messageId })),
  });
  world.handlers.notifier = { createHandler: () => keepAll };
  await work();
  await world.run(Number.POSITIVE_INFINITY);
  world.handlers.notifier = notifier;
}

const OCCASIONS = {
  'dirty-rows': {
    arise: ({ scenario }) => scenario.send('posted', BAD_ROW),
    pass: ({ scenario }) => scenario.ok('POST', '/dirty/ignore', { all: true }),
  },
  lagging: {
    async arise({ scenario, world }) {
      await scenario.ok('POST', '/tables/posted/pause');
      await scenario.send('posted', [{ table: 'posted', op: 'insert', row: { id: 'a' } }]);
      await world.run(Number.POSITIVE_INFINITY);
      world.now += LONG_AFTER_MS;
      world.sweep();
    },
    pass: ({ scenario }) => scenario.ok('POST', '/tables/posted/start'),
  },
};

/** The task's alerts in the end, for each call at which the notifier can die. */
async function afterEachDeath(arise, meanwhile) {
  const outcomes = [];
  for (let calls = 0; ; calls++) {
    const rig = await simulatedTask();
    await withoutNotifier(rig.world, () => arise(rig));
    if (!(await notifyUntil(rig.world, calls))) return outcomes;
    await withoutNotifier(rig.world, () => meanwhile?.(rig));
    await rig.world.rest();
    outcomes.push((await outcomesOf(rig.scenario)).join());
  }
}

test.each(Object.keys(OCCASIONS))('%s is sent, at whichever call the notifier dies', async (kind) => {
  expect(new Set(await afterEachDeath(OCCASIONS[kind].arise))).toEqual(new Set([`${kind}: sent`]));
});

test.each(Object.keys(OCCASIONS))('%s is not left pending if it ceases to be true after the death', async (kind) => {
  const { arise, pass } = OCCASIONS[kind];
  const outcomes = new Set(await afterEachDeath(arise, pass));
  outcomes.delete(`${kind}: sent`);
  expect(outcomes).toEqual(new Set(['', `${kind}: It was no longer true when its turn came`]));
});

/** As a writer leaves it that saved an alert and died, after another had taken its message. */
async function leaveAlertIn({ world, services }, id, fields) {
  const lane = await loadLane(services, await loadTask(services, 'sim'), id);
  const table = { id: lane.task.bySource.get('posted').id, source: 'posted' };
  const cause = { type: 'failure', origin: 'target', message: 'It broke' };
  const effects = [{ type: 'alert', event: { id: 'left', kind: 'table-aborted', at: world.now, table, cause } }];
  await saveLane(services, lane, { state: { ...lane.state, ...fields, effects }, tables: lane.tables });
}

const laneOfPosted = (scenario) => scenario.records.find((record) => scenario.tableOf(record) === 'posted').lane;

test.each(['related', 'task'])(
  'the sweep has a lane send the alert that it holds (consistency: %s)',
  async (consistency) => {
    const rig = await simulatedTask({ consistency });
    await leaveAlertIn(rig, laneOfPosted(rig.scenario));
    await rig.world.rest();
    expect(await outcomesOf(rig.scenario)).toEqual(['table-aborted: sent']);
  },
);

test('a lane that closed with an alert sends it before it lets its tables go', async () => {
  const rig = await simulatedTask();
  const { scenario, world } = rig;
  const old = laneOfPosted(scenario);
  await scenario.ok('POST', '/pause');
  await scenario.ok('PUT', '', { ...(await scenario.ok('GET', '')).definition, consistency: 'task' });
  await scenario.ok('POST', '/start');
  await leaveAlertIn(rig, old, { stage: 'closed' });
  await world.rest();
  expect(laneOfPosted(scenario)).not.toBe(old);
  expect(await outcomesOf(scenario)).toEqual(['table-aborted: sent']);
});

test("a task's retry is followed up once it has run again for a window, and not while it fails again", async () => {
  const { world, scenario, services } = await simulatedTask();
  const failure = { level: 'task', origin: 'source', retry: true, message: 'The source is down' };
  const fail = async (attemptsUsed) =>
    recordFailure(services, await loadTask(services, 'sim'), { failure, at: world.now, attemptsUsed });
  await fail(0);
  await world.rest();
  expect(await outcomesOf(scenario)).toEqual(['task-recovered: sent', 'task-retrying: sent']);
  const [{ body }] = await scenario.list('/alerts');
  expect(body).toMatch(/Began: .* UTC\nEnded: .* UTC\nNext: Nothing to do/);
  await fail(1);
  const facts = { kind: 'task-recovered', tables: [] };
  expect(await asItStands(services, await loadTask(services, 'sim'), facts)).toBeUndefined();
});

test("a retry is alerted while Scheduler refuses the retry's timer", async () => {
  const { world, scenario, services } = await simulatedTask();
  const schedules = { once: () => Promise.reject(new ServiceFailure('Scheduler', 'refused', 'Denied')) };
  const failure = { level: 'task', origin: 'source', retry: true, message: 'The source is down' };
  await recordFailure({ ...services, schedules }, await loadTask(services, 'sim'), { failure, at: world.now });
  await world.run(Number.POSITIVE_INFINITY);
  expect(await outcomesOf(scenario)).toEqual(['task-retrying: sent']);
});
