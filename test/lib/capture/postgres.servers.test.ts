import { expect, test } from 'vitest';
import { startPostgres } from '../../../scripts/servers.ts';
import { behindWire, databasesOn } from '../../support/databases.ts';
import { expectEqual, from, T } from '../../support/replication.ts';
import { embeddedRuntime, insert, range, refusal } from '../../support/runtime.ts';

const rig = embeddedRuntime();
const database = databasesOn(startPostgres);
const ATTEMPT = 125;
const filled = (rows) =>
  `create table t (id int primary key, v text); insert into t select n, 'v' || n from generate_series(1, ${rows}) n;`;

async function replicating(ddl, settings, targetDdl) {
  const [source, target] = [await database(ddl), await database(targetDdl)];
  const task = await rig.start(target, [T], { ...from(source), ...settings });
  await task.reaches(T, { status: 'incremental' });
  return { source, target, task };
}

test.each([{}, { syncTimeColumn: 'synced' }])(
  'composite text keys, wide rows and every type are copied and followed, with %j',
  async (settings) => {
    const columns = 'region, id, n, at, span, bytes, flag, doc, tags, mood::text, big';
    const rows = (
      first,
      last,
    ) => `insert into t select (array['a', 'B', E'\\t''好\\\\'])[n % 3 + 1], n, n / 7.0, now(), '-1 day 2 hours', '\\x00ff', n % 2 = 0,
    '{"a": 1.10}', '{"a,b",NULL}', 'calm', case when n % 2000 = 0 then repeat(md5(n::text), 100000) end from generate_series(${first}, ${last}) n`;
    const { source, target } = await replicating(
      `create type mood as enum ('calm'); create table t (region text, id int, n numeric, at timestamptz, span interval, bytes bytea, flag boolean, doc jsonb,
      tags text[], mood mood, big text, twice int generated always as (id * 2) stored, primary key (region, id)); ${rows(1, 9000)}`,
      settings,
    );
    await source.run(rows(9001, 9010));
    await expectEqual(source, target, 't', `row(${columns})`);
  },
);

test('unchanged large values survive updates and key changes, and a truncate is followed', async () => {
  const big = "(select string_agg(md5(n::text), '') from generate_series(1, 5000) n)";
  const { source, target, task } = await replicating(
    `create table t (id int primary key, v text, big text); insert into t values (1, 'a', ${big})`,
  );
  await source.run("update t set v = 'b'; update t set id = 2; insert into t values (1, 'c', null)");
  await expectEqual(source, target);
  await source.run("truncate t; insert into t values (5, 'e', null)");
  await expectEqual(source, target);
  await task.reaches(T, { read: 7, dirty: 0 });
});

test('a transaction larger than the reader’s buffer arrives once, though the reader is replaced in it', async () => {
  const { source, target, task } = await replicating(filled(0));
  await source.run("insert into t select n, repeat('x', 300) from generate_series(1, 100000) n");
  await expect.poll(async () => (await task.get()).counters.read).toBeGreaterThan(0);
  await rig.runtime.advance(301);
  await expectEqual(source, target);
  await task.reaches(T, { read: 100_000 });
});

test('the slot moves on while its tables are quiet or the task is paused, and goes with the task', async () => {
  const { source, task } = await replicating(filled(1));
  await task.pause();
  await source.run(
    "create table other as select generate_series(1, 50000); insert into t values (2, 'b'); drop table other",
  );
  const [position] = await source.rows('select pg_current_wal_lsn()');
  const slots = (condition) =>
    source.rows(`select ${condition} from pg_replication_slots where database = current_database()`);
  await expect.poll(() => slots(`confirmed_flush_lsn >= '${position}'`)).toEqual(['t']);
  await task.reaches(T, { held: 1 });
  await task.delete({ confirm: true });
  await expect
    .poll(async () => [...(await slots('1')), ...(await source.rows('select 1 from pg_publication'))])
    .toEqual([]);
});

test('a partitioned table added to a running task is synced and followed', async () => {
  const { source, target, task } =
    await replicating(`${filled(1)} create table u (id int primary key) partition by hash (id);
    create table u0 partition of u for values with (modulus 1, remainder 0); insert into u values (1)`);
  await task.put({ ...task.definition, tables: [{ source: T }, { source: 'u' }] });
  await source.run('insert into u values (2); update u set id = 3 where id = 1');
  await expectEqual(source, target, 'u');
});

test('a start lists every problem with its remedy, and creates nothing', async () => {
  const source = await database(
    `create role weak login password 'pw'; create table keyless (id int); ${filled(1)} alter table t replica identity nothing`,
  );
  const task = await rig.define(
    await database(),
    [T, 'public.keyless', 'public.absent'],
    from({ url: source.url.replace('postgres@', 'weak:pw@') }),
  );
  const problems = (await refusal(task.start())).problems.join('\n');
  for (const remedy of [
    'ALTER ROLE weak REPLICATION',
    'GRANT CREATE ON DATABASE',
    '"public.absent"',
    'The replica identity of t, keyless',
    'GRANT SELECT ON t, keyless TO weak',
    'OWNER TO weak',
    'REPLICA IDENTITY FULL',
  ]) {
    expect(problems).toContain(remedy);
  }
  expect(await source.rows('select 1 from pg_publication')).toEqual([]);
});

test('a table is never its own target, by whatever address', async () => {
  const db = await database(filled(1));
  const task = await rig.define(await behindWire(db), [T], from(db));
  expect((await refusal(task.start({ confirm: true }))).message).toContain('its own target');
});

test('an unfinished first sync asks again before it empties another database', async () => {
  const [source, narrow, other] = [
    await database(filled(3)),
    await database('create table t (id int primary key, v char(1))'),
    await database(filled(5)),
  ];
  const task = await rig.start(narrow, [T], { ...from(source, 'push'), dirtyThreshold: 1 });
  await task.reaches(T, { status: 'aborted' });
  await task.pause();
  await task.put({ ...task.definition, target: { type: 'postgres', url: other.url } });
  expect((await refusal(task.start())).needsConfirm).toBe(true);
});

test('200 tables start in one request, and parents are copied before their children', async () => {
  const tables = range(
    200,
    (n) => `create table t${n} (id int primary key, parent int ${n % 50 === 1 ? '' : `references t${n - 1}`});`,
  ).join('');
  const [source, target] = [
    await database(tables + range(200, (n) => `insert into t${n} values (1, 1);`).join('')),
    await database(tables),
  ];
  const task = await rig.start(
    target,
    range(200, (n) => `public.t${201 - n}`),
    from(source),
  );
  await expect
    .poll(async () => (await task.get()).counters, { timeout: 90_000, interval: 1000 })
    .toMatchObject({ written: 200, dirty: 0 });
  await task.done(task.catchUp());
  expect(await refusal(task.resync({ tables: ['public.t1'], confirm: true }))).toMatchObject({
    referrers: range(49, (n) => `public.t${n + 1}`),
  });
  expect((await task.done(task.resync({ tables: ['public.t49', 'public.t50'], confirm: true }))).result).toMatchObject({
    rows: 2,
  });
});

test.each([
  [false, 'starts again'],
  [true, 'goes on from its last page'],
])('with resumeFullSync %s, a full sync whose source is cut %s', async (resumeFullSync) => {
  const [source, target] = [await behindWire(await database(filled(60_000))), await database(filled(0))];
  const task = await rig.define(target, [T], { ...from(source, 'push'), resumeFullSync, copyConnections: 1 });
  // A slow first page is stored by itself, and an open insert of a later key holds the copy at its second.
  source.before(/limit 2000\b/, () => rig.runtime.clock.advance(6));
  await target.run("begin; insert into t values (2500, 'blocker')");
  await task.start();
  await task.reaches(T, { status: 'full-sync', fullSync: { done: 2000 } });
  source.cut();
  await target.run("rollback; insert into t values (-1, 'marker')");
  await task.becomes('retrying');
  source.isCut = false;
  await rig.pass(ATTEMPT);
  await task.reaches(T, { status: 'incremental', read: 60_000 });
  expect(await target.rows('select count(*) from t')).toEqual([resumeFullSync ? '60001' : '60000']);
});

test('a source that stays away runs the task out of attempts', async () => {
  const source = await behindWire(await database(filled(1)));
  const task = await rig.start(await database(), [T], { ...from(source), retry: { attempts: 2 } });
  await task.reaches(T, { status: 'incremental' });
  source.cut();
  for (const attempt of [1, 2]) {
    await expect.poll(task.get).toMatchObject({ status: 'retrying', attempt });
    await rig.pass(ATTEMPT);
  }
  await task.becomes('aborted');
});

test('a wrong password aborts at once, unless its secret has the new one', async () => {
  const [source, target] = [
    await database(`create role app superuser login password 'one'; ${filled(1)}`),
    await database(),
  ];
  const { port, pathname } = new URL(target.url);
  const { secrets } = rig.runtime.services;
  const keep = (password) =>
    secrets
      .remove('rds')
      .then(() =>
        secrets.create(
          'rds',
          JSON.stringify({ host: '127.0.0.1', port, username: 'app', password, dbname: pathname.slice(1) }),
        ),
      );
  await keep('one');
  const secretArn = 'arn:aws:secretsmanager:us-east-1:000000000000:secret:rowkeeper/local/rds';
  const pushed = await rig.start(target, [{ source: T, target: 'copy' }], {
    ...from(source, 'push'),
    target: { type: 'postgres', secretArn },
  });
  const logical = await rig.start(target, [T], from({ url: source.url.replace('postgres@', 'app:one@') }));
  for (const task of [pushed, logical]) await task.reaches(T, { status: 'incremental' });

  await source.run("alter role app password 'two'");
  await keep('two');
  await source.run("select pg_terminate_backend(pid) from pg_stat_activity where usename = 'app'");
  await pushed.send([insert(T, { id: 2 })]);
  await pushed.reaches(T, { status: 'incremental', written: 2 });
  await rig.pass(61);
  await expect
    .poll(logical.get)
    .toMatchObject({ status: 'aborted', error: expect.stringContaining('password authentication failed') });
});

test('after a lost slot, only a resync starts the tables', async () => {
  const { source, target, task } = await replicating(filled(3));
  const own = 'from pg_replication_slots where database = current_database()';
  await expect.poll(() => source.rows(`select active ${own}`)).toEqual(['t']);
  await source.run(
    `select pg_terminate_backend(active_pid, 5000), pg_drop_replication_slot(slot_name) ${own}; delete from t where id = 1`,
  );
  await expect.poll(task.get).toMatchObject({ status: 'aborted', attempt: 0 });
  expect((await refusal(task.start())).message).toContain('Resync "public.t"');
  await task.resync({ confirm: true });
  await task.start();
  await source.run("insert into t values (9, 'z')");
  await expectEqual(source, target);
});

test.each(['apply', 'notify'])(
  'schema changes under "%s" are alerted once each, and nothing is dropped',
  async (schemaChanges) => {
    const { source, target, task } = await replicating(
      'create table t (id int primary key, code varchar(2), old text, gone text)',
      { schemaChanges },
    );
    const changes = ['add n int', 'alter code type varchar(9)', 'rename old to new', 'drop gone'];
    for (const [at, change] of changes.entries()) {
      await source.run(`alter table t ${change}; insert into t (id, n) values (${at}, 1), (${at + 10}, 1)`);
      await task.reaches(T, { read: 2 * (at + 1) });
    }
    await rig.pass(301);
    await source.run("insert into t values (20, 'longer', 'x', 1)");
    await task.reaches(T, { read: 9, dirty: schemaChanges === 'apply' ? 0 : 9 });
    await source.run('drop table t');
    await rig.pass(11);
    if (schemaChanges === 'apply') await expect.poll(async () => (await task.tables()).items).toEqual([]);
    else await task.reaches(T, { status: 'aborted', error: expect.stringContaining('dropped') });
    const told = async () =>
      (await task.alertsOf('schema-changed'))
        .reverse()
        .flatMap(({ body }) =>
          body.match(
            /(added|changed the type of|renamed|dropped) column \w+( → \w+| \((?!nothing|it stays).*?\)+)?|dropped (or renamed )?the table/g,
          ),
        );
    await expect
      .poll(told)
      .toEqual([
        'added column n (integer)',
        'changed the type of column code (character varying(9))',
        'renamed column old → new',
        'dropped column gone',
        schemaChanges === 'apply' ? 'dropped the table' : 'dropped or renamed the table',
      ]);
    const columns = await target.rows(
      "select attname from pg_attribute where attrelid = 't'::regclass and attnum > 0 order by attnum",
    );
    expect(columns).toEqual(
      schemaChanges === 'apply' ? ['id', 'code', 'new', 'gone', 'n'] : ['id', 'code', 'old', 'gone'],
    );
  },
);

test('a group’s table is created with soft delete, and a member is truncated and resynced alone', async () => {
  const source = await database(
    'create table a (id int primary key); create table b (id int primary key); insert into a values (1), (2); insert into b values (1)',
  );
  const target = await database();
  const members = ['a', 'b'].map((name) => ({ source: `public.${name}`, target: 'sales.merged' }));
  const task = await rig.start(target, members, {
    ...from(source),
    softDeleteColumn: 'gone',
    syncTimeColumn: 'synced',
  });
  const rows = () =>
    target.rows('select _source_table, id, gone from sales.merged where synced is not null order by 1, 2');
  for (const member of members) await task.reaches(member.source, { status: 'incremental' });
  expect(await rows()).toHaveLength(3);
  await source.run('delete from a where id = 2; truncate b; insert into b values (7)');
  await expect.poll(rows).toEqual(['public.a|1|f', 'public.a|2|t', 'public.b|7|f']);
  expect((await refusal(task.resync({ tables: ['public.a'] }))).message).toContain('marked deleted');
  await task.done(task.resync({ tables: ['public.a'], confirm: true }));
  expect(await rows()).toEqual(['public.a|1|f', 'public.b|7|f']);
});
