import { getOrMake, sum } from '../general/collections.ts';
import { mapAll } from '../general/concurrency.ts';
import { shorten } from '../general/text.ts';
import { positionIn } from '../model/changes/bulk.ts';
import type { SourcedChange, SourceTransaction } from '../model/changes/change.ts';
import { isCounted, measure } from '../model/changes/change.ts';
import { setsRowsAside } from '../model/definition/definition.ts';
import { Overtaken, ServiceFailure } from '../model/failures.ts';
import { laneOf, retiredLanes } from '../model/relations/relations.ts';
import { TASK_TABLE } from '../model/shaping/planned-table.ts';
import type { BatchCommand, BatchPart, FeedSpan } from '../model/state/messages.ts';
import type { Task } from '../model/state/task.ts';
import { collectionOf } from '../model/stored/keys.ts';
import type { Services } from '../ports/services.ts';
import { type Batch, packBatch } from '../store/batches.ts';
import { type BulkBatch, packBulk } from '../store/bulk-batches.ts';
import { MESSAGE_INLINE_BYTES, stowText } from '../store/documents.ts';
import { hasArrived } from '../store/lanes.ts';
import { sendWrite } from '../store/send.ts';
import { reportFailure } from '../store/task-events.ts';
import { loadTask } from '../store/tasks.ts';
import { shapeChanges } from './shaping.ts';

const MOST_SKIPPED_NAMES = 100;
const ARRIVAL_WAIT_MS = 15_000;
const ARRIVAL_POLL_MS = 100;

export interface Origin {
  feed?: Pick<FeedSpan, 'name' | 'times'>;
  /** The same for a request that is sent again. */
  requestId?: string;
  /** Added to a time of the source's clock, it gives Rowkeeper's. */
  clockOffsetMs?: number;
}

interface LaneBatches {
  byTable: Map<string, Required<Batch>>;
  length: number;
}

function byLane(task: Task, changes: SourcedChange[]): Map<string, LaneBatches> {
  const lanes = new Map<string, LaneBatches>();
  const routeTo = (table: string) => {
    const lane = getOrMake(lanes, laneOf(task, table), () => ({ byTable: new Map(), length: 0 }));
    return { lane, batch: getOrMake(lane.byTable, table, () => ({ changes: [], positions: [], indexes: [] })) };
  };
  const routes = new Map<string, ReturnType<typeof routeTo>>();
  const keepsDirtyRows = setsRowsAside(task.definition);
  for (const { source, change, position = '' } of changes) {
    const { lane, batch } =
      change.op === 'malformed' && !keepsDirtyRows
        ? routeTo(TASK_TABLE.id)
        : (routes.get(source) ??
          getOrMake(routes, source, () => routeTo(task.bySource.get(source)?.id ?? TASK_TABLE.id)));
    batch.changes.push(change);
    batch.positions.push(position);
    batch.indexes.push(lane.length++);
  }
  return lanes;
}

function ageOf({ clock }: Services, transaction: SourceTransaction | undefined, { clockOffsetMs }: Origin) {
  const committedAt = transaction?.committedAt;
  if (committedAt === undefined || clockOffsetMs === undefined) return undefined;
  return Math.max(0, Math.round(clock.now() - committedAt - clockOffsetMs));
}

async function batchCommand(services: Services, task: Task, parts: BatchPart[], text: string | Buffer) {
  const room = MESSAGE_INLINE_BYTES - JSON.stringify(parts).length;
  const body = await stowText(services, text, `queued/${task.incarnation}/${services.newId()}`, room);
  return { type: 'batch', acceptedAt: services.clock.now(), parts, body } satisfies BatchCommand;
}

function commandFor(services: Services, task: Task, { byTable }: LaneBatches, origin: Origin): Promise<BatchCommand> {
  const { feed } = origin;
  const lines: string[] = [];
  const parts = [...byTable].map(([table, { changes, positions, indexes }], line): BatchPart => {
    const text = packBatch({ changes, positions: feed && positions, indexes: byTable.size > 1 ? indexes : undefined });
    lines.push(text);
    const span = feed && { ...feed, first: positions[0] as string, last: positions.at(-1) as string };
    const ageMs = ageOf(services, changes.find(isCounted)?.transaction, origin);
    return { table, line, size: text.length, ...measure(changes), feed: span, ageMs };
  });
  return batchCommand(services, task, parts, lines.join('\n'));
}

/**
 * If a lane was retired meanwhile, the message may have come behind its hand-over, and is passed on late. The producer's
 * next changes would go straight to the new lane and overtake it, so they are not accepted until it has arrived.
 */
async function awaitRetired(services: Services, task: Task, lanes: string[]): Promise<void> {
  const current = await loadTask(services, task);
  if (!current || current.planId === task.planId) return;
  const retired = retiredLanes(task.plan, current.plan).filter((lane) => lanes.includes(lane));
  await mapAll(retired, async (lane) => {
    const arrival = services.newId();
    await sendWrite(services, { task, lane, command: { type: 'hand-over', arrival } });
    for (let waited = 0; !(await hasArrived(services, task, arrival)); waited += ARRIVAL_POLL_MS) {
      if (waited > ARRIVAL_WAIT_MS) throw new Overtaken();
      await services.clock.sleep(ARRIVAL_POLL_MS);
    }
  });
}

async function sendToLanes(services: Services, task: Task, lanes: string[], send: (lane: string) => Promise<void>) {
  try {
    await mapAll(lanes, send);
    if (lanes.length > 0) await awaitRetired(services, task, lanes);
  } catch (error) {
    if (error instanceof ServiceFailure) await reportFailure(services, task, error).catch(() => {});
    throw error;
  }
}

/** Makes the changes durable, in order. Those of one call and one lane share a message, so no transaction in it is cut. */
export async function enqueue(
  services: Services,
  task: Task,
  changes: SourcedChange[],
  { requestId, ...origin }: Origin = {},
): Promise<void> {
  const lanes = byLane(task, await shapeChanges(services, task, changes));
  await sendToLanes(services, task, [...lanes.keys()], async (lane) => {
    const command = await commandFor(services, task, lanes.get(lane) as LaneBatches, origin);
    await sendWrite(services, { task, lane, command }, requestId && `${requestId}-${lane}-0`);
  });
}

/** For a table without rules. */
export async function enqueueBulk(services: Services, task: Task, table: string, bulk: BulkBatch, origin: Origin) {
  const [first, last] = [bulk[0], bulk.at(-1)] as [BulkBatch[number], BulkBatch[number]];
  const [body, count] = [packBulk(bulk), sum(bulk.map(({ count }) => count))];
  const feed = origin.feed && {
    ...origin.feed,
    first: first.position,
    last: positionIn(last.position, last.count - 1),
  };
  const ageMs = ageOf(services, first.transaction, origin);
  const part: BatchPart = { table, line: 'all', size: body.length, length: count, count, feed, ageMs };
  await sendToLanes(services, task, [laneOf(task, table)], async (lane) =>
    sendWrite(services, { task, lane, command: await batchCommand(services, task, [part], body) }),
  );
}

export async function countSkipped({ items }: Services, task: Task, skipped: Map<string, number>): Promise<void> {
  const named = [...skipped].filter(([name]) => name).slice(0, MOST_SKIPPED_NAMES);
  const add = ([name, count]: [string, number]) =>
    items.add({ pk: collectionOf(task, 'skipped'), sk: shorten(name, 255).toWellFormed() }, { count });
  await mapAll(named, add);
}
