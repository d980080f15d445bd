import { createHash } from 'node:crypto';
import type { ChangeMessageVisibilityRequest, SendMessageBatchRequest, SendMessageRequest } from '@aws-sdk/client-sqs';
import { sum } from '../../lib/general/collections.ts';
import { QUEUES, type QueueName } from '../../lib/model/topology.ts';
import { ACCOUNT, demand, REGION } from './protocol.ts';
import { MAX_MESSAGE_BYTES, type Queue } from './queue.ts';

const fullName = (name: QueueName) => (QUEUES[name].fifo ? `${name}.fifo` : name);
export const queueUrl = (endpoint: string, name: QueueName) => `${endpoint}/${ACCOUNT}/${fullName(name)}`;
export const queueArn = (name: QueueName) => `arn:aws:sqs:${REGION}:${ACCOUNT}:${fullName(name)}`;

export function sqsActions(queues: Record<QueueName, Queue>) {
  function queueAt(url = ''): Queue {
    const queue = queues[url.match(/(\w+)(\.fifo)?$/)?.[1] as QueueName];
    demand(queue, 'QueueDoesNotExist', `There is no queue ${url}`);
    return queue;
  }

  async function send(request: SendMessageRequest) {
    const { id, sequence } = await queueAt(request.QueueUrl).send(request);
    const MD5OfMessageBody = createHash('md5')
      .update(request.MessageBody ?? '')
      .digest('hex');
    return { MessageId: id, SequenceNumber: sequence, MD5OfMessageBody };
  }

  return {
    SendMessage: send,

    async SendMessageBatch({ QueueUrl, Entries = [] }: SendMessageBatchRequest) {
      demand(Entries.length <= 10, 'TooManyEntriesInBatchRequest', 'A batch holds at most 10 messages');
      const bytes = sum(Entries.map(({ MessageBody = '' }) => Buffer.byteLength(MessageBody)));
      demand(bytes <= MAX_MESSAGE_BYTES, 'BatchRequestTooLong', 'The messages of a batch share the limit of one');
      const Successful = [];
      for (const entry of Entries) Successful.push({ Id: entry.Id, ...(await send({ QueueUrl, ...entry })) });
      return { Successful, Failed: [] };
    },

    async ChangeMessageVisibility({ QueueUrl, ReceiptHandle, VisibilityTimeout }: ChangeMessageVisibilityRequest) {
      queueAt(QueueUrl).hide(ReceiptHandle ?? '', VisibilityTimeout ?? 0);
      return {};
    },
  };
}
