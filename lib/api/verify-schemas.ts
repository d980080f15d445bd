import { z } from 'zod';
import { MAX_TABLES } from '../model/definition/definition.ts';
import { DIFFERENCE_KINDS } from '../model/state/verification.ts';

export const verifySchema = z.strictObject({
  tables: z.array(z.string()).min(1).max(MAX_TABLES).optional().describe('Default: all'),
  repair: z.boolean().optional().describe('Needs `confirm`'),
  confirm: z.boolean().optional(),
});

export const differenceSchema = z
  .object({
    table: z.string(),
    key: z.record(z.string(), z.string().nullable()).describe('In a table without a key, the whole row'),
    kind: z.enum(DIFFERENCE_KINDS),
    columns: z.array(z.string()).describe("Those that differ, by the target's names"),
  })
  .meta({ id: 'Difference' });

export const cutoverSchema = z.strictObject({
  verifiedWithinHours: z
    .number()
    .min(0)
    .optional()
    .describe('Tables with a clean verify in that time are not read again'),
  finish: z.boolean().optional().describe('If it is ready, end the task'),
  reverse: z.boolean().optional().describe('Finish, and start a task from the target to the old source'),
  confirm: z.boolean().optional(),
});
