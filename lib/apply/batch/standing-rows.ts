// Looks up the dirty rows that a batch meets. The index spares clean keys any read.

import { mapAll } from '../../general/concurrency.ts';
import { digest } from '../../general/text.ts';
import type { Table } from '../../model/state/table.ts';

import { openIndex } from '../../store/dirty-index.ts';
import type { DirtyChange } from '../../store/dirty-rows.ts';
import { changeOf, getDirtyItems, markOf } from '../../store/dirty-rows.ts';
import type { LaneSession } from '../lane/session.ts';
import type { Entry } from '../rows/entries.ts';

/** Links each key's first entry to its dirty row. Answers the dirty changes that later entries build on. */
export async function findDirty(
  { services, task }: LaneSession,
  { planned, record }: Table,
  entries: Entry[],
): Promise<Map<string, DirtyChange>> {
  const earlier = new Map<string, DirtyChange>();
  if (record.counters.dirty === 0) return earlier;
  const mayBeDirty = await openIndex(services, record.index);
  const firstOf = new Map<string, Entry>();
  for (const entry of entries) {
    if (entry.alias && !firstOf.has(entry.alias) && mayBeDirty(entry.alias)) firstOf.set(entry.alias, entry);
    if (mayBeDirty(entry.key) && !firstOf.has(entry.key)) firstOf.set(entry.key, entry);
  }
  if (firstOf.size === 0) return earlier;

  const bySortKey = new Map([...firstOf].map(([key, entry]) => [digest(key), entry]));
  const items = (await getDirtyItems(services, task, record, [...bySortKey.keys()])).sort(
    (a, b) => a.sequence - b.sequence,
  );
  const moved = new Set(entries.map(({ movedFrom }) => movedFrom));
  const isBuiltOn = (entry: Entry) => entry.change.op === 'update' || moved.has(entry);
  const changes = await mapAll(items, (item) =>
    isBuiltOn(bySortKey.get(item.sk) as Entry) ? changeOf(services, item, planned) : undefined,
  );
  for (const [at, item] of items.entries()) {
    const entry = bySortKey.get(item.sk) as Entry;
    entry.replaces = [...(entry.replaces ?? []), markOf(item)];
    if (changes[at]) earlier.set(entry.key, changes[at]);
  }
  return earlier;
}
