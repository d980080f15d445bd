import { expect, test } from 'vitest';
import { allItems } from '../../../client/index.ts';
import { ADMIN_TOKEN_SECRET } from '../../../lib/model/topology.ts';
import { databasesOn, startEmbedded } from '../../support/databases.ts';
import { embeddedRuntime, insert, range, refusal } from '../../support/runtime.ts';

const rig = embeddedRuntime();
const database = databasesOn(startEmbedded);
const narrow = (name) => `create table ${name} (id int primary key, code varchar(2));`;
const bad = (id, table = 't') => insert(table, { id, code: 'long' });
const keysOf = ({ items }) => items.map(({ key }) => Object.values(key).join());
const linesAt = async (url) => (await (await fetch(url)).text()).split('\n').filter(Boolean).map(JSON.parse);

test('a null column and a null table select only the rows that name none', async () => {
  const db = await database('create table t (id int primary key, n int check (n > 0), a int, b int, check (a < b))');
  const task = await rig.start(db, ['t']);
  await task.send([insert('t', { id: 1, n: 0 }), insert('t', { id: 2, a: 2, b: 1 }), insert('t', { n: 1 })]);
  await rig.runtime.services.queues.send('inbox', { unreadable: true }, { group: task.id });
  await expect.poll(async () => (await task.get()).counters.dirty).toBe(4);

  expect(keysOf(await task.dirty({ cause: 'check', noColumn: true }))).toEqual(['2']);
  expect((await task.dirty({ noTable: true })).items).toMatchObject([{ table: null }]);
  const exported = await task.done(task.export({ cause: 'check', column: null }, 'ndjson'));
  expect(await linesAt(exported.result.url)).toMatchObject([{ key: { id: '2' } }]);
  expect((await task.done(task.ignore({ tables: [null], cause: 'malformed' }))).result.ignored).toBe(1);
  await task.done(task.ignore({ cause: 'check', column: null }));
  expect(await task.causes()).toEqual({ 1: 'check', '': 'malformed' });
});

test('an ignore takes what was seen, and keeps its selection and every key', async () => {
  const task = await rig.start(await database(narrow('t') + narrow('u')), ['t', 'u'], { dirtyThreshold: 9000 });
  await task.send(range(2100, (id) => bad(id)));
  await task.reaches('t', { dirty: 2100 }, 60_000);
  const { asOf } = await task.summary();
  await task.send([bad(1), bad(5000), bad(1, 'u')]);
  await task.reaches('t', { dirty: 2101 });
  await task.reaches('u', { dirty: 1 });

  const { selection, result } = await task.done(task.ignore({ all: true, asOf }));
  expect([selection, result.ignored]).toEqual([{ all: true, asOf }, 2099]);
  const taken = await linesAt(result.url);
  expect(taken).toEqual(range(2099, (n) => ({ table: 't', key: { id: String(n + 1) }, cause: 'too-long' })));
  expect(keysOf(await task.dirty({ order: 'key' }))).toEqual(['1', '5000', '1']);
  await task.reaches('u', { thresholdCount: 1 });
  expect((await refusal(task.ignore({ all: true, asOf: 'yesterday' }))).fields).toMatchObject([{ path: 'asOf' }]);
  expect((await refusal(task.ignore({ asOf }))).status).toBe(400);
});

test('dirty rows are found by key, sorted, and reached by offset', async () => {
  const pairs = 'create table pairs (a text, b text, code varchar(2), primary key (a, b));';
  const task = await rig.start(await database(narrow('t') + pairs), ['t', 'pairs']);
  const pair = (a, b, code = 'long') => insert('pairs', { a, b, code });
  await task.send([
    ...range(300, (n) => bad(150 - n)),
    pair('4', '56'),
    pair('45', '6', 'x'.repeat(9000)),
    pair('Ab', ''),
  ]);
  await expect.poll(async () => (await task.get()).counters.dirty).toBe(303);

  const found = async (query) => keysOf(await task.dirty(query));
  expect(await found({ key: '-7' })).toEqual(['-7']);
  expect(await found({ table: 't', key: '[7, "8", 999]', order: 'key' })).toEqual(['7', '8']);
  expect(await found({ table: 'pairs', key: '[45,6]' })).toEqual(['45,6']);
  expect(await found({ key: 'aB' })).toEqual(['Ab,']);
  expect(await found({ table: 't', order: 'newest', limit: 2 })).toEqual(['-150', '-149']);
  const jump = await task.dirty({ table: 't', order: 'key', offset: 149, limit: 3 });
  expect([keysOf(jump), jump.total]).toEqual([['-1', '0', '1'], 300]);
  expect(await allItems((page) => task.dirty({ ...page, limit: 70, order: 'oldest' }))).toHaveLength(303);

  await task.send([insert('t', { id: -7 })]);
  await task.reaches('t', { dirty: 299 });
  expect(await found({ key: '-7' })).toEqual([]);
});

test('a correction that fails, or comes too late, changes nothing and says so', async () => {
  const db = await database('create table t (id int primary key, code varchar(2), owner text not null)');
  const task = await rig.start(db, ['t']);
  await task.send([bad(1), bad(2)]);
  await task.reaches('t', { dirty: 2 });
  const [first, second] = (await task.dirty({ order: 'key' })).items;
  expect((await task.table('t').columns()).items).toContainEqual({
    name: 'owner',
    type: 'text',
    nullable: false,
    key: false,
  });

  expect((await task.done(task.retry({ ids: [first.id], set: { code: 'ok' } }))).result.stillDirty).toBe(1);
  expect(await task.dirtyRow(first.id)).toMatchObject({
    row: first.row,
    cause: first.cause,
    message: first.message,
    correctionError: expect.stringContaining('owner'),
    attempts: 2,
  });

  await task.send([insert('t', { id: 2, owner: 'newer' })]);
  await task.reaches('t', { dirty: 1 });
  const corrections = [first, second].map(({ id }) => ({ id, row: { code: 'ok', owner: 'me' } }));
  expect((await task.done(task.retry({ corrections }))).result).toMatchObject({ written: 1, skipped: 1 });
  expect(await db.rows('select * from t order by id')).toEqual(['1|ok|me', '2|NULL|newer']);
});

test('a row that no answer could hold is listed without its longest value, which a correction keeps', async () => {
  const db = await database('create table t (id int primary key, code varchar(2), note text)');
  const task = await rig.start(db, ['t']);
  // Each is two bytes in the request, and four once the answer has been escaped twice.
  await task.send([insert('t', { id: 1, code: 'long', note: '"'.repeat(2_000_000) }), bad(2)]);
  await task.reaches('t', { dirty: 2 }, 60_000);
  const row = (await task.dirtyRows()).find(({ key }) => key.id === '1');
  expect([row.row, row.truncated.note.length]).toEqual([{ id: '1', code: 'long' }, 2_000_000]);
  expect(await task.dirtyRow(row.id)).toEqual(row);
  await task.done(task.retry({ corrections: [{ ...row, row: { ...row.row, code: 'ok' } }] }));
  expect(await db.rows('select length(note) from t')).toEqual(['2000000']);
});

test('a stale form and a taken id overwrite nothing', async () => {
  const task = await rig.define(await database(narrow('t')), ['t']);
  const { revision } = await task.get();
  await task.start();
  const edits = [5, 6].map((dirtyThreshold) => task.put({ ...task.definition, dirtyThreshold }, { revision }));
  const outcomes = await Promise.allSettled(edits);
  expect(outcomes.map(({ reason }) => reason?.status).sort()).toEqual([412, undefined]);
  expect((await refusal(task.put(task.definition, { isNew: true }))).status).toBe(412);
  expect((await refusal(rig.client.task('gone').put(task.definition, { revision }))).status).toBe(412);

  const ana = rig.client.user('ana');
  const read = await ana.put({ name: 'Ana' }, { isNew: true });
  expect((await refusal(ana.put({ access: 'admin' }, { isNew: true }))).status).toBe(412);
  await ana.put({ ...read, roles: ['oncall'] }, read);
  expect((await refusal(ana.put({ access: 'admin' }, read))).status).toBe(412);
  expect(await ana.get()).toMatchObject({ access: 'viewer', roles: ['oncall'] });
  expect((await refusal(rig.client.user('Admin').put({}))).fields).toMatchObject([{ path: 'id', code: 'reserved' }]);
});

test('a refusal names each field that is wrong', async () => {
  const fieldsOf = async (more) =>
    (
      await refusal(
        rig.client
          .task('x')
          .put({ target: { type: 'postgres', url: 'postgres://h/d' }, tables: [{ source: 't' }], ...more }),
      )
    ).fields;
  expect(await fieldsOf({ tables: [{}], dirtyThreshold: 0 })).toMatchObject([
    { path: 'tables.0.source', code: 'required' },
    { path: 'dirtyThreshold', code: 'too_small', minimum: 1 },
  ]);
  const channels = [{ type: 'webhook', url: 'https://hooks.example/x' }];
  expect(await fieldsOf({ notify: { channels } })).toMatchObject([{ path: 'notify.channels.0.url', code: 'host' }]);
});

test('the log is filtered by level, table and time', async () => {
  const task = await rig.start(await database(narrow('t') + narrow('u')), ['t', 'u']);
  await task.send([bad(1)]);
  await rig.pass(60);
  const between = new Date(rig.runtime.services.clock.now() - 1000).toISOString();
  await task.send([bad(1, 'u')]);
  const tablesIn = async (filter) => (await task.logs({ level: 'WARN', ...filter })).items.map(({ table }) => table);
  await expect.poll(tablesIn).toEqual(['u', 't']);
  expect(await tablesIn({ table: 't', limit: 1 })).toEqual(['t']);
  expect([await tablesIn({ since: between }), await tablesIn({ until: between })]).toEqual([['u'], ['t']]);
  expect(await tablesIn({ level: 'ERROR' })).toEqual([]);
});

test('a rotated admin token works within a minute, and the old one no longer', async () => {
  const { secrets } = rig.runtime.services;
  const rotate = async (token) => {
    await secrets.remove(ADMIN_TOKEN_SECRET);
    await secrets.create(ADMIN_TOKEN_SECRET, token);
    await rig.pass(60);
  };
  const statusFor = async (token) =>
    (await rig.call('GET', '/v1/me', undefined, { authorization: `Bearer ${token}` })).status;
  await rotate('rotated');
  expect([await statusFor('rotated'), await statusFor(rig.runtime.token)]).toEqual([200, 401]);
  await rotate(rig.runtime.token);
});
