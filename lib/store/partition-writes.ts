// The partitions that the log has named, kept until the next look at the catalogue. One that is made, filled and dropped
// between two looks leaves no other trace.
import type { PartitionWrite } from '../model/schema/catalogue.ts';
import type { TaskIdentity } from '../model/stored/keys.ts';
import { collectionOf } from '../model/stored/keys.ts';
import type { Item } from '../model/stored/stored.ts';
import type { Services } from '../ports/services.ts';
import { queryAll } from './paging.ts';

const keyOf = (task: TaskIdentity, { table, partition, transaction }: PartitionWrite) => ({
  pk: collectionOf(task, 'state'),
  sk: `partition#${table}#${partition}#${transaction}`,
});

export async function notePartitionWrites({ items }: Services, task: TaskIdentity, writes: PartitionWrite[]) {
  const all = writes.map((write) => ({ ...write, ...keyOf(task, write) }));
  if (all.length > 0) await items.writeMany({ put: [...new Map(all.map((item) => [item.sk, item])).values()] });
}

export const loadPartitionWrites = ({ items }: Services, task: TaskIdentity): Promise<PartitionWrite[]> =>
  queryAll<Item & PartitionWrite>(items, collectionOf(task, 'state'), { between: ['partition#', 'partition$'] });

export async function forgetPartitionWrites({ items }: Services, task: TaskIdentity, writes: PartitionWrite[]) {
  if (writes.length > 0) await items.writeMany({ remove: writes.map((write) => keyOf(task, write)) });
}
