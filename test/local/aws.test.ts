import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { beforeAll, describe, expect, test } from 'vitest';
import { createServices } from '../../lib/connectors/create-services.ts';
import { emptyUsage, meter } from '../../local/aws/meter.ts';
import { startAws } from '../../local/aws/services.ts';
import { MovableClock } from '../../local/clock.ts';
import { openDataFolder } from '../../local/data-folder.ts';
import { range } from '../support/runtime.ts';
import { awsContract, dynamoContract, schedulerContract } from './aws-contract.ts';

const backend = {};

beforeAll(async () => {
  const directory = mkdtempSync(`${tmpdir()}/rowkeeper-test-`);
  const folder = await openDataFolder(directory);
  const clock = await MovableClock.open(folder.shelf('clock'));
  const aws = await startAws(folder, clock);
  Object.assign(backend, {
    services: createServices(aws.resources, { clock, settings: aws.settings, adopt: meter(emptyUsage(), aws.pass) }),
    send: (queue, request) => aws.queues[queue].send(request),
    receive: async (queue) =>
      (await aws.queues[queue].receive(10)).map((message) => ({
        ...message,
        done: () => aws.queues[queue].finish([message]),
      })),
    pass: (seconds) => clock.advance(seconds),
  });
  return () =>
    aws
      .close()
      .then(folder.close)
      .then(() => rmSync(directory, { recursive: true }));
});

describe('the embedded services', () => {
  dynamoContract(backend);
  awsContract(backend);
  schedulerContract(backend);
});

test('the embedded services count sizes in bytes, as AWS does', async () => {
  const { items, schedules, secrets, blobs, clock } = backend.services;
  const [key, half] = [{ pk: 'sizes', sk: 'a' }, '好'.repeat(70_000)];
  await items.put({ ...key, half });
  const tooLarge = {
    'item is too large': [
      () => items.writeMany({ put: [{ ...key, text: half + half }] }),
      () => items.set(key, { other: half }),
    ],
    'key pk is too long': [() => items.put({ ...key, pk: '好'.repeat(683) })],
    'key sk is too long': [() => items.add({ ...key, sk: '好'.repeat(342) }, { count: 1 })],
    'UpdateExpression is too long': [() => items.set(key, Object.fromEntries(range(400, (n) => [n, n])))],
    'input is too large': [() => schedules.once('large', clock.now(), { text: half + half })],
    'secret is too large': [() => secrets.create('tasks/large', '好'.repeat(22_000))],
    'key is too long': [() => blobs.put('好'.repeat(342), Buffer.from('x'))],
  };
  for (const [words, calls] of Object.entries(tooLarge))
    for (const call of calls) await expect(call()).rejects.toThrow(words);
});
