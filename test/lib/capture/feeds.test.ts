import { SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { expect, test } from 'vitest';
import { createHandler } from '../../../functions/ingest.ts';
import { databasesOn, startEmbedded } from '../../support/databases.ts';
import { embeddedRuntime, insert, refusal } from '../../support/runtime.ts';

const rig = embeddedRuntime();
const database = databasesOn(startEmbedded);
const TABLE = 'create table t (id int primary key, v text)';
const change = (v) => JSON.stringify(insert('t', { id: 1, v }));

function toInbox(MessageGroupId, MessageBody) {
  const QueueUrl = rig.runtime.aws.resources.queueUrls.inbox;
  return new SQSClient({ endpoint: new URL(QueueUrl).origin }).send(
    new SendMessageCommand({ QueueUrl, MessageGroupId, MessageBody }),
  );
}

test('what the inbox cannot read becomes a dirty row of its table or of the task', async () => {
  const task = await rig.start(await database(TABLE), ['t']);
  for (const body of [change('a'), change('a'), 'not json', JSON.stringify(insert('t', { v: 'no key' })), change('b')])
    await toInbox(task.id, body);
  await expect.poll(async () => (await task.get()).counters).toMatchObject({ read: 4, written: 2, dirty: 2 });
  const rows = await task.dirtyRows();
  expect(rows.map(({ table, cause, retryable, raw }) => [table, cause, retryable, raw]).sort()).toEqual([
    [null, 'malformed', false, 'not json'],
    ['t', 'malformed', false, undefined],
  ]);
  expect((await refusal(task.retry({ all: true }))).message).toContain('malformed');
  expect((await task.done(task.ignore({ all: true }))).result.ignored).toBe(2);
});

test('inbox messages wait for their task', async () => {
  await toInbox('later', change('early'));
  await rig.runtime.settle();
  const db = await database(TABLE);
  await rig.client.task('later').put({ target: { type: 'postgres', url: db.url }, tables: [{ source: 't' }] });
  await rig.client.task('later').start();
  await rig.pass(60);
  await expect.poll(() => db.rows('select v from t')).toEqual(['early']);
  await rig.client.task('later').pause();
  await rig.client.task('later').delete();
});

test('Kafka records that come again in other batches count once, and a topic made again is read again', async () => {
  const db = await database(TABLE);
  const task = await rig.start(db, ['t'], {
    source: { type: 'kafka', brokers: ['127.0.0.1:9'], topics: ['shop'] },
    retry: { attempts: 10 },
  });
  const deliver = (offsets, timestamp = 1) => {
    const records = offsets.map((offset) => ({
      topic: 'shop',
      partition: 0,
      offset,
      timestamp,
      value: Buffer.from(change(`${timestamp}/${offset}`)).toString('base64'),
    }));
    return createHandler(rig.runtime.services)({ bootstrapServers: '127.0.0.1:9', records: { 'shop-0': records } }, {});
  };
  for (const offsets of [[8, 9], [9, 10, 11], [8]]) await deliver(offsets);
  await rig.runtime.settle();
  await task.reaches('t', { read: 4 });
  expect(await db.rows('select v from t')).toEqual(['1/11']);
  await deliver([0], 2);
  await expect.poll(() => db.rows('select v from t')).toEqual(['2/0']);
  expect((await refusal(task.resync({ confirm: true }))).message).toContain('Kafka');
});
