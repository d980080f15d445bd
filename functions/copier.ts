import { copyRange } from '../lib/apply/copy/copier.ts';
import { deliveryOf, groupHandler } from '../lib/connectors/aws/sqs-handler.ts';
import { fromEnvironment } from '../lib/connectors/environment.ts';
import type { RangeMessage } from '../lib/model/state/messages.ts';
import type { Services } from '../lib/ports/services.ts';
import { consumer } from './middleware.ts';

/** One group of the copies queue is one of a task's slots. */
export const createHandler = (services: Services) =>
  consumer(
    services,
    groupHandler(services, 'copies', async (records) => {
      for (const { message, receiveCount } of records.map(deliveryOf<RangeMessage>))
        await copyRange(services, message, receiveCount);
    }),
  );

export const handler = fromEnvironment(createHandler);
