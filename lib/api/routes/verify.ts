import { requestCatchUp } from '../../control/catch-up.ts';
import { requestCutover } from '../../control/cutover/request.ts';
import { requestVerify } from '../../control/verify/request.ts';
import { listDifferences } from '../../store/differences.ts';
import { loadOperation } from '../../store/operations.ts';
import { decodeCursor, encodeCursor, pageOf, pageQuery } from '../paging.ts';
import { found, route } from '../route.ts';
import { confirmSchema, operationSchema } from '../schemas.ts';
import { cutoverSchema, differenceSchema, verifySchema } from '../verify-schemas.ts';
import { viewOperation } from '../views.ts';

const operating = { access: 'operator', statuses: [202] as number[], answer: operationSchema } as const;

export const verifyRoutes = [
  route({
    ...operating,
    at: 'POST /v1/tasks/{task}/verify',
    summary: 'Compare tables with their source, and repair the rows that differ',
    body: verifySchema,
    handle: async ({ services, task, body, caller }) =>
      viewOperation(services, await requestVerify(services, await task(), body, caller.id)),
  }),
  route({
    ...operating,
    at: 'POST /v1/tasks/{task}/catch-up',
    summary: 'Wait until every change so far is written or dirty',
    body: confirmSchema,
    handle: async ({ services, task, caller }) =>
      viewOperation(services, await requestCatchUp(services, await task(), caller.id)),
  }),
  route({
    ...operating,
    at: 'POST /v1/tasks/{task}/cutover',
    summary: 'Make the target ready for the application to switch, and perhaps end the task',
    body: cutoverSchema,
    handle: async ({ services, task, body, caller }) =>
      viewOperation(services, await requestCutover(services, await task(), body, caller.id)),
  }),
  route({
    at: 'GET /v1/tasks/{task}/operations/{id}/differences',
    summary: 'List the differences that a verify or a cut-over found',
    access: 'viewer',
    query: pageQuery,
    answer: pageOf(differenceSchema),
    async handle({ services, params, query, ...request }) {
      const task = await request.task();
      found(await loadOperation(services, task, params.id), 'operation', params.id);
      const from = Number(decodeCursor(query.cursor, /^\d{1,15}$/) ?? 0);
      const { differences, next } = await listDifferences(services, task, params.id, { from, limit: query.limit });
      return { items: differences, cursor: next === undefined ? null : encodeCursor(String(next)) };
    },
  }),
];
