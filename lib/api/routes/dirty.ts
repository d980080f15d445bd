import { z } from 'zod';
import { EXPORT_FORMATS, requestExport } from '../../control/exports/request.ts';
import { requestHandling } from '../../control/handling/actions.ts';
import { asOfFor } from '../../control/handling/as-of.ts';
import { DIRTY_ORDERS, searchDirty } from '../../control/handling/dirty-search.ts';
import { remediesFor } from '../../control/handling/remedy.ts';
import { tableNamed } from '../../control/handling/selection.ts';
import { withoutUnshaped } from '../../control/handling/unshaped-input.ts';
import { groupBy } from '../../general/collections.ts';
import { toValue } from '../../general/json.ts';
import { Problem } from '../../model/problem.ts';
import { shownName, TASK_TABLE } from '../../model/shaping/planned-table.ts';
import { selectionFields } from '../../model/state/selection.ts';
import type { Table } from '../../model/state/table.ts';
import type { Task } from '../../model/state/task.ts';
import { DIRTY_CAUSES } from '../../model/values/rejection.ts';
import type { Services } from '../../ports/services.ts';
import { listDirty, readDirtyRow } from '../../store/dirty-list.ts';
import type { DirtyRow } from '../../store/dirty-rows.ts';
import { getDirtyItems, parseDirtyId, passes } from '../../store/dirty-rows.ts';
import { rootsOf, waitsIn } from '../../store/root-rows.ts';
import { loadTable, loadTables } from '../../store/tables.ts';
import type { Caller } from '../../store/users.ts';
import { fitDirtyRow } from '../fit-dirty-row.ts';
import { decodeCursor, encodeCursor, flag, pageOf, pageQuery, slice, windowOf } from '../paging.ts';
import { route } from '../route.ts';
import { causeSchema, confirmSchema, dirtyRowSchema, operationSchema } from '../schemas.ts';
import { viewOperation } from '../views.ts';

const selection = confirmSchema.extend(selectionFields);
const values = z.record(z.string(), z.unknown().transform(toValue));
const asOf = z.string().describe('In a selection, it spares the rows that became dirty after this answer');
const handling = { access: 'operator', statuses: [202] as number[], answer: operationSchema } as const;

/** A row may wait for one of any table, so all are read also where one is named. */
async function tablesFor(services: Services, task: Task, name: string | null | undefined) {
  const named = name === undefined ? undefined : tableNamed(task, name);
  const all = await loadTables(services, task, [...task.tables, TASK_TABLE]);
  return { all, tables: named ? all.filter(({ planned }) => planned.id === named.id) : all };
}

async function viewerOf(services: Services, { access }: Caller, task: Task, all?: Table[]) {
  const { ofRow } = await waitsIn(services, task, all);
  return (row: DirtyRow) => ({
    ...fitDirtyRow(access === 'admin' ? row : withoutUnshaped(task, row)),
    ...ofRow(row.id),
  });
}

export const dirtyRoutes = [
  route({
    at: 'GET /v1/tasks/{task}/dirty',
    summary: 'List dirty rows',
    access: 'viewer',
    query: pageQuery.extend({
      table: z.string().optional(),
      cause: z.enum(DIRTY_CAUSES).optional(),
      column: z.string().optional(),
      noTable: flag.describe('Only the rows that belong to no table'),
      noColumn: flag.describe('Only the rows that name no column'),
      key: z.string().optional().describe('One value, or a JSON array of several'),
      order: z.enum(DIRTY_ORDERS).optional(),
      offset: z.coerce.number().int().min(0).optional(),
    }),
    answer: pageOf(dirtyRowSchema).extend({
      asOf,
      total: z.int().optional().describe('With key, order or offset: how many rows match'),
    }),
    async handle({ services, query, ...request }) {
      const task = await request.task();
      const { cause, key, order, limit, cursor } = query;
      const { all, tables } = await tablesFor(services, task, query.noTable ? null : query.table);
      const filter = { cause, column: query.noColumn ? null : query.column };
      const view = await viewerOf(services, request.caller, task, all);
      const pageFrom = ({ rows, next }: { rows: DirtyRow[]; next?: string | number }) => ({
        items: rows.map(view),
        cursor: next === undefined ? null : encodeCursor(String(next)),
        asOf: asOfFor(task, tables),
      });
      if ([key, order, query.offset].every((part) => part === undefined)) {
        const after = decodeCursor(cursor, /^\w+-[0-9a-f]{32}$/);
        return pageFrom(await listDirty(services, task, tables, filter, limit, after));
      }
      const offset = Number(decodeCursor(cursor, /^\d+$/) ?? query.offset ?? 0);
      const found = await searchDirty(services, task, tables, { ...filter, key, order, offset, limit });
      return { ...pageFrom(found), total: found.total };
    },
  }),
  route({
    at: 'GET /v1/tasks/{task}/dirty/summary',
    summary: 'Count dirty rows by table, cause and column',
    access: 'viewer',
    query: pageQuery.extend({ table: z.string().optional(), remedies: flag }),
    answer: pageOf(causeSchema).extend({ asOf }),
    async handle({ services, query, ...request }) {
      const task = await request.task();
      const { all, tables } = await tablesFor(services, task, query.table);
      const roots = groupBy(await rootsOf(services, task, all), ({ table }) => table);
      const causes = tables.flatMap((table) =>
        table.record.causes.map((counted) => {
          const root = roots.get(table.planned.source)?.find((one) => passes(one, counted));
          return { table, counted, waits: root && { waiting: root.waiting, roots: root.count, rootId: root.id } };
        }),
      );
      causes.sort((a, b) => (b.waits?.waiting ?? 0) - (a.waits?.waiting ?? 0) || b.counted.count - a.counted.count);
      // A table's remedies must not undo each other, so they are worked out together, also those of another page.
      const onPage = new Set(windowOf(causes, query).map(({ table }) => table));
      const wanted = causes.filter(({ table }) => onPage.has(table));
      const remedies = query.remedies ? await remediesFor(services, task, wanted) : undefined;
      const counts = causes.map(({ table, counted, waits }) => ({
        table: shownName(table.planned),
        ...counted,
        ...waits,
        ...remedies?.get(counted),
      }));
      return {
        ...slice(counts, query),
        asOf: asOfFor(task, tables),
      };
    },
  }),
  route({
    at: 'GET /v1/tasks/{task}/dirty/{id}',
    summary: 'Show a dirty row',
    access: 'viewer',
    answer: dirtyRowSchema,
    async handle({ services, params, ...request }) {
      const task = await request.task();
      const id = parseDirtyId(params.id);
      const planned = id && task.byId.get(id.table);
      const table = planned && (await loadTable(services, task, planned));
      const [item] = id && table ? await getDirtyItems(services, task, table.record, [id.sk]) : [];
      const row = table && item && item.sequence === id?.sequence && (await readDirtyRow(services, table, item));
      if (!row)
        throw new Problem(404, 'No dirty row has this id. It may have been written, superseded or ignored since.');
      return (await viewerOf(services, request.caller, task))(row);
    },
  }),
  route({
    ...handling,
    at: 'POST /v1/tasks/{task}/dirty/ignore',
    summary: 'Delete dirty rows for good',
    body: selection,
    handle: async ({ services, task, body, caller }) =>
      viewOperation(services, await requestHandling(services, await task(), 'ignore', body, caller.id)),
  }),
  route({
    ...handling,
    at: 'POST /v1/tasks/{task}/dirty/retry',
    summary: 'Write dirty rows again, as they are or corrected',
    parsing: 'exact',
    body: selection
      .extend({
        set: values.optional(),
        fromSource: z.boolean().optional().describe("Write the source's present rows in place of the stored changes"),
        corrections: z
          .array(z.looseObject({ id: z.string(), row: values.nullable().transform((row) => row ?? {}) }))
          .min(1)
          .optional(),
      })
      .refine(
        ({ corrections, confirm, ...rest }) => !corrections || Object.keys(rest).length === 0,
        'corrections name their own rows, so they take no selection and no "set"',
      )
      .refine(
        ({ set, fromSource }) => !(set && fromSource),
        '"fromSource" takes the source\'s values, so it takes no "set"',
      ),
    handle: async ({ services, task, body, caller }) =>
      viewOperation(services, await requestHandling(services, await task(), 'retry', body, caller.id)),
  }),
  route({
    ...handling,
    at: 'POST /v1/tasks/{task}/dirty/export',
    summary: 'Write dirty rows to a file',
    body: selection.extend({ format: z.enum(EXPORT_FORMATS).default('csv') }),
    handle: async ({ services, task, body, caller }) =>
      viewOperation(services, await requestExport(services, await task(), body, caller.id)),
  }),
];
