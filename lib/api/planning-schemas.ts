// The requests and answers of the routes that look at databases before a task is started.
import { z } from 'zod';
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
    problems: problems.describe('Those that belong to no one table'),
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
        problems,
      }),
    ),
  })
  .meta({ id: 'StartPlan' });
