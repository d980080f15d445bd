// Which of a source's cascades the writer can do again from the task's own tables.

import { hasFilter, isHashing } from '../definition/table-entry.ts';
import type { ForeignKey, KeyAction } from '../schema/foreign-keys.ts';
import type { KeptColumn, RuledTable } from '../shaping/column-rules.ts';
import { areMaskedAlike, keptColumn } from '../shaping/column-rules.ts';
import type { ColumnType } from '../values/column.ts';

/** The collation under which a child may spell its parent's key otherwise. An enum's labels have one spelling. */
export const looseCollationOf = (type: ColumnType | undefined) => (type?.labels ? undefined : type?.collation);

const tellsValue = (column: KeptColumn | undefined) => column !== undefined && (!column.mask || isHashing(column.mask));

/** Whether a child's copy still tells its parent's: both have the key's columns as they are, or both hashed. */
export function carriesKey(
  { columns, parentColumns }: Pick<ForeignKey, 'columns' | 'parentColumns'>,
  child: RuledTable,
  parent: RuledTable,
): boolean {
  return columns.every((name, at) => {
    const [own, referred] = [keptColumn(child, name), keptColumn(parent, parentColumns[at] as string)];
    return own && referred && areMaskedAlike(own, referred);
  });
}

/** What happens to a row: it is deleted, or these columns get new values. */
export type RowEvent = 'delete' | string[];

/** For an event that a key acts on: its child's rows must be looked up by the parent's values, or cannot be found. */
export type Unfollowed = { kind: 'by-values'; key: ForeignKey } | { kind: 'lost'; table: string; through: string };

export function actionOn({ parentColumns, onDelete, onUpdate }: ForeignKey, event: RowEvent): KeyAction {
  if (event === 'delete') return onDelete;
  return parentColumns.some((name) => event.includes(name)) ? onUpdate : 'refuse';
}

export interface CascadeGraph {
  keysTo(table: string): ForeignKey[];
  /** Undefined for a table outside the task. */
  rulesOf(table: string): RuledTable | undefined;
  /** False for a target that only appends. */
  canFindRows(): boolean;
}

/** The cascades of an event in the table that the writer cannot follow from that table's own changes. */
export function unfollowed(graph: CascadeGraph, table: string, primaryKey: string[], event: RowEvent): Unfollowed[] {
  const found: Unfollowed[] = [];
  const seen = new Set<string>();
  /** `broken` names the key at which the writer loses the trail. */
  function descend(from: string, happened: RowEvent, isFirst: boolean, broken?: string): void {
    for (const key of graph.keysTo(from)) {
      const action = actionOn(key, happened);
      const next = happened === 'delete' && action === 'cascade' ? 'delete' : key.columns;
      const step = JSON.stringify([key.child, key.name, next, broken !== undefined]);
      if (action === 'refuse' || seen.has(step)) continue;
      seen.add(step);
      const [parent, child] = [graph.rulesOf(from), graph.rulesOf(key.child)];
      // A filter passes on no update of a row that it leaves out, and only the key of a delete.
      const isByKey = happened === 'delete' && key.parentColumns.every((name) => primaryKey.includes(name));
      const isHidden = isFirst && parent && hasFilter(parent) && !isByKey;
      const isFollowed = graph.canFindRows() && parent && child && !isHidden && carriesKey(key, child, parent);
      const isFindable =
        graph.canFindRows() && isFirst && child && key.columns.every((name) => tellsValue(keptColumn(child, name)));
      if (!isFollowed && isFindable) found.push({ kind: 'by-values', key });
      const through = broken ?? (isFollowed || isFindable ? undefined : key.name);
      const isFelt = child && (next === 'delete' || hasFilter(child) || next.some((name) => keptColumn(child, name)));
      if (through && isFelt) found.push({ kind: 'lost', table: key.child, through });
      descend(key.child, next, false, through);
    }
  }
  descend(table, event, true);
  return found;
}
