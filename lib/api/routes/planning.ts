import { discover } from '../../control/inspection/discover.ts';
import { previewStart } from '../../control/tasks/preview.ts';
import { definitionSchema, taskIdSchema } from '../../model/definition/definition.ts';
import { discoverSchema, discoverySchema, startPlanSchema } from '../planning-schemas.ts';
import { route } from '../route.ts';
import { validate } from '../validate.ts';

const DETAIL_BYTES = 4_000_000;

type Plan = Awaited<ReturnType<typeof previewStart>>;

/** A thousand wide tables would pass the size of an answer, and then nothing of the plan would be seen. */
function fitted(plan: Plan) {
  let size = 0;
  const tables = plan.tables.map((table) => {
    size += Buffer.byteLength(JSON.stringify(table));
    return size > DETAIL_BYTES ? { ...table, sql: [], columns: [], truncated: true as const } : table;
  });
  return { ...plan, tables };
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
