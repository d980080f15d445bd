import { getOrMake, memoized, sum, unique } from '../general/collections.ts';
import { mapAll } from '../general/concurrency.ts';
import { shorten } from '../general/text.ts';
import { lastPositionIn, positionOf, transactionOf } from '../model/changes/bulk.ts';
import type { SourcedChange, SourceTransaction } from '../model/changes/change.ts';
import { measure } from '../model/changes/change.ts';
import { setsRowsAside } from '../model/definition/definition.ts';
import { ServiceFailure } from '../model/failures.ts';
import { TASK_TABLE } from '../model/shaping/planned-table.ts';
import type { BatchCommand, BatchPart, FeedSpan } from '../model/state/messages.ts';
import type { Task } from '../model/state/task.ts';
import { collectionOf } from '../model/stored/keys.ts';
import type { Services } from '../ports/services.ts';
import { type Batch, packBatch } from '../store/batches.ts';
import { headOfBulk } from '../store/bulk-batches.ts';
import { MESSAGE_INLINE_BYTES, stowText } from '../store/documents.ts';
import { type Route, type Shipment, sendBatches } from '../store/send-batches.ts';
import { reportFailure } from '../store/task-events.ts';
import { shapeChanges } from './shaping.ts';
import type { Share } from './table-bulks.ts';

const MOST_SKIPPED_NAMES = 100;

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

/** The id of each change's table. */
function tablesOf(task: Task, changes: SourcedChange[]): string[] {
  const keepsDirtyRows = setsRowsAside(task.definition);
  return changes.map(({ source, change }) =>
    change.op === 'malformed' && !keepsDirtyRows ? TASK_TABLE.id : (task.bySource.get(source)?.id ?? TASK_TABLE.id),
  );
}

/** Leaves out the changes of tables that are not on the route. */
function byLane(route: Route, changes: SourcedChange[], tables: string[]): Map<string, LaneBatches> {
  const lanes = new Map<string, LaneBatches>();
  const shares = new Map(
    [...route].map(([table, id]) => {
      const lane = getOrMake(lanes, id, () => ({ byTable: new Map(), length: 0 }));
      return [
        table,
        { lane, batch: getOrMake(lane.byTable, table, () => ({ changes: [], positions: [], indexes: [] })) },
      ];
    }),
  );
  for (const [at, { change, position = '' }] of changes.entries()) {
    const share = shares.get(tables[at] as string);
    share?.batch.changes.push(change);
    share?.batch.positions.push(position);
    share?.batch.indexes.push(share.lane.length++);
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
    const ageMs = ageOf(services, changes.find(({ transaction }) => transaction)?.transaction, origin);
    return { table, line, size: text.length, ...measure(changes), feed: span, ageMs };
  });
  return batchCommand(services, task, parts, lines.join('\n'));
}

export async function ship(services: Services, task: Task, shipment: Shipment): Promise<void> {
  try {
    await sendBatches(services, task, shipment);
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
  const shaped = await shapeChanges(services, task, changes);
  const tables = tablesOf(task, shaped);
  const lanesOn = memoized((route: Route) => byLane(route, shaped, tables));
  await ship(services, task, {
    tables: unique(tables),
    batchesFor: async (lane, route) => [
      await commandFor(services, task, lanesOn(route).get(lane) as LaneBatches, origin),
    ],
    isRepeatable: origin.feed !== undefined,
    requestId,
  });
}

/** For changes that all go to one lane. There is no command if the rules leave nothing of them. */
export async function commandsFor(services: Services, task: Task, changes: SourcedChange[], origin: Origin) {
  const shaped = await shapeChanges(services, task, changes);
  const tables = tablesOf(task, shaped);
  const lanes = byLane(new Map(unique(tables).map((table) => [table, ''])), shaped, tables);
  return mapAll(lanes.values(), (batches) => commandFor(services, task, batches, origin));
}

/** For tables of one lane that have no rules. */
export function bulkCommand(services: Services, task: Task, shares: [string, Share][], origin: Origin) {
  const heads = shares.map(([, share]) => headOfBulk(share));
  const body = Buffer.allocUnsafe(sum(shares.map(([, { bytes }], at) => (heads[at] as Buffer).length + bytes)));
  let end = 0;
  const parts = shares.map(([table, share], at): BatchPart => {
    const [{ runs, count }, head] = [share, heads[at] as Buffer];
    const size = head.length + share.bytes;
    share.copyLines(body, end + head.copy(body, end));
    end += size;
    const feed = origin.feed && { ...origin.feed, first: positionOf(runs, 0, 0), last: lastPositionIn(share) };
    const ageMs = ageOf(services, transactionOf(runs, 0), origin);
    return { table, line: [end - size, end], size, length: count, count, feed, ageMs };
  });
  return batchCommand(services, task, parts, body);
}

export async function countSkipped({ items }: Services, task: Task, skipped: Map<string, number>): Promise<void> {
  const named = [...skipped].filter(([name]) => name).slice(0, MOST_SKIPPED_NAMES);
  const add = ([name, count]: [string, number]) =>
    items.add({ pk: collectionOf(task, 'skipped'), sk: shorten(name, 255).toWellFormed() }, { count });
  await mapAll(named, add);
}
