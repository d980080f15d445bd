import { expect, onTestFinished, test } from 'vitest';
import { startPostgres } from '../../scripts/servers.ts';
import { commandLineOf } from '../support/cli.ts';
import { behindWire, databasesOn } from '../support/databases.ts';
import { expectEqual, from, replicator, T } from '../support/replication.ts';
import { embeddedRuntime } from '../support/runtime.ts';

const rig = embeddedRuntime();
const postgres = databasesOn(startPostgres);
const rowkeeper = commandLineOf(rig);
const replicate = replicator(rig, postgres);

const ROWS =
  "create table t (id serial primary key, v text not null default 'a; b'); insert into t (v) values (1), (2)";
const ending = (code, pattern) => ({ code, text: expect.stringMatching(pattern) });
const indentedIn = (text) => text.match(/(?<=^ {4})[a-z].*/gim);

test('the statements that a cut-over prints make it ready', async () => {
  const { target, task } = await replicate(
    `${ROWS}; create index on t (v)`,
    {},
    'create table t (id int primary key, v text not null)',
  );
  await target.run("update t set v = 'x' where id = 2");
  const first = await rowkeeper(['cutover', task.id, '--finish']);
  expect(first).toEqual(ending(3, /id=2 +different.*Problems:.*Warnings:.*\nNot ready: 3 problems\. Do not switch/s));
  expect((await task.get()).status).toBe('running');

  for (const sql of indentedIn(first.text.slice(first.text.indexOf('Problems:')))) await target.run(sql);
  await task.done(task.verify({ repair: true, confirm: true }));
  const second = await rowkeeper(['cutover', task.id]);
  expect(second).toEqual(ending(0, /Compared 2 rows: no differences\.\n\nReady: switch.*still copies/s));
  expect(await target.rows('insert into t default values returning id > 2, v')).toEqual(['t|a; b']);
  expect(await rowkeeper(['status', task.id])).toEqual(ending(0, /UTC was ready\.\n.*repair/s));
});

test('the way back needs no --yes, and the command that it prints goes back', async () => {
  const { source, target, task } = await replicate(ROWS);
  await task.done(task.verify());
  const { code, text } = await rowkeeper(['cutover', task.id, '--verified-within', '90m', '--reverse']);
  const { reverseTask } = (await task.get()).cutover;
  onTestFinished(() => rig.client.task(reverseTask).delete({ confirm: true }));
  expect({ code, text }).toEqual(ending(0, /1 table had a recent verify.*\nReady: switch.*is finished/s));
  expect(text).not.toContain('no differences');
  expect(text.match(/(?<= s {2})\d+(?=\/10 )/g).join(' ')).toBe('1 2 3 4 5 6 7 8 9 10');

  const status = await rowkeeper(['status', task.id]);
  expect(status).toEqual(ending(0, new RegExp(`finished +- +- .*The way back is the task ${reverseTask}`, 's')));
  for (const verb of ['wait', 'start', 'cutover'])
    expect(await rowkeeper([verb, task.id]), verb).toEqual(ending(4, /is finished/));

  await target.run("insert into t (v) values ('new')");
  const [, ...words] = indentedIn(text).at(-1).split(' ');
  const back = await rowkeeper([...words, '--json']);
  expect(back.code).toBe(0);
  expect(JSON.parse(back.text)).toMatchObject({ result: { ready: true, finished: true }, differences: [] });
  await expectEqual(target, source);
  expect((await rowkeeper(['delete', task.id, '--yes'])).code).toBe(0);
});

test('a verify that is older than the time given spares nothing, and a time that is unclear starts nothing', async () => {
  const { task } = await replicate(ROWS);
  expect(await rowkeeper(['cutover', task.id, '--verified-within', '1mo'])).toEqual(
    ending(2, /such as 24h, 90m or 2d/),
  );
  expect((await task.operations()).items).toEqual([]);
  await task.done(task.verify());
  await rig.pass(180);
  const { text } = await rowkeeper(['cutover', task.id, '--verified-within', '2m', '--json']);
  expect(JSON.parse(text).result).toMatchObject({ ready: true, rows: 2, spared: 0, finished: false });
});

test('steps are printed as they go, and whoever loses sight of a cut-over is told that it goes on', async () => {
  const { target, task } = await replicate(ROWS);
  const wire = await behindWire({ url: rig.runtime.url });
  const losses = [
    { code: 'SIGINT', lose: ({ child }) => child.kill('SIGINT') },
    { code: 1, lose: () => wire.cut() },
  ];
  for (const { code, lose } of losses) {
    await target.run('begin; lock table t');
    const running = rowkeeper(['cutover', task.id], { ROWKEEPER_URL: wire.url });
    await expect.poll(running.printed, { timeout: 90_000 }).toMatch(/source's tables\n.* still at it\n$/);
    lose(running);
    expect(await running).toEqual(ending(code, /The cut-over goes on without this command/));
    expect(await rowkeeper(['status', task.id])).toEqual(ending(0, /UTC is under way/));
    await target.run('commit');
    expect((await task.done((await task.operations()).items[0])).result.ready).toBe(true);
  }
}, 300_000);

test('a task that was never started is not called ready or behind, and is not waited for', async () => {
  const task = await rig.define(await postgres(''), [T], from(await postgres(ROWS)));
  const { text } = await rowkeeper(['status', task.id]);
  expect(text).toMatch(/not started +- +- .*1 table: pending, /s);
  expect(JSON.parse((await rowkeeper(['status', task.id, '--json'])).text).status).toBe('ready');
  for (const verb of ['wait', 'catch-up', 'cutover']) {
    const refused = await rowkeeper([verb, task.id]);
    expect(refused, verb).toEqual(ending(4, /(not|never) (been )?started/));
    expect(refused.text).not.toMatch(/\bready\b/i);
  }
});
