// The requests and answers of the routes that look at databases before a task is started.
import { z } from 'zod';
import { COLUMN_RULES } from '../control/tasks/preview-columns.ts';
import { sourceSchema, targetSchema, taskIdSchema } from '../model/definition/definition.ts';
import { identifier } from '../model/definition/table-entry.ts';

const problems = z.array(z.string()).describe('Each with the SQL or setting that mends it');

export const discoverSchema = z
  .strictObject({
    source: sourceSchema.optional(),
    target: targetSchema.optional(),
    match: identifier.optional().describe("List only the source's tables that meet this pattern"),
    task: taskIdSchema.optional().describe('The task whose stored passwords stand for the redacted ones'),
  })
  .refine(({ source, target }) => source ?? target, 'give a source, a target or both');

export const discoverySchema = z
  .object({
    sourceProblems: problems,
    targetProblems: problems,
    tableProblems: problems.describe('Those of `tables`, each given once with all the tables that have it'),
    tables: z.array(
      z.object({
        source: z.string(),
        estimatedRows: z.int(),
        primaryKey: z.array(z.string()),
        columns: z.array(z.object({ name: z.string(), type: z.string() })),
        problems,
      }),
    ),
    total: z.int().describe('More than `tables` holds if the source has over 1,000; narrow it with `match`'),
  })
  .meta({ id: 'Discovery' });

export const startPlanSchema = z
  .object({
    canStart: z.boolean(),
    needsConfirm: z
      .boolean()
      .describe('The start would empty tables that have rows, or write tables that another task writes'),
    problems: problems.describe('Those of no table, and those that several share, each given once'),
    tables: z.array(
      z.object({
        source: z.string(),
        target: z.string().nullable(),
        action: z
          .enum(['create', 'empty', 'copy', 'follow', 'skip', 'refuse'])
          .describe(
            'create: makes the target table. empty: removes its rows, then copies. copy: fills an empty table. follow: applies changes only. skip: left out by `except`. refuse: see `problems`',
          ),
        keyless: z.boolean(),
        problems: problems.describe('Those that it alone has'),
        sql: z
          .array(z.string())
          .describe('For a created table: all that is run at once, after its first copy and at the cut-over'),
        columns: z.array(
          z.object({
            name: z.string(),
            target: z.string().nullable().describe('Null for a column that is not copied'),
            type: z.string().nullable().describe("The target's; null where it has no such column"),
            rules: z
              .array(z.enum(COLUMN_RULES))
              .describe('A mask goes by its name. withheld: it may hold the values of a masked or excluded column'),
          }),
        ),
        truncated: z.literal(true).optional().describe('The answer had no room for its `sql` and `columns`'),
      }),
    ),
  })
  .meta({ id: 'StartPlan' });
