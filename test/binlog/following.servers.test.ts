import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { createClient } from '../../client/index.ts';
import { spawnRuntime } from '../../scripts/runtime-process.ts';
import { freePort, MYSQL_SERVERS, startMariadb, startPostgres } from '../../scripts/servers.ts';
import { comparing, following, replicating } from '../support/binlog.ts';
import { behindWire, databasesOn } from '../support/databases.ts';
import { from } from '../support/replication.ts';
import { embeddedRuntime, insert, refusal, scratchFolder, withHelpers } from '../support/runtime.ts';
import { whileBusy } from '../support/verify.ts';

const rig = embeddedRuntime();
const [mariadb, postgres] = [databasesOn(startMariadb), databasesOn(startPostgres)];
const T = "create table t (id int auto_increment primary key, v varchar(20)); insert into t values (1, 'a'), (2, 'b')";
const nameOf = ({ url }) => new URL(url).pathname.slice(1);

describe.each(MYSQL_SERVERS)('%s', (name, start) => {
  const isMariadb = name === 'MariaDB';
  const hasGtids = name !== 'MySQL 8.0';
  const gtids = isMariadb ? ['log-slave-updates=ON'] : ['gtid-mode=ON', 'enforce-gtid-consistency=ON'];
  let server;
  beforeAll(async () => {
    server = await start(hasGtids ? gtids : []);
  });
  afterAll(() => server.stop());

  async function followed(ddl = T, tables = ['t'], settings = {}) {
    const [source, target] = [await server.database(ddl), await postgres()];
    return { source, target, task: await following(rig, source, target, tables, settings) };
  }

  const runsAgain = (holds) => expect.poll(() => rig.pass(130).then(holds), { timeout: 60_000, interval: 500 });

  test('two tasks follow through rotation, savepoints, XA, DDL and a crash of the server', async () => {
    const { source, target, task } = await followed(T, ['t'], { schemaChanges: 'apply' });
    const other = await following(rig, source, await postgres(), ['t'], { schemaChanges: 'apply' });
    await source.run(`begin; insert into t values (3, 'c'); savepoint s; delete from t; rollback to s; commit; flush binary logs;
      alter table t add n int not null default 7; insert into t values (4, 'd', 1); alter table t rename column v to w;
      xa start 'x'; update t set w = 'xa' where id = 1; xa end 'x'; xa prepare 'x'`);
    await expect.poll(() => target.rows('select count(*) from t')).toEqual(['4']);
    await server.crash();
    await server.restart();
    await source.run("xa commit 'x'; insert into t values (5, 'e', 5)");
    for (const one of [task, other]) {
      await runsAgain(async () => (await one.table('t').get()).counters.written >= 6).toBe(true);
      await expect.poll(one.states).toEqual([]);
      await one.equals(['t'], { columns: 'id, w, n' });
    }
  });

  test('a transaction arrives whole, and verify, lag and cut-over work meanwhile', async () => {
    const { source, target, task } = await followed(
      `${T}; create table a (id int primary key, n int); create table b like a; insert into a values (1, 0); insert into b values (1, 0)`,
      ['t', 'a', 'b'],
      { consistency: 'task' },
    );
    const sums = new Set();
    const transfer = () => 'begin; update a set n = n + 1; update b set n = n - 1; commit';
    await whileBusy(source, transfer, async () => {
      const verified = task.done(task.verify());
      for (let count = 0; count < 40; count++, await sleep(25))
        sums.add((await target.rows('select a.n + b.n from a, b'))[0]);
      expect((await verified).result).toMatchObject({ missing: 0, extra: 0, different: 0 });
    });
    expect([...sums]).toEqual(['0']);
    expect((await task.done(task.cutover())).result).toMatchObject({ ready: true });
    await task.equals(['a', 'b']);
    await expect.poll(() => task.get()).toMatchObject({ health: 'ok', lagSeconds: 0 });
    await task.pause();
    await source.run('set timestamp = unix_timestamp() - 600; delete from t; set timestamp = default');
    await task.reaches('t', { held: 2 });
    if (isMariadb) expect((await task.get()).lagSeconds).toBeGreaterThan(590);
  });

  test('a table that another replaces aborts, and a repair lets it go on without emptying it', async () => {
    const { source, target, task } = await followed();
    const [untouched] = await target.rows('select xmin from t where id = 1');
    await source.run(`create table t_new like t; insert into t values (3, 'c');
      insert ignore into t_new (id, v) select * from t; update t_new set v = 'new' where id = 2; rename table t to t_old, t_new to t; insert into t values (4, 'd')`);
    await task.reaches('t', { status: 'aborted' });
    expect((await task.done(task.verify({ repair: true, confirm: true }))).status).toBe('done');
    await source.run('delete from t where id = 3');
    await task.equals(['t']);
    expect(await target.rows('select xmin from t where id = 1')).toEqual([untouched]);
  });

  test.runIf(hasGtids)('a failover to a replica loses nothing', async () => {
    const replica = await start([...gtids, 'server-id=2']);
    onTestFinished(() => replica.stop());
    const [source, admin, target] = [await server.database(T), await replica.database(), await postgres()];
    const [own] = await source.rows(isMariadb ? 'select @@gtid_binlog_pos' : 'select @@gtid_executed');
    await admin.run(
      `create database if not exists ${nameOf(source)} character set utf8mb4; use ${nameOf(source)}; ${T}`,
    );
    await admin.run(replicating(isMariadb, own, server.port));
    const wire = await behindWire(source);
    const task = await following(rig, wire, target, ['t']);
    wire.cut();
    await source.run("insert into t values (3, 'before')");
    await expect.poll(() => admin.rows('select count(*) from t'), { timeout: 90_000 }).toEqual(['3']);
    await admin.run("stop replica; insert into t values (4, 'after')");
    Object.assign(wire, { port: replica.port, isCut: false });
    await runsAgain(() => target.rows('select count(*) from t')).toEqual(['4']);
    await comparing(task, admin, target).equals(['t']);
  });

  test('after a purged log only a resync starts the table', async () => {
    const [source, target] = [await server.database(T), await postgres()];
    const wire = await behindWire(source);
    const task = await following(rig, wire, target, ['t']);
    wire.cut();
    await source.run("insert into t values (3, 'lost')");
    await expect
      .poll(
        async () => {
          await source.run('flush binary logs');
          await source.run(`purge binary logs to '${(await source.rows('show binary logs')).at(-1).split('|')[0]}'`);
          return source.rows('show binary logs');
        },
        { interval: 500 },
      )
      .toHaveLength(1);
    wire.isCut = false;
    await runsAgain(() => task.get()).toMatchObject({
      status: 'aborted',
      error: expect.stringMatching(/purged/),
    });
    expect((await refusal(task.start())).message).toMatch(/resync/i);
    await task.resync({ confirm: true });
    await task.start();
    await source.run("insert into t values (4, 'new')");
    await task.equals(['t']);
  });
});

test('a pushed source that has had no change says so, and "logical" is refused', async () => {
  const [source, target] = [await mariadb(T), await postgres()];
  expect((await refusal(rig.define(target, ['t'], from(source, 'logical')))).message).toMatch(/"binlog"/);
  const task = await rig.start(target, ['t'], from(source, 'push'));
  await task.reaches('t', { status: 'incremental' });
  expect((await task.get()).notices).toEqual([expect.stringMatching(/no change.*"binlog"/)]);
  await task.send([insert('t', { id: 3 })]);
  await expect.poll(async () => (await task.get()).notices).toEqual([]);
});

test('a short retention is in the notices', async () => {
  const source = await mariadb(`${T}; set global binlog_expire_logs_seconds = 3600`);
  onTestFinished(() => source.run('set global binlog_expire_logs_seconds = 0'));
  const task = await following(rig, source, await postgres(), ['t']);
  await expect.poll(async () => (await task.get()).notices).toEqual([expect.stringMatching(/retention.* 60 minutes/)]);
});

describe('a MySQL target with triggers', () => {
  const TABLES = 'create table t (id int primary key, v int); create table audit (id int)';
  const trigger = (name) => `create trigger ${name} after insert on t for each row insert into audit values (new.id)`;

  test("is refused where it has the source's, which it cannot skip", async () => {
    const ddl = `${TABLES}; ${trigger('shared')}`;
    const task = await rig.define(await mariadb(ddl), ['t'], from(await mariadb(ddl)));
    expect((await refusal(task.start())).message).toMatch(/shared.*"fire"/s);
  });

  test('fires its own once for each change, however the writer is killed', async () => {
    const [source, target] = [await mariadb(TABLES), await mariadb(`${TABLES}; ${trigger('own')}`)];
    const [folder, port] = [scratchFolder(), await freePort()];
    let runtime = await spawnRuntime(folder, port);
    onTestFinished(() => runtime.kill());
    const task = withHelpers(createClient(runtime).task('kills'), 'kills');
    await task.put({ ...from(source), target: { type: 'mysql', url: target.url }, tables: [{ source: 't' }] });
    await task.start();
    await task.reaches('t', { status: 'incremental' });
    // The row is deleted again, so that writing the batch twice would fire the trigger twice.
    const next = (count) => `insert into t values (${count}, 0), (-${count}, 0); delete from t where id = -${count}`;
    await whileBusy(source, next, async () => {
      for (let kills = 0; kills < 3; kills++) {
        const before = await target.rows('select count(*) from audit');
        await expect.poll(() => target.rows('select count(*) from audit'), { interval: 1 }).not.toEqual(before);
        await runtime.kill();
        runtime = await spawnRuntime(folder, port);
      }
    });
    await comparing(task, source, target).equals(['t']);
    expect(await target.rows('select count(*) / 2, count(distinct id) / 2 from audit')).toEqual(
      await source.rows('select count(*) / 1, count(*) / 1 from t'),
    );
  });
});
