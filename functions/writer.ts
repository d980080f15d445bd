import middy from '@middy/core';
import { fromEnvironment } from '../lib/aws/environment.ts';
import { deliveryOf, groupHandler } from '../lib/aws/sqs-handler.ts';
import { groupOf, type WriteMessage } from '../lib/messages.ts';
import type { Services } from '../lib/services.ts';
import { write } from '../lib/write.ts';

export const createHandler = (services: Services) =>
  middy(
    groupHandler(
      services,
      'writes',
      ({ body }) => groupOf(JSON.parse(body)),
      (records) => write(services, records.map(deliveryOf<WriteMessage>)),
    ),
  );

export const handler = fromEnvironment(createHandler);
