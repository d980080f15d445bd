// What a dirty row accounts for is no difference.

import { sum } from '../../general/collections.ts';
import { mapAll } from '../../general/concurrency.ts';
import type { RowChange } from '../../model/changes/change.ts';
import type { Table } from '../../model/state/table.ts';
import { dirtyPartition } from '../../model/state/table.ts';
import { dirtyAmong, vacatingKeys } from '../../store/dirty-keys.ts';
import { changeOf, dirtyPages } from '../../store/dirty-rows.ts';
import type { Found } from './compare.ts';
import type { Invocation } from './invocation.ts';
import type { Pair } from './pair.ts';
import { tableOf } from './run.ts';

/** In a table without a key: how many more of each row the target would have if its dirty rows were written. */
async function owedRows(
  { services, task }: Invocation,
  { planned, record }: Table,
  pair: Pair,
): Promise<Map<string, number>> {
  const owed = new Map<string, number>();
  const owe = (ids: string[], amount: number) => {
    for (const id of ids) owed.set(id, (owed.get(id) ?? 0) + amount);
  };
  for await (const page of dirtyPages(services, dirtyPartition(task, record))) {
    const readable = page.filter(({ cause }) => cause !== 'malformed');
    const changes = (await mapAll(readable, (item) => changeOf(services, item, planned))) as RowChange[];
    owe(await pair.source.idsOf(changes.filter(({ op }) => op !== 'delete')), 1);
    owe(await pair.source.idsOf(changes.filter(({ op }) => op === 'delete')), -1);
  }
  return owed;
}

async function undirty(invocation: Invocation, id: string, pair: Pair, found: Found[]): Promise<Found[]> {
  const { services, task } = invocation;
  const [table] = (await invocation.load([id])) as [Table];
  if (found.length === 0 || table.record.counters.dirty === 0) return found;
  if (pair.isBag) {
    const owed = await owedRows(invocation, table, pair);
    return found.flatMap((one) => {
      if (one.kind === 'different') return [one];
      const copies = one.copies - Math.max(0, (owed.get(one.id) ?? 0) * (one.kind === 'missing' ? 1 : -1));
      return copies > 0 ? [{ ...one, copies }] : [];
    });
  }
  const ids = found.map((one) => one.id);
  const [dirty, vacating] = [
    await dirtyAmong(services, task, table.record, ids),
    await vacatingKeys(services, table.record),
  ];
  return found.filter((one) => !dirty.has(one.id) && !vacating.has(one.id));
}

export const copiesIn = (found: Found[]) => sum(found.map(({ copies }) => copies));

export async function withoutDirty(invocation: Invocation, id: string, pair: Pair, found: Found[]): Promise<Found[]> {
  const left = await undirty(invocation, id, pair, found);
  // Its retry may write only a part of the row, so nothing is known of the rest even when it is no longer dirty.
  if (copiesIn(left) < copiesIn(found)) tableOf(invocation.run, id).hadDirty = true;
  return left;
}
