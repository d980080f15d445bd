import { z } from 'zod';
import { type AlertFacts, compose } from '../../alerts/compose.ts';
import { sendThrough } from '../../alerts/deliver.ts';
import { type AlertItem, factsFor } from '../../alerts/record.ts';
import { channelSchema } from '../../alerts/settings.ts';
import { checkWebhook } from '../../alerts/webhook.ts';
import { unstow } from '../../documents.ts';
import { collectionOf, sortable } from '../../keys.ts';
import { isRobot, restoreRobot, revealed } from '../../task/credentials.ts';
import { readHistory } from '../../task/history.ts';
import type { LogItem } from '../../task/log.ts';
import { loadOperation, type Operation } from '../../task/operation.ts';
import { isoTime } from '../../text.ts';
import { Problem } from '../../problem.ts';
import { allows } from '../../users.ts';
import { listItems, pageOf, pageQuery } from '../paging.ts';
import { found, route } from '../route.ts';
import { alertSchema, deliverySchema, logSchema, operationSchema, pointSchema } from '../schemas.ts';
import { viewOperation } from '../views.ts';

const history = { access: 'viewer', query: pageQuery } as const;

export const activityRoutes = [
  route({
    ...history,
    at: 'GET /v1/tasks/{task}/operations',
    summary: 'List operations, newest first',
    answer: pageOf(operationSchema),
    handle: async ({ services, task, query }) =>
      listItems(services, collectionOf(await task(), 'operations'), { ...query, descending: true }, (item: Operation) => viewOperation(services, item)),
  }),
  route({
    at: 'GET /v1/tasks/{task}/operations/{id}',
    summary: 'Show an operation',
    access: 'viewer',
    answer: operationSchema,
    handle: async ({ services, task, params }) => viewOperation(services, found(await loadOperation(services, await task(), params.id), 'operation', params.id)),
  }),
  route({
    ...history,
    at: 'GET /v1/tasks/{task}/alerts',
    summary: 'List alerts, newest first',
    answer: pageOf(alertSchema),
    handle: async ({ services, task, query }) =>
      listItems(services, collectionOf(await task(), 'alerts'), { ...query, descending: true }, async (item: AlertItem) => {
        const facts = await unstow<AlertFacts>(services, item.body);
        const deliveries = item.deliveries.map(({ channel, status, error }) => ({ channel, status, error }));
        return { id: item.sk, kind: facts.kind, ...compose(facts), tables: facts.tables, at: isoTime(item.at) as string, deliveries };
      }),
  }),
  route({
    at: 'POST /v1/tasks/{task}/alerts/test',
    summary: "Send a test alert through the task's channels, or (for an admin) through the one given",
    access: 'operator',
    body: z.strictObject({ channel: channelSchema.optional() }),
    answer: z.object({ deliveries: z.array(deliverySchema) }),
    async handle({ services, body: { channel: given }, caller, ...request }) {
      if (given && !allows(caller.access, 'admin')) throw new Problem(403, "Only an admin can test a channel that is not the task's.");
      const task = await request.task();
      const stored = await revealed(services, task);
      const channels = given ? [isRobot(given) ? restoreRobot(given, stored, 'channel') : given] : stored.notify.channels;
      for (const robot of channels.filter(isRobot)) checkWebhook(services.deployment, robot);
      const at = services.clock.now();
      const sending = { id: `${sortable(at)}-test`, task: task.id, at, facts: factsFor(services, task, { kind: 'test', tables: [] }), reached: [] };
      const deliveries = channels.map(async (channel) => {
        const outcome = await sendThrough(services, [channel], sending);
        const error = 'waitSeconds' in outcome ? `The robot's rate limit is used up for ${Math.ceil(outcome.waitSeconds)} seconds` : outcome.refusal?.reason;
        return { channel: channel.type, status: error ? ('failed' as const) : ('sent' as const), error };
      });
      return { deliveries: await Promise.all(deliveries) };
    },
  }),
  route({
    ...history,
    at: 'GET /v1/tasks/{task}/logs',
    summary: "List the task's log, newest first",
    answer: pageOf(logSchema),
    handle: async ({ services, task, query }) =>
      listItems(services, collectionOf(await task(), 'logs'), { ...query, descending: true }, ({ sk, at, level, table, message }: LogItem) => ({
        id: sk,
        at: isoTime(at) as string,
        level,
        table,
        message,
      })),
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
