import middy from '@middy/core';
import type { SQSEvent } from 'aws-lambda';
import { fromEnvironment } from '../lib/aws/environment.ts';
import { groupHandler } from '../lib/aws/sqs-handler.ts';
import { ingestInbox, taskIdOf } from '../lib/ingest/inbox.ts';
import { ingestKafka, type KafkaEvent } from '../lib/ingest/kafka.ts';
import type { Services } from '../lib/services.ts';

export function createHandler(services: Services) {
  const fromInbox = groupHandler(services, 'inbox', taskIdOf, (records) => ingestInbox(services, records));
  return middy(async (event: SQSEvent | KafkaEvent) =>
    'Records' in event ? fromInbox(event) : ingestKafka(services, event),
  );
}

export const handler = fromEnvironment(createHandler);
