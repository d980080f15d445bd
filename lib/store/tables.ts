import { relationsOf } from '../model/relations/relations.ts';
import type { PlannedTable } from '../model/shaping/planned-table.ts';
import type { Table, TableRecord } from '../model/state/table.ts';
import { NO_COUNTS, NO_DIRTY_ROWS } from '../model/state/table.ts';
import { NEW_TABLE } from '../model/state/table-status.ts';
import type { Task } from '../model/state/task.ts';
import type { TaskIdentity } from '../model/stored/keys.ts';
import { collectionOf } from '../model/stored/keys.ts';
import type { Services } from '../ports/services.ts';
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

export async function loadTable({ items }: Services, task: Task, planned: PlannedTable): Promise<Table> {
  return { planned, record: (await items.get<TableRecord>(tableKey(task, planned.id))) ?? newRecord(task, planned) };
}

export async function loadTables({ items }: Services, task: Task, wanted: PlannedTable[]): Promise<Table[]> {
  const records =
    wanted.length >= task.tables.length
      ? await queryAll<TableRecord>(items, collectionOf(task, 'tables'))
      : await items.getMany<TableRecord>(wanted.map(({ id }) => tableKey(task, id)));
  const byId = new Map(records.map((record) => [record.sk, record]));
  return wanted.map((planned) => ({ planned, record: byId.get(planned.id) ?? newRecord(task, planned) }));
}
