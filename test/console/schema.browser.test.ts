import { expect, test } from 'vitest';
import { startPostgres } from '../../scripts/servers.ts';
import { databasesOn } from '../support/databases.ts';
import { from, replicator, T } from '../support/replication.ts';
import { embeddedRuntime } from '../support/runtime.ts';
import { consoleOf } from './browser.ts';

const rig = embeddedRuntime();
const database = databasesOn(startPostgres);
const replicate = replicator(rig, database);
const open = consoleOf(rig);

const SOURCE = `create table t (id int primary key, code text not null default 'x'); create index on t (code);
  create view codes as select code from t`;

test('the differences are listed with the blocking one first, applied, and the rest is a warning', async () => {
  const { target, task } = await replicate(SOURCE, {}, 'create table t (id int primary key, code text not null)');
  const { page, button, dialog, lacks, line, pick, sees } = await open(`tasks/${task.id}/schema`);
  await sees(/create index/i, line('Not blocking'));
  await sees(/set default/i, page.getByRole('row').nth(1));
  await button('Apply').click();
  await sees('Differences that it mends: 2', dialog);
  await button('Apply', dialog).click();
  await sees('The statements have run.');
  await lacks(/create index|set default/i);

  await pick('Task', 'Cut over');
  await button('Cut over').click();
  await sees(/codes/, page.getByRole('list', { name: 'Warnings' }));
  expect(await target.rows('insert into t values (1) returning code')).toEqual(['x']);
});

test('the form shows a plan, and keeps the options of created tables', async () => {
  const [source, { type, url }] = [await database(SOURCE), await database('')];
  const target = { type, url, names: 'lower', zeroDates: 'null' };
  const task = await rig.define(target, [{ source: T, types: { id: 'bigint' } }], { ...from(source), target });
  const { page, button, choose, field, lacks, sees } = await open(`tasks/${task.id}/edit`);
  await button('Show the plan').click();
  await button(/^Statements/).click();
  await sees(/create table.*bigint.*create index/is);

  await choose('Created tables get', 'Only columns and a key');
  await lacks(/create table/i);
  await button(/^Key, columns and rows/).click();
  await button("Choose a column's type").click();
  await field('Column of a chosen type').last().fill('code');
  await field('Type in a created table').last().fill('varchar(9)');
  await button('Save').click();
  await page.getByRole('tab', { name: 'Schema' }).waitFor();
  expect((await task.get()).definition).toMatchObject({
    target: { create: 'bare', names: 'lower', zeroDates: 'null' },
    tables: [{ types: { id: 'bigint', code: 'varchar(9)' } }],
  });
});
