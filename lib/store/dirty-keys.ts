// Which of a table's keys a dirty row accounts for. The index spares clean keys any read.

import { sum } from '../general/collections.ts';
import { mapAll } from '../general/concurrency.ts';
import { digest } from '../general/text.ts';
import type { RowChange } from '../model/changes/change.ts';
import type { Table, TableRecord } from '../model/state/table.ts';
import { dirtyPartition } from '../model/state/table.ts';
import type { TaskIdentity } from '../model/stored/keys.ts';
import type { Services } from '../ports/services.ts';
import { openIndex } from './dirty-index.ts';
import type { DirtyItem } from './dirty-rows.ts';
import { changeOf, dirtyPages, getDirtyItems } from './dirty-rows.ts';
import { cached, unstowCached } from './documents.ts';

export async function dirtyAmong(
  services: Services,
  task: TaskIdentity,
  record: TableRecord,
  keys: string[],
): Promise<Set<string>> {
  if (record.counters.dirty === 0) return new Set();
  const suspects = new Map(keys.filter(await openIndex(services, record.index)).map((key) => [digest(key), key]));
  return new Set(
    (await getDirtyItems(services, task, record, [...suspects.keys()])).map(({ sk }) => suspects.get(sk) as string),
  );
}

export const vacatingKeys = async (services: Services, { vacating }: TableRecord) =>
  new Set(vacating ? await unstowCached<string[]>(services, vacating) : []);

/** All of the table's dirty rows that can be read, oldest first. They are read again only once they have changed. */
export function dirtyChangesOf(
  services: Services,
  task: TaskIdentity,
  { planned, record }: Table,
): Promise<RowChange[]> {
  const partition = dirtyPartition(task, record);
  return cached(services, `${partition} ${record.dirtyRevision}`, async () => {
    const items: DirtyItem[] = [];
    for await (const page of record.counters.dirty > 0 ? dirtyPages(services, partition) : [])
      items.push(...page.filter(({ cause }) => cause !== 'malformed'));
    items.sort((a, b) => a.sequence - b.sequence);
    const changes = await mapAll(items, (item) => changeOf(services, item, planned));
    return [changes as RowChange[], sum(items.map(({ size }) => size))];
  });
}
