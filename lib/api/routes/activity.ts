import { z } from 'zod';
import { compose } from '../../control/alerts/compose.ts';
import type { AlertFacts } from '../../control/alerts/facts.ts';
import type { AlertItem } from '../../control/alerts/record.ts';
import { withCatchUpProgress } from '../../control/catch-up.ts';
import { isoTime } from '../../general/text.ts';
import { LOG_LEVELS } from '../../model/definition/definition.ts';
import { badField } from '../../model/problem.ts';
import type { Operation } from '../../model/state/operation.ts';
import type { Task } from '../../model/state/task.ts';
import { collectionOf, sortable } from '../../model/stored/keys.ts';
import type { Services } from '../../ports/services.ts';
import { unstow } from '../../store/documents.ts';
import { readHistory } from '../../store/history.ts';
import { ignoredKeysFile } from '../../store/ignored-keys.ts';
import type { LogItem } from '../../store/log.ts';
import { loadOperation, partsOf, summarise, withParts } from '../../store/operations.ts';
import { listItems, pageOf, pageQuery } from '../paging.ts';
import { found, route } from '../route.ts';
import { alertSchema, logSchema, operationSchema, pointSchema } from '../schemas.ts';
import { viewOperation } from '../views.ts';
import { metricsRoute } from './metrics.ts';

const instant = z.iso.datetime({ offset: true }).transform((text) => Math.max(0, Date.parse(text)));
const history = { access: 'viewer', query: pageQuery } as const;

/** What nobody needs until it is asked for is worked out here. */
async function viewStored(services: Services, task: Task, stored: Operation) {
  const operation = await withCatchUpProgress(services, task, stored);
  // The first release kept no keys, and an empty file would say that none was ignored.
  const areKept = partsOf(operation).every(([, { ignored, keyFiles }]) => !ignored || keyFiles);
  const hasKeys = operation.action === 'ignore' && summarise(operation).isOver && areKept;
  const ignoredKeys = hasKeys ? await ignoredKeysFile(services, task, operation) : undefined;
  return viewOperation(services, { ...operation, ignoredKeys });
}

export const activityRoutes = [
  metricsRoute,
  route({
    ...history,
    at: 'GET /v1/tasks/{task}/operations',
    summary: 'List operations, newest first',
    answer: pageOf(operationSchema),
    async handle({ services, query, ...request }) {
      const task = await request.task();
      return listItems(
        services,
        collectionOf(task, 'operations'),
        { ...query, descending: true },
        async (item: Operation) => viewStored(services, task, await withParts(services, task, item)),
      );
    },
  }),
  route({
    at: 'GET /v1/tasks/{task}/operations/{id}',
    summary: 'Show an operation',
    access: 'viewer',
    answer: operationSchema,
    async handle({ services, params, ...request }) {
      const task = await request.task();
      return viewStored(services, task, found(await loadOperation(services, task, params.id), 'operation', params.id));
    },
  }),
  route({
    ...history,
    at: 'GET /v1/tasks/{task}/alerts',
    summary: 'List alerts, newest first',
    answer: pageOf(alertSchema),
    handle: async ({ services, task, query }) =>
      listItems(
        services,
        collectionOf(await task(), 'alerts'),
        { ...query, descending: true },
        async (item: AlertItem) => {
          const facts = await unstow<AlertFacts>(services, item.body);
          const deliveries = item.deliveries.map(({ channel, status, error, missed }) => ({
            channel,
            status,
            error,
            missed,
          }));
          return {
            id: item.sk,
            kind: facts.kind,
            ...compose(facts),
            tables: facts.tables,
            at: isoTime(item.at) as string,
            since: isoTime(facts.since),
            deliveries,
          };
        },
      ),
  }),
  route({
    ...history,
    at: 'GET /v1/tasks/{task}/logs',
    summary: "List the task's log, newest first",
    query: pageQuery.extend({
      level: z.string().toUpperCase().pipe(z.enum(LOG_LEVELS)).optional().describe('This level, and the graver ones'),
      table: z.string().optional(),
      since: instant.optional(),
      until: instant.optional(),
    }),
    answer: pageOf(logSchema),
    async handle({ services, task, query: { since = 0, until = Number.MAX_SAFE_INTEGER, ...query } }) {
      if (since > until) throw badField('since', 'too_big', '"since" is after "until". Swap them.');
      const levels = LOG_LEVELS.slice(0, LOG_LEVELS.indexOf(query.level ?? 'INFO') + 1);
      const view = ({ sk, at, level, table, message }: LogItem) =>
        levels.includes(level) && table === (query.table ?? table)
          ? { id: sk, at: isoTime(at) as string, level, table, message }
          : undefined;
      const between: [string, string] = [sortable(since), `${sortable(until)}~`];
      return listItems(services, collectionOf(await task(), 'logs'), { ...query, between, descending: true }, view);
    },
  }),
  route({
    at: 'GET /v1/tasks/{task}/history',
    summary: 'Rows written and rejected in each minute, oldest first',
    access: 'viewer',
    query: z.strictObject({ minutes: z.coerce.number().int().min(1).max(1440).default(60) }),
    answer: z.object({ points: z.array(pointSchema) }),
    handle: async ({ services, task, query }) => ({ points: await readHistory(services, await task(), query.minutes) }),
  }),
];
