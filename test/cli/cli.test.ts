import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { readDefinition } from '../../cli/definition-file.ts';
import { tellSample } from '../../cli/sample/story.ts';
import { splitChanges } from '../../cli/split-changes.ts';
import { decodeBody } from '../../lib/capture/decode.ts';
import { databasesOn, startEmbedded } from '../support/databases.ts';
import { embeddedRuntime, insert, range, scratchFolder } from '../support/runtime.ts';

const rig = embeddedRuntime();
const database = databasesOn(startEmbedded);

function rowkeeper(line, environment) {
  const env = { ...process.env, ROWKEEPER_URL: rig.runtime.url, ROWKEEPER_TOKEN: rig.runtime.token, ...environment };
  return new Promise((resolve) =>
    execFile(process.execPath, ['--import', 'tsx', 'cli/main.ts', ...line.split(' ')], { env }, (error, out, err) =>
      resolve({ code: error?.code ?? 0, text: out + err }),
    ),
  );
}

function saved(name, text) {
  const file = `${scratchFolder()}/${name}`;
  writeFileSync(file, text);
  return file;
}

test('from a definition to a corrected export', async () => {
  const db = await database('create table t (id int primary key, code varchar(2), pad text)');
  const definition = saved(
    'shop.yaml',
    '\uFEFFtarget:\r\n  type: postgres\r\n  url: $\u007bTARGET}\r\ntables:\r\n  - source: t\r\n',
  );
  expect(await rowkeeper(`apply ${definition}`)).toEqual({
    code: 2,
    text: 'The environment variable TARGET is not set.\n',
  });
  expect((await rowkeeper(`apply ${definition} --start`, { TARGET: db.url })).text).toContain('shop is running');
  // The next test's task has the same target table.
  const shop = rig.client.task('shop');
  onTestFinished(() => shop.pause().then(() => shop.delete({ confirm: true })));

  const changes = range(6000, (id) =>
    insert('t', { id, code: id < 3 ? '\u001b[31mlong' : 'ok', pad: 'x'.repeat(900) }),
  );
  expect((await rowkeeper(`send shop ${saved('big.json', JSON.stringify(changes, null, 1))} --json`)).text).toBe(
    '{"accepted":6000,"skipped":0}\n',
  );
  await rig.runtime.settle(30_000);
  expect((await rowkeeper('status shop')).text).toMatch(/t +incremental +attention +0 s +6,000 +5,998 +2/);
  expect((await rowkeeper('dirty list shop')).text).toContain('too-long');
  expect(await rowkeeper('dirty ignore shop --all')).toMatchObject({
    code: 4,
    text: expect.stringContaining('2 dirty rows for good'),
  });
  expect((await rowkeeper('dirty retry shop --all')).code).toBe(3);

  const file = saved('dirty.ndjson', '');
  await rowkeeper(`dirty export shop -o ${file}`);
  writeFileSync(file, readFileSync(file, 'utf8').replaceAll('\\u001b[31mlong', 'ok').replaceAll('\n', '\r\n'));
  expect(await rowkeeper(`dirty retry shop --from ${file}`)).toEqual({
    code: 0,
    text: '2 written, 0 still dirty, 0 skipped.\n',
  });
  expect((await rowkeeper('logs shop -n 1')).text).toMatch(/^\S+ INFO +t: The retry is done: 2 written.*\n$/);

  const lines = changes.map((change) => JSON.stringify(change)).with(4999, '{"table":"t","op":"upsert"}');
  expect(await rowkeeper(`send shop ${saved('bad.ndjson', lines.join('\n'))}`)).toMatchObject({
    code: 2,
    text: expect.stringMatching(/line 5000 .*had been accepted/),
  });
  expect((await rowkeeper('status', { ROWKEEPER_TOKEN: 'wrong' })).code).toBe(5);
  expect(await rowkeeper('status', { ROWKEEPER_TOKEN: '“quoted”' })).toEqual({
    code: 5,
    text: 'The token has a stray character (U+201C) at place 1. Copy it again.\n',
  });
});

test('alerts are printed whole, channels are tested, and a delete asks first', async () => {
  const db = await database('create table t (id int primary key, code varchar(2))');
  const task = await rig.start(db, ['t'], { notify: { channels: [{ type: 'platform', users: ['admin', 'nobody'] }] } });
  await task.send([insert('t', { id: 1, code: 'long' })]);
  await task.reaches('t', { dirty: 1 });
  await rig.pass(181);
  await expect.poll(() => task.alertsOf('dirty-rows')).toMatchObject([{ deliveries: [{ status: 'sent' }] }]);
  const [{ body }] = await task.alertsOf('dirty-rows');
  expect((await rowkeeper(`alerts ${task.id}`)).text).toContain(body.replaceAll('\n', '\n  '));
  expect(await rowkeeper(`test-alert ${task.id}`)).toEqual({
    code: 3,
    text: 'platform: sent. There is no user "nobody"\n',
  });
  await task.pause();
  expect(await rowkeeper(`delete ${task.id}`)).toMatchObject({ code: 4, text: expect.stringContaining('1 dirty row') });
  expect((await rowkeeper(`delete ${task.id} --yes`)).code).toBe(0);
  await expect(task.get()).rejects.toMatchObject({ status: 404 });
});

test('the sample tells its story, and the commands that it prints work', { timeout: 360_000 }, async () => {
  const printed = [];
  const { shop, warehouse } = await tellSample(rig.runtime, rig.client, '', (text) => printed.push(text));
  const story = printed.join('\n');
  expect(story).toMatch(
    /handling-dirty[\s\S]*is retrying tables[\s\S]*is incremental[\s\S]*recovered its tables[\s\S]*foreign-key/,
  );
  expect(story).toMatch(/id=42 +different +price[\s\S]*Repaired 1 row/);
  await warehouse.db.exec(story.match(/-c '(.*)'/)[1]);
  for (const [, line] of story.matchAll(/rowkeeper(?: --)? ((?:dirty|verify|resync) .*)/g))
    expect(await rowkeeper(line), line).toMatchObject({ code: 0 });
  expect((await rig.client.task('sample').summary()).items.map(({ cause }) => cause)).toEqual([
    'out-of-range',
    'foreign-key',
  ]);
  await Promise.all([shop.stop(), warehouse.stop()]);
});

test('a password from the environment is encoded for its URL', async () => {
  const file = saved('task.json', '{"url": "postgres://app:$\u007bPASSWORD}@$\u007bHOST}/db"}');
  expect(await readDefinition(file, { PASSWORD: 'p@ss/"', HOST: 'db:5432' })).toEqual({
    url: 'postgres://app:p%40ss%2F%22@db:5432/db',
  });
});

test('a number keeps its spelling wherever text may be meant', async () => {
  const spelt =
    'id: 1.10\nsource: { url: u }\ntables: [{ source: 1e3, rename: { 2.0: 0x1F }, where: { v: 1.10, w: 1.5, n: 12345678901234567891 } }]';
  expect(await readDefinition(saved('spelt.yaml', spelt))).toEqual({
    id: '1.10',
    source: { url: 'u' },
    tables: [{ source: '1e3', rename: { '2.0': '0x1F' }, where: { v: '1.10', w: 1.5, n: '12345678901234567891' } }],
  });
  await expect(readDefinition(saved('pushed.yaml', 'tables: [{ where: { v: 1.10 } }]'))).rejects.toThrow('write 1.1.');
  const file = saved('task.yaml', 'dirtyThreshold: 010\ntables: [{ where: { zip: 01234, n: { in: [007, 70, 0] } } }]');
  expect(await readDefinition(file)).toEqual({
    dirtyThreshold: 10,
    tables: [{ where: { zip: '01234', n: { in: ['007', 70, 0] } } }],
  });
});

test('a file split anywhere holds the same changes', async () => {
  const task = { format: 'native', tables: [{ source: 't' }] };
  const valuesIn = (text) => decodeBody(task, text).changes.map(({ change }) => change.values[0]);
  const layout = fc.constantFrom(
    (all) => JSON.stringify(all),
    (all) => JSON.stringify(all, null, 2),
    (all) => all.map((one) => JSON.stringify(one)).join('\r\n'),
  );
  const text = fc.string({ unit: fc.constantFrom('"', '\\', '}', ']', ',', '好', '\n', 'a') });
  const property = fc.asyncProperty(
    fc.array(text),
    layout,
    fc.integer({ min: 1, max: 40 }),
    async (notes, print, size) => {
      const bytes = Buffer.from(print(notes.map((note) => insert('t', { note }))));
      const chunks = range(Math.ceil(bytes.length / size), (n) => bytes.subarray((n - 1) * size, n * size));
      const pieces = await Readable.from(splitChanges(chunks, 50)).toArray();
      expect(pieces.flatMap((piece) => valuesIn(piece.text))).toEqual(notes);
    },
  );
  await fc.assert(property, { seed: 5 });
});
