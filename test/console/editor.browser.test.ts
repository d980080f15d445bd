import { expect, test } from 'vitest';
import { startPostgres } from '../../scripts/servers.ts';
import { databasesOn } from '../support/databases.ts';
import { mockServer } from '../support/http.ts';
import { from } from '../support/replication.ts';
import { embeddedRuntime } from '../support/runtime.ts';
import { consoleOf, hasFocus, TABLE, tooLong } from './browser.ts';

const rig = embeddedRuntime();
const database = databasesOn(startPostgres);
const open = consoleOf(rig);

const UNUSED = { type: 'postgres', url: 'postgres://127.0.0.1:9/unused' };
const URL_FIELD = 'URL, or the ARN of a secret';

const definitionOf = async (id) => (await rig.client.task(id).get()).definition;

test('a task is made without typing a table name, with both ends tried first', async () => {
  const source = await database(
    `${TABLE}; create table people (id int primary key, email text, age int); insert into people values (1, 'a@example.com', 40), (2, 'b@example.com', 9)`,
  );
  const target = await database();
  const { page, button, choose, dialog, field, sees, lacks, tick } = await open('new');
  await field('Id').fill('made');
  await choose('Type', 'PostgreSQL');
  await choose('Changes come by', 'Push');
  await field(URL_FIELD)
    .first()
    .fill(`${source.url.replace(/\/\w+(?=\?|$)/, '/absent')}`);
  await button('Test the connection').click();
  await sees(/absent/, page.getByRole('status'));
  await field(URL_FIELD).first().fill(source.url);
  await lacks(/absent/, page.getByRole('status'));
  await field(URL_FIELD).last().fill(target.url);
  await page.getByRole('button', { name: 'Test the connection' }).last().click();
  await sees('Connected');

  await button('Choose from the source').click();
  await tick('Select public.people').check();
  await button('Add selected (1)', dialog).click();
  await button('Key, columns and rows').click();
  await button('Rename a column').click();
  await field('Renamed column').fill('age');
  await field('Name at the target').fill('years');
  await button('Mask a column').click();
  await field('Masked column').fill('email');
  await choose('Mask Hash', 'NULL');
  await button('Filter rows').click();
  await field('Keep rows whose column').fill('age');
  await choose('Condition', 'is at least');
  await field('Value').fill('18');
  await page.keyboard.press('Enter');
  await button('Start').click();
  await sees('Incremental');
  expect((await definitionOf('made')).tables).toMatchObject([{ source: 'public.people', where: { age: { gte: 18 } } }]);
  expect(await target.rows('select id, email, years from people')).toEqual(['1|NULL|40']);
});

test('no removal and no pick copies what a line withholds, and another source is asked about', async () => {
  const source = await database(`create schema hr; ${TABLE}; create table secrets (like t including all);
    create table people (like t including all); create table hr.staff (like t including all)`);
  const masked = (name) => ({ source: name, mask: { name: 'redact' } });
  const tables = [masked('people'), masked('hr.staff'), { source: 'public.*', except: ['secrets'] }];
  const task = await rig.define(await database(), tables, from(source));
  const { button, dialog, field, line, sees, visit } = await open(`tasks/${task.id}/edit`);
  for (const warning of ['also put under Except', 'no longer held to its rules']) {
    await button('Remove').click();
    await sees(warning, dialog);
    await button('Remove', dialog).click();
  }
  await button('Choose from the source').click();
  await sees('Left out by Except', line('public.secrets'));
  await button('Add all (1)', dialog).click();
  await button('Save').click();
  await sees('The tables that meet public.* are taken at the start');
  expect((await definitionOf(task.id)).tables).toMatchObject([{ except: ['secrets', 'people'] }, masked('hr.staff')]);

  await task.start();
  await visit(`tasks/${task.id}/edit`);
  await field(URL_FIELD)
    .first()
    .fill((await database(TABLE)).url);
  await button('Save').click();
  await sees('Pause the task before you change this');
  await button('Pause').click();
  await task.becomes('paused');
  await button('Save').click();
  await sees("drops the task's replication slot", dialog);
  await button('Cancel', dialog).click();
  await field('Publication').fill('theirs');
  await button('Save').click();
  await sees('Another publication needs a new replication slot', dialog);
  expect(await source.rows('select count(*) from pg_replication_slots where database = current_database()')).toEqual([
    '1',
  ]);
});

test('saving keeps every field, also those that the form does not show', async () => {
  const where = {
    active: true,
    code: '007',
    gone: { isNull: true },
    region: { in: ['eu', 'a, b'] },
    size: { gt: 1, lt: 9 },
  };
  const task = await rig.define(
    UNUSED,
    [
      { source: 'shop.*', target: 'copy.*', except: ['shop.tmp_*'] },
      { source: 'shop.log', keyless: true, columns: ['a', 'b'], rename: { a: 'c' }, mask: { b: 'redact' }, where },
    ],
    {
      source: { type: 'mysql', url: 'mysql://user:secret@127.0.0.1:9/shop', changes: 'binlog' },
      target: { type: 'postgres', secretArn: 'arn:secret', database: 'copy', triggers: 'skip' },
      formatOptions: { timeZone: 'UTC', beforeImagePrefix: null },
      consistency: 'task',
      verify: { everyHours: 6, repair: true },
      resumeFullSync: true,
      groupColumn: 'origin',
      notify: { on: ['drift'], templates: { drift: { title: 'Look' } } },
    },
  );
  const before = await definitionOf(task.id);
  const { page, button, choose, field, sees, tick } = await open(`tasks/${task.id}/edit`);
  await page.getByRole('button', { name: 'Certificate authority and IAM' }).last().click();
  await field("The server's authority").fill('ca.pem');
  await page.getByLabel('Log in with IAM').last().check();
  await button('Save').click();
  await sees('Paste the text of certificates in PEM');
  const ca = '-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n';
  await field("The server's authority").fill(ca);
  await field('Seconds of lag that count as behind').fill('60');
  await choose('When an outage', 'keep trying');
  await tick('The task stays behind').check();
  await button('Save').click();
  await button('Start').waitFor();
  expect(await definitionOf(task.id)).toEqual({
    ...before,
    target: { ...before.target, ca, iam: true },
    maxLagSeconds: 60,
    retry: { ...before.retry, afterAttempts: 'keep-trying' },
    notify: { ...before.notify, on: ['drift', 'lagging'] },
  });
});

test('a corrected source name takes its default target along, and a chosen target stays', async () => {
  const task = await rig.define(UNUSED, ['shop.ordres', { source: 'shop.itmes', target: 'lines' }]);
  const { button, field } = await open(`tasks/${task.id}/edit`);
  await field('Source table').first().fill('shop.orders');
  await field('Source table').last().fill('shop.items');
  await button('Save').click();
  await button('Start').waitFor();
  expect((await task.tables()).items.map(({ target }) => target).sort()).toEqual(['lines', 'orders']);
});

test('what is refused is marked at its field, in the language of the page', async () => {
  const taken = await rig.define(UNUSED, ['t']);
  const { page, button, field, sees } = await open('new', { locale: 'zh-CN' });
  await field('标识').fill(taken.id);
  await field('URL 或密钥的 ARN').fill('localhost');
  await field('重试次数').fill('11');
  await button('保存').click();
  for (const text of [/^请输入 URL/, '此项必填', '请输入 1 至 10 的整数']) await sees(text);
  await hasFocus(field('URL 或密钥的 ARN'));

  await field('URL 或密钥的 ARN').fill(UNUSED.url);
  await field('重试次数').fill('3');
  await field('来源表').fill('other');
  await page.keyboard.press('Enter');
  await sees('该标识已被占用');
  expect((await definitionOf(taken.id)).tables).toMatchObject([{ source: 't' }]);
});

test('a running task locks what cannot change, typed work is asked about, and a stale form overwrites nothing', async () => {
  const task = await rig.start(await database(TABLE), ['t']);
  await task.send(tooLong(1));
  const { page, button, link, field, sees } = await open(`tasks/${task.id}/edit`);
  await button('Key, columns and rows').click();
  const controls = [
    field('Source table'),
    button('Remove'),
    field('Soft-delete column'),
    field('Key columns'),
    field('Name'),
  ];
  const locked = () => Promise.all(controls.map((control) => control.isDisabled()));
  await expect.poll(locked).toEqual([true, true, true, true, false]);
  await button('Pause').click();
  await expect.poll(locked).toEqual([false, false, false, true, false]);

  await field('Name').fill('Mine');
  const [question] = await Promise.all([
    page.waitForEvent('dialog').then((asked) => asked.dismiss().then(() => asked)),
    link('Cancel').click(),
  ]);
  expect(question.message()).toContain('has not been saved');
  await page.waitForURL(/edit$/);
  await task.put({ ...task.definition, dirtyThreshold: 777 });
  await button('Save').click();
  await sees('someone has changed this since you opened the form');
  expect(await field('Name').inputValue()).toBe('Mine');
  page.once('dialog', (asked) => asked.accept());
  await button('Start again from their version').click();
  await expect.poll(() => field('Dirty-row threshold').inputValue()).toBe('777');
});

test("a channel's test result goes when the channel changes or moves, and names who was not reached", async () => {
  const hook = await mockServer(() => [200, {}]);
  const channels = [
    { type: 'platform', users: ['admin', 'nobody'] },
    { type: 'email', custom: ['a@example.com'] },
  ];
  const task = await rig.define(UNUSED, ['t'], { notify: { channels } });
  const { page, button, choose, field, sees, lacks } = await open(`tasks/${task.id}/edit`);
  await button('Send a test').click();
  await sees('Sent · "nobody" is unknown');
  await page.getByRole('button', { name: 'Remove' }).filter({ hasText: 'Remove' }).first().click();
  await lacks(/^Sent/);

  await choose('Channel', 'Webhook');
  await field('Webhook URL').fill(`${hook.url}/hook`);
  await field('Signing secret').fill(`whsec_${btoa('a secret of 24 bytes or more')}`);
  await button('Send a test').click();
  await sees(/^Sent/);
  expect(hook.at('/hook')).toHaveLength(1);
  await field('Webhook URL').fill(`${hook.url}/other`);
  await lacks(/^Sent/);
});
