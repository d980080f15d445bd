// A lane's state and its tables' records move together, without DynamoDB's transactions: one conditional write of the
// lane's item decides, and that item holds the records or points to them.

import { unique } from '../general/collections.ts';
import { Overtaken } from '../model/failures.ts';
import { byRank, isOwnLane, relationsOf } from '../model/relations/relations.ts';
import { TASK_TABLE } from '../model/shaping/planned-table.ts';
import type { Lane, LaneState } from '../model/state/lane.ts';
import { NEW_LANE } from '../model/state/lane.ts';
import type { Table, TableRecord } from '../model/state/table.ts';
import type { Task } from '../model/state/task.ts';
import type { TaskIdentity } from '../model/stored/keys.ts';
import type { Stowed } from '../model/stored/stored.ts';
import { blobsOf } from '../model/stored/stored.ts';
import type { Services } from '../ports/services.ts';
import { stowEffects } from './effects.ts';
import type { LaneItem } from './journals.ts';
import { laneKey, readLanes, stowJournal } from './journals.ts';
import { newRecord, tableKey, tablesAfter } from './tables.ts';
import { loadTask } from './tasks.ts';

export interface StoredLane extends Lane {
  version: number;
  journal?: Stowed;
}

const membersOf = (task: Task, id: string) =>
  [...task.tables, TASK_TABLE].filter((table) => relationsOf(task, table.id).lanes.includes(id));

/** A table that is its own lane shares one item with it, so that a batch costs one write. */
const keyOf = (task: TaskIdentity, id: string) => (isOwnLane(id) ? tableKey : laneKey)(task, id);

/**
 * The lane's `task` is newer than the one given if another writer has saved by a newer one. A writer that read the task
 * while it was paused, stalled through a start, and then read the lane would otherwise undo that start in its tables.
 */
export async function loadLane(services: Services, task: Task, id: string): Promise<StoredLane> {
  const { item, tables } = await readLane(services, task, id);
  const { lastSequence, stage, intent, strikes, healsAt, effects, version = 0, journal } = { ...NEW_LANE, ...item };
  const lane = {
    id,
    task,
    tables,
    state: { lastSequence, stage, intent, strikes, healsAt, effects },
    version,
    journal,
  };
  const isNewer = (stored: { taskVersion?: number } | undefined) => (stored?.taskVersion ?? 0) > task.version;
  if (![item, ...lane.tables.map(({ record }) => record)].some(isNewer)) return lane;
  const current = await loadTask(services, task);
  if (!current) throw new Overtaken();
  return loadLane(services, current, id);
}

async function readLane(services: Services, task: Task, id: string): Promise<{ item?: LaneItem; tables: Table[] }> {
  const members = membersOf(task, id);
  if (isOwnLane(id)) {
    const item = await services.items.get<LaneItem & TableRecord>(keyOf(task, id));
    return { item, tables: members.map((planned) => ({ planned, record: item ?? newRecord(task, planned) })) };
  }
  // The records are read after the item, or an overtaken writer could pair the newest item with older records.
  const lanes = await readLanes(services, task, [id]);
  return { item: lanes[0]?.item, tables: byRank(task, await tablesAfter(services, task, members, lanes)) };
}

/** Fails as `Overtaken` if another writer has changed the lane since `old` was read. */
export async function saveLane(
  services: Services,
  old: StoredLane,
  next: Pick<Lane, 'state' | 'tables'>,
): Promise<StoredLane> {
  const { id, task } = old;
  const version = old.version + 1;
  const stamp = { taskVersion: task.version };
  const isWritten = (table: Table, at: number) => isOwnLane(id) || table !== old.tables[at];
  const tables = next.tables.map((table, at) =>
    isWritten(table, at)
      ? { ...table, record: { ...table.record, ...stamp, version: table.record.version + 1 } }
      : table,
  );
  const records = tables.map(({ record }) => record);
  const isJournaled = !isOwnLane(id) && next.tables.some(isWritten);
  const journal = isJournaled ? await stowJournal(services, task, id, records) : old.journal;
  const state = { ...next.state, effects: await stowEffects(services, task, next.state.effects) };
  const item: LaneItem = {
    ...(isOwnLane(id) && records[0]),
    ...keyOf(task, id),
    ...state,
    ...stamp,
    version,
    journal,
  };
  if (!(await services.items.swap(item))) throw new Overtaken();
  if (isJournaled) await services.blobs.remove(blobsOf(old.journal));
  return { ...old, state, tables, version, journal };
}

/** Those of the tables' lanes that have saved effects, and not yet that they have sent them. */
export async function lanesWithEffects({ items }: Services, task: TaskIdentity, tables: Table[]): Promise<string[]> {
  const records: (TableRecord & Partial<LaneState>)[] = tables.map(({ record }) => record);
  const keys = unique(records.map(({ lane }) => lane).filter((id) => !isOwnLane(id))).map((id) => keyOf(task, id));
  const shared = keys.length > 0 ? await items.getMany<LaneItem>(keys) : [];
  const own = records.filter(({ sk, lane }) => lane === sk);
  return [...own, ...shared].filter(({ effects = [] }) => effects.length > 0).map(({ sk }) => sk);
}

export const lastSequenceOf = async ({ items }: Services, task: TaskIdentity, id: string) =>
  (await items.get<LaneItem>(keyOf(task, id)))?.lastSequence ?? NEW_LANE.lastSequence;

/** Stops a writer whose messages have since been handled by another, before it commits old values. */
export async function fence({ items }: Services, { task, id, version }: StoredLane): Promise<void> {
  if (((await items.get(keyOf(task, id)))?.version ?? 0) !== version) throw new Overtaken();
}
