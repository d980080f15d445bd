import { hasFilter } from '../model/definition/table-entry.ts';
import { TargetFailure } from '../model/failures.ts';
import { sourceNameOf } from '../model/shaping/column-rules.ts';
import type { PlannedTable } from '../model/shaping/planned-table.ts';
import { isBag } from '../model/shaping/planned-table.ts';
import type { Task } from '../model/state/task.ts';
import type { Services } from '../ports/services.ts';
import { targetOf } from '../store/credentials.ts';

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
