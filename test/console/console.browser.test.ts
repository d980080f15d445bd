import { execSync } from 'node:child_process';
import axe from 'axe-core';
import { chromium } from 'playwright-core';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { tellSample } from '../../cli/sample/story.ts';
import { startPostgres } from '../../scripts/servers.ts';
import { databasesOn } from '../support/databases.ts';
import { mockServer } from '../support/http.ts';
import { embeddedRuntime, insert, range } from '../support/runtime.ts';

const rig = embeddedRuntime();
const database = databasesOn(startPostgres);
const TABLE = 'create table t (id int primary key, name varchar(4))';
let browser;

beforeAll(async () => {
  const executablePath = process.env.CHROMIUM ?? execSync('command -v chromium').toString().trim();
  browser = await chromium.launch({
    executablePath,
    args: ['--disable-background-networking', '--disable-component-update', '--disable-quic'],
  });
  return () => browser.close();
});

/** Any script error or breach of the content security policy fails the test. */
async function open({ token = rig.runtime.token, locale = 'en-GB' } = {}) {
  const page = await (await browser.newContext({ locale, viewport: { width: 1400, height: 900 } })).newPage();
  const errors = [];
  page
    .on('pageerror', (error) => errors.push(error.message))
    .on('console', (line) => /Content Security Policy/.test(line.text()) && errors.push(line.text()));
  page.setDefaultTimeout(15_000);
  onTestFinished(() =>
    page
      .context()
      .close()
      .then(() => expect(errors).toEqual([])),
  );
  await page.goto(`${rig.runtime.url}/#token=${token}`);
  await page.waitForURL((url) => !url.hash.includes('token'));
  const named =
    (role) =>
    (name, within = page) =>
      within.getByRole(role, { name, exact: typeof name === 'string' }).first();
  return {
    page,
    button: named('button'),
    link: named('link'),
    sees: (text) => page.getByText(text).filter({ visible: true }).first().waitFor(),
    visit: (path) => page.goto(`${rig.runtime.url}/#/${path}`),
  };
}

test('from an aborted table to a fixed one: correct one row, mend the target, retry the cause', async () => {
  const db = await database(TABLE);
  const task = await rig.start(db, ['t'], { dirtyThreshold: 3, retry: { enabled: false } });
  await task.send(range(3, (id) => insert('t', { id, name: `<img src=x onerror=alert(${id})>` })));
  const { page, button, link, sees } = await open();
  await link(task.id).click();
  await sees('3 dirty rows reached the threshold');
  expect(page.url()).not.toContain(rig.runtime.token);
  await link('Dirty rows: 3', page.getByRole('table')).click();
  await sees('3 rows: name is longer than 4');
  await sees('<img src=x onerror=alert(2)>');

  await button('2').focus();
  await page.keyboard.press('Enter');
  await page.getByRole('textbox', { name: 'name' }).fill('ok');
  await button('Retry with these values').click();
  await sees('2 rows: name is longer than 4');
  await db.run(await page.getByText(/^ALTER TABLE/).innerText());
  await button('Retry', page.getByRole('table').first()).click();
  await sees('2 written, 0 ignored');
  await task.reaches('t', { status: 'incremental', written: 3, dirty: 0 });
  expect(await db.rows('select name from t where id = 2')).toEqual(['ok']);
});

test('export downloads, ignore states its count and asks, and resync says why it is not offered', async () => {
  const task = await rig.start(await database(TABLE), ['t']);
  await task.send(range(60, (id) => insert('t', { id, name: 'too long' })));
  await task.reaches('t', { dirty: 60 });
  const { page, button, link, sees, visit } = await open();
  await visit(`tasks/${task.id}`);
  await button('More').click();
  await page.getByRole('menuitem', { name: 'Resync' }).hover();
  await sees('Only a database source can be read again');
  await page.keyboard.press('Escape');
  await button('Export').click();
  await page.getByRole('menuitem', { name: 'Export as CSV' }).click();
  const [download] = await Promise.all([page.waitForEvent('download'), link('Download').click()]);
  expect(download.suggestedFilename()).toBe(`${task.id}-dirty-rows.csv`);

  await visit(`tasks/${task.id}/dirty`);
  await button('Next page').click();
  await page
    .getByRole('checkbox', { name: /^Select \d/ })
    .first()
    .check();
  await page.getByRole('button', { name: 'Ignore' }).last().click();
  await sees('Dirty rows to delete for good: 1.');
  await button('Ignore', page.getByRole('dialog')).click();
  await task.reaches('t', { dirty: 59, ignored: 1 });
  await button('Ignore').click();
  await button('Cancel').click();
  await task.reaches('t', { dirty: 59 });
});

test('a task is created, its channel tested, and it is started and edited', async () => {
  const [db, robot] = [await database(TABLE), await mockServer(() => [200, { errcode: 0 }])];
  const { page, button, sees, visit } = await open();
  await button('Create task').click();
  await page.getByLabel('Id', { exact: true }).fill('made');
  await page.getByLabel('URL, or the ARN of a secret').fill(db.url.replace('postgres@', 'postgres:pw@'));
  await button('Save').click();
  await sees('tables.0.source');
  await page.getByLabel('Source table').fill('t');
  await button('Add channel').click();
  await button(/^Channel/).click();
  await page.getByRole('option', { name: 'WeCom' }).click();
  await page.getByLabel('Webhook URL').fill(`${robot.url}/hook`);
  await button('Send a test').click();
  await sees('Sent');
  await button('Save').click();
  await button('Start').click();
  await sees('Incremental');

  await visit('tasks/made/edit');
  await page.getByLabel('Attempts', { exact: true }).fill('7');
  await button('Send a test').click();
  await button('Save').click();
  await expect
    .poll(async () => [(await rig.client.task('made').get()).definition.retry.attempts, robot.calls.length])
    .toEqual([7, 2]);
});

test('a user gets a token, signs in with it, and sees why a viewer cannot act', async () => {
  const admin = await open();
  await admin.link('Users').click();
  await admin.button('Add user').click();
  await admin.page.getByLabel('Id', { exact: true }).fill('watcher');
  await admin.button('Save').click();
  await admin.button('Issue token').click();
  const token = await admin.page.getByText(/^rk_/).innerText();

  const { page, button, sees } = await open({ token: 'wrong' });
  await sees('unknown or has been revoked');
  await page.getByLabel('Token').fill(token);
  await page.keyboard.press('Enter');
  await button('Create task').focus();
  await sees('This needs Admin access');
});

test('1,000 tables are paged and filtered', async () => {
  const task = await rig.define(
    { type: 'postgres', url: 'postgres://127.0.0.1/unused' },
    range(1000, (n) => `shop.table_${n}`),
  );
  const { page, sees, visit } = await open();
  await visit(`tasks/${task.id}`);
  await sees('(1,000)');
  expect(await page.getByRole('row').count()).toBe(26);
  await page.getByLabel('Find tables').fill('table_987');
  await expect.poll(() => page.getByRole('row').count()).toBe(2);
});

// SCREENSHOTS=folder keeps a picture of each page.
test('every page is accessible in both languages', { timeout: 300_000 }, async () => {
  const { shop, warehouse } = await tellSample(rig.runtime, rig.client, '', () => {});
  onTestFinished(() => Promise.all([shop.stop(), warehouse.stop()]));
  await rig.client.task('sample').export({ all: true }, 'csv');
  const tabs = ['', '/alerts', '/logs', '/operations', '/edit', '/dirty', '/dirty/shop.customers'].map(
    (tab) => `tasks/sample${tab}`,
  );
  for (const locale of ['en-GB', 'zh-CN']) {
    const { page, visit } = await open({ locale });
    for (const path of ['tasks', 'new', 'inbox', 'users', 'settings', ...tabs]) {
      await visit(path);
      await page.getByRole('heading', { level: 1 }).waitFor();
      if (path.endsWith('customers')) await page.getByRole('button', { name: '127', exact: true }).click();
      await page.evaluate('scrollTo(0, 0)');
      await page.waitForTimeout(700);
      if (process.env.SCREENSHOTS)
        await page.screenshot({
          path: `${process.env.SCREENSHOTS}/${locale}-${path.replaceAll('/', '-')}.png`,
          fullPage: /new|edit|sample$/.test(path),
        });
      const { violations } = await page.evaluate(`${axe.source}; axe.run({ runOnly: ['wcag2a', 'wcag2aa'] })`);
      expect(violations.map(({ id, nodes }) => `${locale} ${path}: ${id} ${nodes[0].html.slice(0, 200)}`)).toEqual([]);
    }
  }
});
