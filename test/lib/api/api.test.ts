import { expect, test } from 'vitest';
import { allItems, createClient } from '../../../client/index.ts';
import { ROUTES } from '../../../lib/api/routes/index.ts';
import { revealed } from '../../../lib/store/credentials.ts';
import { queryAll } from '../../../lib/store/paging.ts';
import { loadTask } from '../../../lib/store/tasks.ts';
import { databasesOn, startEmbedded } from '../../support/databases.ts';
import { embeddedRuntime, insert, range, refusal } from '../../support/runtime.ts';

const rig = embeddedRuntime();
const database = databasesOn(startEmbedded);
const TABLES =
  'create table t (id int primary key, code varchar(2)); create table u (id int primary key, code varchar(2))';
const bad = (id, table = 't') => insert(table, { id, code: 'long' });

test('every route admits exactly the access levels that it should', async () => {
  const admitted = {
    producer: ['producer'],
    viewer: ['viewer', 'operator'],
    operator: ['operator'],
    admin: [],
    'any token': ['producer', 'viewer', 'operator'],
  };
  const tokens = {};
  for (const access of ['producer', 'viewer', 'operator']) {
    await rig.client.user(access).put({ access });
    tokens[access] = (await rig.client.user(access).issueToken()).token;
  }
  for (const { at, access } of ROUTES.filter((route) => route.access !== 'anyone')) {
    const [method, path] = at.replace(/\{\w+\}/g, 'none').split(' ');
    const status = async (token) =>
      (await rig.call(method, path, undefined, { authorization: `Bearer ${token}` })).status;
    expect(await status('wrong'), at).toBe(401);
    for (const [level, token] of Object.entries(tokens))
      expect((await status(token)) !== 403, `${level} ${at}`).toBe(admitted[access].includes(level));
  }
  await rig.client.user('viewer').delete();
  await rig.client.user('viewer').put({});
  expect((await refusal(createClient({ ...rig.runtime, token: tokens.viewer }).tasks())).status).toBe(401);
});

test('a refusal is a problem that names the value, and never a secret', async () => {
  const put = (definition) =>
    rig.call(
      'PUT',
      '/v1/tasks/x',
      JSON.stringify({ target: { type: 'postgres', url: 'postgres://h/d' }, tables: [{ source: 't' }], ...definition }),
    );
  expect(await put({ dirtyThreshold: 0 })).toMatchObject({
    status: 400,
    type: 'application/problem+json',
    json: { detail: expect.stringMatching(/dirtyThreshold.*>=1.*got 0/) },
  });
  expect((await put({ treshold: 1 })).json.detail).toContain('treshold');
  expect((await put({ target: { type: 'postgres', url: 'pg://u:hunter2@h' } })).json.detail).not.toContain('hunter2');
  expect((await rig.call('PUT', '/v1/tasks/x', Buffer.from([0xff, 0xfe]))).json.detail).toContain('UTF-8');
  expect((await rig.call('GET', '/v1/tasks/%E0%A4%A')).status).toBe(400);
  expect((await rig.call('GET', '/v1/tasks?cursor=!')).status).toBe(400);
});

test('secrets are stored apart, and redacted values keep them only for the same host', async () => {
  const url = 'postgres://app:p%40ss-hunter2@db.example/shop';
  const robot = {
    type: 'dingtalk',
    url: 'https://oapi.dingtalk.com/robot/send?access_token=hunter2',
    secret: 'SEChunter2',
  };
  const task = await rig.define({ type: 'postgres', url }, ['t'], { notify: { channels: [robot] } });
  const { definition } = await task.get();
  const { services } = rig.runtime;
  expect(JSON.stringify([definition, await queryAll(services.items, 'tasks')])).not.toContain('hunter2');
  await task.put({ ...definition, name: 'renamed' });
  expect(await revealed(services, await loadTask(services, task.id))).toMatchObject({
    target: { url },
    notify: { channels: [robot] },
  });
  const moved = {
    ...definition,
    target: { ...definition.target, url: definition.target.url.replace('db.example', 'other.example') },
  };
  expect((await refusal(task.put(moved))).status).toBe(400);
});

test('a start lists every problem', async () => {
  const task = await rig.define(
    await database('create table keyless (id int); create table t (id int primary key)'),
    ['keyless', 'absent', 't'],
    { softDeleteColumn: 'gone' },
  );
  const { status, problems } = await refusal(task.start());
  expect([status, problems.length]).toEqual([409, 3]);
  expect(problems.join().match(/ADD COLUMN gone boolean/g)).toHaveLength(2);
  expect(problems.join()).toMatch(/"absent".*no primary key/);
});

test('a running task takes new tables and thresholds, and nothing else', async () => {
  const task = await rig.start(await database(TABLES), ['t']);
  const both = [{ source: 't', dirtyThreshold: 9 }, { source: 'u' }];
  for (const change of [
    { format: 'canal' },
    { tables: [{ source: 'u' }] },
    { tables: [...both, { source: 'absent' }] },
  ]) {
    expect((await refusal(task.put({ ...task.definition, ...change }))).status).toBe(409);
  }
  await task.put({ ...task.definition, tables: both });
  await task.send([bad(1, 'u')]);
  await task.reaches('u', { status: 'incremental', dirty: 1 });
  expect((await refusal(task.delete({ confirm: true }))).message).toContain('Pause');
  await task.pause();
  expect(
    (await refusal(task.put({ ...task.definition, tables: [both[0], { source: 'u', key: ['code'] }] }))).message,
  ).toContain('key');
  expect((await refusal(task.put(task.definition))).needsConfirm).toBe(true);
  expect((await task.put(task.definition, { confirm: true })).counters.dirty).toBe(0);
});

test('deleting a task leaves nothing of it', async () => {
  const db = await database(TABLES);
  const task = await rig.start({ ...db, url: db.url.replace('postgres@', 'postgres:pw@') }, ['t']);
  await task.send([bad(1), insert('t', { id: 2, code: 'x'.repeat(9000) })]);
  await task.reaches('t', { dirty: 2 });
  const { services } = rig.runtime;
  const { incarnation, plan, tables } = await loadTask(services, task.id);
  await task.pause();
  expect((await refusal(task.delete())).message).toContain('2 dirty rows');
  await task.delete({ confirm: true });
  await rig.pass(1000);
  const partitions = [
    `tables#${incarnation}`,
    `logs#${incarnation}`,
    `dirty#${incarnation}#${tables[0].id}#0`,
    'removals',
  ];
  const left = [...partitions.map((pk) => queryAll(services.items, pk)), services.blobs.list(`tasks/${incarnation}`)];
  expect([(await Promise.all(left)).flat(), await services.secrets.read(plan.secret)]).toEqual([[], undefined]);
});

test('dirty rows page through several tables, by filter, and in pages that fit a response', async () => {
  const task = await rig.start(await database(TABLES), ['t', 'u']);
  await task.send([...range(5, bad), ...range(4, (id) => bad(id, 'u')), insert('u', { id: 'x' })]);
  for (const id of [6, 7, 8]) await task.send([insert('t', { id, code: '"'.repeat(900_000) })]);
  await expect.poll(async () => (await task.get()).counters.dirty).toBe(13);
  const count = async (query) =>
    new Set((await allItems((page) => task.dirty({ ...page, ...query }))).map(({ id }) => id)).size;
  expect([
    await count({}),
    await count({ limit: 2 }),
    await count({ table: 'u', column: 'code', limit: 4 }),
    await count({ cause: 'bad-value' }),
  ]).toEqual([13, 13, 4, 1]);
  expect((await task.summary({ remedies: true })).items[0]).toEqual({
    table: 't',
    cause: 'too-long',
    column: 'code',
    count: 8,
    limit: 2,
    remedy: 'ALTER TABLE "public"."t" ALTER COLUMN "code" TYPE text;',
  });
});

test('a correction cannot change the key, and an id survives a failed retry', async () => {
  const task = await rig.start(await database(TABLES), ['t']);
  await task.send([bad(1)]);
  await task.reaches('t', { dirty: 1 });
  const [row] = await task.dirtyRows();
  for (const body of [
    { ids: [row.id], set: { ID: 2 } },
    { corrections: [{ ...row, row: { id: '2' } }] },
    { ids: ['made-up'] },
  ]) {
    expect((await refusal(task.retry(body))).status).toBe(400);
  }
  expect((await task.done(task.retry({ ids: [row.id], set: { code: 'still long' } }))).result.stillDirty).toBe(1);
  expect(await task.dirtyRow(row.id)).toMatchObject({ attempts: 2, row: { code: 'long' } });
});

test('a reused idempotency key drops only an equal request', async () => {
  const task = await rig.start(await database(TABLES), ['t']);
  for (const id of [1, 1, 2]) await task.send([insert('t', { id, code: '\uFFFF' })], 'same');
  await rig.runtime.settle();
  await task.reaches('t', { read: 2, written: 2 });
});

test('the OpenAPI document needs no token and has every route', async () => {
  const { paths } = (await rig.call('GET', '/v1/openapi.json', undefined, { authorization: '' })).json;
  const documented = Object.entries(paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`),
  );
  expect(documented.sort()).toEqual(ROUTES.map(({ at }) => at).sort());
});
