import { applyDifferences, schemaDifferences } from '../../control/structure/listing.ts';
import { withTablesOfStart } from '../../control/tasks/select-tables.ts';
import { pageOf, pageQuery, slice } from '../paging.ts';
import { route } from '../route.ts';
import { operationSchema } from '../schemas.ts';
import { schemaApplySchema, schemaDifferenceSchema } from '../structure-schemas.ts';
import { viewOperation } from '../views.ts';

export const structureRoutes = [
  route({
    at: 'GET /v1/tasks/{task}/schema',
    summary: "List what the target's schema lacks or has otherwise, the blocking differences first",
    access: 'viewer',
    query: pageQuery,
    answer: pageOf(schemaDifferenceSchema),
    handle: async ({ services, task, query }) =>
      slice(await schemaDifferences(services, await withTablesOfStart(services, await task())), query),
  }),
  route({
    at: 'POST /v1/tasks/{task}/schema/apply',
    summary: 'Run the statements that mend the differences and destroy nothing',
    access: 'operator',
    statuses: [202],
    body: schemaApplySchema,
    answer: operationSchema,
    handle: async ({ services, task, body, caller }) =>
      viewOperation(services, await applyDifferences(services, await task(), body, caller.id)),
  }),
];
