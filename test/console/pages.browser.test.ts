import { expect, test } from 'vitest';
import { allItems } from '../../client/index.ts';
import { startPostgres } from '../../scripts/servers.ts';
import { databasesOn } from '../support/databases.ts';
import { embeddedRuntime, range } from '../support/runtime.ts';
import { consoleOf, hasFocus, TABLE, tooLong } from './browser.ts';

const rig = embeddedRuntime();
const database = databasesOn(startPostgres);
const open = consoleOf(rig);

const UNUSED = { type: 'postgres', url: 'postgres://127.0.0.1:9/unused' };

async function signedUp(id, access = 'viewer') {
  await rig.client.user(id).put({ access });
  return rig.client.user(id).issueToken();
}

test('health is shown and sorted by, and nothing stays green while the server is down', async () => {
  const db = await database(TABLE);
  await rig.start(db, ['t'], { name: 'Alpha' });
  const ill = await rig.define(db, ['t'], { name: 'Omega' });
  await ill.start({ confirm: true });
  await ill.send(tooLong(1));
  const { page, button, field, line, sees, lacks } = await open('tasks');
  const names = () => page.getByRole('rowheader').allInnerTexts();
  await sees('Needs attention', line('Omega'));
  await sees('Healthy', line('Alpha'));
  expect(await names()).toEqual(['Omega', 'Alpha']);
  await button('Name').click();
  await expect.poll(names).toEqual(['Alpha', 'Omega']);
  await field('Find tasks by name or table').fill('ALP');
  await expect.poll(names).toEqual(['Alpha']);

  await page.context().setOffline(true);
  await sees('Rowkeeper does not answer');
  await lacks('Healthy');
  await page.context().setOffline(false);
  await sees('Healthy');
});

test('a revoked token and a sign-out end every tab, and the next user sees nothing of the last', async () => {
  const [ann, bob] = [await signedUp('ann'), await signedUp('bob')];
  await rig.client.testAlert({ type: 'platform', users: ['ann'] });
  const first = await open('inbox', { token: ann.token });
  await first.sees('Unread', first.page.getByRole('table'));
  const second = await first.newTab('inbox');
  await second.sees('Unread', second.page.getByRole('table'));
  await first.page.route('**/v1/inbox*', () => {});
  await second.page.goto(`${rig.runtime.url}/#token=${bob.token}`);
  await first.button('bob').waitFor();
  expect(await first.page.getByRole('rowheader').count()).toBe(0);

  await second.pick('bob', 'Sign out');
  await first.field('Token').fill(ann.token);
  await first.page.keyboard.press('Enter');
  await second.button('Create task').focus();
  await second.sees('This needs Admin access');
  await rig.client.user('ann').revokeToken(ann.id);
  await second.sees('The token is unknown or has been revoked.');
});

test('an alert is unread until it is opened or marked', async () => {
  const { token } = await signedUp('cat');
  for (const _ of [1, 2]) await rig.client.testAlert({ type: 'platform', users: ['cat'] }).then(() => rig.pass(1));
  const { page, button, link } = await open('inbox', { token });
  await link('Inbox (2)').waitFor();
  await page.getByRole('rowheader').getByRole('button').first().click();
  await link('Inbox (1)').waitFor();
  await button('Mark all as read').click();
  await link('Inbox').waitFor();
});

test('a start shows that it is at work, and its banner stays with its task', async () => {
  const [broken, other] = [await rig.define(await database(TABLE), ['absent']), await rig.define(UNUSED, ['t'])];
  const { page, button, sees, lacks, visit } = await open(`tasks/${broken.id}`);
  await page.route('**/start', (route) => sees('Starting').then(() => route.continue()));
  await button('Start').click();
  await button('Close').waitFor();
  await visit(`tasks/${other.id}`);
  await page.getByRole('heading', { name: other.id }).waitFor();
  await lacks('absent');
});

test.each([
  ['en-GB', 'Start', /HTTP 504.*may have been carried out/, /HTTP 429.*was not carried out/],
  ['zh-CN', '启动', /HTTP 504.*可能已执行/, /HTTP 429.*请求未执行/],
])('API Gateway’s own answers are explained in %s', async (locale, start, timedOut, throttled) => {
  const task = await rig.define(UNUSED, ['t']);
  const { page, button, sees } = await open(`tasks/${task.id}`, { locale });
  for (const [status, explanation] of [
    [504, timedOut],
    [429, throttled],
  ]) {
    await page.route('**/start', (route) => route.fulfill({ status, json: { message: 'Not now' } }));
    await button(start).click();
    await sees(explanation);
  }
});

test('the log is filtered by level, table and time', async () => {
  const task = await rig.start(await database(`${TABLE}; create table other (like t including all)`), ['t', 'other']);
  await task.send([...tooLong(1), ...tooLong(1, { table: 'other' })]);
  await task.reaches('other', { dirty: 1 });
  const { page, button, choose, sees, lacks } = await open(`tasks/${task.id}/logs`);
  const list = page.getByRole('table');
  await sees('INFO', list);
  await choose('Level', 'WARN, ERROR');
  await choose('Table', 'other');
  await expect
    .poll(() => list.getByRole('row').allInnerTexts())
    .toEqual([expect.anything(), expect.stringMatching(/WARN\s+other/)]);

  await page.clock.setFixedTime(Date.now() + 3_600_000);
  await button(/^Time/).click();
  await page.getByRole('radio', { name: /15 minutes/ }).check();
  await button('Apply').click();
  await sees('Nothing matches the filter');
  await lacks('WARN', list);

  // A relative range has moved on by the time that its second page is asked for.
  const { cursor } = await task.logs({ limit: 1 });
  expect(await task.logs({ cursor, since: '2999-01-01T00:00:00Z' })).toEqual({ items: [], cursor: null });

  const [{ at }] = (await task.logs({ level: 'WARN', table: 'other' })).items;
  const [day, second] = (await page.evaluate((iso) => new Date(iso).toLocaleString('sv'), at)).split(' ');
  await button(/^Time/).click();
  await page
    .getByText(/^Absolute/)
    .filter({ visible: true })
    .first()
    .click();
  for (const end of ['Start', 'End']) {
    await page.getByLabel(`${end} date`).fill(day.replaceAll('-', '/'));
    await page.getByLabel(`${end} time`).fill(second);
  }
  await button('Apply').click();
  await sees('WARN', list);
});

test('a taken or reserved id overwrites nobody, and a double click issues one token, in view', async () => {
  await rig.client.user('taken').put({ name: 'First' });
  const { page, button, field, sees } = await open('users');
  await button('Add user').click();
  await hasFocus(field('Id'));
  for (const [id, refusal] of [
    ['taken', 'This id is taken'],
    ['admin', 'not the id "admin"'],
    ['watcher', 'Saved'],
  ]) {
    await field('Id').fill(id);
    await page.keyboard.press('Enter');
    await sees(new RegExp(refusal));
  }
  expect((await rig.client.user('taken').get()).name).toBe('First');

  await page.setViewportSize({ width: 1400, height: 500 });
  await button('Issue token').dblclick({ delay: 100 });
  const { y } = await page.getByText(/^rk_/).boundingBox();
  expect(y).toBeLessThan(480);
  expect(await allItems(rig.client.user('watcher').tokens)).toHaveLength(1);
  await field('Name').fill('Watchful');
  await page.keyboard.press('Enter');
  await page.getByRole('heading', { name: 'Watchful' }).waitFor();
  await sees(/^rk_/);
});

test('an admin is asked before giving up their access, is told what they lack, and signs out by keyboard on a phone', async () => {
  const { token } = await signedUp('dan', 'admin');
  const { page, button, choose, dialog, field, sees, lacks } = await open('users', { token });
  await button('dan', page.getByRole('table')).click();
  await choose('Access', 'Viewer');
  await button('Save').click();
  await sees('This is your own user', dialog);
  expect((await rig.client.user('dan').get()).access).toBe('admin');
  await button('Save', dialog).click();
  await sees('You have no access to this');
  await lacks('The present state is unknown');

  await page.setViewportSize({ width: 390, height: 800 });
  await button('More').waitFor();
  await button('dan').focus();
  await page.keyboard.press('Enter');
  await hasFocus(page.getByRole('menuitem', { name: 'Sign out' }));
  await page.keyboard.press('Enter');
  await field('Token').fill(`${token}\u200b`);
  await page.keyboard.press('Enter');
  await sees('The token has a stray character (U+200B)');
});

test('1,000 tables are paged and filtered', async () => {
  const task = await rig.define(
    UNUSED,
    range(1000, (n) => `shop.table_${n}`),
  );
  const { page, button, field, sees, tick } = await open(`tasks/${task.id}`);
  await sees('(1,000)');
  expect(await page.getByRole('row').count()).toBe(26);
  await tick(/^Select shop/).check();
  await button('Next page').click();
  await tick(/^Select shop/).check();
  await sees('2 selected');
  await field('Find tables').fill('table_987');
  await expect.poll(() => page.getByRole('row').count()).toBe(2);
});
