import { writeFileSync } from 'node:fs';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startMariadb, startPostgres } from '../../scripts/servers.ts';
import { behindWire, databasesOn } from '../support/databases.ts';
import { expectEqual, T } from '../support/replication.ts';
import { embeddedRuntime, insert } from '../support/runtime.ts';
import { following } from '../support/verify.ts';

const rig = embeddedRuntime();
const postgres = databasesOn(startPostgres);

const DDL = 'create table t (id int primary key)';
const holds = (database, sql, rows) => expect.poll(() => database.rows(sql)).toEqual(rows);

async function own(starting) {
  const server = await starting;
  onTestFinished(() => server.stop());
  return server;
}

/** Only new connections follow, as with a name in DNS. */
async function leadTo(wire, { port }, task, error) {
  wire.port = port;
  wire.dropConnections();
  await expect
    .poll(async () => rig.pass(5).then(task.get))
    .toMatchObject({ status: 'retrying', error: expect.stringMatching(error) });
}

test.each([
  ['before its commit, whose id is given out again', false],
  ['after a commit that would not have waited for the disk', true],
])('a crash of the target %s, loses no batch and doubles none', async (_, isDelivered) => {
  const server = await own(startPostgres(['synchronous_commit=off', 'wal_writer_delay=10s']));
  const database = await server.database('create table bag (n int); create table other (n int); checkpoint');
  const wire = await behindWire(database);
  const task = await rig.start(wire, [{ source: 'bag', keyless: true }]);
  const committing = wire.stallAt(/[^_]commit\0/, { isDelivered });
  await task.send([insert('bag', { n: 1 })]);
  await committing;
  if (isDelivered) await holds(database, 'table bag', ['1']);
  wire.isCut = true;
  await server.crash();
  await server.restart();
  if (isDelivered) expect(await database.rows('table bag')).toEqual(['1']);
  for (let n = 0; n < 20; n++) await database.run('insert into other values (1)');
  wire.isCut = false;
  wire.dropConnections();
  await expect.poll(async () => rig.pass(121).then(task.get)).toMatchObject({ counters: { written: 1, held: 0 } });
  expect(await database.rows('table bag')).toEqual(['1']);
});

test('a PostgreSQL standby at either address is an outage that passes', async () => {
  const [primary, standby] = await Promise.all([own(startPostgres()), own(startPostgres())]);
  const [source, target] = [await primary.database(DDL), await primary.database(DDL)];
  for (const _ of [source, target]) await standby.database(DDL);
  writeFileSync(`${standby.directory}/data/standby.signal`, '');
  await standby.restart();
  const [reading, writing] = [await behindWire(source), await behindWire(target)];
  const task = await following(rig, reading, writing, ['t']);
  await leadTo(reading, standby, task, /standby/);
  await source.run('insert into t values (7)');
  [reading.port, writing.port] = [primary.port, standby.port];
  writing.dropConnections();
  await rig.pass(121);
  await task.reaches(T, { status: 'retrying', error: expect.stringMatching(/standby/), held: 1 });
  writing.port = primary.port;
  await rig.pass(121);
  await expectEqual(source, target);
});

describe('MariaDB', () => {
  async function pair(settings) {
    const [old, next] = await Promise.all([own(startMariadb()), own(startMariadb(['server-id=2', ...settings]))]);
    const [source, other] = [await old.database(DDL), await next.database()];
    const [wire, target] = [await behindWire(source), await postgres()];
    return { old, next, source, other, wire, target, task: await following(rig, wire, target, ['t']) };
  }

  test.each([
    ['without a binary log', ['read-only', 'skip-log-bin']],
    ['whose log lacks what comes next', ['read-only']],
  ])('a reader %s is an outage that passes', async (_, settings) => {
    const { old, next, source, wire, target, task } = await pair(settings);
    await leadTo(wire, next, task, /reader|read-only/);
    await source.run('insert into t values (7)');
    wire.port = old.port;
    await rig.pass(121);
    await holds(target, 'table t', ['7']);
  });

  test('a switchover that leaves the old server up is followed', async () => {
    const { old, next, source, other, wire, target, task } = await pair(['log-slave-updates']);
    await other.run(`drop database db1; reset master;
      change master to master_host = '127.0.0.1', master_port = ${old.port}, master_user = 'root', master_use_gtid = slave_pos; start slave`);
    await source.run('insert into t values (1); set global read_only = 1');
    await expect.poll(() => other.rows('select id from db1.t').catch(() => [])).toEqual(['1']);
    expect((await task.done(task.catchUp())).status).toBe('done');
    await other.run('stop slave; insert into db1.t values (2)');
    wire.port = next.port;
    await expect.poll(() => rig.pass(61).then(() => target.rows('table t'))).toEqual(['1', '2']);
    expect(await task.get()).toMatchObject({ status: 'running', health: expect.not.stringMatching('attention') });
  });
});

test('a catch-up ends where a message answers an LSN that the log never reaches, as on Aurora', async () => {
  const source = await postgres(`${DDL}; create table other (n int);
    create function public.pg_logical_emit_message(boolean, text, text) returns pg_lsn language sql
      as $$ select pg_catalog.pg_logical_emit_message($1, $2, $3) + 3e15 $$;
    do $$ begin execute format('alter database %I set search_path = public, pg_catalog', current_database()); end $$`);
  const target = await postgres();
  const task = await following(rig, source, target, ['t']);
  await source.run('set synchronous_commit = off; insert into t values (1)');
  await source.run('begin; insert into other values (1)');
  await task.done(task.catchUp());
  expect(await target.rows('table t')).toEqual(['1']);
  await source.run('rollback');
});

test('a source that is read-only for its cut-over is finished, and is no way back until Rowkeeper may write', async () => {
  const source = await postgres(`${DDL}; insert into t values (1)`);
  const task = await following(rig, await behindWire(source), await postgres(), ['t']);
  const name = new URL(source.url).pathname.slice(1);
  await source.run(`alter database ${name} set default_transaction_read_only = on;
    select pg_terminate_backend(pid) from pg_stat_activity where datname = '${name}' and application_name = 'rowkeeper' and backend_type = 'client backend'`);
  expect(await task.cutOver({ reverse: true })).toMatchObject({
    problems: [expect.stringMatching(/way back.*read-only.*ALTER ROLE/)],
  });
  expect(await task.cutOver({ finish: true })).toMatchObject({ finished: true, warnings: [] });
  expect(await source.rows('table pg_publication')).toEqual([]);
});
