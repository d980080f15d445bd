// Targets that share rows with the task's own source, or with another task's targets.
import { rmSync } from 'node:fs';
import { describe, expect, onTestFinished, test } from 'vitest';
import { run } from '../../../scripts/servers/programs.ts';
import { MYSQL_SERVERS, postgresTool, startMariadb, startPostgres } from '../../../scripts/servers.ts';
import { behindWire, databasesOn } from '../../support/databases.ts';
import { from } from '../../support/replication.ts';
import { embeddedRuntime, refusal } from '../../support/runtime.ts';

const rig = embeddedRuntime();
const database = databasesOn(startPostgres);
const mariadb = databasesOn(startMariadb);
const plain = (name) => `create table ${name} (id int primary key);`;
const FAMILIES = `
  create table top (id int primary key) partition by range (id);
  create table middle partition of top for values from (0) to (100) partition by range (id);
  create table leaf partition of middle for values from (0) to (10);
  create table sibling partition of middle for values from (10) to (20);
  ${plain('mother')} ${plain('father')} create table heir (primary key (id)) inherits (mother, father);
  ${plain('a')} ${plain('b')} create view front as select * from a;
  insert into leaf values (1); insert into heir values (1); insert into a values (1);`;
const entries = (pairs) => Object.entries(pairs).map(([source, target]) => ({ source, target, key: ['id'] }));
const OWN = /own (source|target)/;
const ROWS = 'select id from leaf union all select id from heir union all select id from a';

describe("a task's own source", () => {
  test.each([
    { leaf: 'middle' },
    { leaf: 'top' },
    { top: 'leaf' },
    { heir: 'mother' },
    { father: 'mother', heir: 'copy' },
    { a: 'front' },
    { front: 'a' },
    { a: 'copy', b: 'a' },
    { leaf: 'copy', b: 'top' },
  ])('refuses a start of %j, by another address', async (pairs) => {
    const db = await database(FAMILIES);
    const task = await rig.define(await behindWire(db), entries(pairs), from(db, 'push'));
    const { status, problems } = await refusal(task.start({ confirm: true }));
    expect([status, problems]).toEqual([409, expect.arrayContaining([expect.stringMatching(OWN)])]);
    expect(await db.rows(ROWS)).toEqual(['1', '1', '1']);
  });

  test('is not another partition of its parent, nor its namesake in another database', async () => {
    const [db, other] = [await database(FAMILIES), await database(FAMILIES)];
    await rig.start(db, entries({ sibling: 'leaf' }), { ...from(db, 'push'), initialSync: 'none' });
    await rig.start(other, entries({ leaf: 'top' }), { ...from(db, 'push'), initialSync: 'none' });
  });

  test('is known in MariaDB too', async () => {
    const db = await mariadb(plain('a') + plain('b') + plain('c'));
    const task = await rig.define(await behindWire(db), entries({ a: 'c', b: 'a' }), from(db, 'push'));
    expect((await refusal(task.start({ confirm: true }))).message).toMatch(OWN);
  });

  test.each([{ a: 'facade' }, { facade: 'a' }])('is known through MariaDB views: %j', async (pairs) => {
    const db = await mariadb(
      `${plain('a')} create view front as select * from a; create view facade as select id from front x`,
    );
    const task = await rig.define(db, entries(pairs), from(db, 'push'));
    expect((await refusal(task.start({ confirm: true }))).message).toMatch(OWN);
  });

  async function expectReplicaRefused(target, replica) {
    await expect.poll(() => replica.rows('select id from a').catch(String)).toEqual(['1']);
    const task = await rig.define(target, entries({ a: 'a' }), from(replica, 'push'));
    expect((await refusal(task.start({ confirm: true }))).message).toContain('replica of the target');
    await rig.start(target, entries({ a: 'copy' }), from(replica, 'push'));
  }
  const ONE_ROW = `${plain('a')} insert into a values (1);`;

  test('is known behind a standby', async () => {
    const [db, standby] = [await database(ONE_ROW), await startPostgres()];
    onTestFinished(() => standby.stop());
    await standby.crash();
    const data = `${standby.directory}/data`;
    rmSync(data, { recursive: true });
    await run(postgresTool('pg_basebackup'), ['-d', db.url, '-D', data, '-R', '--checkpoint=fast', '--no-sync']);
    await run('chown', ['-R', `--reference=${standby.directory}`, data]);
    await standby.restart();
    const url = Object.assign(new URL(db.url), { port: standby.port }).href;
    await expectReplicaRefused(db, { url, rows: db.rows });
  });

  test('is known behind a subscription', async () => {
    const [db, subscriber] = [
      await database(`${ONE_ROW} create publication p for table a`),
      await database(plain('a')),
    ];
    await db.run("select pg_create_logical_replication_slot('mirror', 'pgoutput')");
    await subscriber.run(`create subscription mirror connection '${db.url}' publication p with (create_slot = false)`);
    await expectReplicaRefused(db, subscriber);
  });

  test.each([MYSQL_SERVERS[0], MYSQL_SERVERS[2]])('is known behind a replica of %s', async (name, start) => {
    const [primary, replica] = await Promise.all([start(), start(['server-id=2'])]);
    onTestFinished(() => Promise.all([primary.stop(), replica.stop()]));
    const [db, admin] = [await primary.database(ONE_ROW), await replica.database()];
    const schema = new URL(db.url).pathname.slice(1);
    await admin.run(`drop database if exists ${schema}`);
    const [change, word, begin] =
      name === 'MariaDB' ? ['master', 'master', 'slave'] : ['replication source', 'source', 'replica'];
    await admin.run(
      `change ${change} to ${word}_host = '127.0.0.1', ${word}_port = ${primary.port}, ${word}_user = 'root'; start ${begin}`,
    );
    const url = Object.assign(new URL(db.url), { port: replica.port }).href;
    await expectReplicaRefused(db, { type: 'mysql', url, rows: () => admin.rows(`select id from ${schema}.a`) });
  });

  test.each([{ b: 'top' }, { a: 'copy' }])('refuses %j as an addition to a running task', async (pairs) => {
    const db = await database(`${FAMILIES} delete from a`);
    const task = await rig.start(await behindWire(db), entries({ leaf: 'a' }), from(db));
    const tables = [...task.definition.tables, ...entries(pairs)];
    expect((await refusal(task.put({ ...task.definition, tables }, { confirm: true }))).message).toMatch(OWN);
  });

  test("keeps out a pattern's later table, and the task still starts", async () => {
    const db = await database(`create schema src; create schema dst; ${plain('src.a')}`);
    const task = await rig.start(await behindWire(db), [{ source: 'src.*', target: 'dst.*' }], from(db));
    await db.run(`${plain('dst.b')} create table src.b (primary key (id)) inherits (dst.b)`);
    await rig.pass(61);
    await expect.poll(async () => (await task.get()).notices).toEqual([expect.stringMatching(OWN)]);
    await task.pause();
    await task.start();
  });

  test('refuses a resync once it has been attached to the target, and a search path that leads to it', async () => {
    const db = await database(`create schema src; ${plain('src.a')} ${plain('a')} insert into src.a values (1)`);
    const task = await rig.start(db, entries({ 'src.a': 'a' }), from(db));
    await task.reaches('src.a', { status: 'incremental' });
    const url = new URL(db.url);
    url.searchParams.set('options', '-csearch_path=src');
    const moved = { ...task.definition, target: { type: 'postgres', url: url.href } };
    expect((await refusal(task.put(moved))).message).toMatch(OWN);
    await db.run('alter table src.a inherit a');
    expect((await refusal(task.resync({ confirm: true }))).message).toMatch(OWN);
  });
});

describe("another task's target", () => {
  const into = (target) => [{ source: 't', target }];

  test.each([
    ['a', 'PUBLIC.A'],
    ['top', 'leaf'],
    ['leaf', 'top'],
  ])('%s needs confirm as %s, also while that task is paused and its way there is cut', async (theirs, ours) => {
    const db = await database(FAMILIES);
    const wire = await behindWire(db);
    const first = await rig.start(wire, into(theirs));
    await first.pause();
    wire.cut();
    const second = await rig.define(db, into(ours));
    expect(await second.plan(second.definition)).toMatchObject({ canStart: true, needsConfirm: true });
    expect(await refusal(second.start())).toMatchObject({
      status: 409,
      needsConfirm: true,
      message: expect.stringContaining(first.id),
    });
    await second.start({ confirm: true });
  });

  test('is known in MariaDB too', async () => {
    const db = await mariadb(plain('a'));
    await rig.start(await behindWire(db), into('a'));
    expect((await refusal((await rig.define(db, into('a'))).start())).needsConfirm).toBe(true);
  });

  test("is known to a user who may not ask for the cluster's id, by its address", async () => {
    const db = await database(`${plain('a')} revoke execute on function pg_control_system from public;
      create role modest login password 'modest'; grant all on a to modest`);
    const url = Object.assign(new URL(db.url), { username: 'modest', password: 'modest' }).href;
    await rig.start({ ...db, url }, into('a'));
    expect((await refusal((await rig.define(db, into('a'))).start())).needsConfirm).toBe(true);
  });

  test('is not that of a task that never started, was deleted or has moved, nor a sibling or a namesake', async () => {
    const [db, other] = [await database(FAMILIES), await database(FAMILIES)];
    await rig.define(db, into('leaf'));
    const deleted = await rig.start(db, into('leaf'));
    await deleted.pause();
    await deleted.delete();
    const moved = await rig.start(db, into('leaf'));
    await moved.pause();
    await moved.put({ ...moved.definition, target: { type: 'postgres', url: other.url } });
    await rig.start(db, into('sibling'));
    await rig.start(db, into('leaf'));
  });

  test("that a start created needs confirm as an addition, and keeps out a pattern's later table", async () => {
    const [one, two, target] = [await database(plain('a')), await database(plain('b')), await database('')];
    const first = await rig.start(await behindWire(target), ['public.a'], from(one));
    const second = await rig.start(target, ['public.*'], from(two));
    await two.run(plain('a'));
    await rig.pass(61);
    await expect.poll(async () => (await second.get()).notices).toEqual([expect.stringContaining(first.id)]);
    const named = { ...second.definition, tables: [{ source: 'public.*' }, { source: 'public.a' }] };
    expect((await refusal(second.put(named))).needsConfirm).toBe(true);
    await second.put(named, { confirm: true });
  });
});
