import { Problem } from '../../model/problem.ts';
import type { PlannedTable } from '../../model/shaping/planned-table.ts';
import type { Task } from '../../model/state/task.ts';
import type { Services } from '../../ports/services.ts';
import { compareStructures, type StructureComparison } from '../../store/compare-structures.ts';
import { revealed } from '../../store/credentials.ts';
import { noting } from '../inspection/noting.ts';

/** Refuses unless both ends are databases that answer. */
export async function demandComparison(
  services: Services,
  task: Task,
  only?: PlannedTable[],
): Promise<StructureComparison> {
  const definition = await revealed(services, task);
  const problems: string[] = [];
  const comparison = await noting(problems, () => compareStructures(services, definition, task.tables, { only }));
  if (comparison) return comparison;
  const { source, target } = definition;
  throw new Problem(
    409,
    problems[0] ??
      `The task ${task.id} has a ${source.type} source and a ${target.type} target. Schemas are compared only between two databases, such as PostgreSQL and MySQL.`,
  );
}
