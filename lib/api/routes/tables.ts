import { z } from 'zod';
import { requestSkip } from '../../control/handling/actions.ts';
import { asOfFor } from '../../control/handling/as-of.ts';
import { correctableColumns } from '../../control/handling/correctable-columns.ts';
import { tableNamed } from '../../control/handling/selection.ts';
import { isDatabase } from '../../model/definition/definition.ts';
import { Problem } from '../../model/problem.ts';
import { isTaskTable } from '../../model/shaping/planned-table.ts';
import { logged } from '../../model/state/deltas.ts';
import { writeLog } from '../../store/log.ts';
import { sendToTable } from '../../store/send.ts';
import type { StandingTable } from '../../store/standing.ts';
import { standingTables } from '../../store/standing.ts';
import { withLanesInUse } from '../../store/tasks.ts';
import { flag, pageOf, pageQuery, slice } from '../paging.ts';
import { route } from '../route.ts';
import { columnSchema, confirmSchema, nothing, operationSchema, tableSchema } from '../schemas.ts';
import { viewOperation, viewTable } from '../views.ts';

const switchRoute = (type: 'start' | 'pause', summary: string) =>
  route({
    at: `POST /v1/tasks/{task}/tables/{table}/${type}`,
    summary,
    access: 'operator',
    body: confirmSchema,
    statuses: [202],
    answer: nothing,
    async handle({ services, params, caller, ...request }) {
      const task = await request.task();
      const { id, source } = tableNamed(task, params.table);
      await writeLog(services, task, [{ level: 'INFO', message: `${caller.id} asked to ${type} the table` }], source);
      await sendToTable(services, await withLanesInUse(services, task), id, { type });
      return {};
    },
  });

export const tableRoutes = [
  route({
    at: 'GET /v1/tasks/{task}/tables',
    summary: "List a task's tables",
    access: 'viewer',
    query: pageQuery.extend({ dirty: flag }),
    answer: pageOf(tableSchema).extend({ asOf: z.string().describe('For a selection of dirty rows') }),
    async handle({ services, query, ...request }) {
      const task = await request.task();
      const tables = await standingTables(services, task);
      const wanted = tables.filter(
        ({ planned, record }) => !isTaskTable(planned) && (!query.dirty || record.counters.dirty > 0),
      );
      return {
        ...slice(
          wanted.map((table) => viewTable(task, table)),
          query,
        ),
        asOf: asOfFor(task, tables),
      };
    },
  }),
  route({
    at: 'GET /v1/tasks/{task}/tables/{table}',
    summary: 'Show a table',
    access: 'viewer',
    answer: tableSchema,
    async handle({ services, params, ...request }) {
      const task = await request.task();
      const [table] = await standingTables(services, task, [tableNamed(task, params.table)]);
      return viewTable(task, table as StandingTable);
    },
  }),
  route({
    at: 'GET /v1/tasks/{task}/tables/{table}/columns',
    summary: 'List the columns of its target that a correction can set',
    access: 'viewer',
    query: pageQuery,
    answer: pageOf(columnSchema),
    async handle({ services, params, query, ...request }) {
      const task = await request.task();
      return slice(await correctableColumns(services, task, tableNamed(task, params.table)), query);
    },
  }),
  switchRoute('start', 'Start a paused or aborted table'),
  switchRoute('pause', 'Pause one table'),
  route({
    at: 'POST /v1/tasks/{task}/tables/{table}/dismiss',
    summary: 'Clear the drift of a table that has no database source to be compared with',
    access: 'operator',
    body: confirmSchema,
    statuses: [202],
    answer: nothing,
    async handle({ services, params, caller, ...request }) {
      const task = await request.task();
      const { id, source } = tableNamed(task, params.table);
      if (isDatabase(task.definition.source))
        throw new Problem(
          409,
          `${source} has a database source, so its drift is cleared by a clean verify, a repair or a resync.`,
        );
      const deltas = [{ type: 'dismissed' } as const, logged('INFO', `${caller.id} dismissed the drift`)];
      await sendToTable(services, task, id, { type: 'note', deltas });
      return {};
    },
  }),
  route({
    at: 'POST /v1/tasks/{task}/tables/{table}/skip',
    summary: 'Give up the held change or file that the table aborted on',
    access: 'operator',
    body: confirmSchema,
    statuses: [202],
    answer: operationSchema,
    handle: async ({ services, task, params, body, caller }) =>
      viewOperation(
        services,
        await requestSkip(services, await task(), params.table, body.confirm ?? false, caller.id),
      ),
  }),
];
