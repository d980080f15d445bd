import type { z } from 'zod';
import type * as planning from '../lib/api/planning-schemas.ts';
import type * as schemas from '../lib/api/schemas.ts';
import type { schemaDifferenceSchema } from '../lib/api/structure-schemas.ts';
import type { differenceSchema } from '../lib/api/verify-schemas.ts';
import type { channelSchema } from '../lib/model/definition/alert-settings.ts';
import type { userSchema } from '../lib/store/users.ts';

export type { Check, Checkup } from '../lib/model/checkup.ts';
export type { Definition, DefinitionInput } from '../lib/model/definition/definition.ts';
export type { FieldProblem } from '../lib/model/problem.ts';
export type { Health } from '../lib/model/state/health.ts';
export type { Selection } from '../lib/model/state/selection.ts';
export type { DirtyCause } from '../lib/model/values/rejection.ts';
export type { Settings } from '../lib/store/settings.ts';

export type Discovery = z.output<typeof planning.discoverySchema>;
export type DiscoverInput = z.input<typeof planning.discoverSchema>;
export type StartPlan = z.output<typeof planning.startPlanSchema>;
export type Task = z.output<typeof schemas.taskSchema>;
export type Table = z.output<typeof schemas.tableSchema>;
export type DirtyRow = z.output<typeof schemas.dirtyRowSchema>;
export type Column = z.output<typeof schemas.columnSchema>;
export type CauseCount = z.output<typeof schemas.causeSchema>;
export type Operation = z.output<typeof schemas.operationSchema>;
export type CutoverStep = NonNullable<Operation['steps']>[number];
export type Difference = z.output<typeof differenceSchema>;
export type SchemaDifference = z.output<typeof schemaDifferenceSchema>;
export type Alert = z.output<typeof schemas.alertSchema>;
export type InboxAlert = z.output<typeof schemas.inboxSchema>;
export type Delivery = z.output<typeof schemas.deliverySchema>;
export type LogLine = z.output<typeof schemas.logSchema>;
export type HistoryPoint = z.output<typeof schemas.pointSchema>;
export type Caller = z.output<typeof schemas.callerSchema>;
export type Token = z.output<typeof schemas.tokenSchema>;
export type User = z.output<typeof schemas.userViewSchema>;
export type UserInput = z.input<typeof userSchema>;
export type ChannelInput = z.input<typeof channelSchema>;
export type ExportFormat = 'csv' | 'xlsx' | 'ndjson';

export interface Page<T> {
  items: T[];
  cursor: string | null;
}

export interface PageOptions {
  limit?: number;
  cursor?: string;
}

export interface CutoverOptions {
  /** A table that had a clean verify in this time, and no drift since, is not read again. */
  verifiedWithinHours?: number;
  /** A ready cut-over ends the task for good. */
  finish?: boolean;
  /** As `finish`, and it starts the way back: a task from the target to the old source. */
  reverse?: boolean;
}

export interface DirtyQuery {
  table?: string;
  cause?: DirtyRow['cause'];
  column?: string;
  /** Only the rows that belong to no table, or name no column. */
  noTable?: boolean;
  noColumn?: boolean;
  /** One value, or a JSON array of several. With this, `order` or `offset`, the page has a `total`. */
  key?: string;
  order?: 'key' | 'newest' | 'oldest';
  offset?: number;
}

export interface LogFilter {
  /** This level, and the graver ones. */
  level?: LogLine['level'];
  table?: string;
  /** ISO 8601, inclusive. */
  since?: string;
  until?: string;
}

/** A bigint keeps its digits, a Date becomes ISO 8601, and bytes become base64. */
export type Row = Record<string, unknown>;

/** A change in the native format. */
export type Change =
  | { table: string; op: 'insert' | 'delete'; row: Row }
  | { table: string; op: 'update'; row: Row; before?: Row }
  | { table: string; op: 'truncate' };
