import middy from '@middy/core';
import { fromEnvironment } from '../lib/aws/environment.ts';
import { messageHandler } from '../lib/aws/sqs-handler.ts';
import type { Services } from '../lib/services.ts';
import { readSlot } from '../lib/sources/reader.ts';

export const createHandler = (services: Services) => middy(messageHandler(services, 'reads', readSlot));

export const handler = fromEnvironment(createHandler);
