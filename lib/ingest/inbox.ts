import type { SQSRecord } from 'aws-lambda';
import { sequenceOf } from '../aws/sqs-handler.ts';
import { Overtaken } from '../failures.ts';
import type { Services } from '../services.ts';
import { loadTask } from '../task/record.ts';
import { shorten } from '../text.ts';
import { ingestRecords } from './feed.ts';

export const taskIdOf = (record: SQSRecord) => record.attributes.MessageGroupId ?? '';

/** The records of one group, which is one task. */
export async function ingestInbox(services: Services, records: SQSRecord[]): Promise<void> {
  const id = taskIdOf(records[0] as SQSRecord);
  const task = id ? await loadTask(services, id) : undefined;
  if (!task) {
    // They stay in the queue, where the age alarm finds them, until the task exists.
    services.log.write(
      'ERROR',
      `Inbox messages wait for a task that does not exist. Their group is "${shorten(id, 128)}".`,
    );
    throw new Overtaken();
  }
  await ingestRecords(
    services,
    task,
    { name: 'inbox' },
    records.map((record) => ({ position: sequenceOf(record), body: record.body })),
  );
}
