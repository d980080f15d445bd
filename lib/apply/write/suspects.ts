// Rows whose parent is dirty, found before the rest of their run is written.

import type { Write } from '../../ports/target.ts';
import type { Link } from '../lane/open-tables.ts';
import type { Entry } from '../rows/entries.ts';
import { writeOfEntry } from '../rows/entries.ts';
import { isRejection, type Mapper } from '../rows/mapping.ts';
import { referenceIn } from '../rows/row.ts';
import type { Attempt } from './attempt.ts';
import { lacksParent } from './attempt.ts';

/** Fewer are searched as quickly as they are tried apart. */
const LEAST_SUSPECTS = 100;

/** Each entry that refers to a dirty key of another table, or to the old key of a dirty key change, with that key. */
async function withDirtyParents(
  attempt: Attempt,
  mapper: Mapper,
  link: Link,
  entries: Entry[],
): Promise<[Entry, string][]> {
  const { parent, parentColumns, columns } = link;
  const mayBeDirty = attempt.rejections.size > 0 || parent.members.some(({ record }) => record.counters.dirty > 0);
  if (!mayBeDirty || parent.rows().keyColumns.join() !== parentColumns.join()) return [];
  const referring = entries.flatMap((entry) => {
    const write = writeOfEntry(mapper, entry);
    const values = isRejection(write) ? undefined : referenceIn(write, columns);
    return values ? { entry, values } : [];
  });
  const keys = await parent.rows().identify(referring.map(({ values }) => values));
  const dirty = await attempt.ledger.dirtyAmong(parent, keys);
  return referring.flatMap(({ entry }, at): [Entry, string][] =>
    dirty.has(keys[at] as string) ? [[entry, keys[at] as string]] : [],
  );
}

/** Rejects those that cannot be written, and leaves nothing written. */
export async function rejectOrphans(attempt: Attempt, mapper: Mapper, entries: Entry[]): Promise<void> {
  const { transaction, tables, ledger, rejections, firesTriggers, phase } = attempt;
  const suspects = new Set<Entry>();
  for (const link of tables.linksOf(mapper.table).from) {
    const vacating = link.parent.members.map(({ planned }) => ledger.vacatingIn(planned.id));
    // A trigger, or a row of its own table, could make the parent before the row's turn.
    const isWorthTrying = entries.length >= LEAST_SUSPECTS && !firesTriggers && link.parent.name !== link.child.name;
    if (!isWorthTrying && vacating.every(({ size }) => size === 0)) continue;
    for (const [entry, key] of await withDirtyParents(attempt, mapper, link, entries)) {
      // The row under that key is an older one, and the child would later move away with it.
      if (vacating.some((keys) => keys.has(key))) rejections.set(entry, lacksParent(link));
      else if (isWorthTrying) suspects.add(entry);
    }
  }
  const tried = [...suspects].filter((entry) => !rejections.has(entry));
  if (tried.length === 0) return;
  // Tried apart, they spare the rest of their run a search.
  await transaction.attempt('immediate', async () => {
    const writes = tried.map((entry) => writeOfEntry(mapper, entry) as Write);
    for (const [at, rejection] of await transaction.apply(mapper.table, writes, phase, { way: 'singly' }))
      if (rejection.cause === 'foreign-key') rejections.set(tried[at] as Entry, rejection);
    return false;
  });
}
