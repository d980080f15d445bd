// The shapes of the API's answers. The client takes its types from here.

import { z } from 'zod';
import { ALERT_KINDS } from '../model/definition/alert-event.ts';
import type { Definition } from '../model/definition/definition.ts';
import { LOG_LEVELS } from '../model/definition/definition.ts';
import { CUTOVER_STEPS, STEP_STATUSES } from '../model/state/cutover.ts';
import { HEALTHS } from '../model/state/health.ts';
import type { Refusal } from '../model/state/offers.ts';
import { REFUSALS, TABLE_ACTIONS, TABLE_STATUSES } from '../model/state/offers.ts';
import { OPERATION_ACTIONS, OPERATION_STATUSES } from '../model/state/operation.ts';
import { selectionFields } from '../model/state/selection.ts';
import { TASK_STATUSES } from '../model/state/task-status.ts';
import { DIRTY_CAUSES } from '../model/values/rejection.ts';
import { ACCESS_LEVELS } from '../store/users.ts';

const count = z.int();
const time = z.iso.datetime();
const text = z.string().nullable();
const values = z.record(z.string(), text);
const cause = z.enum(DIRTY_CAUSES);
const revision = z.string().describe('For If-Match');
const standing = {
  health: z.enum(HEALTHS),
  lagSeconds: count.nullable().describe('The age of the oldest change that waits; null where it cannot be known'),
};
const progress = z.object({ done: count, total: count });
const counters = z
  .object({ read: count, written: count, dirty: count, superseded: count, ignored: count, held: count })
  .meta({ id: 'Counters' });

export const taskSchema = z
  .object({
    id: z.string(),
    status: z.enum(TASK_STATUSES),
    ...standing,
    revision,
    definition: (z.looseObject({}) as unknown as z.ZodType<Definition, Definition>).describe(
      'The definition with its defaults, and its secrets redacted',
    ),
    counters,
    skipped: z.record(z.string(), count).describe('Changes of tables outside the task, by table'),
    notices: z.array(z.string()).describe('What is worth knowing, and stops nothing'),
    cutover: z
      .object({ at: time, operation: z.string(), reverseTask: text })
      .nullable()
      .describe('The latest cut-over that was ready, until the task is started again'),
    slotLagBytes: count.nullable(),
    error: text,
    attempt: count,
    nextAttemptAt: time.nullable(),
    oldestHeldAt: time.nullable(),
    abortedTables: count,
    tableCount: count.describe('The tables that are named, and those that patterns have taken'),
    pendingPatterns: z.array(z.string()).describe('The patterns that take their tables at the next start'),
  })
  .meta({ id: 'Task' });

export const tableSchema = z
  .object({
    source: z.string(),
    target: z.string(),
    group: text.describe('The shared target, for a member of a group'),
    status: z.enum(TABLE_STATUSES),
    ...standing,
    drift: text.describe('Why it may differ from its source'),
    verifiedAt: time.nullable(),
    waitingFor: z.array(z.string()).describe('The tables whose held changes its own wait for'),
    attempt: count,
    error: text,
    counters,
    thresholdCount: count,
    dirtyThreshold: count,
    resyncPending: z.boolean(),
    fullSync: progress
      .extend({ secondsLeft: count.nullable().describe('Until its last page, at its pace so far') })
      .nullable()
      .describe('The total is an estimate'),
    building: progress
      .extend({
        current: text.describe('The one that is being built'),
        share: z.number().nullable().describe('How much of that one is built, from 0 to 1, where the target tells'),
        error: text,
      })
      .nullable()
      .describe('The indexes and constraints that a created table gets after its first copy'),
    actions: z.array(z.enum(TABLE_ACTIONS)),
    refusals: z
      .partialRecord(z.enum(TABLE_ACTIONS), z.enum(Object.keys(REFUSALS) as Refusal[]))
      .describe('Why each other action is not offered'),
    lastReadAt: time.nullable(),
    oldestHeldAt: time.nullable(),
    nextAttemptAt: time.nullable(),
  })
  .meta({ id: 'Table' });

export const dirtyRowSchema = z
  .object({
    id: z.string(),
    table: text,
    key: values.nullable(),
    op: z.enum(['insert', 'update', 'delete']).nullable(),
    row: values.nullable(),
    raw: z.string().optional().describe('Input that could not be read'),
    unchanged: z.array(z.string()).optional(),
    truncated: z
      .record(z.string(), z.object({ start: z.string(), length: count }))
      .optional()
      .describe('Values too large for an answer. They are left out of `row`, and an export has them whole'),
    phase: z.enum(['full', 'incremental']),
    cause,
    column: text,
    code: text,
    message: z.string(),
    correctionError: text.describe("Why the target refused an operator's values"),
    waitsFor: z
      .object({ table: z.string(), key: values, id: text.describe('Null unless that row is dirty') })
      .nullable()
      .describe('The row that it needs: its parent, its child, or the holder of its unique value'),
    waiting: count.describe('How many dirty rows wait for it, directly or not'),
    rootId: text.describe('The dirty row at the end of its chain'),
    retryable: z.boolean(),
    attempts: count,
    failedAt: time,
  })
  .meta({ id: 'DirtyRow' });

export const columnSchema = z
  .object({ name: z.string(), type: z.string(), nullable: z.boolean(), key: z.boolean() })
  .meta({ id: 'Column' });

export const causeSchema = z
  .object({
    table: text,
    cause,
    column: text,
    count,
    waiting: count.optional().describe('How many other dirty rows wait for these, where they are roots'),
    roots: count.optional().describe('How many of these they wait for'),
    rootId: z.string().optional().describe('The one for which the most wait'),
    limit: count.optional().describe("With remedies=true: the column's length"),
    remedy: z.string().optional().describe('With remedies=true: the statement that would mend the target'),
  })
  .meta({ id: 'CauseCount' });

export const operationSchema = z
  .object({
    id: z.string(),
    action: z.enum(OPERATION_ACTIONS),
    repair: z.literal(true).optional().describe('A verify that also writes what it finds to differ'),
    by: z.string(),
    selection: z.object(selectionFields).nullable(),
    createdAt: time,
    status: z.enum(OPERATION_STATUSES),
    progress,
    steps: z
      .array(z.object({ name: z.enum(CUTOVER_STEPS), status: z.enum(STEP_STATUSES) }))
      .optional()
      .describe("A cut-over's steps, in order"),
    result: z
      .object({
        rows: count,
        written: count,
        ignored: count,
        stillDirty: count,
        skipped: count.describe('Rows that had been superseded, or cannot be retried'),
        missing: count,
        extra: count,
        different: count,
        dirty: count,
        repaired: count,
        ready: z.boolean(),
        problems: z.array(z.string()),
        warnings: z.array(z.string()).describe('What does not keep a cut-over from being ready'),
        spared: count.describe('The tables that a cut-over did not read again'),
        finished: z.boolean(),
        reverseTask: z.string().describe('The way back'),
        url: z.string().describe("An export's file, or the keys that an ignore took"),
        error: z.string(),
      })
      .partial()
      .nullable(),
  })
  .meta({ id: 'Operation' });

export const deliverySchema = z.object({
  channel: z.string(),
  status: z.enum(['pending', 'sent', 'failed']),
  error: z.string().optional(),
  missed: z
    .array(
      z.object({
        type: z.enum(['user', 'department', 'role']),
        name: z.string(),
        reason: z.enum(['unknown', 'no-address']),
      }),
    )
    .optional()
    .describe('Recipients that were chosen, and could not be reached'),
});
const message = {
  id: z.string(),
  kind: z.enum([...ALERT_KINDS, 'test']),
  title: z.string(),
  body: z.string(),
  tables: z.array(z.string()),
  at: time,
};
export const alertSchema = z
  .object({
    ...message,
    since: time.nullable().describe('When the trouble began'),
    deliveries: z.array(deliverySchema),
  })
  .meta({ id: 'Alert' });
export const inboxSchema = z.object({ ...message, task: z.string(), read: z.boolean() }).meta({ id: 'InboxAlert' });
export const logSchema = z
  .object({ id: z.string(), at: time, level: z.enum(LOG_LEVELS), table: text, message: z.string() })
  .meta({ id: 'LogLine' });
export const pointSchema = z.object({ at: time, written: count, dirty: count });
export const callerSchema = z.object({ id: z.string(), access: z.enum(ACCESS_LEVELS) });
export const tokenSchema = z.object({ id: z.string(), createdAt: time });

export const userViewSchema = z
  .object({
    ...callerSchema.shape,
    revision: revision.optional(),
    name: z.string(),
    email: text,
    phone: text,
    departments: z.array(z.string()),
    roles: z.array(z.string()),
  })
  .meta({ id: 'User' });

export const problemSchema = z
  .object({
    type: z.string(),
    title: z.string(),
    status: count,
    detail: z.string(),
    problems: z.array(z.string()).optional(),
    fields: z
      .array(
        z.object({
          path: z.string(),
          code: z.string(),
          message: z.string(),
          minimum: z.number().optional(),
          maximum: z.number().optional(),
        }),
      )
      .optional(),
    needsConfirm: z.literal(true).optional(),
    referrers: z.array(z.string()).optional().describe('All the tables that a resync must take as well'),
  })
  .meta({ id: 'Problem' });

export const confirmSchema = z.strictObject({ confirm: z.boolean().optional() });
export const nothing = z.object({});
