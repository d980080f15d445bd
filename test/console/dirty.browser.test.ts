import { expect, test } from 'vitest';
import { allItems } from '../../client/index.ts';
import { startPostgres } from '../../scripts/servers.ts';
import { databasesOn } from '../support/databases.ts';
import { embeddedRuntime, insert, range, update } from '../support/runtime.ts';
import { consoleOf, hasFocus, TABLE, tooLong } from './browser.ts';

const rig = embeddedRuntime();
const database = databasesOn(startPostgres);
const open = consoleOf(rig);

const actionsOf = async (task) => (await allItems(task.operations)).map(({ action }) => action);

test('from an aborted table to a fixed one: correct one row, mend the target, retry the cause', async () => {
  const db = await database(TABLE);
  const task = await rig.start(db, ['t'], { dirtyThreshold: 3, retry: { enabled: false } });
  await task.send(range(3, (id) => insert('t', { id, name: `<img src=x onerror=alert(${id})>` })));
  const { page, button, link, field, line, sees } = await open('tasks');
  await link(task.id).click();
  await sees('3 dirty rows reached the threshold');
  await link('Dirty rows: 3', page.getByRole('table')).click();
  await sees('3 rows: name is longer than 4');
  await sees('<img src=x onerror=alert(2)>');

  await button('2').focus();
  await page.keyboard.press('Enter');
  await hasFocus(field('name').first());
  await field('name').first().fill('ok');
  await page.keyboard.press('Enter');
  await sees('2 rows: name is longer than 4');
  await db.run(await page.getByText(/^ALTER TABLE/).innerText());
  await button('Retry', line('2 rows')).click();
  await sees('2 written.');
  await task.reaches('t', { status: 'incremental', written: 3, dirty: 0 });
  expect(await db.rows('select name from t where id = 2')).toEqual(['ok']);
});

test('a line takes its own rows alone, and only those that its dialog counted', async () => {
  const db = await database(
    'create table t (id int primary key, qty int check (qty > 0), lo int, hi int, check (lo <= hi))',
  );
  const task = await rig.start(db, ['t']);
  const crossed = (id) => insert('t', { id, lo: 2, hi: 1 });
  await task.send([...range(4, (id) => insert('t', { id, qty: -1 })), ...[11, 12, 13].map(crossed)]);
  const { page, button, link, dialog, line, pick, sees, tick, lacks } = await open(`tasks/${task.id}/dirty`);
  await pick('More', 'Export as CSV', line('3 rows'));
  await sees('Rows: 3');
  const [download] = await Promise.all([page.waitForEvent('download'), link('Download').click()]);
  expect(download.suggestedFilename()).toBe(`${task.id}-dirty-rows.csv`);

  await button(/^4 rows/).click();
  await tick('Select 1').check();
  await button(/^3 rows/).click();
  await sees('(3)');
  await lacks('(1 / ');
  await button('Close').click();
  await pick('Export', 'Export as XLSX');
  await sees('Rows: 3');

  await button('Ignore', line('3 rows')).dblclick();
  await sees('t · 3 rows: a value fails a check', dialog);
  await task.send([crossed(14)]);
  await task.reaches('t', { dirty: 8 });
  await button('Ignore', dialog).click();
  await sees('3 ignored.');
  expect(Object.keys(await task.causes()).sort()).toEqual(['1', '14', '2', '3', '4']);

  await page.getByRole('tab', { name: 'Operations' }).click();
  const keys = await (await fetch(await link('Ignored keys', line('Ignore')).getAttribute('href'))).text();
  expect(keys.match(/"id":"\d+"/g).sort()).toEqual(['"id":"11"', '"id":"12"', '"id":"13"']);
});

test('no ticked table means no action, a ticked one is named, and so is one that is left out', async () => {
  const task = await rig.start(await database(`${TABLE}; create table other (like t including all)`), ['t', 'other']);
  await task.send([...tooLong(2), ...tooLong(5, { table: 'other' })]);
  await task.reaches('other', { dirty: 5 });
  const { page, button, dialog, field, sees, lacks, tick } = await open(`tasks/${task.id}`);
  await task.table('t').pause();
  await sees('Paused');
  await tick('Select all').check();
  await button('Retry').click();
  await sees(/^t · 2 rows.*\s+The table must be incremental/, dialog);
  await button('Cancel', dialog).click();
  await tick('Select other').uncheck();
  await field('Find tables').fill('other');
  await sees('Select tables to act on them');
  for (const name of ['Retry', 'Ignore', 'Export', 'More']) expect(await button(name).isDisabled()).toBe(true);

  await tick('Select other').check();
  await button('More').click();
  await page.getByRole('menuitem', { name: 'Resync' }).hover();
  await sees('Only a database source can be read again');
  await page.keyboard.press('Escape');
  await button('Ignore').click();
  await sees('other · 5 rows: name is too long', dialog);
  await lacks('2 rows', dialog);
  await button('Ignore', dialog).click();
  await task.reaches('other', { dirty: 0 });
  await task.reaches('t', { dirty: 2 });
});

test('a row is found by its key, by its age and by its page, and a double click retries once', async () => {
  const task = await rig.start(await database(TABLE), ['t']);
  await task.send(tooLong(260));
  await task.reaches('t', { dirty: 260 });
  const { page, button, field, line, pick, sees, tick } = await open(`tasks/${task.id}/dirty`);
  await tick('Select 1').check();
  await page.getByRole('spinbutton').fill('9');
  await page.keyboard.press('Enter');
  await tick('Select 201').check();
  await pick('Export', 'Export as CSV');
  await sees('Rows: 2');
  await button('Failed').click();
  await button('260').waitFor();
  await page.route('**/dirty?*key=123*', (route) => sees('Loading').then(() => route.continue()), { times: 1 });
  await field('Find a key').fill('123');
  await sees('(1)');
  await button('123').waitFor();
  await pick('Export', 'Export as CSV');
  await sees('Rows: 1');

  await button('Retry', line('260 rows')).dblclick({ delay: 100 });
  await sees('260 rejected and dirty.');
  expect(await actionsOf(task)).toEqual(['retry', 'export', 'export']);
});

test('a table that is handling its dirty rows is started and retried in one step', async () => {
  const db = await database(TABLE);
  const task = await rig.start(db, ['t'], { dirtyThreshold: 2 });
  await task.send(tooLong(2));
  await task.reaches('t', { status: 'handling-dirty' });
  await db.run('alter table t alter name type text');
  const { button, sees } = await open(`tasks/${task.id}/dirty/t`);
  await button('Start and retry').click();
  await sees('2 written.');
  await task.reaches('t', { status: 'incremental', dirty: 0 });
});

test('a correction fills a missing column, takes NULL back, keeps CRLF, and outlasts a failure', async () => {
  const db = await database(
    'create table t (id int primary key, code varchar(4) not null, note text, memo text, more int)',
  );
  const task = await rig.start(db, ['t']);
  await task.send([insert('t', { id: 1, note: 'one\r\ntwo\nthree', memo: 'kept' })]);
  await task.reaches('t', { dirty: 1 });
  const { page, button, choose, sees, tick } = await open(`tasks/${task.id}/dirty`);
  const value = (name) => page.getByRole('textbox', { name, exact: true });
  await button('1').click();
  await tick('NULL memo').check();
  await tick('NULL memo').uncheck();
  expect(await value('memo').inputValue()).toBe('kept');
  await value('note').press('Control+End');
  await value('note').pressSequentially('\nfour');
  await choose('Give another column', 'more');
  await value('more').fill('7');
  await value('code').fill('A-TYPO');
  await button('Retry with these values').click();
  await sees('1 rejected and dirty.');
  expect((await task.dirtyRows())[0].row).not.toHaveProperty('code');

  await value('code').fill('A1');
  await value('code').press('Enter');
  await sees('1 written.');
  expect(await db.rows('select code, note, memo, more from t')).toEqual(['A1|one\r\ntwo\nthree\r\nfour|kept|7']);
});

test('a correction of a row that was superseded says that nothing was written', async () => {
  const db = await database(TABLE);
  const task = await rig.start(db, ['t']);
  await task.send(tooLong(2));
  // A page that is opened sooner lists the rows before their table offers a retry, and takes no Enter until it does.
  await task.reaches('t', { dirty: 2 });
  const { page, button, sees } = await open(`tasks/${task.id}/dirty`);
  await button('1').click();
  await page.getByRole('textbox', { name: 'name' }).fill('mine');
  await page.route('**/dirty/retry', async (route) => {
    await task.send([update('t', { id: 1, name: 'new' })]);
    await task.reaches('t', { superseded: 1 });
    await route.continue();
  });
  await page.keyboard.press('Enter');
  await sees('Nothing was changed.');
  await sees('This change is no longer dirty.');
  expect(await db.rows('select name from t')).toEqual(['new']);
});

test('a row too large for an answer hides no other, and can be corrected', async () => {
  const db = await database(TABLE);
  const task = await rig.start(db, ['t']);
  await task.send([insert('t', { id: 1, name: '"'.repeat(1_700_000) }), ...tooLong(2, { after: 1 })]);
  await task.reaches('t', { dirty: 3 });
  const { page, button, sees } = await open(`tasks/${task.id}/dirty`);
  await button('3').waitFor();
  await button('1').click();
  await sees('1,700,000 characters, too many to show');
  await page.getByRole('textbox', { name: 'name' }).fill('fits');
  await page.keyboard.press('Enter');
  await sees('1 written.');
});

test("the line of the task's own unreadable input takes no table's rows", async () => {
  const task = await rig.start(await database(TABLE), ['t']);
  await task.send([insert('t', { name: 'a' }), insert('t', { name: 'b' })]);
  await rig.runtime.services.queues.send('inbox', { unreadable: true }, { group: task.id });
  await expect.poll(async () => (await task.get()).counters.dirty).toBe(3);
  const { button, dialog, line, sees } = await open(`tasks/${task.id}/dirty`);
  await button('Ignore', line('No table')).click();
  await button('Ignore', dialog).click();
  await sees('1 ignored.');
  expect(await task.dirtyRows()).toMatchObject([{ table: 't' }, { table: 't' }]);
});
