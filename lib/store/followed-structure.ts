// What the last look at a task's structure saw, and what Rowkeeper still owes its target.

import { exactAddressOf } from '../model/definition/address.ts';
import type { Definition } from '../model/definition/definition.ts';
import { Overtaken } from '../model/failures.ts';
import type { TaskIdentity } from '../model/stored/keys.ts';
import { blobPrefixOf, collectionOf } from '../model/stored/keys.ts';
import type { Item, Stowed } from '../model/stored/stored.ts';
import { blobsOf } from '../model/stored/stored.ts';
import type { Followed } from '../model/structure/following.ts';
import { withLoosenedAt } from '../model/structure/following.ts';
import type { Services } from '../ports/services.ts';
import { stow, unstowCached } from './documents.ts';
import { sendRetry } from './send.ts';

/** Longer than any function that could still be about to read the document before. */
const OLD_DOCUMENT_SECONDS = 900;
const ROUNDS = 10;

interface FollowedItem extends Item {
  version: number;
  /** Of the target. What was created in one database says nothing of another. */
  address: string;
  body: Stowed;
}

type Owner = TaskIdentity & { definition: Definition };

const keyOf = (task: TaskIdentity) => ({ pk: collectionOf(task, 'state'), sk: 'followed-structure' });

async function load(services: Services, task: Owner) {
  const item = await services.items.get<FollowedItem>(keyOf(task));
  const isCurrent = item?.address === exactAddressOf(task.definition.target);
  return { item, followed: isCurrent ? await unstowCached<Followed>(services, item.body) : undefined };
}

const isSame = (one: Followed, other: Followed | undefined) =>
  JSON.stringify([one.tables, one.known]) === JSON.stringify([other?.tables, other?.known]);

export const loadFollowed = async (services: Services, task: Owner) => (await load(services, task)).followed;

/** `change` runs again if someone else has stored theirs meanwhile, so that an older look never follows a newer one. */
export async function changeFollowed(
  services: Services,
  task: Owner,
  change: (old: Followed | undefined) => Promise<Followed | undefined> | Followed | undefined,
): Promise<Followed | undefined> {
  for (let round = 0; round < ROUNDS; round++) {
    const { item, followed } = await load(services, task);
    const changed = await change(followed);
    if (!changed || isSame(changed, followed)) return followed;
    const next = withLoosenedAt(followed, changed, services.clock.now());
    const body = await stow(services, next, `${blobPrefixOf(task)}structure/${services.newId()}`, 2048);
    const address = exactAddressOf(task.definition.target);
    const isStored = await services.items.swap({ ...keyOf(task), version: (item?.version ?? 0) + 1, address, body });
    const blobs = blobsOf(isStored ? item?.body : body);
    if (blobs.length > 0) await sendRetry(services, { type: 'purge', garbage: { blobs } }, OLD_DOCUMENT_SECONDS);
    if (isStored) return next;
  }
  throw new Overtaken();
}
