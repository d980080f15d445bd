// LocalStack's event source mappings parse a JSON body and write it again before the function gets it.
import { beforeAll, expect, test } from 'vitest';
import { isProbe } from '../../../lib/model/checkup.ts';
import { watermarkInInbox } from '../../../lib/store/watermarks.ts';
import { databasesOn, startEmbedded } from '../../support/databases.ts';
import { embeddedRuntime, insert } from '../../support/runtime.ts';

const rig = embeddedRuntime();
const database = databasesOn(startEmbedded);

/** Worse than LocalStack: it also turns the fields round, and rounds long integers. */
function rewritten(body) {
  try {
    const parsed = JSON.parse(body);
    return JSON.stringify(Object.fromEntries(Object.entries(parsed).reverse()), null, 1);
  } catch {
    return body;
  }
}

beforeAll(() => {
  for (const queue of Object.values(rig.runtime.aws.queues)) {
    const send = queue.send.bind(queue);
    queue.send = (request) => send({ ...request, MessageBody: rewritten(request.MessageBody) });
  }
});

test("every queue's function answers its probe", async () => {
  const { id } = await rig.client.beginCheckup();
  await rig.pass(3);
  const notOk = async () => (await rig.client.checkup(id)).checks.filter(({ status }) => status !== 'ok');
  await expect.poll(notOk).toEqual([]);
});

test('a watermark passes the inbox, and leaves no dirty row', async () => {
  const task = await rig.start(await database('create table t (id int primary key)'), ['t']);
  await task.send([insert('t', { id: 1 })]);
  expect(await task.done(task.catchUp())).toMatchObject({ status: 'done' });
  expect((await task.get()).counters).toMatchObject({ written: 1, dirty: 0 });
});

test("a producer's message is not taken for one of Rowkeeper's own", () => {
  const own = { format: 3, rowkeeperProbe: {}, rowkeeperWatermark: 'n1' };
  for (const body of [
    JSON.stringify(insert('t', own)),
    JSON.stringify(own),
    '{"rowkeeperProbe":{}}',
    '{"format":3,"rowkeeperWatermark":7}',
    '{"format":3,"rowkeeperWatermark":"n1"}\n{"format":3,"rowkeeperProbe":{}}',
    '"rowkeeperProbe"',
  ])
    expect([isProbe(body), watermarkInInbox(body)], body).toEqual([false, undefined]);
});
