import { expect, onTestFinished, test } from 'vitest';
import { startPostgres } from '../../scripts/servers.ts';
import { databasesOn } from '../support/databases.ts';
import { expectEqual, from, replicator, T } from '../support/replication.ts';
import { embeddedRuntime } from '../support/runtime.ts';
import { consoleOf } from './browser.ts';
import { inspect } from './looks.ts';

const rig = embeddedRuntime();
const database = databasesOn(startPostgres);
const replicate = replicator(rig, database);
const open = consoleOf(rig);

const ROWS = "create table t (id serial primary key, v text not null default 'a'); insert into t (v) values (1), (2)";
const WITHIN = 'Do not read tables again that were verified within';

test('the steps show as they go, and the statements that are copied make it ready', async () => {
  const { target, task } = await replicate(
    `${ROWS}; create index on t (v)`,
    {},
    'create table t (id int primary key, v text not null)',
  );
  await target.run('begin; lock table t');
  const { page, button, lacks, line, link, pick, sees, visit } = await open(`tasks/${task.id}`);
  await page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
  await pick('Task', 'Cut over');
  await button('Cut over').click();
  const step = page.getByRole('listitem').filter({ hasText: 'Compare the rows' });
  await step.getByRole('img', { name: 'Running' }).waitFor();
  expect(await button('Cut over').isDisabled()).toBe(true);
  await inspect(page, 'cutover-running');
  await target.run('commit');
  await sees('Not ready. Problems: 2.');
  await sees(/create index/i, page.getByRole('list', { name: 'Warnings' }));
  await inspect(page, 'cutover-not-ready');

  for (const copy of await page.getByRole('list', { name: 'Problems' }).getByRole('button', { name: 'Copy' }).all()) {
    await copy.click();
    await target.run(await page.evaluate('navigator.clipboard.readText()'));
    await page.keyboard.press('Escape');
  }
  await button('Cut over').click();
  await sees('Ready: switch the application to the target now.');
  await sees(/repair/);
  await inspect(page, 'cutover-ready');

  await task.start();
  await sees('Cut over again before you switch.');
  await lacks('Ready: switch');
  await visit(`tasks/${task.id}/operations`);
  await link('Details', line('Not ready')).click();
  await sees('An earlier cut-over');
});

test('finishing asks first, leaves only what is allowed, and links to the way back', async () => {
  const { source, target, task } = await replicate(ROWS);
  await task.done(task.verify());
  const { page, button, dialog, field, link, sees, tick, visit } = await open(`tasks/${task.id}/cutover`);
  await page.getByRole('radio', { name: 'Finish it, and start the way back' }).check();
  await field(WITHIN).fill('a while');
  await button('Cut over with a way back').click();
  await sees('Enter a time above 0');
  await field(WITHIN).fill('90m');
  await button('Cut over with a way back').click();
  await sees('This cannot be undone', dialog);
  await button('Cancel', dialog).click();
  expect((await task.operations()).items.map(({ action }) => action)).toEqual(['verify']);
  await button('Cut over with a way back').click();
  await button('Cut over with a way back', dialog).click();
  await sees('Tables with a recent verify, not read again: 1.');
  await sees('The way back:');
  await inspect(page, 'cutover-finished');
  const { reverseTask } = (await task.get()).cutover;
  onTestFinished(() => rig.client.task(reverseTask).delete({ confirm: true }));

  expect(await page.getByRole('button', { name: /^(Start|Pause|Cut over.*)$/ }).count()).toBe(0);
  await button('Task').click();
  expect(await page.getByRole('menuitem').allInnerTexts()).toEqual(['Delete']);
  await page.keyboard.press('Escape');
  const refused = {
    verify: ['Verify all tables', 'Repair all tables', 'Catch up'],
    edit: ['Save'],
    activity: ['More'],
  };
  for (const [tab, names] of Object.entries(refused)) {
    await visit(`tasks/${task.id}/${tab}`);
    if (tab === 'activity') await tick(`Select ${T}`).check();
    for (const name of names) expect(await button(name).isDisabled(), name).toBe(true);
  }
  await inspect(page, 'finished');

  await target.run("insert into t (v) values ('new')");
  await link(reverseTask).click();
  await button('Pause').waitFor();
  await page.getByRole('tab', { name: 'Cut-over' }).click();
  await page.getByRole('radio', { name: 'Finish the task' }).check();
  await button('Cut over and finish').click();
  await button('Cut over and finish', dialog).click();
  await sees('Ready: switch the application to the target now.');
  await expectEqual(target, source);
});

test('a cut-over with a way back works on a phone, in Chinese', async () => {
  const { task } = await replicate(`${ROWS}; create view "<b>v</b>" as select v from t`);
  const { page, button, dialog, sees } = await open(`tasks/${task.id}/cutover`, { locale: 'zh-CN', width: 390 });
  await page.getByRole('radio', { name: '结束任务并启动回退任务' }).check();
  await button('割接并启动回退任务').click();
  await sees('此操作无法撤销', dialog);
  await inspect(page, 'phone-question', { fullPage: false });
  await button('割接并启动回退任务', dialog).click();
  await sees('已就绪：请立即将应用切换到目标端。');
  await sees('回退任务：');
  await sees('<b>v</b>');
  await inspect(page, 'phone-finished');
  const back = rig.client.task((await task.get()).cutover.reverseTask);
  onTestFinished(() => back.pause().then(() => back.delete({ confirm: true })));
});

test('a task that was never started is not called ready or behind', async () => {
  const task = await rig.define(await database(''), [T], from(await database(ROWS)));
  const { button, lacks, line, sees, visit } = await open('tasks');
  await sees('Not started', line(task.id));
  await lacks(/Ready|Behind|Unknown/, line(task.id));
  await visit(`tasks/${task.id}`);
  await sees('Pending', line(T));
  await lacks(/Ready|Behind|Unknown/);
  await visit(`tasks/${task.id}/verify`);
  await button('Catch up').focus();
  await sees('The task has not been started');
});
