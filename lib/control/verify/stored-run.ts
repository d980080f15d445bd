// A run's place in the state store. Whoever saves it last has it, so of two deliveries of one message, one stops.

import { Overtaken } from '../../model/failures.ts';
import type { TaskIdentity } from '../../model/stored/keys.ts';
import { collectionOf, expiryAfter } from '../../model/stored/keys.ts';
import type { Item, Stowed } from '../../model/stored/stored.ts';
import { blobsOf } from '../../model/stored/stored.ts';
import { QUEUE_RETENTION_DAYS } from '../../model/topology.ts';
import type { Services } from '../../ports/services.ts';
import { ITEM_INLINE_BYTES } from '../../store/documents.ts';
import type { Invocation } from './invocation.ts';

export interface RunItem extends Item {
  version: number;
  /** Of the message that saved it. */
  turn: number;
  savedAt: number;
  /** Missing once it is over. */
  run?: Stowed;
}

const keyOf = (task: TaskIdentity, operation: string) => ({
  pk: collectionOf(task, 'state'),
  sk: `verify#${operation}`,
});

export const loadRunItem = ({ items }: Services, task: TaskIdentity, operation: string) =>
  items.get<RunItem>(keyOf(task, operation));

export async function saveRun(invocation: Invocation, number: number, old: RunItem | undefined): Promise<RunItem> {
  const { services, task, run } = invocation;
  const item: RunItem = {
    ...keyOf(task, run.operation),
    version: (old?.version ?? 0) + 1,
    turn: number,
    savedAt: invocation.now,
    run: run.stage.name === 'over' ? undefined : await invocation.stow(run, ITEM_INLINE_BYTES),
    expiresAt: expiryAfter(invocation.now, QUEUE_RETENTION_DAYS + 1),
  };
  if (!(await services.items.swap(item))) throw new Overtaken();
  await services.blobs.remove(blobsOf(old?.run, ...invocation.spent.splice(0)));
  return item;
}
