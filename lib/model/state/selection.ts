import { z } from 'zod';
import { DIRTY_CAUSES } from '../values/rejection.ts';

export const selectionFields = {
  all: z.literal(true).optional(),
  tables: z.array(z.string().nullable()).min(1).max(1001).optional().describe('null: the rows that belong to no table'),
  ids: z.array(z.string()).min(1).optional(),
  cause: z.enum(DIRTY_CAUSES).optional(),
  column: z.string().nullable().optional().describe('null: the rows that name no column'),
  asOf: z.string().min(1).optional().describe('From the summary or the list that was looked at'),
};
export type Selection = z.output<z.ZodObject<typeof selectionFields>>;

/** A request's selection, without its other fields. */
export const selectionIn = ({ all, tables, ids, cause, column, asOf }: Selection): Selection => ({
  all,
  tables,
  ids,
  cause,
  column,
  asOf,
});
