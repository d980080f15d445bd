// Writes entries of one table, with the effect of writing them in their order.

import { isBag } from '../../model/shaping/planned-table.ts';
import type { Write } from '../../ports/target.ts';
import type { Entry } from '../rows/entries.ts';
import { writeOfEntry } from '../rows/entries.ts';
import { isRejection, type Mapper } from '../rows/mapping.ts';
import { blaming } from '../rows/trouble.ts';
import type { Attempt } from './attempt.ts';
import { continuing, stretchesOf, writeBagRemovals } from './bag-removals.ts';

async function applyRun(attempt: Attempt, mapper: Mapper, entries: Entry[], way?: 'at-once'): Promise<void> {
  const { transaction, rejections, phase } = attempt;
  const continued = isBag(mapper.planned) ? continuing() : undefined;
  const [writes, owners]: [Write[], Entry[]] = [[], []];
  for (const entry of entries) {
    const write = rejections.get(entry) ?? writeOfEntry(mapper, entry);
    if (isRejection(write)) rejections.set(entry, write);
    else {
      entry.write = continued ? continued(entry, write) : write;
      writes.push(entry.write);
      owners.push(entry);
    }
  }
  const refused = writes.length > 0 ? await transaction.apply(mapper.table, writes, phase, { way }) : [];
  for (const [at, rejection] of refused) rejections.set(owners[at] as Entry, rejection);
}

export function writeRun(attempt: Attempt, mapper: Mapper, entries: Entry[]): Promise<void> {
  // Rows that are retried may refer to each other, which only one statement can satisfy while their key is on.
  const way = attempt.hasSource || attempt.phase === 'retry' ? 'at-once' : undefined;
  return blaming([mapper.planned.id], async () => {
    if (!isBag(mapper.planned)) return applyRun(attempt, mapper, entries, way);
    for (const stretch of stretchesOf(entries))
      await applyRun(attempt, mapper, await writeBagRemovals(attempt, mapper, stretch), way);
  });
}
