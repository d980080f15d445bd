// With the keys on, the target acts by itself. A change is held back where that would not be what the source did.

import { groupBy } from '../../general/collections.ts';
import type { RowChange } from '../../model/changes/change.ts';
import { reachOf } from '../../model/relations/relations.ts';
import { hasAction } from '../../model/schema/foreign-keys.ts';
import { tablesIn } from '../../model/state/lane.ts';
import type { Value } from '../../model/values/image.ts';
import type { Write } from '../../ports/target.ts';
import { referredColumns, targetEdges } from '../cascades/target-keys.ts';
import { walk } from '../cascades/walk.ts';
import type { Entry } from '../rows/entries.ts';
import type { Mapper } from '../rows/mapping.ts';
import { rowFrom, rowsByKey, valuesIn } from '../rows/row.ts';
import type { InOrder } from './ledger.ts';

/** Whether the table's deletes and key changes can be left to the target unseen. */
function needsNoCare({ lane, rejections, tables }: InOrder, { table, planned }: Mapper, entries: Entry[]): boolean {
  if (!tables.linksOf(table).to.some(hasAction)) return true;
  const reached = tablesIn(lane, [planned.id, ...reachOf(lane.task, planned.id)]);
  const mayBeDirty = rejections.size > 0 || reached.some(({ record }) => record.counters.dirty > 0);
  return !mayBeDirty && !entries.some(({ given }) => (given as RowChange).skipsActions);
}

/** What the actions of these changes would reach. A parent that never came may have children that the source's took. */
export async function reachOfRows(attempt: InOrder, { table }: Mapper, rows: { keyValues: Value[]; write?: Write }[]) {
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

/** Rejects the entries that must wait. */
export async function holdBack(attempt: InOrder, mapper: Mapper, all: Acting[]): Promise<void> {
  if (
    mapper.marksDeletes ||
    needsNoCare(
      attempt,
      mapper,
      all.map(({ entry }) => entry),
    )
  )
    return;
  for (const [{ side }, own] of groupBy(await reachOfRows(attempt, mapper, all), ({ table }) => table)) {
    const table = side.rows();
    const isKnown = side.members.length > 0 && !side.isBag();
    const keys = isKnown ? await table.identify(own.map(({ row }) => valuesIn(row, table.keyColumns))) : [];
    // A child whose move to another parent is dirty still refers to the old one, whose delete would take it and its children.
    const dirty = await attempt.ledger.dirtyAmong(side, keys);
    for (const [at, { root }] of own.entries()) {
      const { entry } = all[root] as Acting;
      const why = (entry.given as RowChange).skipsActions
        ? `rows of ${side.name}, which it did not at the source. There the row only left the table's filter.`
        : dirty.has(keys[at] as string) && `a row of ${side.name} that is dirty. It follows when that row is written.`;
      if (why)
        attempt.rejections.set(entry, {
          cause: 'foreign-key',
          column: null,
          code: null,
          message: `Its foreign-key action would reach ${why}`,
        });
    }
  }
}
