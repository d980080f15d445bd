import { discover } from '../../control/inspection/discover.ts';
import { previewStart } from '../../control/tasks/preview.ts';
import { firstWithin } from '../../general/text.ts';
import { definitionSchema, taskIdSchema } from '../../model/definition/definition.ts';
import { answerBytes } from '../limits.ts';
import { discoverSchema, discoverySchema, startPlanSchema } from '../planning-schemas.ts';
import { route } from '../route.ts';
import { validate } from '../validate.ts';

const DETAIL_BYTES = 4_000_000;
const PROBLEM_BYTES = 200_000;
const TRUNCATED_PROBLEM_BYTES = 1000;

type Plan = Awaited<ReturnType<typeof previewStart>>;

/** A thousand wide tables would pass the size of an answer, and then nothing of the plan would be seen. */
function fitted(plan: Plan) {
  let size = answerBytes(plan.tables.map(({ source, target }) => [source, target]));
  const tables = plan.tables.map((table) => {
    size += answerBytes(table);
    if (size <= DETAIL_BYTES) return table;
    const problems = firstWithin(table.problems, TRUNCATED_PROBLEM_BYTES);
    return { ...table, problems, sql: [], columns: [], truncated: true as const };
  });
  return { ...plan, problems: firstWithin(plan.problems, PROBLEM_BYTES), tables };
}

export const planningRoutes = [
  route({
    at: 'POST /v1/discover',
    summary: "Try a source, a target or both, and list the source's tables",
    access: 'admin',
    body: discoverSchema,
    answer: discoverySchema,
    handle: ({ services, body }) => discover(services, body),
  }),
  route({
    at: 'POST /v1/tasks/{task}/plan',
    summary: 'Show what a start of this definition would create, empty, skip or refuse; change nothing',
    access: 'admin',
    body: definitionSchema,
    answer: startPlanSchema,
    async handle({ services, params, body }) {
      const id = validate(taskIdSchema, params.task, 'The task id');
      return fitted(await previewStart(services, id, { ...body, name: body.name ?? id }));
    },
  }),
];
