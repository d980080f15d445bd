// Turns a survey into a refusal, or into target tables.

import { groupBy, unique } from '../../general/collections.ts';
import { mapAll } from '../../general/concurrency.ts';
import { listed, plural } from '../../general/text.ts';
import type { Definition } from '../../model/definition/definition.ts';
import { Problem } from '../../model/problem.ts';
import { withKnownTargets } from '../../model/relations/known-targets.ts';
import type { Plan } from '../../model/relations/plan.ts';
import { splitName } from '../../model/schema/names.ts';
import type { SourceTable } from '../../model/schema/structure.ts';
import { shapeStructure } from '../../model/shaping/column-rules.ts';
import type { PlannedTable } from '../../model/shaping/planned-table.ts';
import type { TaskIdentity } from '../../model/stored/keys.ts';
import type { Services } from '../../ports/services.ts';
import { noteStructure } from '../../store/structures.ts';
import type { Inspection } from '../inspection/inspect.ts';
import { AT_A_TIME } from '../inspection/inspect.ts';
import { noting } from '../inspection/noting.ts';
import { alsoWritten } from '../inspection/other-writers.ts';
import type { Survey } from './survey.ts';
import { everyProblem } from './survey.ts';

/** A request has 29 seconds. The tables that are not created by then are left to their writers. */
const CREATING_MS = 5000;

export function refuseIf(problems: string[]): void {
  if (problems.length === 0) return;
  throw new Problem(409, `The task cannot work: ${plural(problems.length, 'problem')}.\n${problems.join('\n')}`, {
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

/** Answers the names of those that it had no time for. */
async function createTargets(
  services: Services,
  definition: Definition,
  { missing, tables }: Inspection,
): Promise<Set<string>> {
  const target = await services.target(definition.target);
  if (target.kind !== 'database') return new Set();
  const deadline = services.clock.now() + CREATING_MS;
  const problems: string[] = [];
  const left = new Set(missing.keys());
  const create = async (name: string) => {
    left.delete(name);
    await noting(problems, () => target.create(name, missing.get(name) as SourceTable));
  };
  // These must not be raced for: the first of a schema may create the schema too, and a group's table has many members.
  const firsts = [...groupBy(left, (name) => splitName(name).schema).values()].map(([first]) => first as string);
  const shared = tables.filter(({ grouped, target }) => grouped && missing.has(target)).map(({ target }) => target);
  for (const name of unique([...firsts, ...shared])) await create(name);
  await mapAll([...left], (name) => (services.clock.now() < deadline ? create(name) : undefined), AT_A_TIME);
  refuseIf(unique(problems));
  return left;
}

/** A failure here refuses nothing, since the task's next probe looks again. */
async function describeCreated(services: Services, definition: Definition, { missing }: Inspection) {
  const target = await services.target(definition.target);
  if (target.kind !== 'database' || missing.size === 0) return [];
  return (await noting([], () => target.describe([...missing.keys()]))) ?? [];
}

/** Refuses with every problem, or creates the missing target tables and answers the plan to go on with. */
export async function prepareTables(
  services: Services,
  task: TaskIdentity,
  definition: Definition,
  found: Survey,
  confirm: boolean,
): Promise<Plan> {
  const { inspection, plan, tables } = found;
  refuseIf(everyProblem(found));
  const warnings = confirm ? [] : warningsOf(inspection);
  if (warnings.length > 0) throw new Problem(409, warnings.join('\n'), { needsConfirm: true });
  const uncreated = await createTargets(services, definition, inspection);
  const created = await describeCreated(services, definition, inspection);
  await mapAll(
    tables.filter(({ record }) => record.version === 0),
    ({ planned }) => {
      const structure = inspection.structures.get(planned.source);
      return structure && noteStructure(services, task, planned.id, shapeStructure(planned, structure));
    },
  );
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
