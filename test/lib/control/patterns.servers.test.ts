// A whole schema: its start, the tables that come later, and a target that moves.
import { expect, test } from 'vitest';
import { startPostgres } from '../../../scripts/servers.ts';
import { databasesOn } from '../../support/databases.ts';
import { from } from '../../support/replication.ts';
import { embeddedRuntime, range } from '../../support/runtime.ts';

const rig = embeddedRuntime();
const database = databasesOn(startPostgres);
const filled = (name) => `create table ${name} (id int primary key); insert into ${name} values (1);`;

test('a later table joins, and one that cannot is left alone until that is mended', async () => {
  const [source, target] = [await database(filled('a')), await database(filled('taken'))];
  const task = await rig.start(target, ['public.*'], from(source));
  await source.run(`${filled('b')} ${filled('taken')} create table loose (v text); insert into loose values ('x')`);
  await rig.pass(61);
  await task.reaches('public.b', { status: 'incremental', written: 1 });
  await rig.pass(61);
  expect((await task.get()).notices).toEqual([
    expect.stringContaining('REPLICA IDENTITY FULL'),
    expect.stringContaining('has rows'),
  ]);
  await rig.pass(120);
  await expect
    .poll(async () => (await task.alertsOf('schema-changed')).flatMap(({ tables }) => tables).sort())
    .toEqual(['public.b', 'public.loose', 'public.taken']);
  await source.run("update loose set v = 'y'; alter table loose replica identity full");
  await target.run('delete from taken');
  await rig.pass(61);
  await task.reaches('public.loose', { status: 'incremental' });
  await source.run("insert into loose values ('y')");
  await expect.poll(() => target.rows('select v, id from loose, taken')).toEqual(['y|1', 'y|1']);
  expect((await task.get()).notices).toEqual([]);
});

test.each(['full', 'none'])(
  'writers create the tables that a start has no time for, with initialSync %s',
  async (initialSync) => {
    const names = range(12, (n) => `t${n}`);
    const source = await database(names.map(filled).join(''));
    const target =
      await database(`create function slow() returns event_trigger language plpgsql as 'begin perform pg_sleep(2.6); end';
    create event trigger slow on ddl_command_end when tag in ('CREATE TABLE') execute function slow()`);
    const task = await rig.start(target, ['public.*'], { ...from(source), initialSync });
    const count = "select count(*) from pg_tables where schemaname = 'public'";
    expect(Number((await target.rows(count))[0])).toBeLessThan(12);
    await target.run('drop event trigger slow');
    await expect.poll(() => target.rows(count)).toEqual(['12']);
    await source.run('insert into t9 values (2)');
    await task.done(task.catchUp());
    expect(await target.rows('select count(*) from t9')).toEqual([initialSync === 'full' ? '2' : '1']);
    expect(await task.alertsOf('table-retrying')).toEqual([]);
  },
);

test('in another database, a missing or empty table is copied, and one with rows is marked', async () => {
  const source = await database(['a', 'b', 'c'].map(filled).join(''));
  const task = await rig.start(await database(), ['public.*'], from(source));
  await task.done(task.catchUp());
  await task.pause();
  const next = await database(`create table b (id int primary key); ${filled('c')} update c set id = 9`);
  await task.put({ ...task.definition, target: { type: 'postgres', url: next.url } });
  await task.start();
  await task.reaches('public.c', { drift: expect.stringContaining('target'), health: 'attention' });
  await task.done(task.catchUp());
  await expect.poll(() => next.rows('select * from a, b, c')).toEqual(['1|1|9']);
  await task.reaches('public.a', { drift: null });
});
