// Stories for any release. upgrading.ts says how they run.
import { expect } from 'vitest';
import { allItems } from '../../client/index.ts';
import { expectEqual, from, T } from '../support/replication.ts';
import { insert, range, refusal, update } from '../support/runtime.ts';

const TABLE = 'create table t (id int primary key, code varchar(2))';
const FAMILY = `create table p (id int primary key);
  create table c (id int primary key, p int not null references p on delete cascade);
  create table g (id int primary key, c int not null references c on delete cascade)`;
const rows = (count, code, after = 0) => range(count, (id) => insert('t', { id: after + id, code }));
const remove = (table, row) => ({ table, op: 'delete', row });
export const COMMIT = /\bcommit\b/i;

export async function* dirtyRows({ postgres, start }) {
  const db = await postgres(TABLE);
  const task = await start(db, ['t']);
  const large = 'é'.repeat(400_000);
  await task.send([...rows(3, 'long'), insert('t', { id: 4, code: large }), insert('t', { id: 5, code: 'ok' })]);
  await task.reaches('t', { dirty: 4, written: 1 });
  const before = await task.dirtyRows();
  const exported = await task.done(task.export({ all: true }, 'csv'));
  yield 'queue';
  await task.send([update('t', { id: 1, code: 'a' })]);
  await task.send(rows(20_000, 'q', 100));
  const ignoring = await task.ignore({ ids: [before.find(({ key }) => key.id === '2').id] });
  await task.reaches('t', { read: 5, held: 0 });
  yield 'new';
  expect(await task.wait(ignoring)).toMatchObject({ status: 'done', result: { ignored: 1 } });
  await task.reaches('t', { read: 20_006, written: 20_002, superseded: 1, ignored: 1, dirty: 2 });
  const standing = await task.dirtyRows();
  expect(standing).toMatchObject(before.filter(({ key }) => ['3', '4'].includes(key.id)));
  expect(await (await fetch((await task.operation(exported.id)).result.url)).text()).toContain('too-long');
  await db.run('alter table t alter code type text');
  await task.done(task.retry({ all: true }));
  expect(await db.rows('select id, length(code) from t where id < 100 order by id')).toEqual([
    '1|1',
    '3|4',
    '4|400000',
    '5|2',
  ]);
}

/** If this release spelt a key otherwise, the newer change would miss the dirty row, and a retry would overwrite it. */
export const dirtyKeys = (engine, keys) =>
  async function* (world) {
    const tables = range(keys.length, (at) => `k${at}`);
    const ddl = keys.map(([type], at) => `create table ${tables[at]} (id ${type} primary key, code varchar(2));`);
    const task = await world.start(await world[engine](ddl.join('')), tables);
    await task.send(keys.map(([, id], at) => insert(tables[at], { id, code: 'long' })));
    for (const table of tables) await task.reaches(table, { dirty: 1 });
    yield 'new';
    await task.send(keys.map(([, id], at) => insert(tables[at], { id, code: 'ok' })));
    for (const table of tables) await task.reaches(table, { written: 1 });
    expect((await task.dirtyRows()).map(({ table, key }) => [table, key])).toEqual([]);
  };

const KEYS = [
  ['bigint', '9007199254740993'],
  ['numeric(10, 2)', '1.50'],
  ['varchar(10)', 'Straße'],
  ['char(5)', 'ab '],
  ['date', '2026-01-02'],
  ['time', '03:04:05'],
  ['double precision', 1.5],
  ['boolean', true],
];
export const POSTGRES_KEYS = [
  ...KEYS,
  ['uuid', 'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'],
  ['timestamp', '2026-01-02T03:04:05.120'],
  ['timestamptz', '2026-01-02T03:04:05+02:00'],
  ['bytea', 'AP8='],
  ['inet', '10.0.0.1/32'],
  ['int[]', [1, 2]],
];
export const MYSQL_KEYS = [
  ...KEYS,
  ['datetime(3)', '2026-01-02T03:04:05.120'],
  ['timestamp', '2026-01-02T03:04:05+02:00'],
  ['varbinary(8)', 'AP8='],
  ['binary(4)', 'AP8='],
  ["enum('a', 'B')", 'B'],
  ['year', 2026],
];

export async function* finishedOperations({ postgres, start }) {
  const task = await start(await postgres(TABLE), ['t']);
  await task.send(rows(2, 'long'));
  await task.reaches('t', { dirty: 2 });
  await task.done(task.retry({ all: true }));
  await task.done(task.ignore({ all: true }));
  const before = await allItems(task.operations);
  yield 'new';
  expect(await allItems(task.operations)).toMatchObject(before);
  // That release kept no list of the keys, and an empty one would say that none was ignored.
  expect((await task.operation(before[0].id)).result.url).toBeUndefined();
}

export async function* heldBatches({ postgres, start }) {
  const db = await postgres(TABLE);
  const task = await start(db, ['t']);
  await task.table('t').pause();
  await task.reaches('t', { status: 'paused' });
  await task.send([...rows(3, 'a'), { table: 't', op: 'truncate' }, ...rows(20_000, 'b', 1)]);
  await task.send([update('t', { id: 2, code: 'c' })]);
  await task.reaches('t', { held: 20_005 });
  yield 'queue';
  await task.send([update('t', { id: 2, code: 'd' })]);
  yield 'new';
  await task.send([update('t', { id: 3, code: 'e' })]);
  await task.reaches('t', { status: 'paused', held: 20_007, oldestHeldAt: expect.any(String) });
  await task.table('t').start();
  await task.reaches('t', { held: 0, read: 20_007, written: 20_007 });
  expect(await db.rows('select * from t where id < 5 order by id')).toEqual(['2|d', '3|e', '4|b']);
}

/** Written twice as it stands, the batch would move the new row 1 to 2. */
export const openIntent = (isDelivered) =>
  async function* ({ postgres, wire, start }) {
    const db = await wire(
      await postgres(
        `create table t (id int primary key, code varchar(2), note text); insert into t values (1, 'a', 'old')`,
      ),
    );
    const task = await start(db, ['t']);
    yield 'stall';
    const stalled = db.stallAt(COMMIT, { isDelivered });
    await task.send([
      update('t', { id: 2, code: 'b' }, { id: 1 }),
      insert('t', { id: 1, code: 'c', note: 'new' }),
      insert('t', { id: 3, code: 'long' }),
    ]);
    await stalled;
    await task.reaches('t', { read: 0, held: 4 });
    await expect.poll(() => db.rows('select count(*) from t')).toEqual([isDelivered ? '2' : '1']);
    yield 'queue';
    await task.send([update('t', { id: 1, code: 'd' })]);
    yield 'new';
    await task.reaches('t', { read: 5, written: 4, dirty: 1, held: 0 });
    expect(await db.rows('select * from t order by id')).toEqual(['1|d|new', '2|b|old']);
    expect(await task.causes()).toEqual({ 3: 'too-long' });
  };

export async function* operationInProgress({ postgres, wire, start }) {
  const db = await wire(await postgres(TABLE));
  const task = await start(db, ['t'], { dirtyThreshold: 10_000 });
  await task.send(rows(2100, 'long'));
  await task.reaches('t', { dirty: 2100 }, 90_000);
  yield 'stall';
  const stalled = db.stallAt(COMMIT, { isDelivered: true });
  const retrying = await task.retry({ all: true, set: { code: 'z' }, confirm: true });
  await stalled;
  yield 'new';
  expect(await task.wait(retrying)).toMatchObject({
    status: 'done',
    progress: { done: 2100 },
    result: { written: 2100 },
  });
  await task.reaches('t', { status: 'incremental', read: 2100, written: 2100, dirty: 0 });
  expect(await db.rows("select count(*) from t where code = 'z'")).toEqual(['2100']);
}

export async function* fullSync({ postgres, wire, start }) {
  const source = await postgres(`${FAMILY}; insert into p select generate_series(1, 9000);
    insert into c select id, 9001 - id from p; insert into g select id, id from c`);
  const target = await wire(await postgres(FAMILY));
  yield 'stall';
  const stalled = target.stallAt(/\n8000\n|\b8000,8001\b/);
  const task = await start(target, ['public.g', 'public.c', 'public.p'], from(source));
  await stalled;
  await task.reaches('public.p', { status: 'full-sync', written: 2000 });
  yield 'queue';
  await source.run('update c set p = 2 where p = 1; delete from p where id in (1, 8999); insert into p values (0)');
  yield 'new';
  for (const table of ['p', 'c', 'g']) await expectEqual(source, target, table);
  await expect.poll(task.get).toMatchObject({ health: 'ok', counters: { dirty: 0, held: 0 } });
}

export async function* logicalTask({ postgres, start }) {
  const [source, target] = [await postgres(`${TABLE}; insert into t values (1, 'a')`), await postgres()];
  const task = await start(target, [T], from(source));
  await task.reaches(T, { status: 'incremental', written: 1 });
  await source.run("insert into t values (2, 'b')");
  await task.reaches(T, { written: 2 });
  yield 'queue';
  await source.run("update t set id = 3 where id = 1; insert into t values (1, 'c')");
  await untilRead(source);
  await task.reaches(T, { read: 2 });
  yield 'down';
  await source.run("update t set code = 'd' where id = 3; delete from t where id = 2");
  yield 'new';
  await source.run("insert into t values (4, 'e')");
  await expectEqual(source, target);
  await task.reaches(T, { read: 8, written: 8, drift: null, health: 'ok' });
  expect(await task.done(task.verify())).toMatchObject({ result: { rows: 3, missing: 0, extra: 0, different: 0 } });
  expect(await task.alertsOf('schema-changed')).toEqual([]);
}

/** Until the slot has let go of all that is committed, which only Rowkeeper's queue then has. */
export async function untilRead(source) {
  const [head] = await source.rows('select pg_current_wal_lsn()');
  const isRead = `select confirmed_flush_lsn >= '${head}' from pg_replication_slots where database = current_database()`;
  await expect.poll(() => source.rows(isRead)).toEqual(['t']);
}

/** In any other order, a parent's delete would cascade over a child that has moved, and over that child's own. */
export async function* pushedFamily({ postgres, start }) {
  const db = await postgres(
    `${FAMILY}; insert into p values (1); insert into c values (1, 1); insert into g values (1, 1)`,
  );
  const task = await start(db, ['g', 'c', 'p']);
  const move = (to) => [insert('p', { id: to }), update('c', { id: 1, p: to }), remove('p', { id: to - 1 })];
  await task.table('p').pause();
  await task.reaches('p', { status: 'paused' });
  for (const [at, change] of move(2).entries()) {
    await task.send([change]);
    await expect.poll(task.get).toMatchObject({ counters: { held: at + 1 } });
  }
  await task.send(move(3));
  await expect.poll(task.get).toMatchObject({ counters: { held: 6 } });
  yield 'queue';
  for (const change of move(4)) await task.send([change]);
  await task.send(move(5));
  await task.table('p').start();
  yield 'new';
  await task.send(move(6));
  await expect.poll(task.get).toMatchObject({ counters: { written: 15, dirty: 0, held: 0 } });
  expect(await db.rows('select * from p, c, g')).toEqual(['6|1|6|1|1']);
}

export async function* loggedFamily({ postgres, start }) {
  const source = await postgres(
    `${FAMILY}; insert into p values (1); insert into c values (1, 1); insert into g values (1, 1)`,
  );
  const target = await postgres(FAMILY);
  const task = await start(target, ['public.p', 'public.c', 'public.g'], from(source));
  await task.reaches('public.g', { status: 'incremental', written: 1 });
  // Row 1 is made anew, so only the log's own order tells which of its lives the child belongs to.
  const there = 'insert into p values (2); update c set p = 2; delete from p where id = 1';
  const back = 'insert into p values (1); update c set p = 1; delete from p where id = 2';
  await task.table('public.p').pause();
  await task.reaches('public.p', { status: 'paused' });
  await source.run(`${there}; ${back}`);
  await task.reaches('public.p', { held: 4 });
  yield 'queue';
  await source.run(`${there}; ${back}; ${there}`);
  await untilRead(source);
  yield 'new';
  await source.run(back);
  await task.table('public.p').start();
  await expect.poll(task.get).toMatchObject({ counters: { written: 21, dirty: 0, held: 0 } });
  expect(await target.rows('select * from p, c, g')).toEqual(['1|1|1|1|1']);
}

export async function* idleFamily({ postgres, start, pass }) {
  const task = await start(await postgres(FAMILY), ['p', 'c']);
  await task.table('p').pause();
  await task.send([insert('p', { id: 1 })]);
  await task.reaches('p', { status: 'paused', held: 1 });
  await task.send([insert('c', { id: 1, p: 1 })]);
  await task.reaches('c', { held: 1 });
  yield 'new';
  await pass(61);
  await task.reaches('c', { held: 1, waitingFor: ['p'] });
}

export async function* usersAndAlerts({ postgres, start, client, as, pass }) {
  const user = client.user('ada');
  await user.put({ name: 'Ada', email: 'ada@example.com', access: 'operator' });
  const [kept, revoked] = [await user.issueToken(), await user.issueToken()];
  await user.revokeToken(revoked.id);
  await client.putSettings({ logLevel: 'WARN' });
  const notify = { channels: ['platform', 'email'].map((type) => ({ type, users: ['ada'] })) };
  const task = await start(await postgres(TABLE), ['t'], { notify });
  await task.send(rows(1, 'long'));
  await task.reaches('t', { dirty: 1 });
  const sent = { deliveries: [{ status: 'sent' }, { status: 'sent' }] };
  await expect.poll(() => pass(181).then(() => allItems(task.alerts))).toMatchObject([sent]);
  const [first] = await allItems(task.alerts);
  yield 'new';
  const ada = as(kept.token);
  expect(await ada.me()).toMatchObject({ id: 'ada', access: 'operator' });
  expect((await refusal(as(revoked.token).me())).status).toBe(401);
  expect((await allItems(user.tokens)).map(({ id }) => id)).toEqual([kept.id]);
  expect(await client.settings()).toMatchObject({ logLevel: 'WARN' });
  expect(await ada.inbox()).toMatchObject({ unread: 1, items: [{ title: first.title }] });
  expect(await ada.markRead({ all: true })).toEqual({ unread: 0 });
  expect(await allItems(task.alerts)).toMatchObject([first]);
  await user.put({ name: 'Ada L.' }, { revision: (await user.get()).revision });
}

export async function* openAlertWindow({ postgres, start, pass }) {
  const task = await start(await postgres(TABLE), ['t'], {
    notify: { channels: [{ type: 'email', custom: ['a@example.com'] }] },
  });

  await task.send(rows(1, 'long'));
  await task.reaches('t', { dirty: 1 });
  yield 'queue';
  expect(await allItems(task.alerts)).toEqual([]);
  yield 'new';
  await pass(181);
  await expect
    .poll(() => task.alertsOf('dirty-rows'))
    .toMatchObject([{ tables: ['t'], deliveries: [{ status: 'sent' }] }]);
}

export async function* timers({ postgres, start, pass }) {
  const db = await postgres(TABLE);
  const task = await start(db, ['t'], { dirtyThreshold: 1, retry: { intervalMinutes: 60 } });
  await task.send(rows(1, 'long'));
  await task.send(rows(1, 'ok', 1));
  await task.reaches('t', { status: 'handling-dirty', attempt: 1, held: 1 });
  yield 'new';
  await task.reaches('t', { status: 'handling-dirty', attempt: 1, held: 1, nextAttemptAt: expect.any(String) });
  await db.run('alter table t alter code type text');
  await pass(3601);
  await task.reaches('t', { status: 'incremental', written: 2, dirty: 0, held: 0 });
}
