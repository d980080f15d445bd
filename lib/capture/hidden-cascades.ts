// A filter passes on no update of a row that it leaves out, though that update may cascade at a MySQL source. Someone
// else's producer does not tell of the cascade either, so the tables that it may reach are marked.

import type { RowChange, SourcedChange } from '../model/changes/change.ts';
import { relationsOf } from '../model/relations/relations.ts';
import { targetNameOf } from '../model/shaping/column-rules.ts';
import type { PlannedTable } from '../model/shaping/planned-table.ts';
import { missedCascade } from '../model/state/gaps.ts';
import type { Task } from '../model/state/task.ts';

/** By the target's names. Without its old value, any column but the key's may have changed. */
function changedColumns(table: PlannedTable, { shape, values, before }: RowChange): string[] {
  const key = table.key ?? table.rowKey ?? [];
  return shape.columns
    .filter((name, at) => {
      const old = before?.values[before.shape.columns.indexOf(name)];
      return old === undefined ? !key.includes(name) : old !== values[at];
    })
    .map((name) => targetNameOf(table, name));
}

/** Notices for an update that has been shaped into a delete, or into nothing. */
export function hiddenCascadesOf(
  task: Task,
  table: PlannedTable,
  { change, position }: SourcedChange,
): SourcedChange[] {
  const { lostCascades = [] } = relationsOf(task, table.id);
  if (change.op !== 'update' || lostCascades.length === 0) return [];
  const changed = changedColumns(table, change);
  return lostCascades.flatMap(({ event, table: id, through }) => {
    const source = task.byId.get(id)?.source;
    if (source === undefined || event === 'delete' || !event.some((name) => changed.includes(name))) return [];
    const notice = { kind: 'drift', reason: missedCascade(through, "a filter hides their parent's update") } as const;
    return [{ source, position, change: { op: 'schema', notice, transaction: change.transaction } }];
  });
}
