// A watermark follows a table's changes down their own path. Once `record.watermark` is its id or a later one, every
// change that was committed or accepted before it was asked for is written or dirty.

import { chunks, groupBy } from '../general/collections.ts';
import { mapAll } from '../general/concurrency.ts';
import type { Change } from '../model/changes/change.ts';
import { measure } from '../model/changes/change.ts';
import { readsLog } from '../model/definition/definition.ts';
import { laneOf } from '../model/relations/relations.ts';
import type { SchemaNotice } from '../model/schema/structure.ts';
import type { Task } from '../model/state/task.ts';
import type { TaskIdentity } from '../model/stored/keys.ts';
import { collectionOf, sortable } from '../model/stored/keys.ts';
import type { Item } from '../model/stored/stored.ts';
import type { Services } from '../ports/services.ts';
import { packBatch } from './batches.ts';
import { queryAll } from './paging.ts';
import { sendWrite } from './send.ts';

const TABLES_A_MESSAGE = 200;
const PREFIX = 'watermark#';

/** Waits for the reader, which sends it when it has read past the log's head. */
export interface WatermarkRequest extends Item {
  id: string;
  tables: string[];
  /** Goes ahead of the watermark. */
  notice?: SchemaNotice;
}

const newWatermark = ({ clock, newId }: Services) => `${sortable(clock.now())}-${newId()}`;

/** A notice goes with it, and so behind the tables' changes so far. Answers its id. Ids sort by time. */
export async function requestWatermark(
  services: Services,
  task: Task,
  tables: string[],
  notice?: SchemaNotice,
): Promise<string> {
  const id = newWatermark(services);
  if (readsLog(task.definition))
    await services.items.put<WatermarkRequest>({
      pk: collectionOf(task, 'state'),
      sk: PREFIX + id,
      id,
      tables,
      notice,
    });
  else await sendWatermark(services, task, tables, id, notice);
  return id;
}

/** For every table, and behind the changes that producers have left in the inbox too. Answers its id. */
export async function requestTaskWatermark(services: Services, task: Task): Promise<string> {
  if (readsLog(task.definition))
    return requestWatermark(
      services,
      task,
      task.tables.map(({ id }) => id),
    );
  const id = newWatermark(services);
  await services.queues.send('inbox', { rowkeeperWatermark: id }, { group: task.id });
  return id;
}

export const watermarkInInbox = (body: string) =>
  body.match(/^\{"format":\d+,"rowkeeperWatermark":"([\w-]{1,40})"\}$/)?.[1];

export const watermarkRequests = ({ items }: Services, task: TaskIdentity) =>
  queryAll<WatermarkRequest>(items, collectionOf(task, 'state'), { between: [PREFIX, `${PREFIX}~`] });

export async function sendWatermark(
  services: Services,
  task: Task,
  tables: string[],
  id: string,
  notice?: SchemaNotice,
): Promise<void> {
  const changes: Change[] = [...(notice ? [{ op: 'schema', notice } as const] : []), { op: 'watermark', id }];
  const sendTo = (lane: string, own: string[]) => {
    const lines = own.map((_, index) =>
      packBatch({ changes, indexes: changes.map((_, at) => index * changes.length + at) }),
    );
    const parts = own.map((table, line) => ({ table, line, size: 0, ...measure(changes) }));
    return sendWrite(services, {
      task,
      lane,
      command: { type: 'batch', acceptedAt: services.clock.now(), parts, body: { text: lines.join('\n') } },
    });
  };
  await mapAll(
    groupBy(tables, (table) => laneOf(task, table)),
    async ([lane, own]) => {
      for (const some of chunks(own, TABLES_A_MESSAGE)) await sendTo(lane, some);
    },
  );
}
