import { readFileSync } from 'node:fs';
import { GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { SESClient, VerifyEmailIdentityCommand } from '@aws-sdk/client-ses';
import { SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import pg from 'pg';
import { expect, onTestFinished, test } from 'vitest';
import { createClient } from '../../client/index.ts';
import { emulatorSettings, schedulePump } from '../../localstack/pump.ts';
import { startPostgres } from '../../scripts/servers.ts';
import { insert, scratchFolder, withHelpers } from '../support/runtime.ts';
import { run } from '../support/tools.ts';
import { emulator } from './emulator.ts';

const aws = emulator();
const SENDER = 'rowkeeper@example.com';
const T = 'story.items';

/** The compose file's database has one address for this test and another for the functions. */
async function openDatabase() {
  let urls = [
    'postgres://postgres:rowkeeper@127.0.0.1:54320/postgres',
    'postgres://postgres:rowkeeper@postgres/postgres?sslmode=disable',
  ];
  if (!process.env.LOCALSTACK_ENDPOINT) {
    const server = await startPostgres();
    onTestFinished(server.stop);
    urls = Array(2).fill((await server.database()).url);
  }
  const client = new pg.Client(urls[0]);
  await client.connect();
  onTestFinished(() => client.end());
  return { client, url: urls[1] };
}

async function deploy() {
  const folder = scratchFolder();
  const env = { ...process.env, AWS_ENDPOINT_URL: aws.endpoint, AWS_ENDPOINT_URL_S3: aws.endpoint, CDK_HOME: folder };
  const cdk = (...args) =>
    run('npx', ['cdk', ...args, '--output', `${folder}/out`, '-c', `emailSender=${SENDER}`], { env });
  await cdk('bootstrap');
  await cdk('deploy', '--require-approval=never', '--outputs-file', `${folder}/outputs.json`);
  const outputs = JSON.parse(readFileSync(`${folder}/outputs.json`, 'utf8')).Rowkeeper;
  const secrets = new SecretsManagerClient(emulatorSettings(aws.endpoint));
  const { SecretString: token } = await secrets.send(
    new GetSecretValueCommand({ SecretId: outputs.RowkeeperAdminTokenSecretName }),
  );
  const apiId = new URL(outputs.RowkeeperApiUrl).hostname.split('.')[0];
  return { url: `${aws.endpoint}/_aws/execute-api/${apiId}/live`, token, inbox: outputs.RowkeeperInboxQueueUrl };
}

test('the deployed stack writes, quarantines, retries on schedule, mails, ignores and resyncs', {
  timeout: 900_000,
}, async () => {
  const [{ client: db, url }, stack, settings] = [await openDatabase(), await deploy(), emulatorSettings(aws.endpoint)];
  await new SESClient(settings).send(new VerifyEmailIdentityCommand({ EmailAddress: SENDER }));
  await db.query(`drop schema if exists story cascade; create schema story; create table story.items (id int primary key, code text);
    insert into story.items values (1, 'a'); create table story.copies (id int primary key, code varchar(2))`);
  const copies = async () => (await db.query('select id from story.copies order by id')).rows.map(({ id }) => id);
  const task = withHelpers(createClient(stack).task(`story-${Date.now()}`));
  const { id } = await task.put({
    source: { type: 'postgres', url, changes: 'push' },
    target: { type: 'postgres', url },
    tables: [{ source: T, target: 'story.copies' }],
    dirtyThreshold: 2,
    retry: { attempts: 1, intervalMinutes: 60 },
    notify: { on: ['table-aborted'], channels: [{ type: 'email', custom: ['oncall@example.com'] }] },
  });
  await task.start();
  await task.send([insert(T, { id: 2, code: '好' }), insert(T, { id: 3, code: 'long'.repeat(100_000) })]);
  await task.reaches(T, { status: 'incremental', written: 2, dirty: 1 }, 90_000);

  const message = {
    QueueUrl: stack.inbox,
    MessageGroupId: id,
    MessageBody: JSON.stringify(insert(T, { id: 4, code: 'long' })),
  };
  await new SQSClient({ ...settings, useQueueUrlAsEndpoint: false }).send(new SendMessageCommand(message));
  await task.reaches(T, { status: 'handling-dirty', attempt: 1 }, 60_000);
  await task.send([insert(T, { id: 5, code: 'e' })]);
  const pump = schedulePump(aws.endpoint);
  await expect
    .poll(() => pump(Date.now() + 3_700_000).then(() => task.table(T).get()), { interval: 1000 })
    .toMatchObject({ status: 'aborted', counters: { held: 1 } });

  const { result } = await task.done(task.export({ all: true }, 'csv'));
  expect(await (await fetch(result.url.replace(/^\w+:\/\/[^/]+/, aws.endpoint))).text()).toContain('too-long');
  await task.done(task.ignore({ all: true }));
  await task.reaches(T, { status: 'incremental', ignored: 2, held: 0 });
  expect(await copies()).toEqual([1, 2, 5]);
  await task.done(task.resync({ confirm: true }));
  expect(await copies()).toEqual([1]);
  expect(await (await fetch(`${stack.url}/console.js`)).text()).toContain('Rowkeeper');

  // The alert's window is three real minutes.
  await expect
    .poll(() => task.alertsOf('table-aborted'), { timeout: 300_000, interval: 2000 })
    .toMatchObject([{ deliveries: [{ channel: 'email', status: 'sent' }] }]);
  const mail = await fetch(
    `${aws.endpoint}${process.env.LOCALSTACK_ENDPOINT ? '/_aws/ses' : '/_ministack/ses/messages'}`,
  );
  expect(await mail.text()).toMatch(/oncall@example\.com/);
});
