// Which of a table's keys a dirty row accounts for. The index spares clean keys any read.

import { digest } from '../general/text.ts';
import type { TableRecord } from '../model/state/table.ts';
import type { TaskIdentity } from '../model/stored/keys.ts';
import type { Services } from '../ports/services.ts';
import { openIndex } from './dirty-index.ts';
import { getDirtyItems } from './dirty-rows.ts';
import { unstowCached } from './documents.ts';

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
