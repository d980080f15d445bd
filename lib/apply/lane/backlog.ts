// Batches that wait, in order, for their table. Each is an item under its message's place in the queue.

import { getOrMake, sum } from '../../general/collections.ts';
import type { Change } from '../../model/changes/change.ts';
import { newestWatermark } from '../../model/changes/change.ts';
import { relationsOf } from '../../model/relations/relations.ts';
import { withoutLeftOut } from '../../model/shaping/stored-changes.ts';
import type { Delta } from '../../model/state/deltas.ts';
import { about, effected } from '../../model/state/deltas.ts';
import { purged } from '../../model/state/effects.ts';
import type { BatchPart } from '../../model/state/messages.ts';
import type { Backlog, Table } from '../../model/state/table.ts';
import { heldPartition, tablePrefix } from '../../model/state/table.ts';
import { dependenceOf, inLog } from '../../model/state/waiting.ts';
import type { Item, Stowed } from '../../model/stored/stored.ts';
import type { Batch } from '../../store/batches.ts';
import { unpackBatch } from '../../store/batches.ts';
import { unpackBulk } from '../../store/bulk-batches.ts';
import { fetchBytes, fetchText, ITEM_INLINE_BYTES, stowText } from '../../store/documents.ts';
import { pagesOf } from '../../store/paging.ts';
import type { LaneSession } from './session.ts';

/** One table's share of a message, in the queue or held. */
export interface Input extends Omit<BatchPart, 'line' | 'feed'> {
  /** Rises for its table, also from one lane to the next. */
  sk: string;
  /** Rises within its lane, so it orders the held changes of different tables. */
  acceptedAt: number;
  /** Its first changes that have been taken already. */
  done: number;
  text(): Promise<string>;
  /** For changes in bulk: the bytes of the text. */
  bulk?(): Promise<Buffer>;
}

/** How many of a table's next changes a step took, and how many of those are counted. */
export type Taken = Record<string, { length: number; count: number }>;

type HeldItem = Item & Omit<Input, 'table' | 'done' | 'text' | 'bulk'> & { body: Stowed; isBulk?: boolean };

export const inBulk = (bulk: () => Promise<Buffer>) => ({ bulk, text: async () => (await bulk()).toString() });

const PAGE = 200;

/** Read once in a run, and possibly ahead of time. */
export function batchOf({ batches, task }: LaneSession, input: Input): Promise<Batch> {
  return getOrMake(batches, `${input.table} ${input.sk}`, async () => {
    const batch = input.bulk ? unpackBulk(await input.bulk()) : unpackBatch(await input.text());
    return { ...batch, changes: withoutLeftOut(task.byId.get(input.table) ?? {}, batch.changes) };
  });
}

/** Splits the inputs after so many changes. */
function advance({ batches }: LaneSession, inputs: Input[], length: number): { passed: Input[]; rest: Input[] } {
  let left = length;
  const passed: Input[] = [];
  for (const input of inputs) {
    if (left < input.length - input.done)
      return { passed, rest: [{ ...input, done: input.done + left }, ...inputs.slice(passed.length + 1)] };
    left -= input.length - input.done;
    passed.push(input);
    batches.delete(`${input.table} ${input.sk}`);
  }
  return { passed, rest: [] };
}

async function headOf(session: LaneSession, input: Input): Promise<Omit<Backlog, 'last' | 'newestAt' | 'watermark'>> {
  const { sk: first, done, acceptedAt: oldestAt, ageMs, table } = input;
  if (session.tables.length === 1)
    return { first, done, oldestAt, ageMs, index: done, position: undefined, dependence: 'unknown' };
  const { changes, indexes, positions } = await batchOf(session, input);
  return {
    first,
    done,
    oldestAt,
    ageMs,
    index: indexes?.[done] ?? done,
    position: inLog(session.task, positions?.[done]),
    dependence: dependenceOf(changes[done] as Change, relationsOf(session.task, table)),
  };
}

/** Holds what a step leaves of a table's new inputs. The deltas make them part of its backlog. */
export async function hold(session: LaneSession, table: Table, inputs: Input[], taken: Taken): Promise<Delta[]> {
  const { services, task } = session;
  const { id } = table.planned;
  const { length = 0, count = 0 } = taken[id] ?? {};
  const { rest } = advance(session, inputs, length);
  const [first, last] = [rest[0], rest.at(-1)];
  if (!first || !last) return [];
  // A writer that stood still between reading its lane and its tables would store batches that are held already once more,
  // with times after the newest. They would then be written out of order.
  await session.fence();
  const put: HeldItem[] = [];
  for (const { table: _, done: __, bulk, text, ...fields } of rest) {
    // Objects on their way through the queue expire; held ones must not.
    const body = await stowText(
      services,
      await (bulk ?? text)(),
      `${tablePrefix(task, id)}held/${fields.sk}`,
      ITEM_INLINE_BYTES,
    );
    put.push({ ...fields, pk: heldPartition(task, id), body, isBulk: bulk && true });
  }
  await services.items.writeMany({ put });
  const old = table.record.backlog;
  const watermark = newestWatermark([old, ...rest]);
  const backlog = { ...(old ?? (await headOf(session, first))), last: last.sk, newestAt: last.acceptedAt, watermark };
  return about(
    table,
    { type: 'backlog', backlog },
    { type: 'count', counts: { held: sum(inputs.map((input) => input.count)) - count } },
  );
}

/** The oldest held batches: at least two, unless there is only one. */
export async function readHeld(
  { services, task }: LaneSession,
  { planned, record: { backlog } }: Table,
  limit = PAGE,
): Promise<Input[]> {
  if (!backlog) return [];
  const between: [string, string] = [backlog.first, backlog.last];
  const wanted = Math.max(2, Math.min(PAGE, limit));
  const items: HeldItem[] = [];
  for await (const page of pagesOf<HeldItem>(services.items, heldPartition(task, planned.id), {
    between,
    limit: wanted,
  })) {
    if (items.push(...page.slice(0, wanted - items.length)) === wanted) break;
  }
  let acceptedAt = backlog.oldestAt;
  return items.map(({ sk, length, count, size, watermark, ageMs, body, isBulk, ...item }, at) => {
    acceptedAt = Math.max(acceptedAt, item.acceptedAt);
    const done = at === 0 ? backlog.done : 0;
    return {
      table: planned.id,
      sk,
      length,
      count,
      size,
      watermark,
      ageMs,
      acceptedAt,
      done,
      ...(isBulk ? inBulk(() => fetchBytes(services, body)) : { text: () => fetchText(services, body) }),
    };
  });
}

/** Moves the table past its next held changes. `held` must reach beyond them, or to the backlog's end. */
export async function release(session: LaneSession, table: Table, held: Input[], taken: Taken): Promise<Delta[]> {
  const { length = 0, count = 0 } = taken[table.planned.id] ?? {};
  const old = table.record.backlog;
  if (!old) return [];
  const {
    passed,
    rest: [next],
  } = advance(session, held, length);
  const backlog = next ? { ...old, ...(await headOf(session, next)) } : null;
  const partitions = passed
    .slice(-1)
    .map(({ sk }) => ({ pk: heldPartition(session.task, table.planned.id), upTo: sk }));
  return [
    ...about(table, { type: 'backlog', backlog }, { type: 'count', counts: { held: -count } }),
    ...effected(...purged({ partitions })),
  ];
}
