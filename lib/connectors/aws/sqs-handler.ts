import type { Context, SQSBatchResponse, SQSEvent, SQSRecord } from 'aws-lambda';
import pLimit, { type LimitFunction } from 'p-limit';
import { groupBy } from '../../general/collections.ts';
import { mapAll } from '../../general/concurrency.ts';
import { classify, Overtaken, ServiceFailure } from '../../model/failures.ts';
import { migrated } from '../../model/migrations/migrations.ts';
import type { Delivery } from '../../model/state/messages.ts';
import { sortable } from '../../model/stored/keys.ts';
import type { QueueName } from '../../model/topology.ts';
import type { Services } from '../../ports/services.ts';
import { Visibility } from './visibility.ts';

/** For work that holds a database connection and a batch's rows. */
const GROUPS_AT_A_TIME = 2;
const LONGEST_BACKOFF_SECONDS = 60;

function messageOf<Message>({ body }: SQSRecord): Message {
  const { format, ...message } = JSON.parse(body);
  return migrated('message', format, message);
}

export function sequenceOf({ attributes: { SequenceNumber } }: SQSRecord): string {
  // Without it, every message would pass for a repeat of the first.
  if (!SequenceNumber) throw new ServiceFailure('SQS', 'refused', 'A FIFO message came without its SequenceNumber');
  return sortable(SequenceNumber, 40);
}

export const deliveryOf = <Message>(record: SQSRecord): Delivery<Message> => ({
  message: messageOf(record),
  sequence: sequenceOf(record),
  receiveCount: Number(record.attributes.ApproximateReceiveCount),
});

/** As the queue has it, which holds for messages of every format. A standard queue's message stands alone. */
export const groupOf = ({ attributes, messageId }: SQSRecord) => attributes.MessageGroupId ?? messageId;

/**
 * Hands each group's records over together, so that they can share a transaction. A group fails as a whole, which
 * keeps its order; what it had finished is recognised when it comes again. The groups of an invocation all begin at
 * once, and do their heavy work `inTurn`.
 */
export function groupHandler(
  services: Services,
  queue: QueueName,
  handle: (records: SQSRecord[], inTurn: LimitFunction) => Promise<void>,
) {
  async function failedOf(records: SQSRecord[], visibility: Visibility, inTurn: LimitFunction): Promise<SQSRecord[]> {
    try {
      await handle(records, inTurn);
      return [];
    } catch (error) {
      if (!(error instanceof Overtaken)) services.log.write('ERROR', classify(error).message, { queue });
      // Otherwise the group would stall for the whole visibility timeout.
      const receives = Number(records[0]?.attributes.ApproximateReceiveCount);
      const seconds = Math.min(2 ** (receives - 1), LONGEST_BACKOFF_SECONDS);
      await visibility.release(records, seconds);
      return records;
    }
  }

  return async ({ Records }: SQSEvent, context: Context): Promise<SQSBatchResponse> => {
    const inTurn = pLimit(GROUPS_AT_A_TIME);
    const visibility = new Visibility(services.queues, queue, Records, context);
    const failed = await mapAll(groupBy(Records, groupOf).values(), (records) =>
      failedOf(records, visibility, inTurn),
    ).finally(() => visibility.end());
    return { batchItemFailures: failed.flat().map(({ messageId }) => ({ itemIdentifier: messageId })) };
  };
}

/** For a standard queue, where each message succeeds or fails alone. */
export function messageHandler<Message>(
  services: Services,
  queue: QueueName,
  handle: (services: Services, message: Message) => Promise<void>,
) {
  return groupHandler(services, queue, ([record]) => handle(services, messageOf<Message>(record as SQSRecord)));
}
