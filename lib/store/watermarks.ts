// A watermark follows a table's changes down their own path. Once `record.watermark` is its id or a later one, every
// change that was committed or accepted before it was asked for is written or dirty.
//
// Ids come from one count a task, and a watermark enters the feed only after it has its id. So it is behind whatever
// came before any lower id was asked for, and watermarks may reach a table in any order.

import { chunks } from '../general/collections.ts';
import type { Change } from '../model/changes/change.ts';
import { measure } from '../model/changes/change.ts';
import { readsLog } from '../model/definition/definition.ts';
import { Overtaken } from '../model/failures.ts';
import type { SchemaNotice } from '../model/schema/structure.ts';
import type { BatchCommand } from '../model/state/messages.ts';
import type { Task } from '../model/state/task.ts';
import type { TaskIdentity } from '../model/stored/keys.ts';
import { collectionOf, sortable } from '../model/stored/keys.ts';
import { soleField } from '../model/stored/sole-field.ts';
import type { Item } from '../model/stored/stored.ts';
import type { Services } from '../ports/services.ts';
import { packBatch } from './batches.ts';
import { queryAll } from './paging.ts';
import { sendBatches } from './send-batches.ts';

const TABLES_A_MESSAGE = 200;
const PREFIX = 'watermark#';
/** Sorts after the digits that began the ids of stored format 2, which were times. */
const COUNTED = 'n';

/** Stored until the feed's consumer, the reader or the inbox's, has sent it on behind the changes before it. */
export interface WatermarkRequest extends Item {
  id: string;
  tables: string[];
  /** Goes ahead of the watermark. */
  notice?: SchemaNotice;
}

const requestKey = (task: TaskIdentity, id: string) => ({ pk: collectionOf(task, 'state'), sk: PREFIX + id });

/**
 * Two callers may read the same count. Each has then read it after both had asked, so either's watermark stands for
 * both, and the random end only keeps their requests apart.
 */
async function nextId({ items, newId }: Services, task: TaskIdentity): Promise<string> {
  const key = { pk: collectionOf(task, 'state'), sk: 'watermark-count' };
  await items.add(key, { count: 1 });
  const counter = await items.get<Item & { count: number }>(key);
  // The task has been deleted since the addition.
  if (!counter) throw new Overtaken();
  return `${COUNTED}${sortable(counter.count)}-${newId()}`;
}

/** Answers its id, which compares as text. A notice goes with it, and so behind the tables' changes so far. */
export async function requestWatermark(
  services: Services,
  task: Task,
  tables: string[],
  notice?: SchemaNotice,
): Promise<string> {
  const id = await nextId(services, task);
  await services.items.put<WatermarkRequest>({ ...requestKey(task, id), id, tables, notice });
  // Sent straight to a lane, it would overtake the changes in the inbox, and pass the earlier watermarks behind them.
  if (!readsLog(task.definition)) await services.queues.send('inbox', { rowkeeperWatermark: id }, { group: task.id });
  return id;
}

/** For every table. Pushed input can be unreadable, so there it is also for the rows that belong to no table. */
export function requestTaskWatermark(services: Services, task: Task): Promise<string> {
  const tables = readsLog(task.definition) ? task.tables.map(({ id }) => id) : [...task.byId.keys()];
  return requestWatermark(services, task, tables);
}

export const isRelayed = async ({ items }: Services, task: TaskIdentity, id: string) =>
  (await items.get(requestKey(task, id))) === undefined;

export function watermarkInInbox(body: string): string | undefined {
  const id = soleField(body, 'rowkeeperWatermark');
  return typeof id === 'string' && /^[\w-]{1,40}$/.test(id) ? id : undefined;
}

/** Sends a request on to those of its tables that the task still has. The changes before it must be on the queue. */
export async function relayWatermark(services: Services, task: Task, request: WatermarkRequest): Promise<void> {
  const tables = request.tables.filter((id) => task.byId.has(id));
  await sendWatermark(services, task, tables, request.id, request.notice);
  await services.items.remove(request);
}

/** For an id that has come through the inbox. */
export async function relayFromInbox(services: Services, task: Task, id: string): Promise<void> {
  // Stored format 2 kept no request, and meant every table.
  if (/^\d/.test(id)) return sendWatermark(services, task, [...task.byId.keys()], id);
  const request = await services.items.get<WatermarkRequest>(requestKey(task, id));
  // Without one it is a repeat, or a deleted task's of the same name, whose count would pass all of this task's.
  if (request) await relayWatermark(services, task, request);
}

export const watermarkRequests = ({ items }: Services, task: TaskIdentity) =>
  queryAll<WatermarkRequest>(items, collectionOf(task, 'state'), { between: [PREFIX, `${PREFIX}~`] });

export function sendWatermark(
  services: Services,
  task: Task,
  tables: string[],
  id: string,
  notice?: SchemaNotice,
): Promise<void> {
  const changes: Change[] = [...(notice ? [{ op: 'schema', notice } as const] : []), { op: 'watermark', id }];
  const batchFor = (own: string[]): BatchCommand => {
    const lines = own.map((_, index) =>
      packBatch({ changes, indexes: changes.map((_, at) => index * changes.length + at) }),
    );
    const parts = own.map((table, line) => ({ table, line, size: 0, ...measure(changes) }));
    return { type: 'batch', acceptedAt: services.clock.now(), parts, body: { text: lines.join('\n') } };
  };
  return sendBatches(services, task, {
    tables,
    batchesFor: async (_lane, _route, own) => chunks(own, TABLES_A_MESSAGE).map(batchFor),
    // A crash before its request is removed repeats it too.
    isRepeatable: true,
  });
}
