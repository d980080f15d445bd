import { listed } from '../../general/text.ts';
import { writesTable } from '../../model/relations/known-targets.ts';
import type { TableDescription } from '../../model/schema/target-table.ts';
import type { PlannedTable } from '../../model/shaping/planned-table.ts';
import type { Task } from '../../model/state/task.ts';
import type { Services } from '../../ports/services.ts';
import { tasksOnSameTarget } from '../../store/other-tasks.ts';

/** The ids of the other tasks that write a table's target, by the id of each table that has some. */
export async function otherWriters(
  services: Services,
  task: Pick<Task, 'id' | 'definition'>,
  tables: PlannedTable[],
  targets: Map<string, TableDescription>,
): Promise<Map<string, string[]>> {
  const others = await tasksOnSameTarget(services, task, targets);
  const tests = others
    .filter(({ status }) => status !== 'finished')
    .map(({ id, plan }) => ({ id, writes: writesTable(plan) }));
  const writersOf = ({ target }: PlannedTable) =>
    tests.filter(({ writes }) => writes(targets.get(target) ?? { name: target })).map(({ id }) => id);
  return new Map(tables.map((table) => [table.id, writersOf(table)] as const).filter(([, ids]) => ids.length > 0));
}

export const alsoWritten = (targets: string[], tasks: string[]) =>
  tasks.length === 1
    ? `The task ${listed(tasks)} also writes ${listed(targets)}.`
    : `The tasks ${listed(tasks)} also write ${listed(targets)}.`;
