import { expect, test } from 'vitest';
import { DelayWatch } from '../../../lib/apply/loop/delay-watch.ts';
import { laneOf } from '../../../lib/model/relations/relations.ts';
import { expectProbe } from '../../../lib/store/delays.ts';
import { sendToTable } from '../../../lib/store/send.ts';
import { loadTask } from '../../../lib/store/tasks.ts';
import { databasesOn, startEmbedded } from '../../support/databases.ts';
import { embeddedRuntime, insert } from '../../support/runtime.ts';

const rig = embeddedRuntime();
const database = databasesOn(startEmbedded);
const TWO = 'create table t (id int primary key); create table u (id int primary key)';
const WINDOW = 181;
const stored = (task) => loadTask(rig.runtime.services, task.id);
const lagOf = async (task, name) => (await task.table(name).get()).lagSeconds;

test('held changes show as lag, are alerted once, and keep a catch-up waiting', async () => {
  const db = await database(TWO);
  const task = await rig.start(db, ['t', 'u'], { maxLagSeconds: 60 });
  await task.table('t').pause();
  await task.reaches('t', { status: 'paused' });
  expect((await task.done(task.catchUp())).status).toBe('done');

  await task.send([insert('t', { id: 1 }), insert('u', { id: 1 })]);
  await task.reaches('t', { held: 1, health: 'ok' });
  const catchUp = await task.catchUp();
  await expect.poll(() => task.operation(catchUp.id)).toMatchObject({ progress: { done: 1, total: 2 } });
  for (const seconds of [61, WINDOW, WINDOW]) await rig.pass(seconds);
  await task.reaches('u', { lagSeconds: 0, health: 'ok' });
  expect(await task.get()).toMatchObject({ health: 'behind' });
  expect(await lagOf(task, 't')).toBeGreaterThan(420);
  await expect.poll(() => task.alertsOf('lagging')).toMatchObject([{ tables: ['t'] }]);
  const { text } = await rig.call('GET', `/v1/metrics?task=${task.id}`);
  expect(text).toMatch(new RegExp(`^rowkeeper_lag_seconds{task="${task.id}",table="t"} 4\\d\\d$`, 'm'));
  expect(text).toContain(`rowkeeper_task_health{task="${task.id}",health="behind"} 1`);
  expect((await task.operation(catchUp.id)).status).toBe('running');

  await task.table('t').start();
  expect((await task.wait(catchUp)).status).toBe('done');
  expect(await db.rows('select id from t')).toEqual(['1']);
  await task.reaches('t', { lagSeconds: 0, health: 'ok' });
});

test('a writer that is kept waiting tells the age of its changes, and of none but its own lane', async () => {
  const { services } = rig.runtime;
  const task = await rig.start(await database(TWO), ['t', 'u']);
  const record = await stored(task);
  const lane = laneOf(record, record.tables[0].id);
  const batch = { type: 'batch', acceptedAt: services.clock.now() - 100_000, parts: [{ count: 1, ageMs: 300_000 }] };
  const watch = () => new DelayWatch(services, record, lane, [{ message: batch, sequence: '~', receiveCount: 1 }]);

  await watch().during(() => task.reaches('t', { health: 'behind' }));
  expect(await lagOf(task, 'u')).toBe(0);
  await task.reaches('t', { lagSeconds: 0 });

  await expect(watch().during(() => Promise.reject(new Error('down')))).rejects.toThrow('down');
  await rig.pass(60);
  expect(await lagOf(task, 't')).toBeGreaterThanOrEqual(460);
});

test('the lag is unknown while a probe of the queue is overdue', async () => {
  const { services } = rig.runtime;
  const task = await rig.start(await database(TWO), ['t']);
  const aMinuteAgo = { ...services, clock: { now: () => services.clock.now() - 60_000 } };
  await rig.pass(60);
  await services.items.remove({ pk: `state#${(await stored(task)).incarnation}`, sk: 'late#probe' });
  await expectProbe(aMinuteAgo, await stored(task));
  expect(await task.get()).toMatchObject({ lagSeconds: null, health: 'behind' });
  await rig.pass(60);
  await task.reaches('t', { lagSeconds: 0, health: 'ok' });
});

test('drift needs attention until it is dismissed, and is alerted only where it still stands', async () => {
  const task = await rig.start(await database(TWO), ['t', 'u']);
  const record = await stored(task);
  for (const { id, source } of record.tables) {
    const deltas = [{ type: 'drifted', message: `${source} was reloaded.` }];
    await sendToTable(rig.runtime.services, record, id, { type: 'note', deltas });
    await task.reaches(source, { health: 'attention' });
  }
  await task.table('t').dismiss();
  await task.reaches('t', { drift: null, health: 'ok' });
  await rig.pass(WINDOW);
  await expect
    .poll(() => task.alertsOf('drift'))
    .toMatchObject([{ tables: ['u'], body: expect.stringContaining('u was reloaded.') }]);
});
