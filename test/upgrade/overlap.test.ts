import { expect, test } from 'vitest';
import { createHandler } from '../../functions/writer.ts';
import { loadTask } from '../../lib/store/tasks.ts';
import { databasesOn, startEmbedded } from '../support/databases.ts';
import { embeddedRuntime } from '../support/runtime.ts';

const rig = embeddedRuntime();
const database = databasesOn(startEmbedded);

// On AWS an earlier release's reader goes on for minutes after a deployment, and meets a task that it cannot read.
test.each([
  ['running', 1, { origin: 'unexpected', retry: false, message: 'Unexpected Error at assertFormat' }],
  ['running', 2, { origin: 'unexpected', retry: false, message: 'Unexpected Error at assertReadable' }],
  ['aborted', 1, { origin: 'source', retry: false, message: 'Source: the login failed' }],
])('a task is %s after a reader of format %i reports %o', async (status, format, failure) => {
  const task = await rig.start(await database('create table t (id int primary key)'), ['t']);
  const { services, aws } = rig.runtime;
  const { id, incarnation } = await services.items.get({ pk: 'tasks', sk: task.id });
  const report = { failure: { level: 'task', ...failure }, at: services.clock.now() };
  await aws.queues.writes.send({
    MessageBody: JSON.stringify({ format, task: { id, incarnation }, command: { type: 'failed', report } }),
    MessageGroupId: `${incarnation}/`,
    MessageDeduplicationId: 'failed',
  });
  await rig.runtime.settle(60_000);
  expect((await task.get()).status).toBe(status);
});

// On AWS one invocation gets the messages of several groups.
test('batches that the first release queued for two tables each reach their own', async () => {
  const db = await database('create table a (id int primary key); create table b (id int primary key)');
  const { services } = rig.runtime;
  const { id, incarnation, tables } = await loadTask(services, (await rig.start(db, ['a', 'b'])).id);
  await rig.runtime.settle(60_000);
  const text = JSON.stringify({
    format: 1,
    document: { shapes: [{ columns: ['id'] }], changes: [['insert', 0, ['1']]] },
  });
  const command = { type: 'batch', acceptedAt: services.clock.now(), count: 1, size: text.length, body: { text } };
  const Records = tables.map((table) => ({
    messageId: table.id,
    body: JSON.stringify({ format: 1, task: { id, incarnation }, table: table.id, command }),
    attributes: { MessageGroupId: `${incarnation}/${table.id}`, SequenceNumber: '9000', ApproximateReceiveCount: '1' },
  }));
  const answer = await createHandler(services)({ Records }, { getRemainingTimeInMillis: () => 60_000 });
  expect(answer).toEqual({ batchItemFailures: [] });
  expect(await db.rows('select * from a union all select * from b')).toEqual(['1', '1']);
});
