import { expect, onTestFinished, test, vi } from 'vitest';
import { createClient } from '../../client/index.ts';
import { inPackage } from '../../lib/general/package-root.ts';
import { consoleOf } from '../console/browser.ts';
import { insert, refusal, removeAfterTest, withHelpers } from '../support/runtime.ts';
import { run } from '../support/tools.ts';
import { mariadb, postgres } from './databases.ts';
import { deployedOn, SENDER } from './deployed.ts';
import { localstack } from './localstack.ts';

vi.setConfig({ testTimeout: 400_000 });

const aws = localstack();
const stack = deployedOn(aws);
const [db, mysql] = [postgres(), mariadb()];
const open = consoleOf({ runtime: stack });
const T = 'story.items';
const PATIENTLY = { timeout: 120_000, interval: 500 };

/** A running task that copies story.items, with one row, to story.copies, whose codes are shorter. */
async function startTask(settings) {
  await db.run(`drop schema if exists story cascade; create schema story;
    create table story.items (id bigint primary key, code text, amount numeric); insert into story.items values (1, 'a');
    create table story.copies (id bigint primary key, code varchar(2), amount numeric)`);
  const id = `story-${Date.now()}`;
  const task = withHelpers(stack.client.task(id), id);
  await task.put({
    source: { type: 'postgres', url: db.url, changes: 'push' },
    target: { type: 'postgres', url: db.url },
    tables: [{ source: T, target: 'story.copies' }],
    ...settings,
  });
  removeAfterTest(task);
  await task.start();
  const reaches = (expected) => task.reaches(T, expected, PATIENTLY.timeout);
  await reaches({ status: 'incremental', written: 1 });
  return { ...task, reaches };
}

const copies = (column = 'id') => db.rows(`select ${column} from story.copies order by id`);

test('a task writes, quarantines, retries on a schedule, mails, exports, ignores and resyncs', async () => {
  const task = await startTask({
    dirtyThreshold: 2,
    // A task's alert is sent at once, and a table's after three minutes.
    onThreshold: 'abort-task',
    retry: { attempts: 1, intervalMinutes: 60 },
    notify: { on: ['task-aborted'], channels: [{ type: 'email', custom: ['oncall@example.com'] }] },
  });
  await task.send([insert(T, { id: 2, code: '好' }), insert(T, { id: 3, code: 'long'.repeat(100_000) })]);
  await task.reaches({ status: 'incremental', written: 2, dirty: 1 });
  await stack.toInbox(task.id, JSON.stringify(insert(T, { id: 4, code: 'long' })));
  await task.reaches({ status: 'handling-dirty', attempt: 1 });
  await task.send([insert(T, { id: 5, code: 'e' })]);
  const anHourLater = () => stack.pump(Date.now() + 3_700_000).then(() => task.table(T).get());
  await expect.poll(anHourLater, PATIENTLY).toMatchObject({ status: 'aborted', counters: { held: 1 } });

  const sent = [{ deliveries: [{ channel: 'email', status: 'sent' }] }];
  await expect.poll(() => task.alertsOf('task-aborted'), PATIENTLY).toMatchObject(sent);
  const mail = await (await fetch(`${aws.endpoint}/_aws/ses`)).text();
  // LocalStack gives the stack's outputs a host of its own, and leaves AWS's in the functions' settings.
  const link = [`https://${stack.apiId}.execute-api.`, `/live/#/tasks/${task.id}`];
  for (const part of [SENDER, 'oncall@example.com', T, ...link]) expect(mail).toContain(part);

  const { result } = await task.done(task.export({ all: true }, 'csv'));
  // Under Docker the link has the address at which the functions reach LocalStack.
  expect(await (await fetch(result.url.replace(/^\w+:\/\/[^/]+/, aws.endpoint))).text()).toContain('too-long');
  expect(new URL(result.url).searchParams.get('X-Amz-Expires')).toBe('900');
  expect(await task.done(task.export({ all: true }, 'xlsx'))).toMatchObject({ status: 'done' });
  await task.done(task.ignore({ all: true }));
  await task.start();
  await task.reaches({ status: 'incremental', ignored: 2, held: 0 });
  expect(await copies('id, code')).toEqual(['1|a', '2|好', '5|e']);
  await task.done(task.resync({ confirm: true }));
  expect(await copies()).toEqual(['1']);
});

test('numbers stay exact, but for a decimal that a producer sends to the inbox as a number', async () => {
  const task = await startTask();
  const LONG = '12345678901234567890.123456789';
  const entry = (id, amount) => `{"table":"${T}","op":"insert","row":{"id":${id},"amount":${amount}}}`;
  await task.send(entry('9007199254740993', LONG));
  await stack.toInbox(task.id, entry('9007199254740995', `"${LONG}"`));
  await stack.toInbox(task.id, entry('9007199254740997', LONG));
  // Its watermark goes through the inbox, behind those.
  expect(await task.done(task.catchUp())).toMatchObject({ status: 'done' });
  expect((await copies('id, amount')).slice(1)).toEqual([
    `9007199254740993|${LONG}`,
    `9007199254740995|${LONG}`,
    '9007199254740997|12345678901234567000',
  ]);
  expect(await task.dirtyRows()).toEqual([]);
});

test('the console corrects a dirty row', async () => {
  const task = await startTask();
  await task.send([insert(T, { id: 2, code: 'long' })]);
  await task.reaches({ dirty: 1 });
  const { page, button, field, sees } = await open(`tasks/${task.id}/dirty`);
  await sees('code is longer than 2');
  expect(await page.evaluate(() => document.styleSheets[0].cssRules.length)).toBeGreaterThan(100);
  await button('2').click();
  await field('code').first().fill('ok');
  await page.keyboard.press('Enter');
  await task.reaches({ written: 2, dirty: 0 });
  expect(await copies('code')).toEqual(['a', 'ok']);
});

// Before any log is read: LocalStack runs one reader at a time, and a probe would wait behind it.
test('rowkeeper doctor fails no check', async () => {
  const task = await startTask();
  // One that fails shows as a schedule that did not arrive.
  const pumping = setInterval(() => stack.pump().catch(console.error), 1000);
  onTestFinished(() => clearInterval(pumping));
  const args = [inPackage('cli', 'main.ts'), 'doctor', '--json', '--url', stack.url, '--token', stack.token];
  const { checks } = JSON.parse(await run(process.execPath, ['--import', 'tsx', ...args]));
  expect(checks.map(({ name }) => name)).toEqual(
    expect.arrayContaining(['queue inbox', 'queue writes', 'schedule', 'console', `task ${task.id}`]),
  );
  expect(checks.filter(({ status }) => status !== 'ok')).toMatchObject([
    { name: 'mail sender', status: 'warning', detail: expect.stringContaining('sandbox') },
  ]);
});

test("a task follows PostgreSQL's log, and a verify repairs the target", async () => {
  const task = await startTask({ source: { type: 'postgres', url: db.url, changes: 'logical' } });
  await db.run("insert into story.items values (2, 'b', 0.1234567890123456789012345)");
  await expect.poll(() => copies('amount'), PATIENTLY).toEqual(['', '0.1234567890123456789012345']);
  await db.run("update story.copies set code = 'x' where id = 1");
  expect(await task.done(task.verify({ repair: true, confirm: true }))).toMatchObject({ status: 'done' });
  expect(await copies('code')).toEqual(['a', 'b']);
});

test("a task follows MariaDB's binary log", async () => {
  await mysql.run(`drop database if exists story; create database story;
    create table story.items (id bigint primary key, code text); insert into story.items values (1, 'a')`);
  await startTask({ source: { type: 'mysql', url: mysql.url, changes: 'binlog' } });
  await mysql.run("insert into story.items values (2, 'b')");
  await expect.poll(() => copies('code'), PATIENTLY).toEqual(['a', 'b']);
});

test('a rotated admin token replaces the old one', async () => {
  const token = 'a-rotated-admin-token';
  await stack.setToken(token);
  await expect.poll(() => createClient({ url: stack.url, token }).me(), PATIENTLY).toMatchObject({ id: 'admin' });
  expect((await refusal(stack.client.me())).status).toBe(401);
});
