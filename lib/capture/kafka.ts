import type { SelfManagedKafkaEvent } from 'aws-lambda';
import { digest } from '../general/text.ts';
import { decodeUtf8 } from '../general/utf8.ts';
import type { Task, TaskRecord } from '../model/state/task.ts';
import { sortable } from '../model/stored/keys.ts';
import type { Services } from '../ports/services.ts';
import { notingIfLate } from '../store/delays.ts';
import { queryAll } from '../store/paging.ts';
import { TASKS, withPlan } from '../store/tasks.ts';
import { ingestRecords } from './feed.ts';

export type KafkaEvent = Pick<SelfManagedKafkaEvent, 'records' | 'bootstrapServers'> & {
  /** Set by the embedded runtime, which has a consumer for each task. */
  task?: string;
};

export async function kafkaTasks(services: Services) {
  const records = await queryAll<TaskRecord>(services.items, TASKS);
  const tasks = await Promise.all(records.map((record) => withPlan(services, record)));
  return tasks.flatMap((task) =>
    task.definition.source.type === 'kafka' ? [{ task, ...task.definition.source }] : [],
  );
}

async function readersOf(services: Services, event: KafkaEvent, topic: string): Promise<Task[]> {
  const subscribed = (await kafkaTasks(services)).filter(
    ({ task, topics }) => topics.includes(topic) && (event.task ?? task.id) === task.id,
  );
  // Two clusters may each have a topic of this name.
  const servers = event.bootstrapServers.split(',');
  const sameCluster = subscribed.filter(({ brokers }) => brokers.some((broker) => servers.includes(broker)));
  // Failing keeps the offset where it is, so nothing is lost before the task exists.
  if (sameCluster.length === 0)
    throw new Error(`No task reads the topic ${topic} from ${event.bootstrapServers}. Define one.`);
  return sameCluster.map(({ task }) => task);
}

export async function ingestKafka(services: Services, event: KafkaEvent): Promise<void> {
  for (const records of Object.values(event.records)) {
    const [first] = records;
    if (!first) continue;
    const times: [number, number] = [first.timestamp, Math.max(...records.map(({ timestamp }) => timestamp))];
    const feed = { name: `${digest(first.topic).slice(0, 10)}/${first.partition}`, times };
    const bodies = records.map(({ offset, value }) => {
      const bytes = Buffer.from(value ?? '', 'base64');
      return { position: sortable(offset, 20), body: decodeUtf8(bytes) ?? bytes };
    });
    for (const task of await readersOf(services, event, first.topic))
      await notingIfLate(services, task, { feed: feed.name, sentAt: times }, () =>
        ingestRecords(services, task, feed, bodies),
      );
  }
}
