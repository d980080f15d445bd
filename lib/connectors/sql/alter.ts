import type { Alteration } from '../../model/schema/target-table.ts';
import { holds } from '../../model/schema/widening.ts';
import type { TargetColumn } from '../../model/values/column.ts';
import { matchColumn } from '../../model/values/column.ts';
import type { DatabaseTarget } from '../../ports/target.ts';

/** Decides what a source's change means for a table with these columns. See `DatabaseTarget.alter`. */
export async function alterColumns(
  columns: TargetColumn[],
  change: Parameters<DatabaseTarget['alter']>[1],
  make: (alteration: Alteration) => Promise<unknown>,
): Promise<boolean> {
  if (change.kind === 'rename') {
    const [from, to] = [matchColumn(columns, change.from), matchColumn(columns, change.to)];
    if (from && !to) await make({ ...change, from: from.name });
    return from === to ? Boolean(from) : !(from && to);
  }
  const { name, type } = change.column;
  const existing = matchColumn(columns, name);
  if (!existing) await make({ kind: 'add', column: change.column });
  else if (change.kind === 'retype' && type && !holds(existing.type, type)) {
    if (!holds(type, existing.type)) return false;
    await make({ kind: 'retype', column: { ...change.column, name: existing.name } });
  }
  return true;
}
