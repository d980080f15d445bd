import { Overtaken } from '../model/failures.ts';
import type { Item, ItemKey } from '../model/stored/stored.ts';
import type { Services } from '../ports/services.ts';

const ROUNDS = 40;

export type Versioned<Fields> = Fields & Item & { version: number };

/** Changes an item that others change too. `change` may run again, and answers undefined to leave the item alone. */
export async function updateItem<Fields extends object>(
  { items }: Services,
  key: ItemKey,
  change: (stored: Fields | undefined) => Fields | undefined,
): Promise<Versioned<Fields> | undefined> {
  for (let round = 0; round < ROUNDS; round++) {
    const stored = await items.get<Versioned<Fields>>(key);
    const changed = change(stored);
    if (!changed) return stored;
    const next = { ...changed, pk: key.pk, sk: key.sk, version: (stored?.version ?? 0) + 1 };
    if (await items.swap(next)) return next;
  }
  throw new Overtaken();
}
