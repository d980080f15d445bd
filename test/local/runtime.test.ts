import { ClassicLevel } from 'classic-level';
import { expect, test } from 'vitest';
import { createClient } from '../../client/index.ts';
import { startRuntime } from '../../local/runtime.ts';
import { spawnRuntime } from '../../scripts/runtime-process.ts';
import { databasesOn, startEmbedded } from '../support/databases.ts';
import { insert, range, scratchFolder, withHelpers } from '../support/runtime.ts';

const database = databasesOn(startEmbedded);

test('dirty rows, held and queued changes, timers and the clock survive kill -9', async () => {
  const [folder, db] = [scratchFolder(), await database('create table t (id int primary key, code varchar(2))')];
  let runtime = await spawnRuntime(folder, 0);
  const task = () => withHelpers(createClient(runtime).task('t'));
  const advance = (advanceSeconds) =>
    fetch(`${runtime.url}/_local/clock`, {
      method: 'POST',
      headers: { authorization: `Bearer ${runtime.token}` },
      body: JSON.stringify({ advanceSeconds }),
    });
  await task().put({
    target: { type: 'postgres', url: db.url },
    tables: [{ source: 't' }],
    dirtyThreshold: 1,
    retry: { intervalMinutes: 10 },
  });
  await task().start();
  await task().send([insert('t', { id: 1, code: 'long' })]);
  await advance(400);
  for (const code of range(20, String)) await task().send([insert('t', { id: 2, code })]);
  await runtime.kill();

  await db.run('alter table t alter code type text');
  runtime = await spawnRuntime(folder, 0);
  await expect(startRuntime({ dataDir: folder, port: 0 })).rejects.toThrow('Another Rowkeeper');
  await advance(202);
  await task().reaches('t', { status: 'incremental', read: 21, written: 21 });
  expect(await db.rows('select * from t order by id')).toEqual(['1|long', '2|20']);
  await runtime.kill();
});

test('a data folder of a later format is refused', async () => {
  const folder = scratchFolder();
  const db = new ClassicLevel(`${folder}/services`);
  await db.sublevel('meta', { valueEncoding: 'json' }).put('format', 99);
  await db.close();
  await expect(startRuntime({ dataDir: folder, port: 0 })).rejects.toThrow('format 99');
});

test('the embedded services let no other local program read secrets or rows', async () => {
  const runtime = await startRuntime({ dataDir: scratchFolder(), port: 0 });
  const headers = {
    authorization: 'Credential=x/1/us-east-1/secretsmanager/aws4_request',
    'x-amz-target': 'secretsmanager.GetSecretValue',
  };
  const answers = await Promise.all([
    fetch(runtime.aws.settings('secretsmanager').endpoint, {
      method: 'POST',
      headers,
      body: '{"SecretId":"rowkeeper/local/admin-token"}',
    }),
    fetch(`${runtime.aws.settings('s3').endpoint}/rowkeeper/?list-type=2`),
    fetch(runtime.aws.settings('dynamodb').endpoint, { method: 'POST' }),
  ]);
  await runtime.stop();
  expect(answers.map(({ status }) => status)).toEqual([403, 403, 403]);
});
