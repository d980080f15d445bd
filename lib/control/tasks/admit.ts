// Tables that join a task while it runs get the checks of a start.
import type { Definition } from '../../model/definition/definition.ts';
import { isDatabase } from '../../model/definition/definition.ts';
import type { Plan } from '../../model/relations/plan.ts';
import { indexPlan } from '../../model/relations/plan.ts';
import type { Task } from '../../model/state/task.ts';
import type { Services } from '../../ports/services.ts';
import { lookAtSource } from '../catalogue/look.ts';
import { noting } from '../inspection/noting.ts';
import { prepareTables, refuseIf } from './prepare.ts';
import { joiningOptions, survey } from './survey.ts';

/** Refuses with every problem, or answers the plan with the new tables, whose changes are captured from then on. */
export async function admitTables(
  services: Services,
  task: Task,
  definition: Definition,
  given: Plan,
  confirm: boolean,
  otherWarnings: string[] = [],
): Promise<Plan> {
  const found = await survey(services, task, definition, given, joiningOptions);
  const regrouped = found.plan.tables
    .filter(({ id, grouped }) => grouped && task.byId.get(id)?.grouped === false)
    .map(({ source }) => `${source} would become a member of a group, which changes its key. Pause the task first.`);
  const plan = await prepareTables(
    services,
    task,
    definition,
    { ...found, problems: [...found.problems, ...regrouped] },
    confirm,
    otherWarnings,
  );
  const { source } = definition;
  if (!isDatabase(source) || plan.tables.every(({ id }) => task.byId.has(id))) return plan;
  const problems: string[] = [];
  const grown = { ...task, ...indexPlan({ ...task.plan, tables: plan.tables }) };
  await noting(problems, async () =>
    lookAtSource(services, grown, await services.source(source, task.incarnation), 'checked'),
  );
  refuseIf(problems);
  return plan;
}
