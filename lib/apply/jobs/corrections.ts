import { mapAll } from '../../general/concurrency.ts';
import type { RowChange } from '../../model/changes/change.ts';
import type { JobRequest, Values } from '../../model/state/jobs.ts';
import type { Table } from '../../model/state/table.ts';
import { matchColumn } from '../../model/values/column.ts';
import type { DirtyItem } from '../../store/dirty-rows.ts';
import { changeOf, markOf } from '../../store/dirty-rows.ts';
import type { LaneSession } from '../lane/session.ts';
import { presentChanges } from './from-source.ts';

/** Undefined if the correction would change the key. A value that is corrected no longer needs its hint. */
function corrected(change: RowChange, correction: Values, keyColumns: string[]): RowChange | undefined {
  const { shape } = change;
  const cells = shape.columns.map((name, at) => ({
    name,
    value: change.values[at] ?? null,
    hint: shape.hints?.[at] ?? null,
  }));
  const key = keyColumns.map((name) => matchColumn(cells, name));
  for (const [name, value] of Object.entries(correction)) {
    const cell = matchColumn(cells, name);
    if (!cell) cells.push({ name, value, hint: null });
    else if (cell.value !== value && key.includes(cell)) return undefined;
    else if (cell.value !== value) Object.assign(cell, { value, hint: null });
  }
  return {
    op: change.op,
    shape: {
      ...shape,
      columns: cells.map(({ name }) => name),
      hints: shape.hints && cells.map(({ hint }) => hint),
      unchanged: shape.unchanged?.filter((name) => !matchColumn(cells, name)),
    },
    values: cells.map(({ value }) => value),
  };
}

export async function retriable(
  session: LaneSession,
  table: Table,
  items: DirtyItem[],
  { set, corrections, fromSource }: JobRequest,
) {
  const shapes = new Map<string, RowChange['shape']>();
  const load = async (item: DirtyItem) => {
    const stored = (await changeOf(session.services, item, table.planned)) as RowChange;
    const correction = corrections?.[item.sequence] ?? set;
    const change = correction ? corrected(stored, correction, table.record.keyColumns) : stored;
    if (!change) return [];
    const name = JSON.stringify(change.shape);
    shapes.set(name, shapes.get(name) ?? change.shape);
    return [{ mark: markOf(item), change: { ...change, shape: shapes.get(name) as RowChange['shape'] } }];
  };
  const readable = items.filter(({ cause }) => cause !== 'malformed');
  const rows = (await mapAll(readable, load)).flat();
  if (!fromSource) return rows;
  const present = await presentChanges(
    session,
    table,
    rows.map(({ change }) => change),
  );
  return rows.map(({ mark }, at) => ({ mark, change: present[at] as RowChange }));
}
