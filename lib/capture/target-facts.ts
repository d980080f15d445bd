import { hasFilter, hashes } from '../model/definition/table-entry.ts';
import { TargetFailure } from '../model/failures.ts';
import { sourceNameOf } from '../model/shaping/column-rules.ts';
import { withHashDigits } from '../model/shaping/mask-fit.ts';
import type { PlannedTable } from '../model/shaping/planned-table.ts';
import { isBag } from '../model/shaping/planned-table.ts';
import type { Task } from '../model/state/task.ts';
import type { Services } from '../ports/services.ts';
import { targetOf } from '../store/credentials.ts';

/**
 * Changes are accepted before the first start, which is what finds a table's key and how long its hashes may be.
 * A filtered row's other values are withheld then too.
 */
export async function withTargetFacts(services: Services, task: Task, table: PlannedTable): Promise<PlannedTable> {
  const needsKey = hasFilter(table) && !isBag(table) && !table.key && !table.rowKey;
  if (!needsKey && !(hashes(table) && task.status === 'ready')) return table;
  try {
    const target = await targetOf(services, task);
    const described =
      target.kind === 'database' ? (await target.describe([table.target])).get(table.target) : undefined;
    if (!described) return table;
    const key = described.primaryKey.map((name) => sourceNameOf(table, name));
    return { ...withHashDigits(table, described), ...(needsKey && key.length > 0 && { rowKey: key }) };
  } catch (error) {
    if (error instanceof TargetFailure) return table;
    throw error;
  }
}
