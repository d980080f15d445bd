import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { PostgresPool } from '../../../lib/connectors/postgres/pool.ts';
import { postgresSource } from '../../../lib/connectors/postgres/source/source.ts';
import { POSTGRES_SERVERS, startPostgres } from '../../../scripts/servers.ts';
import { databasesOn } from '../../support/databases.ts';
import { expectEqual, from, replicator, T } from '../../support/replication.ts';
import { embeddedRuntime } from '../../support/runtime.ts';

const rig = embeddedRuntime();
const aborted = (text) => ({ status: 'aborted', error: expect.stringContaining(text) });
const month = (n) => `create table t_${n} partition of t for values in (${n});`;
const full = (table) => `alter table ${table} replica identity full;`;
const MONTHS = `create table t (month int, state text) partition by list (month); ${month(1)} ${full('t')} ${full('t_1')}`;

function poolAt(url) {
  const pool = new PostgresPool({ url }, undefined, 'source');
  onTestFinished(() => pool.close());
  return pool;
}

describe.each(POSTGRES_SERVERS)('%s', (_, startServer) => {
  const database = databasesOn(startServer);
  const replicating = replicator(rig, database);
  const published = (source) => source.rows('select prrelid::regclass::text from pg_publication_rel order by 1');

  test("a bag's new partition takes updates at once, and none is lost", async () => {
    const { source, target, task } = await replicating(MONTHS);
    const work = (n) =>
      `insert into t values (${n}, 'a'), (${n}, 'b'); update t set state = 'c' where state = 'a'; delete from t where state = 'b';`;
    await source.run(`${work(1)} ${month(2)} ${full('t_2')}`);
    await expect.poll(() => published(source), { timeout: 30_000 }).toEqual(['t', 't_1', 't_2']);
    await source.run(`${work(2)} update t set month = 1 where month = 2`);
    await expectEqual(source, target);
    await source.run(`${month(3)} ${full('t_3')} ${work(3)}`);
    await expectEqual(source, target);

    await source.run(`${month(4)} ${work(4)}`);
    await task.reaches(T, aborted('t_4 REPLICA IDENTITY FULL'));
    expect(await published(source)).toEqual([]);
    await source.run(`${work(4)} ${full('t_4')}`);
    await task.reaches(T, aborted('Repair or resync'));
    await task.done(task.resync({ confirm: true }));
    await source.run(work(4));
    await expectEqual(source, target);
    await source.run('alter table t detach partition t_1');
    await expect.poll(() => published(source), { timeout: 30_000 }).not.toContain('t_1');
  });

  test('a partition that is unlogged for a time is not passed over', async () => {
    const { source, target, task } = await replicating(
      `create table t (month int primary key) partition by list (month); ${month(1)}`,
    );
    await source.run(`begin; ${month(2).replace('table', 'unlogged table')}
      insert into t values (2); alter table t_2 set logged; commit`);
    await rig.pass(61);
    await expectEqual(source, target);
    await source.run('alter table t_1 set unlogged; insert into t values (1)');
    await rig.pass(61);
    await task.reaches(T, aborted('t_1 SET LOGGED'));
    await source.run('alter table t_1 set logged');
    await rig.pass(61);
    await task.reaches(T, aborted('Repair or resync'));
    await task.done(task.resync({ confirm: true }));
    await expectEqual(source, target);
  });
});

const postgres = databasesOn(startPostgres);

test.each([
  ['SQL_ASCII', 'e9'],
  ['WIN1252', '81'],
  ['EUC_JP', 'f5a1'],
])('a character of %s that UTF-8 lacks holds up nothing else', async (encoding, hex) => {
  const [base, target] = [await postgres(), await postgres()];
  await base.run(`create database "${encoding}" encoding '${encoding}' locale 'C' template template0`);
  const url = new URL(`/${encoding}`, base.url).href;
  const pool = poolAt(url);
  const run = (text) => pool.query({ text, rowMode: 'array' });
  const bad = `convert_from('\\x${hex}', '${encoding}')`;
  await run(`create table spoilt (id int primary key, v text); insert into spoilt values (1, ${bad});
    create table t (id int primary key, "vé" text); insert into t values (0, 'é±')`);
  const task = await rig.start(target, ['public.spoilt', T], from({ url }));
  await task.reaches(T, { status: 'incremental' });
  await task.reaches('public.spoilt', { error: expect.stringContaining('encoding') });
  await run(`insert into t select n, case n when 50 then ${bad} else 'é±' end from generate_series(1, 60) n`);
  await task.reaches(T, { dirty: 1 });
  await expect.poll(() => target.rows('select "vé", count(*) from t group by 1')).toEqual(['é±|60']);
  await run(`update t set "vé" = '±' where id = 50; insert into t values (61, '')`);
  await expect.poll(() => target.rows('select count(*) from t')).toEqual(['62']);

  await run(`update spoilt set v = 'é'; insert into t values (62, ${bad})`);
  await task.table('public.spoilt').start();
  await task.reaches('public.spoilt', { status: 'incremental' });
  const { result } = await task.done(task.verify());
  expect(result.problems).toEqual([expect.stringMatching(/^public.t could not be verified.*encoding/)]);
  expect(await target.rows('select v from spoilt')).toEqual(['é']);
});

test('the copy of a bag gives way to a migration', async () => {
  const database = await postgres(`${MONTHS} insert into t values (1, 'a')`);
  let altered;
  const copy = postgresSource(poolAt(database.url), 'x').readSnapshot({ source: 't', target: 't' }, async () => {
    altered = database.run(month(2)).then(() => 'altered');
    await Promise.race([altered, sleep(10_000)]);
  });
  await expect(copy).rejects.toThrow(/gave way/);
  expect(await Promise.race([altered, 'waiting'])).toBe('altered');
});

test('a source that would wait for Rowkeeper as for a standby is refused', async () => {
  const database = await postgres();
  await database.run("alter system set synchronous_standby_names = '*'");
  onTestFinished(() => database.run('alter system reset all').then(() => database.run('select pg_reload_conf()')));
  await database.run('select pg_reload_conf()');
  const source = postgresSource(poolAt(database.url), 'x');
  await expect.poll(async () => (await source.inspect([])).problems.join()).toContain('synchronous_standby_names');
});
