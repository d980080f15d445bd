// A lane's state and its tables' records move together, without DynamoDB's transactions. One conditional write of the
// lane's item decides; it carries the changed records as a journal, which whoever comes next can write out.

import { unique } from '../general/collections.ts';
import { mapAll } from '../general/concurrency.ts';
import { Overtaken } from '../model/failures.ts';
import { byRank, isOwnLane, relationsOf } from '../model/relations/relations.ts';
import { TASK_TABLE } from '../model/shaping/planned-table.ts';
import type { Lane, LaneState } from '../model/state/lane.ts';
import { NEW_LANE } from '../model/state/lane.ts';
import type { Table, TableRecord } from '../model/state/table.ts';
import { tablePrefix } from '../model/state/table.ts';
import type { Task } from '../model/state/task.ts';
import type { TaskIdentity } from '../model/stored/keys.ts';
import { collectionOf } from '../model/stored/keys.ts';
import type { Item, Stowed } from '../model/stored/stored.ts';
import { blobsOf } from '../model/stored/stored.ts';
import type { Services } from '../ports/services.ts';
import { stow, unstow } from './documents.ts';
import { stowEffects } from './effects.ts';
import { loadTables, newRecord, tableKey } from './tables.ts';
import { loadTask } from './tasks.ts';

/** On a lane's item and its tables' records: the version of the task by which they were last saved. */
interface Stamped extends Item {
  taskVersion?: number;
}

interface LaneItem extends Stamped, LaneState {
  version: number;
  journal?: Stowed;
}

export interface StoredLane extends Lane {
  version: number;
  journal?: Stowed;
}

const membersOf = (task: Task, id: string) =>
  [...task.tables, TASK_TABLE].filter((table) => relationsOf(task, table.id).lanes.includes(id));

/** A table that is its own lane shares one item with it, so that a batch costs one write. */
const keyOf = (task: TaskIdentity, id: string) =>
  isOwnLane(id) ? tableKey(task, id) : { pk: collectionOf(task, 'state'), sk: id };

const writeOut = ({ items }: Services, records: TableRecord[]) => mapAll(records, (record) => items.swap(record));

/**
 * The lane's `task` is newer than the one given if another writer has saved by a newer one. A writer that read the task
 * while it was paused, stalled through a start, and then read the lane would otherwise undo that start in its tables.
 */
export async function loadLane(services: Services, task: Task, id: string): Promise<StoredLane> {
  const item = await services.items.get<LaneItem>(keyOf(task, id));
  const lane = await laneOfItem(services, task, id, item);
  const isNewer = (stored: Stamped | undefined) => (stored?.taskVersion ?? 0) > task.version;
  if (![item, ...lane.tables.map(({ record }) => record)].some(isNewer)) return lane;
  const current = await loadTask(services, task);
  if (!current) throw new Overtaken();
  return loadLane(services, current, id);
}

async function laneOfItem(services: Services, task: Task, id: string, item: LaneItem | undefined): Promise<StoredLane> {
  const members = membersOf(task, id);
  const { lastSequence, stage, intent, strikes, healsAt, effects, version = 0, journal } = { ...NEW_LANE, ...item };
  const lane = { id, task, state: { lastSequence, stage, intent, strikes, healsAt, effects }, version, journal };
  if (isOwnLane(id))
    return {
      ...lane,
      tables: members.map((planned) => ({
        planned,
        record: (item as TableRecord | undefined) ?? newRecord(task, planned),
      })),
    };
  // The records are read after the item, or an overtaken writer could pair the newest item with older records.
  const stored = byRank(task, await loadTables(services, task, members));
  const journaled = new Map(
    (journal ? await unstow<TableRecord[]>(services, journal, 'journal') : []).map((record) => [record.sk, record]),
  );
  const tables = stored.map((table) => {
    const record = journaled.get(table.planned.id);
    return record && record.version > table.record.version ? { ...table, record } : table;
  });
  await writeOut(
    services,
    tables.filter((table, at) => table !== stored[at]).map(({ record }) => record),
  );
  return { ...lane, tables };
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
  const records = tables.filter((table, at) => table !== next.tables[at]).map(({ record }) => record);
  const isJournaled = !isOwnLane(id) && records.length > 0;
  const journal = isJournaled
    ? await stow(services, records, `${tablePrefix(task, id)}journals/${services.newId()}`, 16 * 1024)
    : undefined;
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
  if (isJournaled) await writeOut(services, records);
  await services.blobs.remove(blobsOf(old.journal));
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
