import { expect, test } from 'vitest';
import { startMariadb, startPostgres } from '../../scripts/servers.ts';
import { commandLineOf } from '../support/cli.ts';
import { databasesOn } from '../support/databases.ts';
import { from, REFUSE_EMPTYING, replicator, T } from '../support/replication.ts';
import { embeddedRuntime, insert } from '../support/runtime.ts';
import { consoleOf, TABLE } from './browser.ts';

const rig = embeddedRuntime();
const database = databasesOn(startPostgres);
const mariadb = databasesOn(startMariadb);
const replicate = replicator(rig, database);
const open = consoleOf(rig);

const ROWS = "create table t (id int primary key, name text); insert into t values (1, 'a'), (2, 'b'), (3, 'too long')";
const URL_FIELD = 'URL, or the ARN of a secret';

test('a verify lists the differences, and a repair clears the drift', async () => {
  const { target, task } = await replicate(ROWS);
  await target.run("delete from t where id = 1; update t set name = 'x' where id = 2; insert into t values (9, 'z')");
  const { page, button, dialog, line, sees, lacks } = await open(`tasks/${task.id}/verify`);
  await button('Verify all tables').click();
  await sees('1 missing, 1 extra, 1 different');
  await sees('name', line('Different values'));
  await sees('9', line('Only at the target'));
  await sees('The target may differ from the source');
  await button('中文').click();
  await sees('校验发现 3 处差异：缺失 1 行，多出 1 行，1 行不一致。');
  await button('English').click();

  await button('Repair').click();
  await sees(T, dialog);
  await button('Repair', dialog).click();
  await sees('3 repaired');
  await sees('Last repair');
  await sees(/^Repair · /);
  await lacks('The target may differ from the source');
  await page.getByRole('tab').first().click();
  await sees(/^Verified /, line(T));
  await sees('Healthy', line(T));
});

test('a resync names its tables, offers a repair first, and tells of the rows that were rejected', async () => {
  const { task } = await replicate(ROWS, {}, TABLE);
  const { button, dialog, pick, sees, lacks, tick } = await open(`tasks/${task.id}`);
  await tick(`Select ${T}`).check();
  await pick('More', 'Resync');
  await sees(`${T} → t (dirty: 1, held: 0)`, dialog);
  await sees('Repair is usually enough', dialog);
  await button('Resync', dialog).click();
  await sees('3 read, 2 written, 1 rejected and dirty.');
  await lacks('Resync: Done');
});

test("a parent's resync offers all its descendants at once, here and on the command line", async () => {
  const source = await database(`create table a (id int primary key); create table b (id int primary key references a);
    create table c (id int primary key references b); insert into a values (1); insert into b table a; insert into c table a`);
  const target = await database(`create table a (id int primary key); create table b (id int primary key references a);
    create table c (id int primary key references b)`);
  const task = await rig.start(target, ['a', 'b', 'c'], from(source));
  const settles = () => Promise.all(['a', 'b', 'c'].map((name) => task.reaches(name, { status: 'incremental' })));
  await settles();
  const resync = (...options) => commandLineOf(rig)(['resync', task.id, '--table', 'a', '--yes', ...options]);
  expect(await resync()).toEqual({ code: 4, text: expect.stringMatching(/"b", "c" refer to "a".*--with-referrers/) });
  expect(await resync('--with-referrers')).toEqual({ code: 0, text: 'Copied 3 rows.\n' });
  await settles();

  const { button, dialog, pick, sees, tick } = await open(`tasks/${task.id}`);
  await tick('Select a').check();
  await pick('More', 'Resync');
  await sees(/copied again too:b → b.*c → c/, dialog);
  await button('Resync', dialog).click();
  await sees('3 read, 3 written.');
});

test('a table that is behind shows its lag, and its child what it waits for', async () => {
  const db = await database(`${TABLE}; create table child (id int primary key, parent int references t)`);
  const task = await rig.start(db, ['t', 'child'], { maxLagSeconds: 60 });
  await task.table('t').pause();
  await task.send([insert('t', { id: 1 }), insert('child', { id: 1, parent: 1 })]);
  await task.reaches('child', { held: 1 });
  await rig.pass(120);
  const { line, pick, sees } = await open(`tasks/${task.id}`);
  for (const text of ['Waiting for t', 'Behind', /^2 min/]) await sees(text, line('child'));

  await pick('Task', 'Catch up');
  await sees('Catch up: Running');
  await task.table('t').start();
  await sees('Every earlier change is written or dirty.');
  await sees('Healthy', line('child'));
});

test('a task follows a binary log into a target whose secret lacks the host', async () => {
  const [source, target] = [await mariadb(ROWS), await database('')];
  const { port, pathname, username } = new URL(target.url);
  await rig.runtime.services.secrets.create('login', JSON.stringify({ username, password: 'unused' }));
  const { page, button, choose, dialog, field, sees } = await open('new');
  await field('Id').fill('binary');
  await choose('Type', 'MySQL, MariaDB');
  await sees('Binary log');
  await field(URL_FIELD).first().fill(source.url);
  await field(URL_FIELD).last().fill('arn:aws:secretsmanager:us-east-1:000000000000:secret:rowkeeper/local/login');
  await field('Host').fill('127.0.0.1');
  await field('Port').fill(port);
  await field('Database').fill(pathname.slice(1));
  await page.getByRole('button', { name: 'Test the connection' }).last().click();
  await sees('Connected');
  await button('Choose from the source').click();
  await button(/^Add all/, dialog).click();
  await button('Save').click();
  await button('Start').click();
  await sees('Incremental');
  await source.run("insert into t values (4, 'd')");
  await expect.poll(() => target.rows('select count(*) from t')).toEqual(['4']);
});

test('a resync that fails says that it is withdrawn, and its alert when the trouble began', async () => {
  const { target, task } = await replicate(ROWS, { retry: { enabled: false } });
  await target.run(REFUSE_EMPTYING);
  const { page, button, dialog, line, pick, sees } = await open(`tasks/${task.id}`);
  await pick('Task', 'Resync all tables');
  await button('Resync', dialog).click();
  await sees('The resync is withdrawn.');
  await rig.pass(181);
  await page.getByRole('tab', { name: 'Alerts' }).click();
  await sees(/^Began /, line('aborted'));
});

test('without a database source, drift is dismissed', async () => {
  const task = await rig.start(await database(TABLE), ['t'], { format: 'canal' });
  await task.send(
    JSON.stringify({
      database: 'shop',
      table: 't',
      isDdl: true,
      type: 'ALTER',
      sql: 'alter table t drop partition p0',
    }),
  );
  const { button, dialog, line, sees } = await open(`tasks/${task.id}`);
  await button('Dismiss drift').click();
  await button('Dismiss drift', dialog).click();
  await sees('Healthy', line('→ t'));
});
