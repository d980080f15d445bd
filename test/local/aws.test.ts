import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { beforeAll, describe } from 'vitest';
import { createServices } from '../../lib/connectors/create-services.ts';
import { emptyUsage, meter } from '../../local/aws/meter.ts';
import { startAws } from '../../local/aws/services.ts';
import { MovableClock } from '../../local/clock.ts';
import { openDataFolder } from '../../local/data-folder.ts';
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
