import { z } from 'zod';
import { requestResync } from '../../control/handling/resync.ts';
import { defineTask } from '../../control/tasks/define.ts';
import { removeTask } from '../../control/tasks/remove.ts';
import { pauseTask, startTask } from '../../control/tasks/start.ts';
import { definitionSchema, taskIdSchema } from '../../model/definition/definition.ts';
import type { TaskRecord } from '../../model/state/task.ts';
import { TASKS, withPlan } from '../../store/tasks.ts';
import { flag, listItems, pageOf, pageQuery } from '../paging.ts';
import { found, preconditionOf, route } from '../route.ts';
import { confirmSchema, nothing, operationSchema, taskSchema } from '../schemas.ts';
import { validate } from '../validate.ts';
import { viewOperation, viewTask } from '../views.ts';

const confirmQuery = z.strictObject({ confirm: flag });

export const taskRoutes = [
  route({
    at: 'GET /v1/tasks',
    summary: 'List the tasks',
    access: 'viewer',
    query: pageQuery,
    answer: pageOf(taskSchema),
    handle: ({ services, query }) =>
      listItems(services, TASKS, query, async (record: TaskRecord) =>
        viewTask(services, await withPlan(services, record)),
      ),
  }),
  route({
    at: 'PUT /v1/tasks/{task}',
    summary: 'Define or change a task',
    access: 'admin',
    query: confirmQuery,
    body: definitionSchema,
    statuses: [200, 201],
    answer: taskSchema,
    async handle({ services, params, query, body, caller, setStatus, header }) {
      const { id } = validate(z.object({ id: taskIdSchema }), { id: params.task }, 'The task id');
      const { task, isNew } = await defineTask(services, id, {
        definition: { ...body, name: body.name ?? id },
        confirm: query.confirm ?? false,
        by: caller.id,
        precondition: preconditionOf({ header }),
      });
      if (isNew) setStatus(201);
      return viewTask(services, task);
    },
  }),
  route({
    at: 'GET /v1/tasks/{task}',
    summary: 'Show a task',
    access: 'viewer',
    answer: taskSchema,
    handle: async ({ services, task }) => viewTask(services, await task()),
  }),
  route({
    at: 'DELETE /v1/tasks/{task}',
    summary: 'Delete a task, with its dirty rows, held changes and replication slot',
    access: 'admin',
    query: confirmQuery,
    statuses: [202],
    answer: nothing,
    handle: async ({ services, task, query }) =>
      removeTask(services, await task(), query.confirm ?? false).then(() => ({})),
  }),
  route({
    at: 'POST /v1/tasks/{task}/start',
    summary: 'Start a task and its aborted tables',
    access: 'operator',
    body: confirmSchema,
    statuses: [202],
    answer: taskSchema,
    async handle({ services, task, body, caller, params }) {
      const started = await startTask(services, await task(), { confirm: body.confirm ?? false, by: caller.id });
      return viewTask(services, found(started, 'task', params.task));
    },
  }),
  route({
    at: 'POST /v1/tasks/{task}/pause',
    summary: 'Pause a task',
    access: 'operator',
    body: confirmSchema,
    statuses: [202],
    answer: taskSchema,
    handle: async ({ services, task, caller, params }) =>
      viewTask(services, found(await pauseTask(services, await task(), caller.id), 'task', params.task)),
  }),
  route({
    at: 'POST /v1/tasks/{task}/resync',
    summary: 'Empty tables and copy them again from the source',
    access: 'operator',
    body: confirmSchema.extend({
      tables: z.array(z.string()).min(1).max(1000).optional(),
      all: z.literal(true).optional(),
    }),
    statuses: [202],
    answer: operationSchema,
    handle: async ({ services, task, body, caller }) =>
      viewOperation(services, await requestResync(services, await task(), body, caller.id)),
  }),
];
