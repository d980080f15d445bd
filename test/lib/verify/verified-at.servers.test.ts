import { expect, test } from 'vitest';
import { startPostgres } from '../../../scripts/servers.ts';
import { databasesOn } from '../../support/databases.ts';
import { embeddedRuntime } from '../../support/runtime.ts';
import { CLEAN, following } from '../../support/verify.ts';

const rig = embeddedRuntime();
const database = databasesOn(startPostgres);
const TABLE = 'create table t (id int primary key, a text);';

async function verified() {
  const source = await database(`${TABLE} insert into t values (1, 'ok')`);
  const target = await database(TABLE.replace('text', 'varchar(2)'));
  const task = await following(rig, source, target, ['t'], { retry: { enabled: false } });
  const verifiedAt = async () => (await task.stateOf('t')).verifiedAt;
  const change = (sql) => source.run(sql).then(() => task.done(task.catchUp()));
  await task.compare();
  expect(await verifiedAt()).not.toBeNull();
  return { source, target, task, verifiedAt, change };
}

test('a dirty row keeps a verify from setting it, and an ignore or a correction clears it', async () => {
  const { task, verifiedAt, change } = await verified();
  const first = await verifiedAt();
  await change("insert into t values (2, 'long')");
  expect(await task.compare()).toMatchObject({ ...CLEAN, dirty: 1 });
  expect(await verifiedAt()).toBe(first);
  await task.done(task.ignore({ all: true }));
  expect(await verifiedAt()).toBeNull();

  await change('delete from t where id = 2');
  await task.compare();
  await change("insert into t values (3, 'long')");
  await task.done(task.retry({ all: true }));
  expect(await verifiedAt()).not.toBeNull();
  await task.done(task.retry({ all: true, set: { a: 'no' }, confirm: true }));
  expect(await verifiedAt()).toBeNull();
});

test('drift clears it, and a repair or a resync sets it only if that leaves no row dirty', async () => {
  const { target, task, verifiedAt, change } = await verified();
  const resync = () => task.done(task.resync({ tables: ['public.t'], confirm: true }));
  await target.run('delete from t');
  await task.compare();
  expect(await verifiedAt()).toBeNull();
  await resync();
  expect(await verifiedAt()).not.toBeNull();

  await change("insert into t values (2, 'long')");
  await resync();
  expect(await task.stateOf('t')).toMatchObject({ verifiedAt: null, counters: { dirty: 1 } });
  await task.done(task.ignore({ all: true }));
  expect(await task.repair()).toMatchObject({ missing: 1, dirty: 1 });
  expect(await task.stateOf('t')).toMatchObject({ drift: null, verifiedAt: null });
});

test('a skip clears it', async () => {
  const { source, target, task, verifiedAt } = await verified();
  await target.run('create table child (t int references t); insert into child values (1)');
  await source.run('truncate t');
  await expect
    .poll(async () => await task.stateOf('t'), { timeout: 20_000 })
    .toMatchObject({ actions: expect.arrayContaining(['skip']) });
  await task.done(task.table('public.t').skip({ confirm: true }));
  expect(await verifiedAt()).toBeNull();
});
