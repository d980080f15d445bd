// A lane is the tables that are written together: one FIFO group, one writer, one order.

import { getOrMake, unique } from '../../general/collections.ts';
import { familyOf, laneOf, relationsOf } from '../relations/relations.ts';
import type { Stowed } from '../stored/stored.ts';
import type { Value } from '../values/image.ts';
import type { Effect } from './effects.ts';
import type { Table } from './table.ts';
import type { Task } from './task.ts';

/** Lets whoever comes after a crash learn whether the target committed. */
export type Receipt =
  | { kind: 'committed' }
  | { kind: 'transaction'; id: string }
  /** The digest of a key's rows, which was another before the transaction. They are in `book`, or else in the table's target. */
  | { kind: 'witness'; table: string; book?: string; by: string[]; values: Value[]; columns: string[]; digest: string }
  /** These tables have no rows. If they had none before either, the transaction made no difference. */
  | { kind: 'emptied'; tables: string[] }
  /** There is no telling, so the document has the writes. `held` of them are in that counter. */
  | { kind: 'none'; held: number; since: number };

/** What a target transaction came to, recorded before it is stored. */
export interface Intent {
  document: Stowed;
  receipt: Receipt;
  /** The last message that it took changes from. */
  through: string;
}

export interface LaneState {
  /** The last message that has taken effect. */
  lastSequence: string;
  /** `closing` once its hand-over has come; `closed` once its tables may go to their next lanes. */
  stage: 'open' | 'closing' | 'closed';
  intent: Intent | null;
  /** Runs of the writer that began and did not end. */
  strikes: number;
  /** When each tier of quiet retries is next due. */
  healsAt: number[];
  effects: Effect[];
}

export const NEW_LANE: LaneState = {
  lastSequence: '',
  stage: 'open',
  intent: null,
  strikes: 0,
  healsAt: [],
  effects: [],
};

export interface Lane {
  id: string;
  task: Task;
  state: LaneState;
  /** By rank. Never changed in place. */
  tables: Table[];
}

const places = new WeakMap<Table[], Map<string, number>>();

const placesIn = (tables: Table[]) =>
  getOrMake(places, tables, () => new Map(tables.map(({ planned }, at) => [planned.id, at])));

export const tableIn = ({ tables }: Pick<Lane, 'tables'>, id: string): Table | undefined =>
  tables[placesIn(tables).get(id) ?? -1];

/** In the lane's order. */
export function tablesIn({ tables }: Pick<Lane, 'tables'>, ids: string[]): Table[] {
  if (ids.length === 0) return [];
  const known = placesIn(tables);
  return unique(ids)
    .flatMap((id) => known.get(id) ?? [])
    .sort((a, b) => a - b)
    .map((at) => tables[at] as Table);
}

export const idsOf = (tables: Table[]) => tables.map(({ planned }) => planned.id);

/** Its tables have new lanes, which will merge what this one holds for them. */
export const isRetiring = ({ id, task, tables: [first] }: Lane) =>
  first !== undefined && laneOf(task, first.planned.id) !== id;

/** Its families of tables have nothing to do with each other, so none may wait for another. */
export const isSharedLane = ({ id, task, tables: [first] }: Lane) =>
  first !== undefined &&
  relationsOf(task, first.planned.id).sharesLane === true &&
  laneOf(task, first.planned.id) === id;

/** The tables that would be in this one's lane if none were shared for speed. */
export const familyIn = (lane: Lane, { planned }: Pick<Table, 'planned'>) =>
  isSharedLane(lane) ? tablesIn(lane, familyOf(lane.task, planned.id)) : lane.tables;

/** The same for several tables, with each family once. */
export function familiesIn(lane: Lane, tables: Table[]): Table[][] {
  const seen = new Set<Table>();
  return tables.flatMap((table) => {
    if (seen.has(table)) return [];
    const family = familyIn(lane, table);
    for (const member of family) seen.add(member);
    return [family];
  });
}
