import { createHmac } from 'node:crypto';
import { expect, test } from 'vitest';
import { VENDORS } from '../../../lib/connectors/robots/vendors.ts';
import { compose, composeWithin } from '../../../lib/control/alerts/compose.ts';
import { close, join, OPEN_GATE } from '../../../lib/control/alerts/gate.ts';
import { checkWebhook } from '../../../lib/control/alerts/webhook.ts';
import { databasesOn, startEmbedded } from '../../support/databases.ts';
import { mockServer } from '../../support/http.ts';
import { embeddedRuntime, insert, range } from '../../support/runtime.ts';

const rig = embeddedRuntime();
const database = databasesOn(startEmbedded);
const WINDOW = 181;
const ACCEPTED = [200, { errcode: 0, code: 0 }];
const facts = {
  kind: 'table-aborted',
  taskName: 'orders',
  tables: ['a'],
  link: 'https://console.example/',
  language: 'zh',
};

async function aborting(names, notify, more) {
  const db = await database(
    names.map((name) => `create table ${name} (id int primary key, code varchar(1));`).join(''),
  );
  const task = await rig.start(db, names, {
    dirtyThreshold: 1,
    retry: { enabled: false },
    notify: { on: ['table-aborted'], ...notify },
    ...more,
  });
  await task.send(names.map((name) => insert(name, { id: 1, code: 'private' })));
  await expect.poll(async () => (await task.get()).abortedTables, { timeout: 60_000 }).toBe(names.length);
  await rig.pass(WINDOW);
  return task;
}

test('tables that abort together give one alert, and each person gets it once', async () => {
  await rig.client.user('ana').put({ email: 'Ana@example.com', phone: '+15550100001', roles: ['oncall'] });
  const channels = [
    { type: 'email', roles: ['oncall'] },
    { type: 'email', custom: ['ana@EXAMPLE.com'] },
    { type: 'sms', users: ['ana'] },
    { type: 'platform', users: ['admin'] },
  ];
  const names = range(30, (n) => `t${n}`);
  const task = await aborting(
    names,
    { channels, templates: { 'table-aborted': { title: '#jobname#!' } } },
    { name: 'a\r\nBcc: x #tablename#' },
  );
  const [alert, ...others] = await task.alertsOf('table-aborted');
  expect([alert.tables.sort(), others]).toEqual([names.sort(), []]);
  expect(alert.deliveries).toEqual(['email', 'sms', 'platform'].map((channel) => ({ channel, status: 'sent' })));
  const { items } = (await rig.call('GET', '/_local/outbox')).json;
  expect(items.map(({ to, subject }) => [to, subject]).sort()).toEqual([
    [['+15550100001'], null],
    [['Ana@example.com'], 'a Bcc: x #tablename#!'],
  ]);
  expect((await rig.client.inbox()).items).toMatchObject([
    { task: task.id, body: expect.stringContaining(`#/tasks/${task.id}`) },
  ]);
  expect(JSON.stringify([items, rig.logged])).not.toContain('private');
});

test('a dead robot, a redirect and a refusal delay no other channel, and are retried alone', async () => {
  const robot = await mockServer(({ url }, calls) => {
    const isFirst = calls.filter((call) => call.url.pathname === url.pathname).length === 1;
    if (url.pathname === '/moved') return [307, '', { location: '/elsewhere' }];
    if (url.pathname === '/dead' && isFirst) return new Promise(() => {});
    return url.pathname === '/busy' && isFirst ? [200, { code: 11232 }] : ACCEPTED;
  });
  const channels = Object.entries({ dead: 'wecom', moved: 'slack', busy: 'feishu', fine: 'dingtalk' }).map(
    ([path, type]) => ({ type, url: `${robot.url}/${path}`, secret: 'SEC1' }),
  );
  const task = await aborting(['t'], { channels });
  const statuses = async () => (await task.alertsOf('table-aborted'))[0].deliveries.map(({ status }) => status);
  await expect.poll(statuses).toEqual(['failed', 'failed', 'failed', 'sent']);
  await rig.pass(61);
  await expect.poll(statuses).toEqual(['sent', 'failed', 'sent', 'sent']);
  expect(['/fine', '/busy', '/elsewhere'].map((path) => robot.at(path).length)).toEqual([1, 2, 0]);
  const { searchParams } = robot.at('/fine')[0].url;
  expect(searchParams.get('sign')).toBe(
    createHmac('sha256', 'SEC1')
      .update(`${searchParams.get('timestamp')}\nSEC1`)
      .digest('base64'),
  );
});

test('a test alert says how each channel fared, within the robot’s rate limit', async () => {
  const robot = await mockServer(() => ACCEPTED);
  const task = await rig.define({ type: 'postgres', url: 'postgres://127.0.0.1/unused' }, ['t'], {
    notify: { channels: [{ type: 'wecom', url: robot.url }] },
  });
  const [redacted] = (await task.get()).definition.notify.channels;
  const outcomes = await Promise.all(range(21, (n) => task.testAlert(n % 2 ? redacted : undefined)));
  expect([
    robot.calls.length,
    outcomes.filter(({ deliveries }) => deliveries[0].error?.includes('rate limit')).length,
  ]).toEqual([20, 1]);
  expect((await rig.client.testAlert({ type: 'email', users: ['nobody'] })).deliveries).toMatchObject([
    { status: 'failed' },
  ]);
});

test.each([
  ['dingtalk', [200, { errcode: 310000, errmsg: 'token-1' }], 'en', /security settings.*\(310000\).*secret/],
  ['feishu', [200, { code: 19024 }], 'zh', /关键词（19024）/],
  ['wecom', [200, { errcode: 7 }], 'en', /\(7\)\. Look the code up/],
  ['slack', [404, 'token-1'], 'en', /does not know this webhook \(HTTP 404\)/],
])('a refusal by %s says what it means', async (type, answer, language, meaning) => {
  const robot = await mockServer(() => answer);
  const told = await rig.client.testAlert({ type, url: robot.url }, language);
  expect(told.deliveries).toMatchObject([{ status: 'failed', error: expect.stringMatching(meaning) }]);
  expect(JSON.stringify(told)).not.toContain('token-1');
});

test('dirty rows are alerted only if they still stand when the window closes', async () => {
  const db = await database('create table a (id int primary key, n int); create table b (id int primary key, n int)');
  const task = await rig.start(db, ['a', 'b']);
  await task.send([insert('a', { id: 1, n: 'x' }), insert('b', { id: 1, n: 'x' })]);
  await task.reaches('a', { dirty: 1 });
  await task.send([insert('a', { id: 1, n: 1 })]);
  await rig.pass(WINDOW);
  expect(await task.alertsOf('dirty-rows')).toMatchObject([{ tables: ['b'], deliveries: [] }]);
});

test.each(Object.entries(VENDORS))('1,000 tables fit %s, with the link and without live mentions', (_, robot) => {
  const crowded = {
    ...facts,
    taskName: '<at user_id="all"><!channel><@all>',
    tables: range(1000, (n) => `库存.很长的表名_${n}`),
  };
  for (const template of [undefined, { body: '长'.repeat(9000) }]) {
    const text = robot.escape(
      composeWithin({ ...crowded, template }, (candidate) => robot.fits(robot.escape(candidate))),
    );
    expect([robot.fits(text), text.includes(facts.link), text.includes('<')]).toEqual([true, true, false]);
  }
});

test('a schema alert names the table, the change and what was done', () => {
  const cause = { type: 'schema', change: { kind: 'rename', from: 'x', to: 'y' }, result: 'applied' };
  const template = { body: '#tablename#|#changetype#|#applyresult#' };
  expect(compose({ ...facts, kind: 'schema-changed', cause, template })).toEqual({
    title: '[实时管道] 任务 orders 发生源表结构变化',
    body: 'a|重命名字段 x → y|已同步该变化',
  });
});

test.each([
  [{ kind: 'task-aborted' }, 'start shop'],
  [{ cause: { type: 'threshold', count: 5, cause: 'check' } }, 'dirty summary shop'],
  [{ cause: { type: 'failure', message: '', needs: 'repair' } }, 'verify shop --repair --table a'],
  [{ kind: 'drift', tables: ['a', 'b c'] }, 'verify shop --repair'],
  [{ kind: 'drift', task: { id: 'shop', hasDatabaseSource: false } }, 'status shop'],
  [{ states: ['working'] }, 'logs shop'],
])('an alert with %j gives the command %s, also where its text is cut', (own, words) => {
  const given = { ...facts, task: { id: 'shop', hasDatabaseSource: true }, ...own };
  expect(compose(given).body).toContain(`命令：rowkeeper ${words}\n控制台：`);
  expect(composeWithin(given, (text) => text.length <= 90)).toContain(`…\nrowkeeper ${words}\n${facts.link}`);
});

test('the throttle merges repeats and swallows no abort', () => {
  const event = (id, kind) => ({ id, kind, at: 100_000 });
  let gate = close(join(OPEN_GATE, event('1', 'task-retrying')), 100_000);
  for (const [id, kind] of [
    ['2', 'task-retrying'],
    ['3', 'task-aborted'],
    ['4', 'task-retrying'],
  ])
    gate = join(gate, event(id, kind));
  expect([close(gate, 109_999), join(gate, event('3', 'task-aborted'))]).toEqual([undefined, undefined]);
  expect(close(close(gate, 110_000), 120_000).releasing.map(({ id }) => id)).toEqual(['1', '2', '3']);
});

test('a deployment takes webhooks only on the vendor’s host or its own list', () => {
  const check = (url) => () =>
    checkWebhook({ webhookHosts: ['chat.example'], allowLoopback: false }, { type: 'slack', url });
  for (const url of ['https://hooks.slack.com/x', 'https://CHAT.example/x']) expect(check(url)).not.toThrow();
  const others = [
    'http://hooks.slack.com/x',
    'https://hooks.slack.com.example/x',
    'https://hooks.slack.com@other.example/',
    'https://hooks.slack.com:8443/',
    'https://127.0.0.1/',
    'https://oapi.dingtalk.com/',
  ];
  for (const url of others) expect(check(url)).toThrow('webhookHosts');
});
