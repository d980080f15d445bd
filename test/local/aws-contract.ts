// What Rowkeeper relies on in AWS. The embedded services and an independent emulator must both pass each contract.
// A `backend` has `services`, a raw SQS client `send`, `receive(queue)` with `done()` on each message, and `pass(seconds)`.
import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { queryAll } from '../../lib/store/paging.ts';
import { range } from '../support/runtime.ts';

const refused = { kind: 'refused' };

async function numbersIn(backend, queue) {
  const messages = await backend.receive(queue);
  for (const message of messages) await message.done();
  return messages.map(({ body }) => JSON.parse(body).n);
}

async function expectLater(backend, expected) {
  expect(await numbersIn(backend, 'retries')).toEqual([]);
  await backend.pass(4);
  const received = [];
  const soFar = async () => received.push(...(await numbersIn(backend, 'retries'))) && received;
  await expect.poll(soFar, { timeout: 70_000 }).toEqual(expected);
}

export function dynamoContract(backend) {
  test('a swap needs the version before it, and so does a conditional removal', async () => {
    const { items } = backend.services;
    const key = { pk: 'swap', sk: 'a' };
    const outcomes = [];
    for (const version of [2, 1, 1, 3, 2]) outcomes.push(await items.swap({ ...key, version }));
    expect([...outcomes, await items.remove(key, 1), await items.remove(key, 2)]).toEqual([
      false,
      true,
      false,
      false,
      true,
      false,
      true,
    ]);
    await items.set(key, { status: 'late' });
    expect(await items.get(key)).toBeUndefined();
  });

  test('batches and queries work past their page limits, and an item stops at 400 KB of bytes', async () => {
    const { items } = backend.services;
    const put = range(260, (n) => ({ pk: 'many', sk: String(1000 + n), name: '好'.repeat(2000) }));
    await items.writeMany({ put });
    expect([(await items.getMany(put)).length, await queryAll(items, 'many')]).toEqual([260, put]);
    expect(
      (await items.query('many', { between: ['1002', '1009'], after: '1005', descending: true, limit: 2, fields: [] }))
        .items,
    ).toEqual([
      { pk: 'many', sk: '1004' },
      { pk: 'many', sk: '1003' },
    ]);
    for (const _ of [1, 2]) await items.add({ pk: 'sum', sk: 'a' }, { count: 2 });
    expect((await items.get({ pk: 'sum', sk: 'a' })).count).toBe(4);
    await expect(items.put({ pk: 'large', sk: 'a', name: '好'.repeat(140_000) })).rejects.toThrow();
  });
}

/** S3, SQS, Secrets Manager, SES and SNS. */
export function awsContract(backend) {
  test('objects are stored, listed, streamed in parts and signed', async () => {
    const { blobs } = backend.services;
    await blobs.put('a/好 b', Buffer.from('x'));
    expect([await blobs.list('a/'), String(await blobs.get('a/好 b')), await blobs.get('missing')]).toEqual([
      ['a/好 b'],
      'x',
      undefined,
    ]);
    await blobs.remove(['a/好 b', 'missing']);
    await blobs.upload('exports/file', Readable.from(range(6, (n) => Buffer.alloc(2 ** 20, n))), {
      contentType: 'text/csv',
      fileName: 'f.csv',
    });
    const bytes = Buffer.from(await (await fetch(await blobs.downloadUrl('exports/file', 60))).arrayBuffer());
    expect([await blobs.list('a/'), bytes.length, bytes[0], bytes.at(-1)]).toEqual([[], 6 * 2 ** 20, 1, 6]);
  });

  test('a download link ends with its time', async () => {
    const { blobs } = backend.services;
    await blobs.put('exports/brief', Buffer.from('x'));
    const [brief, lasting] = [
      await blobs.downloadUrl('exports/brief', 1),
      await blobs.downloadUrl('exports/brief', 600),
    ];
    await expect.poll(async () => (await fetch(brief)).status, { interval: 300 }).toBe(403);
    expect(await (await fetch(lasting)).text()).toBe('x');
  });

  test('a FIFO group keeps its order, is locked while in flight, and drops a repeated id', async () => {
    const { queues } = backend.services;
    for (const n of [1, 2, 2])
      await queues.send('writes', { n, text: '\uFFFF' }, { group: 'g', deduplicationId: String(n) });
    const inFlight = await backend.receive('writes');
    expect(inFlight.map(({ body }) => JSON.parse(body).n)).toEqual([1, 2]);
    expect(BigInt(inFlight[1].sequence)).toBeGreaterThan(BigInt(inFlight[0].sequence));
    await queues.send('writes', { n: 3 }, { group: 'g' });
    await queues.send('writes', { n: 4 }, { group: 'other' });
    expect(await numbersIn(backend, 'writes')).toEqual([4]);
    for (const message of inFlight) await message.done();
    await queues.send('writes', { n: 1 }, { group: 'g', deduplicationId: '1' });
    expect(await numbersIn(backend, 'writes')).toEqual([3]);
  });

  test('the inbox deduplicates by content, and a queue refuses what SQS refuses', async () => {
    for (const _ of [1, 2]) await backend.send('inbox', { MessageBody: '{"n":1}', MessageGroupId: 'g' });
    expect(await numbersIn(backend, 'inbox')).toEqual([1]);
    const fifo = { MessageBody: 'x', MessageGroupId: 'g', MessageDeduplicationId: 'refused' };
    for (const fault of [
      { MessageBody: 'x'.repeat(2 ** 20 + 1) },
      { MessageBody: '\uFFFF' },
      { MessageGroupId: undefined },
      { MessageDeduplicationId: undefined },
    ]) {
      await expect(backend.send('writes', { ...fifo, ...fault })).rejects.toThrow();
    }
  });

  test('a delayed message comes no sooner than asked', async () => {
    await backend.services.queues.send('retries', { n: 1 }, { delaySeconds: 3 });
    await expectLater(backend, [1]);
  });

  test('a secret is created once, and removed any number of times', async () => {
    const { secrets } = backend.services;
    await secrets.create('tasks/a', 'value');
    await expect(secrets.create('tasks/a', 'other')).rejects.toMatchObject(refused);
    expect(await secrets.read('tasks/a')).toBe('value');
    for (const _ of [1, 2]) await secrets.remove('tasks/a');
    expect(await secrets.read('tasks/a')).toBeUndefined();
  });

  test('mail and SMS are accepted', async () => {
    const { messenger } = backend.services;
    await expect(
      Promise.all([messenger.email('a@example.com', '主题', 'body'), messenger.sms('+15550100001', 'body')]),
    ).resolves.toHaveLength(2);
  });
}

export function schedulerContract(backend) {
  test('a schedule fires no sooner than asked, and a taken name is no error', async () => {
    const { schedules, clock } = backend.services;
    for (const n of [2, 3]) await schedules.once('timer-1', clock.now() + 3000, { n });
    await expectLater(backend, [2]);
  });

  test("a schedule's name may have no spaces", async () => {
    const { schedules, clock } = backend.services;
    await expect(schedules.once('no spaces', clock.now(), {})).rejects.toMatchObject(refused);
  });
}
