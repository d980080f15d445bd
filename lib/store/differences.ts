// The differences that a verify keeps, many to an item.
import { chunksByWeight } from '../general/collections.ts';
import { shorten } from '../general/text.ts';
import type { Difference } from '../model/state/verification.ts';
import type { TaskIdentity } from '../model/stored/keys.ts';
import { collectionOf, expiryAfter, sortable } from '../model/stored/keys.ts';
import type { Item } from '../model/stored/stored.ts';
import type { Services } from '../ports/services.ts';

const KEPT_DAYS = 30;
const ITEM_BYTES = 100_000;
/** A table without a key has its whole rows here. */
const KEY_CHARACTERS = 8000;

/** `sk` ends in the place of its last difference, so that the item which holds a place is the first from there on. */
interface DifferencesItem extends Item {
  first: number;
  differences: string;
}

const sortKey = (operation: string, place: number) => `${operation}#${sortable(place)}`;

function shortened(difference: Difference): Difference {
  const cells = Object.entries(difference.key);
  const most = Math.ceil(KEY_CHARACTERS / cells.length);
  return {
    ...difference,
    key: Object.fromEntries(cells.map(([name, value]) => [name, value && shorten(value, most)])),
  };
}

/** `first` counts those that the operation has kept so far. Safe to repeat. */
export function keepDifferences(
  { items, clock }: Services,
  task: TaskIdentity,
  operation: string,
  first: number,
  differences: Difference[],
): Promise<void> {
  const groups = chunksByWeight(differences.map(shortened), ITEM_BYTES, (one) =>
    Buffer.byteLength(JSON.stringify(one)),
  );
  let next = first;
  const put = groups.map((group): DifferencesItem => {
    next += group.length;
    return {
      pk: collectionOf(task, 'differences'),
      sk: sortKey(operation, next - 1),
      first: next - group.length,
      differences: JSON.stringify(group),
      expiresAt: expiryAfter(clock.now(), KEPT_DAYS),
    };
  });
  return items.writeMany({ put });
}

/** Up to `limit` from the place `from` on, and the place at which more follow. */
export async function listDifferences(
  { items }: Services,
  task: TaskIdentity,
  operation: string,
  { from, limit }: { from: number; limit: number },
): Promise<{ differences: Difference[]; next?: number }> {
  const between: [string, string] = [sortKey(operation, from), `${operation}#~`];
  const page = await items.query<DifferencesItem>(collectionOf(task, 'differences'), { between, limit: 8 });
  const found = page.items.flatMap((item) =>
    (JSON.parse(item.differences) as Difference[]).slice(Math.max(0, from - item.first)),
  );
  const differences = found.slice(0, limit);
  const hasMore = found.length > limit || page.next !== undefined;
  return { differences, next: hasMore ? from + differences.length : undefined };
}
