import { setTimeout as sleep } from 'node:timers/promises';
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { S3 } from '@aws-sdk/client-s3';
import { Scheduler } from '@aws-sdk/client-scheduler';
import { SES } from '@aws-sdk/client-ses';
import { SQS } from '@aws-sdk/client-sqs';
import { beforeAll } from 'vitest';
import { createServices } from '../../lib/connectors/create-services.ts';
import { QUEUES } from '../../lib/model/topology.ts';
import { ensureTable } from '../../local/aws/dynamodb.ts';
import { emulatorSettings } from '../../localstack/pump.ts';

async function provision(aws, backend) {
  const [name, settings, sender] = [`contract-${Date.now()}`, emulatorSettings(aws.endpoint), 'rowkeeper@example.com'];
  const sqs = new SQS({ ...settings, useQueueUrlAsEndpoint: false });
  const queueUrls = {};
  for (const [queue, { fifo, deduplicatesByContent = false }] of Object.entries(QUEUES)) {
    const Attributes = fifo ? { FifoQueue: 'true', ContentBasedDeduplication: String(deduplicatesByContent) } : {};
    queueUrls[queue] = (
      await sqs.createQueue({ QueueName: `${name}-${queue}${fifo ? '.fifo' : ''}`, Attributes })
    ).QueueUrl;
  }
  await ensureTable(new DynamoDBClient(settings), name);
  await new S3({ ...settings, forcePathStyle: true }).createBucket({ Bucket: name });
  await new Scheduler(settings).createScheduleGroup({ Name: name });
  await new SES(settings).verifyEmailIdentity({ EmailAddress: sender });
  const scheduler = {
    group: name,
    roleArn: 'arn:aws:iam::000000000000:role/any',
    queueArn: `arn:aws:sqs:us-east-1:000000000000:${name}-retries`,
  };
  Object.assign(backend, {
    services: createServices(
      { name, table: name, bucket: name, queueUrls, scheduler, sender },
      { clock: Date, settings: () => settings },
    ),
    send: (queue, request) => sqs.sendMessage({ QueueUrl: queueUrls[queue], ...request }),
    async receive(queue) {
      const QueueUrl = queueUrls[queue];
      const { Messages = [] } = await sqs.receiveMessage({
        QueueUrl,
        MaxNumberOfMessages: 10,
        MessageSystemAttributeNames: ['All'],
      });
      return Messages.map(({ Body, Attributes, ReceiptHandle }) => ({
        body: Body,
        sequence: Attributes.SequenceNumber,
        done: () => sqs.deleteMessage({ QueueUrl, ReceiptHandle }),
      }));
    },
    pass: (seconds) => sleep(seconds * 1000),
  });
}

/** What the contracts run against: Rowkeeper's own clients, on new resources in an emulator. */
export function backendOn(aws) {
  const backend = {};
  beforeAll(() => provision(aws, backend));
  return backend;
}
