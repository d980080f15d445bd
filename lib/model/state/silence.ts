import { isDatabase, readsLog } from '../definition/definition.ts';
import { needsSync } from './sync.ts';
import type { Table } from './table.ts';
import type { Task } from './task.ts';

const hasHadChange = (table: Table) => {
  const { counters, lastReadAt, syncedAt } = table.record;
  return counters.held > 0 || (!needsSync(table) && (lastReadAt ?? 0) > (syncedAt ?? 0));
};

/** Whoever expected Rowkeeper to follow the database by itself would otherwise see a healthy task, and a copy that ages. */
export function silenceNotices({ definition, status }: Task, tables: Table[]): string[] {
  const { source } = definition;
  if (
    !isDatabase(source) ||
    readsLog(definition) ||
    status === 'ready' ||
    status === 'finished' ||
    tables.some(hasHadChange)
  )
    return [];
  const log = source.type === 'mysql' ? 'binlog' : 'logical';
  return [
    `This task has had no change. With "changes": "push", it waits for a producer to send them. To have Rowkeeper read them from the source, set "changes" to "${log}".`,
  ];
}
