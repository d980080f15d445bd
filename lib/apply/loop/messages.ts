// Takes a lane's messages from the queue: its batches are written or held, and its commands recorded.

import { groupBy, memoized } from '../../general/collections.ts';
import { mapAll } from '../../general/concurrency.ts';
import { newestWatermark } from '../../model/changes/change.ts';
import { isOwnLane } from '../../model/relations/relations.ts';
import type { Delta } from '../../model/state/deltas.ts';
import { about } from '../../model/state/deltas.ts';
import type { Lane } from '../../model/state/lane.ts';
import { tablesIn } from '../../model/state/lane.ts';
import type { BatchCommand, Delivery, LaneCommand } from '../../model/state/messages.ts';
import { holdsNewIn } from '../../model/state/next-step.ts';
import type { Table } from '../../model/state/table.ts';
import type { Stowed } from '../../model/stored/stored.ts';
import { blobsOf } from '../../model/stored/stored.ts';
import type { Services } from '../../ports/services.ts';
import { fetchBytes, fetchText } from '../../store/documents.ts';
import { answerSender } from '../../store/send-batches.ts';
import { endOfWaits } from '../batch/halves.ts';
import { writeInputs } from '../batch/write-inputs.ts';
import type { Input, Taken } from '../lane/backlog.ts';
import { hold, inBulk } from '../lane/backlog.ts';
import type { Marks } from '../lane/feeds.ts';
import { markedAt, unseenPart } from '../lane/feeds.ts';
import type { LaneSession } from '../lane/session.ts';
import { deltasForCommand } from './commands.ts';

export type Commands = Delivery<LaneCommand>[];

/** The least step that a time in milliseconds, as a double, can take. */
const TICK_MS = 1 / 1024;

/** The unseen inputs of the batches that `pending` begins with, and each table's feed marks after each message. */
async function inputsOf(session: LaneSession, pending: Commands) {
  const { services, id: lane } = session;
  const marks = new Map(session.tables.map(({ planned, record }) => [planned.id, record.feeds]));
  const messages: { sequence: string; inputs: Input[]; marks: Map<string, Marks>; body: Stowed[] }[] = [];
  let acceptedAt = Math.max(0, ...session.tables.map(({ record }) => record.backlog?.newestAt ?? 0));
  for (const { message, sequence } of pending) {
    if (message.type !== 'batch') break;
    // Producers' clocks differ, and requests overlap. The queue's order is the one that counts.
    acceptedAt = Math.max(message.acceptedAt, acceptedAt + TICK_MS);
    const lines = memoized(async (body: Stowed) => (await fetchText(services, body)).split('\n'));
    const bytes = memoized((body: Stowed) => fetchBytes(services, body));
    const inputs: Input[] = [];
    for (const { line, feed, ...part } of message.parts.filter(({ table }) => marks.has(table))) {
      const { body } = message;
      const reading =
        typeof line === 'number'
          ? { text: async () => (await lines(body))[line] as string }
          : inBulk(async () => (await bytes(body)).subarray(...line));
      let input: Input | undefined = {
        ...part,
        sk: isOwnLane(lane) ? sequence : `${lane}-${sequence}`,
        acceptedAt,
        done: 0,
        ...reading,
      };
      if (feed) input = await unseenPart(marks.get(part.table) as Marks, feed, input);
      if (feed && input) marks.set(part.table, markedAt(marks.get(part.table) as Marks, feed));
      if (input) inputs.push(input);
    }
    messages.push({ sequence, inputs, marks: new Map(marks), body: message.passedOn ? [] : [message.body] });
  }
  return messages;
}

/** A cut-over learns from this whether the source was written after its watermark. */
function changedAfter(table: Table, inputs: Input[]): Delta[] {
  const { record } = table;
  const last = inputs.findLastIndex(({ count }) => count > 0);
  const watermark = newestWatermark([record, record.backlog, ...inputs.slice(0, last)]);
  return last >= 0 && watermark && watermark !== record.changedAfter
    ? about(table, { type: 'changed-after', watermark })
    : [];
}

async function takeBatches(session: LaneSession, pending: Commands): Promise<void> {
  const messages = await inputsOf(session, pending);
  const offered = messages.filter(({ inputs }) => inputs.length > 0);

  /** Uses up the messages before the first of `offered` that is not among the first `count`. */
  async function consume(count: number, taken: Taken) {
    const next = offered[count];
    const used = next ? messages.slice(0, messages.indexOf(next)) : messages;
    const { sequence, marks } = used.at(-1) as (typeof messages)[number];
    const byTable = groupBy(
      used.flatMap(({ inputs }) => inputs),
      ({ table }) => table,
    );
    const deltas = await mapAll(tablesIn(session, [...byTable.keys()]), async (table) => {
      const feeds = marks.get(table.planned.id) as Marks;
      const inputs = byTable.get(table.planned.id) as Input[];
      return [
        ...(await hold(session, table, inputs, taken)),
        ...changedAfter(table, inputs),
        ...(feeds === table.record.feeds ? [] : about(table, { type: 'fed', feeds })),
      ];
    });
    return {
      consumed: [...deltas.flat(), ...endOfWaits(session), { type: 'consumed', sequence } as const],
      through: sequence,
    };
  }

  const holdsNew = holdsNewIn(session);
  const hasWriter = tablesIn(
    session,
    offered.flatMap(({ inputs }) => inputs.map(({ table }) => table)),
  ).some((table) => !holdsNew(table));
  if (hasWriter) {
    await writeInputs(session, { messages: offered.map(({ inputs }) => inputs), areNew: true, consume });
  } else await session.save((await consume(offered.length, {})).consumed);
  const done = messages.filter(({ sequence }) => sequence <= session.state.lastSequence);
  await session.services.blobs.remove(blobsOf(...done.flatMap(({ body }) => body)));
}

/** A wake only starts a run, so it is never pending. */
export const pendingAmong = ({ state }: Lane, deliveries: Commands) =>
  deliveries.filter(({ message, sequence }) => sequence > state.lastSequence && message.type !== 'wake');

/**
 * For a batch behind the lane's hand-over, which its sender sends to the next lane. Were it held here by a writer that
 * died, and the lane closed before it came again, its table would get it twice.
 */
export async function refuse(services: Services, { task }: Lane, { id }: BatchCommand): Promise<void> {
  if (id) await answerSender(services, task, 'refused', id);
}

export async function takeMessages(session: LaneSession, pending: Commands): Promise<void> {
  const [{ message, sequence }] = pending as [Commands[number]];
  if (message.type === 'batch' && session.state.stage === 'open') return takeBatches(session, pending);
  if (message.type === 'batch') await refuse(session.services, session, message);
  const deltas = message.type === 'batch' ? [] : await deltasForCommand(session, message);
  await session.save([...deltas, { type: 'consumed', sequence }]);
}
