import { randomUUID } from 'node:crypto';
import { ChangeMessageVisibilityCommand, SendMessageCommand, type SQSClient } from '@aws-sdk/client-sqs';
import { STORED_FORMAT } from '../../model/stored/stored.ts';
import { QUEUES } from '../../model/topology.ts';
import type { Queues } from '../../ports/aws.ts';
import { calling } from './calling.ts';
import type { Config } from './config.ts';

/** SQS refuses U+FFFE and U+FFFF, which JSON leaves raw. */
export const messageBody = (message: object) =>
  JSON.stringify({ format: STORED_FORMAT, ...message }).replace(
    /[\uFFFE\uFFFF]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16)}`,
  );

export function sqsQueues(client: SQSClient, urls: Config['queueUrls']): Queues {
  return {
    async send(queue, message, { group, deduplicationId, delaySeconds } = {}) {
      const placement = QUEUES[queue].fifo
        ? { MessageGroupId: group, MessageDeduplicationId: deduplicationId ?? randomUUID() }
        : { DelaySeconds: Math.min(900, Math.max(0, Math.ceil(delaySeconds ?? 0))) };
      const command = new SendMessageCommand({
        QueueUrl: urls[queue],
        MessageBody: messageBody(message),
        ...placement,
      });
      await calling('SQS', client.send(command));
    },

    async release(queue, ReceiptHandle, VisibilityTimeout) {
      const command = new ChangeMessageVisibilityCommand({ QueueUrl: urls[queue], ReceiptHandle, VisibilityTimeout });
      await calling('SQS', client.send(command));
    },
  };
}
