import { shorten } from '../general/text.ts';
import { Overtaken } from '../model/failures.ts';
import type { Task } from '../model/state/task.ts';
import type { Services } from '../ports/services.ts';
import { notingIfLate } from '../store/delays.ts';
import { loadTask } from '../store/tasks.ts';
import { relayFromInbox, watermarkInInbox } from '../store/watermarks.ts';
import type { FeedRecord } from './feed.ts';
import { ingestRecords } from './feed.ts';

interface InboxRecord extends FeedRecord {
  body: string;
  sentAt: number;
}

async function ingestInOrder(services: Services, task: Task, records: InboxRecord[]): Promise<void> {
  const changes: InboxRecord[] = [];
  const flush = () => changes.length > 0 && ingestRecords(services, task, { name: 'inbox' }, changes.splice(0));
  for (const record of records) {
    const watermark = watermarkInInbox(record.body);
    if (watermark === undefined) changes.push(record);
    else {
      await flush();
      await relayFromInbox(services, task, watermark);
    }
  }
  await flush();
}

/** The records of one group, which is one task. */
export async function ingestInbox(services: Services, id: string, records: InboxRecord[]): Promise<void> {
  const task = await loadTask(services, id);
  if (!task) {
    // A deleted task's watermarks have nobody to wait for.
    if (records.every(({ body }) => watermarkInInbox(body) !== undefined)) return;
    // They stay in the queue, where the age alarm finds them, until the task exists.
    services.log.write(
      'ERROR',
      `Inbox messages wait for a task that does not exist. Their group is "${shorten(id, 128)}".`,
    );
    throw new Overtaken();
  }
  const sentAt: [number, number] = [records[0]?.sentAt ?? 0, records.at(-1)?.sentAt ?? 0];
  await notingIfLate(services, task, { feed: 'inbox', sentAt }, () => ingestInOrder(services, task, records));
}
