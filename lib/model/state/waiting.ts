// While a table holds its changes, only what depends on them waits.

import { getOrMake } from '../../general/collections.ts';
import type { Change } from '../changes/change.ts';
import { readsLog } from '../definition/definition.ts';
import type { Relations } from '../relations/relations.ts';
import { cascadingInto, descendantsOf, isOwnLane, reachOf, relationsOf } from '../relations/relations.ts';
import { isTaskTable } from '../shaping/planned-table.ts';
import type { Image, Value } from '../values/image.ts';
import type { Lane } from './lane.ts';
import { tablesIn } from './lane.ts';
import { restingIn } from './stepping-aside.ts';
import { awaitsEmptying, needsSync, syncProgress } from './sync.ts';
import type { Backlog, Table } from './table.ts';
import type { Task } from './task.ts';

/**
 * Whose earlier changes a change must not pass. A table alone in its lane does not read what it holds, so its next change
 * is `unknown` until a lane that it joins has looked.
 */
export type Dependence = 'parents' | 'children' | 'both' | 'unknown';

/** Where a change stands in its lane's order. */
export interface Place {
  at: number;
  /** Within its message. */
  index: number;
  /** In the source's log, where Rowkeeper reads that. */
  position?: string;
}

/** Only a log's positions order the changes of different tables. Those of two Kafka partitions do not. */
export const inLog = ({ definition }: Task, position: string | undefined) =>
  readsLog(definition) ? position : undefined;

/**
 * Changes that came by different lanes may have been accepted against the log's order. A parent's truncate would then
 * wait for its child's, and that for the parent's.
 */
export function isBefore(one: Place, other: Place): boolean {
  const [own, others] = [one.position ?? '', other.position ?? ''];
  if (one.at === other.at && one.index === other.index) return own < others;
  const isEarlier = one.at < other.at || (one.at === other.at && one.index < other.index);
  return isEarlier && !(own && others && own > others);
}

function valueIn({ shape, values }: Image, column: string): Value | undefined {
  const at = shape.columns.findIndex((name) => name.toLowerCase() === column.toLowerCase());
  return at === -1 ? undefined : values[at];
}

export function dependenceOf(change: Change, { referred }: Relations): Dependence {
  // A source empties parent and child together. If the child's truncate waited, its rows would block the parent's for ever.
  if (change.op === 'truncate') return 'children';
  if (change.op === 'delete' || (change.op === 'schema' && change.notice.kind === 'cascaded')) return 'both';
  if (change.op !== 'update') return 'parents';
  const mayRekey = referred.some(({ name, isKey }) => {
    const [old, next] = [change.before && valueIn(change.before, name), valueIn(change, name)];
    return next !== undefined && (old === undefined ? !isKey : old !== next);
  });
  return mayRekey ? 'both' : 'parents';
}

/**
 * The tables whose earlier changes come first. A child's row would miss a held parent, and a parent's delete would
 * cascade over a child whose move to another parent is still held. A held cascade, from however far above, must still
 * find the rows as it found them at the source.
 */
export function dependsOn(task: Task, id: string, dependence: Dependence): string[] {
  if (dependence === 'unknown') return [];
  if (dependence === 'children') return descendantsOf(task, id);
  const parents = [...relationsOf(task, id).parents, ...cascadingInto(task, id)];
  return dependence === 'parents' ? parents : [...parents, ...reachOf(task, id)];
}

/**
 * An input that came by an earlier lane, so that the rest of its request came in other messages. Without a log's
 * positions, a message of several tables is kept as it is, since nothing else tells their order.
 */
export const isShare = ({ id, task }: Lane, sk: string) =>
  !isOwnLane(id) && (isOwnLane(sk) || (readsLog(task.definition) && !sk.startsWith(id)));

/** A log's positions order its shares. Among a request's, parents' rows count as first, and what could act on children as last. */
export function placeOfShare(task: Task, id: string, acceptedAt: number, dependence: Dependence): Place {
  if (readsLog(task.definition)) return { at: Math.floor(acceptedAt), index: 0 };
  const { rank } = relationsOf(task, id);
  return {
    at: Math.floor(acceptedAt),
    index: ['parents', 'unknown'].includes(dependence) ? rank : Number.MAX_SAFE_INTEGER - rank,
  };
}

function placeOfHead(lane: Lane, { planned }: Table, backlog: Backlog): Place {
  const { first, oldestAt: at, index, dependence, position } = backlog;
  return { ...(isShare(lane, first) ? placeOfShare(lane.task, planned.id, at, dependence) : { at, index }), position };
}

/** The place of the first change that the table has yet to write. A table that is being copied holds all. */
export function heldSince(lane: Lane, table: Table): Place | undefined {
  const { backlog, counters } = table.record;
  if (needsSync(table)) return { at: Number.NEGATIVE_INFINITY, index: 0 };
  return backlog && counters.held > 0 ? placeOfHead(lane, table, backlog) : undefined;
}

export const mayWrite = (task: Task, { planned, record: { mode, attemptDue, aside } }: Table) =>
  isTaskTable(planned) ||
  (task.status === 'running' && !aside?.isResting && (mode === 'working' || (mode === 'retrying' && attemptDue)));

export interface Standstills {
  /** It cannot write its next change now. */
  isStuck(table: Table): boolean;
  /** The stuck tables that its next held change must wait for. */
  blockersOf(table: Table): Table[];
}

export function standstillsIn(lane: Lane): Standstills {
  const [known, resting] = [new Map<Table, boolean>(), restingIn(lane)];
  function blockersOf(table: Table): Table[] {
    const {
      planned,
      record: { backlog },
    } = table;
    if (!backlog) return [];
    const own = placeOfHead(lane, table, backlog);
    return tablesIn(lane, dependsOn(lane.task, planned.id, backlog.dependence)).filter((other) => {
      const since = heldSince(lane, other);
      return since !== undefined && isBefore(since, own) && isStuck(other);
    });
  }
  const isStuck = (table: Table): boolean =>
    getOrMake(
      known,
      table,
      () =>
        !mayWrite(lane.task, table) ||
        resting.has(table) ||
        needsSync(table) ||
        table.record.awaitsHalf === true ||
        blockersOf(table).length > 0,
    );
  return { isStuck, blockersOf };
}

function unemptiedBelow(lane: Lane, top: Table): Table[] {
  const found = new Set([top]);
  for (const { planned } of found)
    for (const child of tablesIn(lane, reachOf(lane.task, planned.id)).filter(awaitsEmptying)) found.add(child);
  return [...found].slice(1);
}

/** The tables that must be emptied before this one, or filled before its next page is copied. */
export function syncBlockersOf(lane: Lane, table: Table): Table[] {
  const { task } = lane;
  const { id } = table.planned;
  const progress = syncProgress(task, table);
  if (progress.stage === 'empty')
    return table.planned.resync ? unemptiedBelow(lane, table).filter((child) => !mayWrite(task, child)) : [];
  const { parents, rank } = relationsOf(task, id);
  return tablesIn(lane, parents).filter((parent) => {
    const { stage } = syncProgress(task, parent);
    // A parent cannot be emptied under rows that refer to it. In a cycle, that is all that the first table waits for.
    const isFilledLater = relationsOf(task, parent.planned.id).rank > rank;
    return needsSync(parent) && (isFilledLater ? stage === 'empty' : stage !== 'done');
  });
}

/** Names are stored in the table's item, and a parent can wait for 999 children. */
const MOST_SHOWN = 50;

/** The sources of the tables that it shows as `waitingFor`. */
export function waitingFor(lane: Lane, table: Table, { blockersOf }: Standstills): string[] {
  if (!mayWrite(lane.task, table)) return [];
  const blockers = needsSync(table) ? syncBlockersOf(lane, table) : blockersOf(table);
  return blockers.slice(0, MOST_SHOWN).map(({ planned }) => planned.source);
}
