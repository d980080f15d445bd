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

const [ID, AMOUNT] = ['9007199254740993', '12345678901234567890.123456789012345678'];
const LEDGER = 'create table t (id bigint primary key, amount numeric check (amount > 0), doc jsonb)';
/** As text, since JavaScript's numbers cannot hold these. */
const entry = (amount) => `{"table":"t","op":"insert","row":{"id":${ID},"amount":${amount},"doc":{"n":${AMOUNT}}}}`;
const stored = (db) => db.rows('select id::text, amount::text, doc::text from t');
const EXACT = [`${ID}|${AMOUNT}|{"n": ${AMOUNT}}`];

test("a row's numbers keep their digits on the way to the target", async () => {
  const db = await database(LEDGER);
  const task = await rig.start(db, ['t']);
  await rig.call('POST', `/v1/tasks/${task.id}/events`, entry(AMOUNT));
  await expect.poll(() => stored(db)).toEqual(EXACT);
});

test.each([
  ['set', (id) => `{"ids":["${id}"],"set":{"amount":${AMOUNT}}}`],
  ['corrections', (id) => `{"corrections":[{"id":"${id}","row":{"amount":${AMOUNT}}}]}`],
])("a dirty row's numbers keep their digits in an export, and in a retry with %s", async (_, request) => {
  const db = await database(LEDGER);
  const task = await rig.start(db, ['t']);
  await rig.call('POST', `/v1/tasks/${task.id}/events`, entry(`-${AMOUNT}`));
  await task.reaches('t', { dirty: 1 });
  const { result } = await task.done(task.export({ all: true }, 'ndjson'));
  const { id, row } = await (await fetch(result.url)).json();
  expect(row).toMatchObject({ id: ID, amount: `-${AMOUNT}` });
  await task.done((await rig.call('POST', `/v1/tasks/${task.id}/dirty/retry`, request(id))).json);
  expect(await stored(db)).toEqual(EXACT);
});

test('in the inbox, numbers keep their digits when they are sent as strings', async () => {
  const db = await database(LEDGER);
  const task = await rig.start(db, ['t']);
  const MessageBody = JSON.stringify(insert('t', { id: ID, amount: AMOUNT, doc: `{"n":${AMOUNT}}` }));
  await rig.runtime.aws.queues.inbox.send({ MessageBody, MessageGroupId: task.id });
  await expect.poll(() => stored(db)).toEqual(EXACT);
});
