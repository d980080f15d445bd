import { describe, expect, test } from 'vitest';
import { POSTGRES_SERVERS } from '../../../scripts/servers.ts';
import { databasesOn } from '../../support/databases.ts';
import { expectEqual, from, replicator, T } from '../../support/replication.ts';
import { embeddedRuntime, refusal } from '../../support/runtime.ts';

const rig = embeddedRuntime();
const TABLE = "create table t (id int primary key, v text); insert into t values (1, 'a'), (2, 'b');";
const PARTITIONED = `create table t (id int primary key) partition by range (id); create table low partition of t for values from (0) to (10);
  create table high partition of t for values from (10) to (20); insert into t values (1), (11); create table later (id int primary key); insert into later values (21);`;
const PUBLISHED = 'select tablename from pg_publication_tables order by 1';
const aborted = (text) => ({ status: 'aborted', error: expect.stringContaining(text) });
const drifts = (text) => ({ drift: expect.stringContaining(text) });

/** Resolves when a look has been taken, and all that it found has had its effect. */
async function look(task) {
  await rig.pass(61);
  await task.done(task.catchUp());
}

describe.each(POSTGRES_SERVERS)('%s', (_, startServer) => {
  const database = databasesOn(startServer);
  const replicating = replicator(rig, database);

  test('rows that ALTER TABLE filled are refreshed, and a widening copies nothing', async () => {
    const { source, target, task } = await replicating(`${TABLE} alter table t add code varchar(2)`, {
      schemaChanges: 'apply',
    });
    await source.run('alter table t alter code type varchar(9), add empty int; create index on t (v)');
    await look(task);
    await source.run('vacuum full t');
    await look(task);
    await task.reaches(T, { status: 'incremental', written: 2 });
    for (const change of [
      "add tier text not null default 'basic'",
      'add n serial',
      'alter v type text using upper(v)',
      'drop tier, add tier text',
    ]) {
      await source.run(`alter table t ${change}`);
      await rig.pass(61);
      await expectEqual(source, target, 't', "to_jsonb(x) - 'empty'");
    }
    await task.reaches(T, { status: 'incremental', dirty: 0, drift: null });
  });

  test('a refresh waits until the target has the column, and withheld columns start none', async () => {
    const [source, target] = [await database(`${TABLE} alter table t add secret int`), await database()];
    const task = await rig.start(target, [{ source: T, excludeColumns: ['secret'] }], from(source));
    await task.reaches(T, { status: 'incremental' });
    await source.run('alter table t alter secret type bigint');
    await look(task);
    await source.run("alter table t add tier text default 'basic'");
    await look(task);
    await look(task);
    await task.reaches(T, { status: 'incremental', written: 2, dirty: 0 });
    expect((await task.get()).notices).toEqual([expect.stringContaining('once t has "tier"')]);
    await target.run('alter table t add tier text');
    await rig.pass(61);
    await expectEqual(source, target, 't', 'id, tier');
  });

  test('a rewritten key is refreshed, and is drift only if its values changed', async () => {
    const { source, target, task } = await replicating(TABLE, { schemaChanges: 'apply' });
    await source.run('alter table t alter id type bigint');
    await look(task);
    await look(task);
    await task.reaches(T, { drift: null, verifiedAt: expect.any(String) });
    await source.run('alter table t alter id type bigint using id * 10');
    await look(task);
    await look(task);
    await task.reaches(T, { drift: expect.any(String) });
    expect(await target.rows('select id from t order by 1')).toEqual(['1', '2', '10', '20']);
  });

  test('a repair does not close the gap of a table that an earlier transaction is still writing', async () => {
    const { source, target, task } = await replicating(TABLE);
    await task.pause();
    await source.run('create table next (like t including all); drop table t; alter table next rename to t');
    await source.run("begin; insert into t values (5, 'never in the log')");
    await task.start();
    await task.reaches(T, aborted('Another table'));
    await task.done(task.verify({ repair: true, confirm: true }));
    await source.run('commit');
    await rig.pass(61);
    await task.reaches(T, aborted('changes were missed'));
    await task.done(task.verify({ repair: true, confirm: true }));
    await expectEqual(source, target);
  });

  test('partitions: what comes is copied, what goes is drift, and upkeep is neither', async () => {
    const { source, target, task } = await replicating(PARTITIONED);
    await look(task);
    await source.run('create table made partition of t for values from (30) to (40)');
    await source.run('insert into t values (31)');
    await source.run('vacuum full low');
    await look(task);
    await task.reaches(T, { status: 'incremental', written: 3, drift: null });
    await source.run('truncate t; insert into t values (2), (12)');
    await look(task);
    await task.reaches(T, { drift: null });
    await source.run('alter table t attach partition later for values from (20) to (30)');
    await rig.pass(61);
    await expectEqual(source, target);
    await source.run('truncate low');
    await rig.pass(61);
    await task.reaches(T, drifts('"low" was truncated'));
    await source.run('drop table high');
    await rig.pass(61);
    await task.reaches(T, { status: 'incremental', ...drifts('"high" was detached or dropped') });
    expect(await target.rows('select id from t order by 1')).toEqual(['2', '12', '21']);
  });

  const BRIEF = 'create table brief partition of t for values from (30) to (40)';
  /** `max` picks the publication of inserts. */
  const alterOurs = (command, which = 'min') =>
    `do $$ begin execute format('alter publication %I ${command}', (select ${which}(pubname::text) from pg_publication)); end $$`;
  const full = (...tables) => tables.map((table) => `alter table ${table} replica identity full;`).join('');
  const BARE = `${PARTITIONED.replace(' primary key', '')} ${full('t', 'low', 'high')}`;

  test.each([
    ['dropped', ['drop table brief'], '"brief" was detached or dropped'],
    ['truncated', ['truncate brief'], ''],
    [
      'written apart',
      [
        'alter table t detach partition brief',
        'delete from brief',
        'alter table t attach partition brief for values from (30) to (40)',
      ],
      '',
    ],
  ])('between two looks: a partition that is made, filled and %s is drift', async (_, statements, reason) => {
    const { source, task } = await replicating(PARTITIONED);
    await task.pause();
    for (const sql of [BRIEF, 'insert into t values (31)', ...statements]) await source.run(sql);
    await task.start();
    for (let looks = 0; looks < 3; looks++) await look(task);
    await task.reaches(T, drifts(reason));
  });

  test('between two looks: a table that leaves the publication and is put back has missed changes', async () => {
    const { source, task } = await replicating(TABLE);
    await source.run(`${alterOurs('drop table t')}; delete from t where id = 1; ${alterOurs('add table t')}`);
    await rig.pass(61);
    await task.reaches(T, aborted('changes were missed'));
  });

  test('between two looks: a publication that leaves out deletes is set right, and its tables are verified', async () => {
    const { source, target, task } = await replicating(TABLE);
    await source.run(`${alterOurs("set (publish = ''insert'')")}; delete from t where id = 1`);
    for (let looks = 0; looks < 3; looks++) await look(task);
    await task.reaches(T, drifts(''));
    await source.run('delete from t where id = 2');
    await expect.poll(() => target.rows('select id from t')).toEqual(['1']);
  });

  test('between two looks: a table that is published by partition is watched in both publications', async () => {
    const { source, target, task } = await replicating(BARE);
    await source.run(`${BRIEF}; ${full('brief')}`);
    await look(task);
    await source.run('insert into t values (31), (32)');
    await source.run(`${alterOurs('drop table brief')}; delete from t where id = 31; ${alterOurs('add table brief')}`);
    await look(task);
    await expectEqual(source, target);

    await source.run(`${alterOurs("set (publish = ''insert'')")}; delete from t where id = 1`);
    for (let looks = 0; looks < 3; looks++) await look(task);
    await task.reaches(T, drifts(''));
    await task.done(task.verify({ repair: true, confirm: true }));
    await task.reaches(T, { drift: null, verifiedAt: expect.any(String) });
    const { verifiedAt } = await task.table(T).get();
    await source.run(alterOurs("set (publish = ''insert'')", 'max'));
    for (let looks = 0; looks < 3; looks++) await look(task);
    await task.reaches(T, { drift: null, verifiedAt: expect.not.stringContaining(verifiedAt) });
    expect(await source.rows('select pubtruncate::int, pubdelete::int from pg_publication order by pubname')).toEqual([
      '1|1',
      '1|0',
    ]);

    await source.run(`${alterOurs('drop table t', 'max')}; ${alterOurs('add table t', 'max')}`);
    await rig.pass(61);
    await task.reaches(T, aborted('changes were missed'));
  });

  test("between two looks: Rowkeeper's own changes of its publications raise no alarm", async () => {
    const [source, target] = [await database(`${PARTITIONED} ${full('t', 'low', 'high')}`), await database()];
    const task = await rig.start(target, [{ source: T, keyless: true }], from(source));
    await task.reaches(T, { status: 'incremental' });
    for (const sql of [
      'alter table t drop constraint t_pkey',
      `${BRIEF}; ${full('brief')}`,
      'insert into t values (31)',
      'delete from t where id = 31',
    ]) {
      await source.run(sql);
      await look(task);
    }
    await look(task);
    expect(await source.rows('select count(*) from pg_publication_rel')).toEqual(['4']);
    await task.reaches(T, { status: 'incremental', written: 4, drift: null, verifiedAt: null });
  });

  test("between two looks: a producer's table that is renamed and back is verified", async () => {
    const { source, task } = await replicating(TABLE, { changes: 'push' });
    await source.run('alter table t rename to aside; delete from aside; alter table aside rename to t');
    for (let looks = 0; looks < 5; looks++) await rig.pass(61);
    await task.reaches(T, drifts(''));
  });

  test.each([
    ['older partitions copies nothing', 'low, high', 5],
    // It cannot be told from one that was filled while unlogged.
    ['a new partition copies the rows once more', '', 10],
  ])(
    'between two looks: upkeep raises no alarm and starts no verify, and compacting %s',
    async (_, compacted, written) => {
      const { source, task } = await replicating(PARTITIONED);
      const upkeep = [
        `vacuum full ${compacted}`,
        'vacuum freeze',
        'analyze',
        'create index on t (id)',
        'grant select on brief to public',
      ];
      for (const sql of [BRIEF, 'insert into t values (31), (2)', ...upkeep, 'insert into t values (32)'])
        await source.run(sql);
      for (let looks = 0; looks < 3; looks++) await look(task);
      await task.reaches(T, { status: 'incremental', written, drift: null, verifiedAt: null });
    },
  );

  test('a renamed table aborts, cannot be started, and goes on with every change once it has its name again', async () => {
    const { source, target, task } = await replicating(TABLE);
    await source.run(
      "create schema away; alter table t rename to aside; alter table aside set schema away; update away.aside set v = 'x'",
    );
    await task.reaches(T, aborted('dropped or renamed'));
    await task
      .table(T)
      .start()
      .catch(() => {});
    await source.run('delete from away.aside where id = 1');
    await task.reaches(T, { ...aborted('dropped or renamed'), held: 1 });
    await source.run('alter table away.aside set schema public; alter table aside rename to t');
    await rig.pass(61);
    await expectEqual(source, target);
    await task.reaches(T, { status: 'incremental', drift: null });
  });

  test.each(['running', 'paused'])('a table that is replaced while its task is %s needs a resync', async (status) => {
    const { source, target, task } = await replicating(TABLE);
    if (status === 'paused') await task.pause();
    await source.run(
      "create table next (like t including all); insert into next values (7, 'n'); alter table t rename to old; alter table next rename to t",
    );
    await task.start();
    await task.reaches(T, aborted('Another table'));
    await task.start();
    await source.run("insert into t values (8, 'n'); insert into old values (9, 'o')");
    await task.reaches(T, { ...aborted('Another table'), held: 1 });
    expect(await source.rows(PUBLISHED)).toEqual(['t']);
    await rig.pass(181);
    expect((await task.alertsOf('table-aborted'))[0].body).toContain('A start would leave a gap');
    await task.done(task.resync({ confirm: true }));
    await source.run("insert into t values (10, 'n')");
    await expectEqual(source, target);
  });

  test.each(['default', 'full'])(
    'a new primary key stops the table until the target has it, with replica identity %s',
    async (identity) => {
      const { source, target, task } = await replicating(`${TABLE} alter table t replica identity ${identity}`);
      await source.run("alter table t rename id to n; insert into t values (3, 'c')");
      await target.run('alter table t rename id to n');
      await task.start();
      await task.reaches(T, { status: 'incremental', read: 3 });
      const rekey = 'alter table t drop constraint t_pkey, add primary key (v, n)';
      await source.run(`${rekey}; insert into t values (1, 'other')`);
      await task.reaches(T, aborted('new primary key'));
      await task.table(T).start();
      await rig.pass(1);
      await task.reaches(T, { ...aborted('new primary key'), held: 1 });
      expect(await target.rows('select v from t where n = 1')).toEqual(['a']);
      await target.run(rekey);
      await task.start();
      await expect.poll(() => target.rows('select v from t where n = 1 order by v')).toEqual(['a', 'other']);
    },
  );

  test("a table that loses its replica identity leaves the publication, so that the application's updates work", async () => {
    const { source, target, task } = await replicating(TABLE);
    await source.run('alter table t replica identity nothing');
    await task.reaches(T, aborted('REPLICA IDENTITY FULL'));
    await source.run("update t set v = 'works'");
    await source.run('alter table t replica identity default');
    await task.reaches(T, aborted('Repair or resync'));
    await task.done(task.resync({ confirm: true }));
    await source.run('delete from t where id = 1');
    await expectEqual(source, target);
  });

  test('a transaction that is open while its table joins is not missed, and a table that leaves is unpublished', async () => {
    const { source, target, task } = await replicating(`${TABLE} create table u (id int primary key)`);
    await source.run('begin; insert into u values (1)');
    await task.put({ ...task.definition, tables: [{ source: T }, { source: 'public.u' }] });
    await task.reaches('public.u', { status: 'full-sync' });
    await source.run('insert into u values (2); commit');
    await expectEqual(source, target, 'u');
    await task.pause();
    await task.put({ ...task.definition, tables: [{ source: 'public.u' }] }, { confirm: true });
    await rig.pass(181);
    await expect.poll(() => source.rows(PUBLISHED)).toEqual(['u']);
  });

  test('without a full sync, a table cannot join until such a transaction has ended', async () => {
    const { source, task } = await replicating(`${TABLE} create table u (id int primary key)`, { initialSync: 'none' });
    const adding = () => task.put({ ...task.definition, tables: [{ source: T }, { source: 'public.u' }] });
    await source.run('begin; insert into u values (1)');
    expect((await refusal(adding())).message).toContain('long transaction');
    await source.run('commit');
    await adding();
  });

  test('a table that a pattern takes again under its new name misses nothing under the old one', async () => {
    const [source, target] = [await database(TABLE), await database()];
    const task = await rig.start(target, ['public.*'], from(source));
    await task.reaches(T, { status: 'incremental' });
    await source.run('alter table t rename to aside');
    await rig.pass(61);
    await expectEqual(source, target, 'aside');
    await task.reaches(T, aborted('dropped or renamed'));
    await source.run("update aside set v = 'x'; alter table aside rename to t");
    await rig.pass(61);
    await expectEqual(source, target);
  });

  test('an heir refuses the start, and is drift when it comes later', async () => {
    const { source, task } = await replicating(TABLE);
    await source.run('create table child () inherits (t)');
    await task.reaches(T, drifts('public.child inherits'));
    expect((await refusal(task.start())).message).toContain('Add public.child to the task');
    await source.run("insert into child values (5, 'x'); update t set v = 'works'");
  });

  test('generated columns are computed at the target, and never stop the updates of the source', async () => {
    const { source, target, task } = await replicating(`create function own(int) returns int immutable return $1;
      create table t (id int primary key, n int, twice int generated always as (n * 2) stored, mine int generated always as (own(n)) stored);
      alter table t replica identity full; insert into t values (1, 1)`);
    await source.run('update t set n = 4');
    await expectEqual(source, target, 't', 'n, twice');
    expect((await task.get()).notices).toEqual([expect.stringContaining('"mine"')]);
  });

  test('row-level security that comes later fails a resync and a repair before a row is removed', async () => {
    const [source, target] = [await database(TABLE), await database()];
    const url = new URL(source.url);
    [url.username, url.password] = [`reader_${url.pathname.slice(1)}`, 'pw'];
    await source.run(`create role ${url.username} login password 'pw'; grant select on t to ${url.username}`);
    const task = await rig.start(target, [T], from({ url: url.href }, 'push'));
    await task.reaches(T, { status: 'incremental' });
    await source.run('alter table t enable row level security');
    await rig.pass(61);
    expect((await task.get()).notices).toContainEqual(expect.stringContaining('BYPASSRLS'));
    expect(await task.done(task.verify({ repair: true, confirm: true }))).toMatchObject({ status: 'failed' });
    expect(await task.done(task.resync({ confirm: true }))).toMatchObject({
      status: 'failed',
      result: { error: expect.stringContaining('BYPASSRLS') },
    });
    expect(await target.rows('select count(*) from t')).toEqual(['2']);
  });

  test('a trigger that the source drops fires at the target from then on', async () => {
    const marking = `create function mark() returns trigger language plpgsql as 'begin new.v = new.v || ''!''; return new; end';
      create table t (id int primary key, v text); create trigger mark before insert on t for each row execute function mark()`;
    const { source, target, task } = await replicating(marking, {}, marking);
    await source.run("insert into t values (1, 'a')");
    await expectEqual(source, target);
    await source.run('drop trigger mark on t');
    await look(task);
    await source.run("insert into t values (2, 'b')");
    await expect.poll(() => target.rows('select v from t order by id')).toEqual(['a!', 'b!']);
  });
});
