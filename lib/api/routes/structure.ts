import { schemaDifferences } from '../../control/structure/listing.ts';
import { pageOf, pageQuery, slice } from '../paging.ts';
import { route } from '../route.ts';
import { schemaDifferenceSchema } from '../structure-schemas.ts';

export const structureRoutes = [
  route({
    at: 'GET /v1/tasks/{task}/schema',
    summary: "List what the target's schema lacks or has otherwise, the blocking differences first",
    access: 'viewer',
    query: pageQuery,
    answer: pageOf(schemaDifferenceSchema),
    handle: async ({ services, task, query }) => slice(await schemaDifferences(services, await task()), query),
  }),
];
