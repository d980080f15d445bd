// A lane takes no batch that comes behind its hand-over, and passes none on, since newer ones could overtake it. So a
// sender looks at the task once more, and has not finished until each table's share is in a lane that takes it.

import { groupBy, unique } from '../general/collections.ts';
import { mapAll } from '../general/concurrency.ts';
import { Overtaken } from '../model/failures.ts';
import { laneOf } from '../model/relations/relations.ts';
import type { BatchCommand } from '../model/state/messages.ts';
import type { Task } from '../model/state/task.ts';
import type { TaskIdentity } from '../model/stored/keys.ts';
import { collectionOf, expiryAfter } from '../model/stored/keys.ts';
import type { Item } from '../model/stored/stored.ts';
import type { Services } from '../ports/services.ts';
import { sendWrite } from './send.ts';
import { loadTask } from './tasks.ts';

const ANSWER_WAIT_MS = 15_000;
const ANSWER_POLL_MS = 100;
/** An hour, which is well beyond the five minutes for which the queue knows a message again. */
const KEPT_DAYS = 1 / 24;

/** Each table's lane, by its id. */
export type Route = Map<string, string>;

export interface Shipment {
  tables: string[];
  /** `own` are the route's tables in that lane. */
  batchesFor(lane: string, route: Route, own: string[]): Promise<BatchCommand[]>;
  /** It does no harm if a table gets it twice, as where its changes have their places in a feed. */
  isRepeatable?: boolean;
  /** The same for a request that is sent again. It has one batch a lane. */
  requestId?: string;
}

const keyOf = (task: TaskIdentity, kind: 'arrived' | 'refused' | 'route', id: string) => ({
  pk: collectionOf(task, 'state'),
  sk: `${kind}#${id}`,
});

/** A retired lane's word on a batch: that it has come to the question behind it, or that it has refused it. */
export const answerSender = ({ items, clock }: Services, task: TaskIdentity, kind: 'arrived' | 'refused', id: string) =>
  items.put({ ...keyOf(task, kind, id), expiresAt: expiryAfter(clock.now(), KEPT_DAYS) });

/** Asks by a hand-over of its own, which lies behind the batch. */
async function wasRefused(services: Services, task: Task, lane: string, batch: string): Promise<boolean> {
  const { items, clock } = services;
  await sendWrite(services, { task, lane, command: { type: 'hand-over', arrival: batch } }, `${batch}-asked`);
  for (let waited = 0; !(await items.get(keyOf(task, 'arrived', batch))); waited += ANSWER_POLL_MS) {
    if (waited > ANSWER_WAIT_MS) throw new Overtaken();
    await clock.sleep(ANSWER_POLL_MS);
  }
  return (await items.get(keyOf(task, 'refused', batch))) !== undefined;
}

/** The queue knows a repeat only within a lane, so a request that is sent again goes where it went the first time. */
async function firstRoute({ items, clock }: Services, task: Task, id: string, route: Route): Promise<Route> {
  const key = keyOf(task, 'route', id);
  const item = { ...key, version: 1, lanes: [...route], expiresAt: expiryAfter(clock.now(), KEPT_DAYS) };
  if (await items.swap(item)) return route;
  const first = new Map((await items.get<Item & typeof item>(key))?.lanes);
  return new Map([...route].map(([table, lane]) => [table, first.get(table) ?? lane]));
}

export async function sendBatches(services: Services, given: Task, shipment: Shipment): Promise<void> {
  const { batchesFor, isRepeatable, requestId } = shipment;
  const id = isRepeatable ? undefined : (requestId ?? services.newId());
  for (let [task, left, round] = [given, shipment.tables, 0]; left.length > 0; round++) {
    // A repeated request can bring two tables to one lane in different rounds, and the queue would drop the second.
    const idIn = (lane: string) => id && `${id}-${lane}-${round}`;
    const present: Route = new Map(left.map((table) => [table, laneOf(task, table)]));
    const route = requestId ? await firstRoute(services, task, `${requestId}-${round}`, present) : present;
    const sentTo = (table: string) => route.get(table) as string;
    await mapAll(groupBy(left, sentTo), async ([lane, own]) => {
      for (const batch of await batchesFor(lane, route, own))
        await sendWrite(services, { task, lane, command: { ...batch, id: idIn(lane) } }, requestId && idIn(lane));
    });
    const latest = await loadTask(services, task);
    if (!latest) return;
    const moved = left.filter((table) => latest.byId.has(table) && laneOf(latest, table) !== sentTo(table));
    const lacking = await mapAll(unique(moved.map(sentTo)), async (lane) => {
      const batch = idIn(lane);
      return !batch || (await wasRefused(services, latest, lane, batch)) ? lane : undefined;
    });
    [task, left] = [latest, moved.filter((table) => lacking.includes(sentTo(table)))];
  }
}
