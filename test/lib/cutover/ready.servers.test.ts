import { expect, test } from 'vitest';
import { visibilitySeconds } from '../../../lib/model/topology.ts';
import { AwsError } from '../../../local/aws/protocol.ts';
import { startPostgres } from '../../../scripts/servers.ts';
import { databasesOn } from '../../support/databases.ts';
import { expectEqual } from '../../support/replication.ts';
import { embeddedRuntime, refusal } from '../../support/runtime.ts';
import { following, whileBusy } from '../../support/verify.ts';

let isRepairHeld = false;
const rig = embeddedRuntime({
  onAwsCall(caller, { input }) {
    if (isRepairHeld && caller === 'verifier' && JSON.stringify(input).includes('verify#'))
      throw new AwsError('Ended', 'Held');
  },
});
const postgres = databasesOn(startPostgres);

const T = 'create table t (id serial primary key, v int);';
const ROWS = 'insert into t (v) values (1), (2);';
const FAMILY = `create table p (id int primary key); create table c (id int primary key, p int references p on delete cascade);`;

async function moving(ddl, { targetDdl, tables = ['*'], ...settings } = {}) {
  const [source, target] = [await postgres(ddl), await postgres(targetDdl)];
  return { source, target, task: await following(rig, source, target, tables, settings) };
}

const notReady = (...patterns) => ({ ready: false, problems: patterns.map((one) => expect.stringMatching(one)) });
const keysOf = (database) => database.rows("select conname from pg_constraint where contype = 'f' order by 1");

test('one change after the answer to the request is enough, and nothing is stopped', async () => {
  const { source, target, task } = await moving(T + ROWS);
  const started = await task.cutover({ finish: true });
  await source.run('update t set v = 7 where id = 1');
  const { result, steps } = await task.wait(started);
  expect(result).toMatchObject({ ...notReady(/still written: "public\.t"/), finished: false });
  expect(steps.slice(-3).map(({ status }) => status)).toEqual(['skipped', 'skipped', 'skipped']);
  expect(await task.get()).toMatchObject({ status: 'running', cutover: null });
  await expectEqual(source, target);
});

test('writes to other tables do not count, and an open transaction on its own does', async () => {
  const { source, task } = await moving(`${T} create table other (id int)`, { tables: ['t'] });
  const busy = () => 'insert into other values (1)';
  expect(await whileBusy(source, busy, task.cutOver)).toMatchObject({ ready: true });
  await source.run('begin; insert into t (v) values (3)');
  expect(await task.cutOver()).toMatchObject(notReady(/transaction/));
  await source.run('rollback');
});

test('a table that was made a moment ago is copied first, and one that cannot be followed is named', async () => {
  const { source, target, task } = await moving(T + ROWS);
  await source.run('create table fresh (id int primary key); insert into fresh values (1)');
  expect(await task.cutOver()).toMatchObject({ ready: true, rows: 3 });
  await expectEqual(source, target, 'fresh');
  await source.run('create table bag (id int)');
  expect(await task.cutOver()).toMatchObject(notReady(/public\.bag .*not followed/));
  expect((await task.get()).health).toBe('attention');
});

test('a table that holds changes is a problem at once, as is a task that is paused meanwhile', async () => {
  const targetDdl = 'create table t (id serial primary key, v int check (v < 9))';
  const { source, task } = await moving(T + ROWS, {
    tables: ['t'],
    targetDdl,
    dirtyThreshold: 1,
    retry: { enabled: false },
  });
  await source.run('insert into t (v) values (9)');
  await task.reaches('public.t', { status: 'aborted' });
  await source.run('insert into t (v) values (3)');
  expect(await task.cutOver()).toMatchObject({
    ...notReady(/holds 1 change, and is aborted/, /1 dirty row/, /is aborted/),
    rows: 0,
    dirty: 1,
  });
  const started = await task.cutover();
  await task.pause();
  expect((await task.wait(started)).result.problems.at(-1)).toMatch(/The task is paused/);
});

test('only the tables without a recent clean verify are read', async () => {
  const { source, target, task } = await moving(
    `${T + ROWS} create table u (id int primary key); insert into u values (1)`,
  );
  await task.compare({ tables: ['public.t'] });
  const within = { verifiedWithinHours: 1 };
  expect(await task.cutOver(within)).toMatchObject({ ready: true, rows: 1, spared: 1 });
  expect(await task.cutOver(within)).toMatchObject({ ready: true, rows: 0, spared: 2 });
  await target.run('delete from t where id = 1');
  await task.compare();
  expect(await task.cutOver(within)).toMatchObject({
    ...notReady(/1 missing.*--repair/),
    found: ['1 missing'],
    spared: 1,
  });
  await task.repair();
  await expectEqual(source, target);
  await rig.pass(3700);
  expect(await task.cutOver(within)).toMatchObject({ ready: true, rows: 3, spared: 0 });
});

test("after a ready one, nothing takes the application's rows unasked until the task is started again", async () => {
  const { source, target, task } = await moving(T + ROWS, { verify: { everyHours: 1, repair: true } });
  expect(await task.cutOver()).toMatchObject({ ready: true });
  await target.run('insert into t (v) values (3)');
  await rig.pass(3661);
  const scheduled = async () => (await task.operations()).items.filter(({ by }) => by === 'schedule');
  await expect.poll(scheduled).toMatchObject([{ result: { extra: 1, repaired: 0 } }]);
  expect((await task.get()).notices).toEqual([expect.stringMatching(/no scheduled repair/)]);
  for (const asked of [() => task.verify({ repair: true }), () => task.resync({ all: true })])
    expect((await refusal(asked())).message).toMatch(/A cut-over was ready/);
  await task.start();
  await rig.pass(3661);
  await expectEqual(source, target);
});

test('a repair that is under way when a cut-over gets ready writes nothing', async () => {
  const { target, task } = await moving(T + ROWS);
  await task.compare();
  isRepairHeld = true;
  const repair = await task.verify({ repair: true, confirm: true });
  expect(await task.cutOver({ verifiedWithinHours: 24 })).toMatchObject({ ready: true });
  await target.run('insert into t (v) values (3)');
  isRepairHeld = false;
  await rig.pass(visibilitySeconds('verifications'));
  expect((await task.wait(repair)).result).toMatchObject({
    repaired: 0,
    error: expect.stringMatching(/cut-over was ready/),
  });
  expect(await target.rows('select count(*) from t')).toEqual(['3']);
});

test('a finished task has no slot, takes nothing, and does not stand in the way of the next', async () => {
  const { source, target, task } = await moving(`${FAMILY} insert into p values (1); insert into c values (1, 1)`);
  expect(await task.cutOver({ finish: true })).toMatchObject({ ready: true, finished: true });
  expect(await keysOf(target)).toEqual(['c_p_fkey']);
  expect(await source.rows('select count(*) from pg_replication_slots where database = current_database()')).toEqual([
    '0',
  ]);
  expect(await task.get()).toMatchObject({ status: 'finished', health: 'ok', lagSeconds: 0 });
  const change = { table: 'public.p', op: 'delete', row: { id: 1 } };
  const requests = [
    task.start,
    task.pause,
    task.cutover,
    task.verify,
    task.catchUp,
    () => task.put(task.definition),
    () => task.send([change]),
  ];
  for (const request of requests) expect((await refusal(request())).message).toMatch(/is finished/);
  expect((await refusal(task.resync({ all: true, confirm: true }))).status).toBe(409);
  expect((await refusal(task.cutover({ reverse: true }))).message).toMatch(/without a way back/);
  expect(await task.cutOver({ finish: true })).toMatchObject({ ready: true, finished: true });
  await following(rig, source, target, ['*'], { initialSync: 'none' });
});

test('keys that the login cannot switch off come only with the end, and go again if there is none', async () => {
  const source = await postgres(`${FAMILY} insert into p values (1); insert into c values (1, 1)`);
  const own =
    await postgres(`create role mover login password 'p'; grant create on schema public to mover; set role mover;
    create table p (id int primary key); create table c (id int primary key, p int); reset role`);
  const url = Object.assign(new URL(own.url), { username: 'mover', password: 'p' }).href;
  const task = await following(rig, source, { ...own, url }, ['p', 'c']);
  expect(await task.cutOver()).toMatchObject(notReady(/c_p_fkey.*"finish".*GRANT/));

  // The key waits for this lock, so the source is written between the quiet and the last check.
  await own.run('begin; lock table c in row exclusive mode');
  const started = await task.cutover({ finish: true });
  await task.becomes('paused');
  await source.run('insert into p values (2)');
  await own.run('commit');
  expect((await task.wait(started)).result).toMatchObject(notReady(/still written/));
  expect(await keysOf(own)).toEqual([]);
  await expectEqual(source, own, 'p');

  expect(await task.cutOver({ finish: true })).toMatchObject({ ready: true, finished: true });
  expect(await keysOf(own)).toEqual(['c_p_fkey']);
});
