import { expect, test } from 'vitest';
import { signatureOf } from '../../../lib/connectors/robots/robots.ts';
import { behindWire, databasesOn, startEmbedded } from '../../support/databases.ts';
import { mockServer } from '../../support/http.ts';
import { embeddedRuntime, insert, range } from '../../support/runtime.ts';

const rig = embeddedRuntime();
const database = databasesOn(startEmbedded);
const SECRET = 'whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw';
const WINDOW = 181;

async function outage(settings) {
  const wire = await behindWire(await database('create table t (id int primary key)'));
  const task = await rig.start(wire, ['t'], { maxLagSeconds: 86_400, ...settings });
  let id = 0;
  async function fail() {
    wire.cut();
    await task.send([insert('t', { id: ++id })]);
    await task.reaches('t', { status: 'retrying' });
  }
  async function recover(seconds = 121) {
    wire.isCut = false;
    await rig.pass(seconds);
    await task.reaches('t', { status: 'incremental' });
  }
  await fail();
  return { task, wire, fail, recover };
}

test('a table that is failing again is not called recovered, and an alert says when its trouble began', async () => {
  const { task, fail, recover } = await outage({ retry: { attempts: 10 } });
  const began = rig.runtime.services.clock.now();
  await recover();
  await rig.pass(61);
  await expect.poll(() => task.alertsOf('table-retrying')).toHaveLength(1);
  const [{ body, since }] = await task.alertsOf('table-retrying');
  expect(body).toMatch(/Began: .* UTC\nEnded: .* UTC\nNow: working again\nThe cause was: .*\nNext: It has passed/);
  expect(Math.abs(Date.parse(since) - began)).toBeLessThan(30_000);
  await fail();
  await rig.pass(WINDOW);
  expect(await task.alertsOf('table-recovered')).toEqual([]);
});

test('an alert names the present cause and the next command, and a recovery its time', async () => {
  const { task, wire, recover } = await outage({ retry: { attempts: 10, intervalMinutes: 1 } });
  await wire.run('alter table t rename to aside');
  wire.isCut = false;
  await rig.pass(61);
  await task.reaches('t', { error: expect.stringMatching(/no table|does not exist/) });
  await rig.pass(WINDOW - 61);
  await expect
    .poll(() => task.alertsOf('table-retrying'))
    .toMatchObject([{ body: expect.stringMatching(/\nCause: .*(no table|does not exist)/) }]);
  expect((await task.alertsOf('table-retrying'))[0].body).toContain(`Command: rowkeeper status ${task.id}\nConsole: `);

  await wire.run('alter table aside rename to t');
  const mended = rig.runtime.services.clock.now();
  await recover(61);
  const working = rig.runtime.services.clock.now();
  await rig.pass(WINDOW);
  await expect.poll(() => task.alertsOf('table-recovered')).toHaveLength(1);
  const [{ body }] = await task.alertsOf('table-recovered');
  expect(Date.parse(body.match(/Ended: (.*)/)[1])).toSatisfy((at) => at > mended - 1000 && at <= working);
});

test.each([
  ['en', '1 row in customers is too long; 12 rows wait for it. The column is name.\n'],
  ['zh', 'customers 中有 1 行被拒绝：值过长（字段 name）；另有 12 行在等待其写入。\n'],
])('in %s, alerts about dirty rows lead with the row that the others wait for', async (language, lead) => {
  const db = await database(`create table customers (id text primary key, name varchar(3));
    create table orders (id int primary key, customer text references customers)`);
  const settings = { notify: { language }, dirtyThreshold: 10, retry: { enabled: false } };
  const task = await rig.start(db, ['customers', 'orders'], settings);
  const orders = range(12, (id) => insert('orders', { id, customer: 'private' }));
  await task.send([insert('customers', { id: 'private', name: 'private' }), ...orders]);
  await task.reaches('orders', { status: 'aborted', dirty: 12 });
  await rig.pass(WINDOW);
  for (const kind of ['dirty-rows', 'table-aborted']) {
    await expect.poll(() => task.alertsOf(kind)).toHaveLength(1);
    const [{ body }] = await task.alertsOf(kind);
    expect(body.slice(0, lead.length)).toBe(lead);
    expect(body).toContain(`rowkeeper dirty list ${task.id} --table customers --cause too-long\n`);
    expect(body).not.toContain('private');
  }
});

test('a recovery whose channel was down is not delivered once it is untrue', async () => {
  const robot = await mockServer(() => [503, '']);
  const notify = { on: ['table-recovered'], channels: [{ type: 'webhook', url: robot.url }] };
  const { task, fail, recover } = await outage({ notify });
  await recover();
  await rig.pass(WINDOW);
  const error = async () => (await task.alertsOf('table-recovered'))[0]?.deliveries[0].error;
  await expect.poll(error).toContain('503');
  await fail();
  await rig.pass(61);
  await expect.poll(error).toContain('no longer true');
  expect(robot.calls).toHaveLength(1);
});

test('with keep-trying, an outage that outlasts its attempts is alerted again and tried within 15 minutes', async () => {
  const { task, recover } = await outage({ retry: { attempts: 1, intervalMinutes: 60, afterAttempts: 'keep-trying' } });
  await rig.pass(3601);
  await task.reaches('t', { status: 'retrying', attempt: 2 });
  await rig.pass(WINDOW);
  await expect.poll(() => task.alertsOf('table-retrying')).toHaveLength(2);
  const [again, first] = await task.alertsOf('table-retrying');
  expect([again.since, again.body]).toEqual([first.since, expect.stringContaining('attempts have run out')]);
  await recover(900 - WINDOW);
});

test('a webhook gets the alert as JSON, signed, under one id however often it is tried', async () => {
  const reference = signatureOf(SECRET, 'msg_p5jXN8AQM9LWM0D4loKWxJek', '1614265330', '{"test": 2432232314}');
  expect(reference).toBe('v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=');

  const robot = await mockServer((_, calls) => [calls.length === 1 ? 500 : 204, '']);
  const notify = { channels: [{ type: 'webhook', url: robot.url, secret: SECRET }] };
  const { task } = await outage({ notify, retry: { intervalMinutes: 60 } });
  await task.put((await task.get()).definition);
  await rig.pass(WINDOW);
  await expect.poll(async () => (await task.alertsOf('table-retrying'))[0]?.deliveries[0].status).toBe('failed');
  await rig.pass(61);
  await expect.poll(() => robot.calls).toHaveLength(2);
  const [{ deliveries, ...alert }] = await task.alertsOf('table-retrying');
  for (const { headers, body } of robot.calls) {
    expect(JSON.parse(body)).toMatchObject({ ...alert, task: task.id });
    expect(headers['webhook-signature']).toBe(signatureOf(SECRET, alert.id, headers['webhook-timestamp'], body));
  }
});

test('a test alert names who was missed, and lands unread in the inbox', async () => {
  await rig.client.user('ben').put({ roles: ['oncall'] });
  const email = { type: 'email', users: ['bne'], roles: ['oncall'], departments: ['dat'], custom: ['a@example.com'] };
  expect((await rig.client.testAlert(email)).deliveries).toMatchObject([
    {
      status: 'sent',
      missed: [
        { type: 'user', name: 'bne', reason: 'unknown' },
        { type: 'department', name: 'dat', reason: 'unknown' },
        { type: 'user', name: 'ben', reason: 'no-address' },
      ],
    },
  ]);

  for (const _ of [1, 2]) await rig.client.testAlert({ type: 'platform', users: ['admin'] });
  const [newest, older] = (await rig.client.inbox()).items;
  expect(await rig.client.markRead({ ids: [newest.id, 'gone'] })).toEqual({ unread: 1 });
  expect(await rig.client.inbox({ unread: true })).toMatchObject({ items: [{ id: older.id, read: false }], unread: 1 });
  expect(await rig.client.markRead({ all: true })).toEqual({ unread: 0 });
});

test('a deploy’s first change is told at once, and the rest as one alert with what was followed and left', async () => {
  const target = await database('create table a (id int primary key); create table b (id int primary key)');
  const task = await rig.start(target, ['a', 'b'], { schemaChanges: 'apply' });
  const bodies = async () => (await task.alertsOf('schema-changed')).map(({ body }) => body);
  await task.send([insert('a', { id: 1, first: 1 })]);
  await expect.poll(bodies).toEqual([expect.stringMatching(/added column first.*Nothing to do/s)]);
  await task.send([insert('a', { id: 2, second: 1 }), insert('b', { id: 1, ['x'.repeat(70)]: 1 })]);
  await task.done(task.catchUp());
  expect(await bodies()).toHaveLength(1);
  await rig.pass(WINDOW);
  await expect.poll(bodies).toHaveLength(2);
  expect((await bodies())[0]).toMatch(
    /Left: b: added column x+ \(nothing was changed.*\nFollowed: a: added column second\n/,
  );
});
