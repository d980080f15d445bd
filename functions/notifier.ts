import middy from '@middy/core';
import { notify } from '../lib/alerts/notify.ts';
import { fromEnvironment } from '../lib/aws/environment.ts';
import { messageHandler } from '../lib/aws/sqs-handler.ts';
import type { Services } from '../lib/services.ts';

export const createHandler = (services: Services) => middy(messageHandler(services, 'alerts', notify));

export const handler = fromEnvironment(createHandler);
