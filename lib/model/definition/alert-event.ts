import type { Failure } from '../failures.ts';
import type { ColumnChange } from '../schema/structure.ts';
import type { DirtyCause } from '../values/rejection.ts';

export const ALERT_KINDS = [
  'task-retrying',
  'task-aborted',
  'table-retrying',
  'table-recovered',
  'table-aborted',
  'schema-changed',
  'dirty-rows',
  'drift',
  'lagging',
] as const;
export type AlertKind = (typeof ALERT_KINDS)[number];

/** Structured, so that it can be told in either language. */
export type AlertCause =
  | { type: 'dirty' | 'threshold'; count: number; cause: DirtyCause; column: string | null }
  /** `outlasted`: its attempts have run out, and it is tried on. `needs`: what lets it go on, where a start does not. */
  | { type: 'failure'; origin: Failure['origin']; message: string; outlasted?: true; needs?: 'repair' | 'name' }
  /** A pattern takes a table that the source has created. With a reason, it could not join. */
  | { type: 'new-table'; reason?: string }
  | { type: 'drift'; message: string }
  /** Null seconds: the lag cannot be known. */
  | { type: 'lag'; seconds: number | null; limit: number }
  | {
      type: 'schema';
      change: ColumnChange | { kind: 'drop-table' } | { kind: 'replace-table' };
      /** `left`: the policy or the kind of change leaves the target alone. `unfit`: it could not be applied. */
      result: 'applied' | 'left' | 'unfit' | 'aborted';
    };

/** Sent to the alerts queue at least once; copies have the same `id`. */
export interface AlertEvent {
  type: 'event';
  id: string;
  task: string;
  incarnation: string;
  kind: AlertKind;
  at: number;
  /** When the trouble began, if that was before `at`. */
  since?: number;
  /** For a task's alert, the table that caused it, if any. */
  table?: { id: string; source: string };
  cause?: AlertCause;
}
