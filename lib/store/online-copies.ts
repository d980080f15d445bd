// What an online schema tool has done to its copy of a table.

import type { SchemaNotice } from '../model/schema/structure.ts';
import { tablePrefix } from '../model/state/table.ts';
import type { Task } from '../model/state/task.ts';
import { collectionOf } from '../model/stored/keys.ts';
import type { Item, Stowed } from '../model/stored/stored.ts';
import type { Services } from '../ports/services.ts';
import { stow, unstow } from './documents.ts';

export interface Copy {
  name: string;
  /** Its creation was seen, and so was all that was done to it. */
  isKnown: boolean;
  /** Each statement's notices. */
  statements: SchemaNotice[][];
  /** It is kept, since a feed may bring the swap again. */
  isSwapped?: true;
}

const keyOf = (task: Task, table: string) => ({ pk: collectionOf(task, 'state'), sk: `online-copy#${table}` });

export async function loadCopy(services: Services, task: Task, table: string): Promise<Copy | undefined> {
  const item = await services.items.get<Item & { body: Stowed }>(keyOf(task, table));
  return item && (await unstow<{ copy?: Copy }>(services, item.body)).copy;
}

export async function storeCopy(services: Services, task: Task, table: string, copy: Copy | undefined): Promise<void> {
  const body = await stow(services, { copy }, `${tablePrefix(task, table)}online-copy`, 100_000);
  await services.items.put({ ...keyOf(task, table), body });
}
