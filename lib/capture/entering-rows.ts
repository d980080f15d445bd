// What a row filter needs from the databases: the key, and the values that an update of an entering row left out.
import { chunks } from '../general/collections.ts';
import type { Change, RowChange } from '../model/changes/change.ts';
import { hasFilter } from '../model/definition/table-entry.ts';
import { SourceFailure, TargetFailure } from '../model/failures.ts';
import { sourceNameNow, sourceNameOf } from '../model/shaping/column-rules.ts';
import type { PlannedTable } from '../model/shaping/planned-table.ts';
import { isBag } from '../model/shaping/planned-table.ts';
import { type ChangeShaper, overlay } from '../model/shaping/shape-change.ts';
import type { Task } from '../model/state/task.ts';
import type { Services } from '../ports/services.ts';
import { sourceOf, targetOf } from '../store/credentials.ts';

const KEYS_A_READ = 200;

/** Changes are accepted before the first start, which is what finds the key. A filtered row's other values are withheld then too. */
export async function withRowKey(services: Services, task: Task, table: PlannedTable): Promise<PlannedTable> {
  if (!hasFilter(table) || isBag(table) || table.key || table.rowKey) return table;
  try {
    const target = await targetOf(services, task);
    const described =
      target.kind === 'database' ? (await target.describe([table.target])).get(table.target) : undefined;
    return {
      ...table,
      rowKey: described?.primaryKey.length ? described.primaryKey.map((name) => sourceNameOf(table, name)) : undefined,
    };
  } catch (error) {
    if (error instanceof TargetFailure) return table;
    throw error;
  }
}

/**
 * The source's values may be newer than the change, but then the change that made them follows. A row that cannot be
 * read stays as it came, and the writer sets it aside as `missing-row` if the target lacks it.
 */
export async function completeEntering(
  services: Services,
  task: Task,
  table: PlannedTable,
  shaper: ChangeShaper,
  changes: Change[],
): Promise<Change[]> {
  const key = (table.key ?? table.rowKey)?.map((name) => sourceNameNow(table, name));
  const partial = key?.length && hasFilter(table) ? changes.filter((change) => shaper.mayEnterInPart(change)) : [];
  const source = partial.length > 0 ? await sourceOf(services, task) : undefined;
  if (!source || !key) return changes;
  const completed = new Map<Change, Change>();
  try {
    for (const some of chunks(partial as RowChange[], KEYS_A_READ)) {
      const keys = some.map((change) => shaper.keyOf(change).values);
      for (const [at, row] of (await source.readRows(table, key, keys)).entries()) {
        const change = some[at] as RowChange;
        if (row) completed.set(change, { ...change, ...overlay(row, change) });
      }
    }
  } catch (error) {
    if (!(error instanceof SourceFailure)) throw error;
  }
  return changes.map((change) => completed.get(change) ?? change);
}
