// Lays a table's changes over what is known of its rows, so that a cascade finds them as it did at the source.

import type { RowChange } from '../../model/changes/change.ts';
import { relationsOf } from '../../model/relations/relations.ts';
import { overlay } from '../../model/shaping/shape-change.ts';
import { dirtyChangesOf, vacatingKeys } from '../../store/dirty-keys.ts';
import type { LaneSession } from '../lane/session.ts';
import type { Row, RowFinder } from '../rows/row.ts';
import { lacks, liveRows, rowFrom, rowOf, valuesIn } from '../rows/row.ts';
import type { SourceNode } from './source-keys.ts';
import type { RowEvent } from './walk.ts';

export interface Tracked {
  change: RowChange;
  /** As far as the change tells: the row that it found, and the one that it leaves. */
  old?: { id: string; row: Row };
  next?: { id: string; row: Row };
}

/** Names the changes' rows, and reads from the target what they leave out. One whose key cannot be read has no rows. */
export async function tracking(
  node: SourceNode,
  finder: RowFinder | undefined,
  changes: RowChange[],
): Promise<Tracked[]> {
  const { mapper, rows } = node;
  const columns = node.columns();
  const halves = changes.map((change) => {
    const own = rowOf(mapper, change, columns);
    if (change.op !== 'update')
      return change.op === 'insert' ? [undefined, { ...rowFrom(columns, []), ...own }] : [own];
    const before = change.before ? rowOf(mapper, change.before, columns) : {};
    // A key column that the old values lack, or give as null, did not change.
    for (const name of mapper.keyColumns) before[name] ??= own[name] ?? null;
    const nulls = change.shape.absentAreNull ? rowFrom(columns, []) : {};
    const after = { ...before, ...nulls, ...own };
    for (const name of mapper.keyColumns) after[name] ??= before[name] ?? null;
    return [rows.source.isBag ? { ...own, ...before } : before, after];
  });
  const keyed = halves
    .flat()
    .filter((row): row is Row => row !== undefined && !valuesIn(row, mapper.keyColumns).includes(null));
  const ids = await rows.source.identify(keyed);
  const named = new Map(keyed.map((row, at) => [row, { id: ids[at] as string, row }]));
  const tracked = halves.map(([old, next], at) => ({
    change: changes[at] as RowChange,
    old: old && named.get(old),
    next: next && named.get(next),
  }));
  const partial = rows.source.isBag
    ? []
    : tracked.flatMap(({ old }) => (old && lacks(old.row, columns) ? [old.row] : []));
  if (finder && partial.length > 0) {
    const query = { by: mapper.keyColumns, values: partial.map((row) => valuesIn(row, mapper.keyColumns)) };
    await rows.admit((await liveRows(finder, mapper, query, columns)).flat());
  }
  return tracked;
}

/** What the change does to a row that was there, without doing it. */
export function eventOf({ rows }: SourceNode, { old, next }: Tracked): RowEvent | undefined {
  const base = old && rows.get(old.id)?.row;
  return old && { row: { ...base, ...old.row }, after: next && { ...base, ...next.row } };
}

export function lay(node: SourceNode, tracked: Tracked): RowEvent | undefined {
  const { change, old, next } = tracked;
  const event = eventOf(node, tracked);
  if (old) node.rows.remove(old.id);
  const image = change.before && node.rows.source.isBag ? overlay(change.before, change) : change;
  if (next) node.rows.add({ id: next.id, row: event?.after ?? next.row, image });
  return event;
}

/** A dirty row is what the source had, so a cascade reached it, and its children through it. */
export async function layDirtyRows(
  { services, task }: LaneSession,
  node: SourceNode,
  finder: RowFinder,
): Promise<void> {
  // A key change that was rejected in place has left its row under the old key, where the source has none.
  if (!relationsOf(task, node.table.planned.id).asReplica)
    for (const key of await vacatingKeys(services, node.table.record)) node.rows.remove(key);
  for (const one of await tracking(node, finder, await dirtyChangesOf(services, task, node.table))) lay(node, one);
}
