import { unique } from '../general/collections.ts';
import { mapAll } from '../general/concurrency.ts';
import { Overtaken } from '../model/failures.ts';
import { isOwnLane, laneOf, relationsOf } from '../model/relations/relations.ts';
import type { PlannedTable } from '../model/shaping/planned-table.ts';
import type { Lane } from '../model/state/lane.ts';
import type { Table, TableRecord } from '../model/state/table.ts';
import { NO_COUNTS, NO_DIRTY_ROWS } from '../model/state/table.ts';
import { NEW_TABLE } from '../model/state/table-status.ts';
import type { Task } from '../model/state/task.ts';
import type { TaskIdentity } from '../model/stored/keys.ts';
import { collectionOf } from '../model/stored/keys.ts';
import type { Services } from '../ports/services.ts';
import type { Journal, JournaledLane } from './journals.ts';
import { readLanes } from './journals.ts';
import { queryAll } from './paging.ts';

export const tableKey = (task: TaskIdentity, id: string) => ({ pk: collectionOf(task, 'tables'), sk: id });

export function newRecord(task: Task, { id, sync }: PlannedTable): TableRecord {
  return {
    ...tableKey(task, id),
    ...NEW_TABLE,
    ...NO_DIRTY_ROWS,
    seen: { starts: task.starts, restarts: task.restarts, sync },
    version: 0,
    lane: relationsOf(task, id).lanes[0] as string,
    counters: NO_COUNTS,
    feeds: {},
    batches: 0,
    backlog: null,
    waitingFor: [],
    watermark: '',
    generation: 0,
    dirtySequence: 0,
    keyColumns: [],
    jobs: [],
    syncedFor: 0,
    syncedAt: null,
    sync: null,
    needsRefresh: false,
    drift: null,
    verifiedAt: null,
    lastReadAt: null,
  };
}

async function storedRecords({ items }: Services, task: Task, wanted: PlannedTable[]): Promise<TableRecord[]> {
  const [only] = wanted;
  const records =
    wanted.length > 1 && wanted.length >= task.tables.length
      ? await queryAll<TableRecord>(items, collectionOf(task, 'tables'))
      : only && wanted.length === 1
        ? [await items.get<TableRecord>(tableKey(task, only.id))]
        : await items.getMany<TableRecord>(wanted.map(({ id }) => tableKey(task, id)));
  const byId = new Map(records.map((record) => [record?.sk, record]));
  return wanted.map((planned) => byId.get(planned.id) ?? newRecord(task, planned));
}

const sharedAmong = (lanes: string[]) => unique(lanes).filter((lane) => !isOwnLane(lane));

/** `lanes` have been read already. */
export async function tablesAfter(
  services: Services,
  task: Task,
  wanted: PlannedTable[],
  lanes: JournaledLane[],
): Promise<Table[]> {
  // No table leaves a lane before it is closed, so until then the items need not be read.
  const records: Journal = new Map(lanes.flatMap(({ item, journal }) => (item.stage === 'closed' ? [] : [...journal])));
  const stored = await storedRecords(
    services,
    task,
    wanted.filter(({ id }) => !records.has(id)),
  );
  const named = await readLanes(services, task, sharedAmong(stored.map(({ lane }) => lane)));
  const journals = new Map(named.map(({ item, journal }) => [item.sk, journal]));
  for (const record of stored) records.set(record.sk, journals.get(record.lane)?.get(record.sk) ?? record);
  return wanted.map((planned) => ({ planned, record: records.get(planned.id) as TableRecord }));
}

export async function loadTables(services: Services, task: Task, wanted: PlannedTable[]): Promise<Table[]> {
  const lanes = await readLanes(services, task, sharedAmong(wanted.map(({ id }) => laneOf(task, id))));
  return tablesAfter(services, task, wanted, lanes);
}

export const loadTable = async (services: Services, task: Task, planned: PlannedTable) =>
  (await loadTables(services, task, [planned]))[0] as Table;

/** Sends the tables that are still in a closed lane on to their next. Fails as `Overtaken` if another writer is at it too. */
export async function moveTables(services: Services, lane: Lane, nextOf: (table: Table) => string): Promise<void> {
  const { id, task } = lane;
  const tables = lane.tables.filter(({ record }) => record.lane === id);
  const stored = isOwnLane(id)
    ? tables.map(({ record }) => record)
    : await storedRecords(
        services,
        task,
        tables.map(({ planned }) => planned),
      );
  await mapAll(tables.entries(), async ([at, table]) => {
    const { lane: present, version } = stored[at] as TableRecord;
    if (present === id && !(await services.items.swap({ ...table.record, lane: nextOf(table), version: version + 1 })))
      throw new Overtaken();
  });
}
