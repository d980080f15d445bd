import { expect, test } from 'vitest';
import { startPostgres } from '../../../scripts/servers.ts';
import { behindWire, databasesOn } from '../../support/databases.ts';
import { from, REFUSE_EMPTYING, replicator, T } from '../../support/replication.ts';
import { embeddedRuntime, refusal } from '../../support/runtime.ts';

const rig = embeddedRuntime();
const database = databasesOn(startPostgres);
const replicate = replicator(rig, database);
const TABLE = 'create table t (id int primary key, code text)';
const ROWS = `${TABLE}; insert into t values (1, 'a'), (2, 'long')`;
const NO_RETRY = { retry: { enabled: false } };

test('the lag counts from the commit, is unknown without the source, and ends with a catch-up', async () => {
  const source = await database(ROWS);
  const [wire, target] = [await behindWire(source), await database('')];
  const task = await rig.start(target, [T], { ...from(wire), retry: { intervalMinutes: 1 } });
  await task.reaches(T, { status: 'incremental', lagSeconds: 0, health: 'ok' });
  expect((await refusal(task.table(T).dismiss())).status).toBe(409);

  await task.table(T).pause();
  await task.reaches(T, { status: 'paused' });
  wire.cut();
  await task.becomes('retrying');
  expect(await task.get()).toMatchObject({ lagSeconds: null, health: 'attention' });
  await source.run("insert into t values (3, 'c')");
  // The source's clock cannot be moved.
  await source.run('select pg_sleep(3)');
  const catchUp = await task.catchUp();
  wire.isCut = false;
  await task.start();
  await task.reaches(T, { held: 1 });
  const { lagSeconds, oldestHeldAt } = await task.table(T).get();
  expect(lagSeconds - (rig.runtime.services.clock.now() - Date.parse(oldestHeldAt)) / 1000).toBeGreaterThan(1);
  expect((await task.operation(catchUp.id)).status).toBe('running');

  await task.table(T).start();
  await task.wait(catchUp);
  expect(await target.rows('select count(*) from t')).toEqual(['3']);
  await task.reaches(T, { lagSeconds: 0, health: 'ok' });
});

test('a resync that failed does not run at the next start', async () => {
  const { source, target, task } = await replicate(ROWS, NO_RETRY);
  await target.run(`insert into t values (9, 'mine'); ${REFUSE_EMPTYING}`);
  const { status, result } = await task.done(task.resync({ confirm: true }));
  expect([status, result.error]).toEqual(['failed', expect.stringContaining('withdrawn')]);
  await task.reaches(T, { status: 'aborted', resyncPending: false });

  await target.run('drop trigger guard on t');
  await source.run("insert into t values (3, 'c')");
  await task.start();
  await task.done(task.catchUp());
  expect(await target.rows('select id from t order by id')).toEqual(['1', '2', '3', '9']);
  await task.reaches(T, { status: 'incremental', drift: null });
});

test('a table that needed its failed resync does not go on without another', async () => {
  const { source, target, task } = await replicate(ROWS, NO_RETRY);
  await source.run(
    "create table u (like t including all); drop table t; alter table u rename to t; insert into t values (5, 'e')",
  );
  await rig.pass(61);
  await task.reaches(T, { status: 'aborted' });
  await target.run(REFUSE_EMPTYING);
  expect((await task.done(task.resync({ confirm: true }))).status).toBe('failed');

  await target.run('drop trigger guard on t');
  await task.start();
  await task.reaches(T, { status: 'aborted', error: expect.stringContaining('needs another') });
  await task.done(task.resync({ confirm: true }));
  expect(await target.rows('select id from t')).toEqual(['5']);
});
