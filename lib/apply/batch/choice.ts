// Chooses the changes of the next target transaction, from a lane's inputs in the order they were accepted.

import { groupBy } from '../../general/collections.ts';
import { mapAll } from '../../general/concurrency.ts';
import type { Change } from '../../model/changes/change.ts';
import { areHalves, isCounted } from '../../model/changes/change.ts';
import { readsLog } from '../../model/definition/definition.ts';
import { relationsOf } from '../../model/relations/relations.ts';
import type { Delta } from '../../model/state/deltas.ts';
import type { Lane } from '../../model/state/lane.ts';
import { idsOf } from '../../model/state/lane.ts';
import { holdsNewIn } from '../../model/state/next-step.ts';
import type { Place } from '../../model/state/waiting.ts';
import {
  dependenceOf,
  dependsOn,
  heldSince,
  inLog,
  isBefore,
  isShare,
  placeOfShare,
  standstillsIn,
} from '../../model/state/waiting.ts';
import type { Batch } from '../../store/batches.ts';
import type { Input, Taken } from '../lane/backlog.ts';
import { batchOf } from '../lane/backlog.ts';
import type { LaneSession } from '../lane/session.ts';
import { reunited } from './reunite.ts';

/** Bounds a merged batch, and with it the writer's memory and the length of its transaction. */
const MERGED = { rows: 100_000, size: 6_000_000 };

export interface Offer {
  /** Each as its tables' inputs. */
  messages: Input[][];
  /** They come from the queue. */
  areNew: boolean;
  /** Answers the deltas that move the lane past what it took of so many messages, and the last of the queue's among those. */
  consume(messages: number, taken: Taken): Promise<{ consumed: Delta[]; through?: string }>;
}

export interface Choice {
  /** In order, with each one's table beside it. */
  changes: Change[];
  tables: string[];
  /** The messages that it drew on, each as its inputs, with the number of changes chosen before it. */
  messages: { inputs: Input[]; start: number }[];
}

/** Inputs that were held in different lanes have only their times in common. Among equals, parents come first. */
export function inMessages(lane: Lane, inputs: Input[]): Input[][] {
  const rankOf = ({ table }: Input) => relationsOf(lane.task, table).rank;
  const sorted = inputs.toSorted((a, b) => a.acceptedAt - b.acceptedAt || rankOf(a) - rankOf(b));
  const messageOf = ({ sk, acceptedAt }: Input) =>
    isShare(lane, sk) ? `share ${Math.floor(acceptedAt)}` : `${sk} ${acceptedAt}`;
  return [...groupBy(sorted, messageOf).values()];
}

/** As many of the messages, from the first on, as can be written together. */
export function mergeable({ mayMerge }: LaneSession, messages: Input[][], most = MERGED): Input[][] {
  let [rows, size] = [0, 0];
  const end = messages.findIndex((inputs, at) => {
    for (const input of inputs) [rows, size] = [rows + input.length - input.done, size + input.size];
    return at > 0 && !(mayMerge && rows <= most.rows && size <= most.size);
  });
  return end === -1 ? messages : messages.slice(0, end);
}

/** Calls `visit` for the changes that one message has left, in their order. */
function interleave(
  { task }: Lane,
  inputs: Input[],
  batches: Batch[],
  visit: (table: string, change: Change, index: number, position?: string) => void,
): void {
  if (inputs.some(({ sk }) => sk !== inputs[0]?.sk)) {
    const shares = [...reunited(inputs, batches, (table) => relationsOf(task, table).rank)];
    for (const [index, { table, change, position }] of shares.entries()) visit(table, change, index, position);
    return;
  }
  const owners: number[] = [];
  for (const [owner, { done, length }] of inputs.entries()) {
    const indexes = batches[owner]?.indexes;
    for (let at = done; at < length; at++) owners[indexes?.[at] ?? at] = owner;
  }
  const next = inputs.map(({ done }) => done);
  // It passes over the gaps that other tables' changes leave.
  owners.forEach((owner, index) => {
    const at = next[owner] as number;
    next[owner] = at + 1;
    const { changes, positions } = batches[owner] as Batch;
    visit((inputs[owner] as Input).table, changes[at] as Change, index, positions?.[at]);
  });
}

export const isStuckIn = (lane: Lane, areNew: boolean) => (areNew ? holdsNewIn(lane) : standstillsIn(lane).isStuck);

/** Leaves out the changes of tables that cannot write, and all that depends on those. */
export async function choose(session: LaneSession, messages: Input[][], areNew: boolean): Promise<Choice> {
  const { task } = session;
  const stuck = session.tables.filter(isStuckIn(session, areNew));
  const stopped = new Set(idsOf(stuck));
  const holding = new Map(
    stuck.flatMap((table) => {
      const since = heldSince(session, table);
      return since ? [[table.planned.id, since]] : [];
    }),
  );
  const choice: Choice = { changes: [], tables: [], messages: [] };
  const mustWait = (table: string, change: Change, place: Place) =>
    dependsOn(task, table, dependenceOf(change, relationsOf(task, table))).some(
      (other) => holding.has(other) && isBefore(holding.get(other) as Place, place),
    );
  const isNeeded = ({ table }: Input) => !holding.has(table);
  await mapAll(messages.flat().filter(isNeeded), (input) => batchOf(session, input));
  for (const all of messages) {
    const inputs = all.filter(isNeeded);
    const { sk, acceptedAt: at } = all[0] as Input;
    const placeOf = (table: string, change: Change, index: number, position?: string): Place => ({
      ...(isShare(session, sk)
        ? placeOfShare(task, table, at, dependenceOf(change, relationsOf(task, table)))
        : { at, index }),
      position: inLog(task, position),
    });
    choice.messages.push({ inputs: all, start: choice.changes.length });
    const batches = await Promise.all(inputs.map((input) => batchOf(session, input)));
    interleave(session, inputs, batches, (table, change, index, position) => {
      const place = stopped.size > 0 && placeOf(table, change, index, position);
      if (place && (stopped.has(table) || mustWait(table, change, place))) {
        stopped.add(table);
        if (isCounted(change) && !holding.has(table)) holding.set(table, place);
        return;
      }
      choice.changes.push(change);
      choice.tables.push(table);
    });
  }
  return choice;
}

export const cutAt = ({ changes, tables, messages }: Choice, end: number): Choice => ({
  changes: changes.slice(0, end),
  tables: tables.slice(0, end),
  messages: end >= changes.length ? messages : messages.filter(({ start }, at) => at === 0 || start < end),
});

const isOneTransaction = (one: Change | undefined, other: Change | undefined) =>
  one?.transaction !== undefined && one.transaction.id === other?.transaction?.id;

/** Cuts before the source transaction that the change at `end` is in, or else as `otherwise` says. */
export function cutWhole({ task }: Lane, choice: Choice, end: number, otherwise: 'inside' | 'after'): Choice {
  const { changes } = choice;
  if (!readsLog(task.definition)) {
    const next = changes.findIndex((change, at) => at >= end && isCounted(change));
    return cutAt(choice, areHalves(changes.slice(0, end).findLast(isCounted), changes[next]) ? next + 1 : end);
  }
  let place = end;
  while (place > 0 && isOneTransaction(changes[place - 1], changes[end])) place--;
  if (place > 0 || otherwise === 'inside') return cutAt(choice, place || end);
  for (place = end; place < changes.length && isOneTransaction(changes[place], changes[end]); ) place++;
  return cutAt(choice, place);
}

/**
 * A notice is applied before the transaction begins, so it must be its table's first change. Truncates stand by
 * themselves, unless all is one transaction of the source's log.
 */
export function upToBarrier(session: LaneSession, choice: Choice): Choice {
  const { changes, tables } = choice;
  if (!changes.some(({ op }) => op === 'schema' || op === 'truncate')) return choice;
  const mayMix = session.mayMixTruncates && readsLog(session.task.definition);
  const begun = new Set<string>();
  const first: { row?: Change; truncate?: Change } = {};
  const end = changes.findIndex((change, at) => {
    const table = tables[at] as string;
    if (change.op === 'watermark') return false;
    if (change.op === 'schema' && change.notice.kind !== 'cascaded') return begun.size === begun.add(table).size;
    const [own, other] = change.op === 'truncate' ? (['truncate', 'row'] as const) : (['row', 'truncate'] as const);
    begun.add(table);
    first[own] ??= change;
    return (
      first[other] !== undefined &&
      !(mayMix && isOneTransaction(first[other], change) && isOneTransaction(first[own], change))
    );
  });
  return end === -1 ? choice : cutWhole(session, choice, end, 'inside');
}

export function takenBy({ changes, tables }: Pick<Choice, 'changes' | 'tables'>): Taken {
  const taken: Taken = {};
  for (const [at, change] of changes.entries()) {
    const table = tables[at] as string;
    taken[table] ??= { length: 0, count: 0 };
    taken[table].length++;
    if (isCounted(change)) taken[table].count++;
  }
  return taken;
}
