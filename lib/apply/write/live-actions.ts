// With the keys on, the target acts by itself. A change is held back where that would not be what the source did.

import { groupBy } from '../../general/collections.ts';
import type { RowChange } from '../../model/changes/change.ts';
import { reachOf } from '../../model/relations/relations.ts';
import { hasAction } from '../../model/schema/foreign-keys.ts';
import { tablesIn } from '../../model/state/lane.ts';
import type { Value } from '../../model/values/image.ts';
import type { Rejection } from '../../model/values/rejection.ts';
import type { Write } from '../../ports/target.ts';
import type { OldKey } from '../../store/dirty-rows.ts';
import { referredColumns, targetEdges } from '../cascades/target-keys.ts';
import { walk } from '../cascades/walk.ts';
import type { Entry } from '../rows/entries.ts';
import type { Mapper } from '../rows/mapping.ts';
import type { Row } from '../rows/row.ts';
import { differ, rowFrom, rowsByKey, valuesIn } from '../rows/row.ts';
import type { Attempt } from './attempt.ts';

/** Whether the table's deletes and key changes can be left to the target unseen. */
function needsNoCare({ lane, rejections, tables }: Attempt, { table, planned }: Mapper, entries: Entry[]): boolean {
  if (!tables.linksOf(table).to.some(hasAction)) return true;
  const reached = tablesIn(lane, [planned.id, ...reachOf(lane.task, planned.id)]);
  const mayBeDirty = rejections.size > 0 || reached.some(({ record }) => record.counters.dirty > 0);
  return !mayBeDirty && !entries.some(({ given }) => (given as RowChange).skipsActions);
}

/** What the actions of these changes would reach. A parent that never came may have children that the source's took. */
export async function reachOfRows(attempt: Attempt, { table }: Mapper, rows: { keyValues: Value[]; write?: Write }[]) {
  const { tables, transaction } = attempt;
  const found = await rowsByKey(
    transaction,
    table,
    rows.map(({ keyValues }) => keyValues),
    referredColumns(tables, table),
  );
  const events = rows.map(({ keyValues, write }, at) => {
    const row = found[at] ?? rowFrom(table.keyColumns, keyValues);
    return { row, after: write && { ...row, ...rowFrom(write.columns, write.values) } };
  });
  return walk(
    targetEdges(tables, transaction, table, () => true),
    events,
  );
}

export interface Acting {
  entry: Entry;
  keyValues: Value[];
  /** Missing for a delete. */
  write?: Write;
}

/** A retried entry whose row an action will move, and the key under which it will then stand. */
export type Relocation = [Entry, OldKey];

const waitFor = (why: string): Rejection => ({
  cause: 'foreign-key',
  column: null,
  code: null,
  message: `Its foreign-key action would reach ${why}`,
});

async function holdBackNearest(attempt: Attempt, mapper: Mapper, all: Acting[]): Promise<Relocation[]> {
  const { ledger, rejections } = attempt;
  const entries = all.map(({ entry }) => entry);
  if (mapper.marksDeletes || needsNoCare(attempt, mapper, entries)) return [];
  const ownKeys = await mapper.table.identify(all.map(({ keyValues }) => keyValues));
  const relocations: Relocation[] = [];
  for (const [{ side }, own] of groupBy(await reachOfRows(attempt, mapper, all), ({ table }) => table)) {
    const table = side.rows();
    const isKnown = side.members.length > 0 && !side.isBag();
    const keyIn = (row: Row) => valuesIn(row, table.keyColumns);
    const keys = isKnown ? await table.identify(own.map(({ row }) => keyIn(row))) : [];
    // A child whose move to another parent is dirty still refers to the old one, whose delete would take it and its children.
    const dirty = await ledger.dirtyAmong(side, keys);
    for (const [at, { root, row, after }] of own.entries()) {
      const [entry, key] = [entries[root] as Entry, keys[at] as string];
      if (side.name === mapper.table.description.name && key === ownKeys[root]) continue;
      // A parent's key change and its dirty child's move to the new key would otherwise each wait for the other.
      const retried = ledger.retriedAt(side, key);
      // So would a corrected key change, which is retried alone. A child that keeps its key loses nothing to it.
      const keepsKey = attempt.phase === 'retry' && after && !differ(row, after, table.keyColumns);
      const loses = retried ? !after && retried.change.op !== 'delete' : !keepsKey;
      if ((entry.given as RowChange).skipsActions)
        rejections.set(
          entry,
          waitFor(`rows of ${side.name}, which it did not at the source. There the row only left the table's filter.`),
        );
      else if (dirty.has(key) && loses)
        rejections.set(entry, waitFor(`a row of ${side.name} that is dirty. It follows when that row is written.`));
      else if (retried && after && differ(row, after, table.keyColumns)) {
        const [moved] = await table.identify([keyIn(after)]);
        relocations.push([retried, { key: moved as string, keyValues: keyIn(after) }]);
      }
    }
  }
  return relocations;
}

/**
 * Rejects the entries that must wait. Answers what the others' actions will do to the keys of retried rows. A dirty row
 * is blamed on one entry at a time, and a second delete of its parent, or one of its grandparent, would take it too.
 */
export async function holdBack(attempt: Attempt, mapper: Mapper, all: Acting[]): Promise<Relocation[]> {
  const relocations = await holdBackNearest(attempt, mapper, all);
  const free = all.filter(({ entry }) => !attempt.rejections.has(entry));
  return free.length > 0 && free.length < all.length ? holdBack(attempt, mapper, free) : relocations;
}
