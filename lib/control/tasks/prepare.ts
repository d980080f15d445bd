// Turns a survey into a refusal, or into target tables.

import { unique } from '../../general/collections.ts';
import { mapAll } from '../../general/concurrency.ts';
import { firstWithin, listed, plural } from '../../general/text.ts';
import type { Definition } from '../../model/definition/definition.ts';
import { Problem } from '../../model/problem.ts';
import { withKnownTargets } from '../../model/relations/known-targets.ts';
import type { Plan } from '../../model/relations/plan.ts';
import { shapeStructure } from '../../model/shaping/column-rules.ts';
import type { PlannedTable } from '../../model/shaping/planned-table.ts';
import type { TaskIdentity } from '../../model/stored/keys.ts';
import type { Services } from '../../ports/services.ts';
import { keepColumns, keptColumnsOf, noteStructures } from '../../store/structures.ts';
import type { Inspection } from '../inspection/inspect.ts';
import { noting } from '../inspection/noting.ts';
import { alsoWritten } from '../inspection/other-writers.ts';
import { createTargets } from '../structure/create.ts';
import type { Survey } from './survey.ts';
import { everyProblem } from './survey.ts';

/** The answer has them twice, and Lambda's is at most 6 MB. */
const PROBLEM_BYTES = 1_000_000;

export function refuseIf(all: string[]): void {
  if (all.length === 0) return;
  const problems = firstWithin(all, PROBLEM_BYTES);
  throw new Problem(409, `The task cannot work: ${plural(all.length, 'problem')}.\n${problems.join('\n')}`, {
    problems,
  });
}

/** All that `confirm` would go ahead with, since one confirmation answers for all of it. */
export function warningsOf({ tables, occupied, otherWriters }: Inspection): string[] {
  const targetsIn = (ids: { has(id: string): boolean }) =>
    unique(tables.filter(({ id }) => ids.has(id)).map(({ target }) => target));
  const warnings: string[] = [];
  if (otherWriters.size > 0)
    warnings.push(
      `${alsoWritten(targetsIn(otherWriters), unique([...otherWriters.values()].flat()))} Tasks that share a table overwrite and remove each other's rows. Confirm that, or choose another "target".`,
    );
  if (occupied.size > 0)
    warnings.push(
      `The first full sync empties ${listed(targetsIn(occupied))}, where there are rows. Confirm that, or set initialSync to "none".`,
    );
  return warnings;
}

/** A failure here refuses nothing, since the task's next probe looks again. */
async function describeCreated(services: Services, definition: Definition, { missing }: Inspection) {
  const target = await services.target(definition.target);
  if (target.kind !== 'database' || missing.size === 0) return [];
  return (await noting([], () => target.describe([...missing]))) ?? [];
}

/** A join can fail after it has created a target. Its next attempt then follows what the source has altered since. */
async function keepLateColumns(services: Services, task: TaskIdentity, { tables, missing, structures }: Inspection) {
  await mapAll(tables, async (planned) => {
    const structure = planned.cameLater && missing.has(planned.target) && structures.get(planned.source);
    if (structure) await keepColumns(services, task, planned.target, shapeStructure(planned, structure).columns);
  });
}

/** Refuses with every problem, or creates the missing target tables and answers the plan to go on with. */
export async function prepareTables(
  services: Services,
  task: TaskIdentity,
  definition: Definition,
  found: Survey,
  confirm: boolean,
  otherWarnings: string[] = [],
): Promise<Plan> {
  const { inspection, plan, tables } = found;
  refuseIf(everyProblem(found));
  const warnings = confirm ? [] : [...otherWarnings, ...warningsOf(inspection)];
  if (warnings.length > 0) throw new Problem(409, warnings.join('\n'), { needsConfirm: true });
  const problems: string[] = [];
  await keepLateColumns(services, task, inspection);
  const uncreated = await createTargets(services, task, definition, inspection, problems);
  refuseIf(unique(problems));
  const created = await describeCreated(services, definition, inspection);
  const seen = await mapAll(
    tables.filter(({ record }) => record.version === 0),
    async ({ planned }) => {
      const structure = inspection.structures.get(planned.source);
      if (!structure) return [];
      const mayBeKept = (plan.departed || planned.cameLater) && !inspection.missing.has(planned.target);
      const kept = mayBeKept ? await keptColumnsOf(services, task, planned.target) : undefined;
      return [{ table: planned.id, structure: shapeStructure(planned, structure), kept }];
    },
  );
  await noteStructures(services, task, seen.flat());
  const isChecked = ({ source }: PlannedTable) => inspection.structures.has(source);
  return {
    ...withKnownTargets(plan, new Map([...inspection.targets, ...created])),
    tables: plan.tables.map((table) =>
      isChecked(table)
        ? { ...table, awaitsCreation: uncreated.has(table.target) ? services.clock.now() : undefined }
        : table,
    ),
  };
}
