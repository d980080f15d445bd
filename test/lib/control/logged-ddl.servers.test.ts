import { expect, test } from 'vitest';
import { startMariadb, startPostgres } from '../../../scripts/servers.ts';
import { databasesOn } from '../../support/databases.ts';
import { embeddedRuntime } from '../../support/runtime.ts';

const rig = embeddedRuntime();
const [mariadb, postgres] = [databasesOn(startMariadb), databasesOn(startPostgres)];
const ROWS = 'select * from t order by id, v';
const aborted = (text) => ({ status: 'aborted', error: expect.stringContaining(text) });

async function following(schemaChanges = 'apply') {
  const source = await mariadb(
    "create table t (id int primary key, v varchar(5) not null); insert into t values (1, 'a')",
  );
  const target = await postgres();
  const task = await rig.start(target, ['t'], {
    schemaChanges,
    source: { type: 'mysql', url: source.url, changes: 'binlog' },
  });
  await task.reaches('t', { status: 'incremental' });
  const expectEqual = async () => expect.poll(() => target.rows(ROWS)).toEqual(await source.rows(ROWS));
  return { source, target, task, expectEqual };
}

test('a binary log has filled rows refreshed', async () => {
  const { source, task, expectEqual } = await following();
  await source.run("alter table t modify v varchar(50) not null; insert into t values (2, 'longer')");
  await expectEqual();
  await task.reaches('t', { written: 2 });
  await source.run('alter table t add n int default 7');
  await expectEqual();
});

test('with notify, a table that is renamed and back loses nothing', async () => {
  const { source, task, expectEqual } = await following('notify');
  await source.run("rename table t to aside; insert into aside values (2, 'b')");
  await rig.pass(61);
  await task.reaches('t', aborted('dropped or renamed'));
  await source.run('delete from aside where id = 1; rename table aside to t');
  await rig.pass(61);
  await expectEqual();
  await task.reaches('t', { status: 'incremental', drift: null });
});

test('with notify, one repair is enough for a table that was dropped and made again, and its new key overwrites nothing', async () => {
  const { source, target, task, expectEqual } = await following('notify');
  await source.run(
    "drop table t; create table t (id int primary key, v varchar(5) not null); insert into t values (2, 'b')",
  );
  await task.reaches('t', aborted('dropped'));
  await task.done(task.verify({ repair: true, confirm: true }));
  await expectEqual();
  await task.reaches('t', { status: 'incremental', drift: null });
  await source.run("alter table t drop primary key, add primary key (id, v); insert into t values (2, 'c')");
  await task.reaches('t', aborted('new primary key'));
  expect(await target.rows(ROWS)).toEqual(['2|b']);
});
