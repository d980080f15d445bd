import type { Failure } from '../failures.ts';
import type { ColumnChange } from '../schema/structure.ts';
import type { DirtyCause } from '../values/rejection.ts';

export const ALERT_KINDS = [
  'task-retrying',
  'task-recovered',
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

export type SourceChange =
  | ColumnChange
  /** `drop-table` may be a rename that was not followed, and `remove-table` is known to be none. */
  | { kind: 'drop-table' | 'remove-table' | 'replace-table' }
  | { kind: 'rename-table'; to: string }
  /** Of an index, a constraint, a default or a label. `of` is a kind of difference. */
  | { kind: 'structure'; verb: 'add' | 'drop' | 'alter'; of: string; name: string };

export type SchemaCause =
  /** A pattern takes a table that the source has created. With a reason, it could not join. */
  | { type: 'new-table'; reason?: string }
  | {
      type: 'schema';
      change: SourceChange;
      /**
       * - `left`: the policy leaves the target's columns alone. `listed`: the same for anything else.
       * - `kept`: what the source dropped stays at the target, and is in no row's way.
       * - `unfit`: it could not be applied.
       */
      result: 'applied' | 'kept' | 'left' | 'listed' | 'unfit' | 'aborted';
    };

export const isFollowed = (cause: SchemaCause) =>
  cause.type === 'new-table' ? !cause.reason : cause.result === 'applied' || cause.result === 'kept';

/** Structured, so that it can be told in either language. */
export type AlertCause =
  | { type: 'dirty' | 'threshold'; count: number; cause: DirtyCause; column: string | null }
  /** `outlasted`: its attempts have run out, and it is tried on. `needs`: what lets it go on, where a start does not. */
  | { type: 'failure'; origin?: Failure['origin']; message: string; outlasted?: true; needs?: 'repair' | 'name' }
  | { type: 'drift'; message: string }
  /** Null seconds: the lag cannot be known. */
  | { type: 'lag'; seconds: number | null; limit: number }
  | SchemaCause
  /** The changes of one window. It lists the first of them, those that were left before those that were followed. */
  | { type: 'deploy'; changes: { table: string; cause: SchemaCause }[]; total: number };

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
