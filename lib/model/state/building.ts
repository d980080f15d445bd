// Work on a target's structure. It travels on the verifications queue, whose function has the time for it.

import type { TaskIdentity } from '../stored/keys.ts';

/** How far a table's indexes and constraints are. */
export interface Building {
  done: number;
  total: number;
  current: string | null;
  /** Of the current one, from 0 to 1. */
  share: number | null;
  error: string | null;
}

/** Each invocation sends the next. */
export type StructureMessage = { task: TaskIdentity } & (
  | { type: 'build'; run: string; since: number }
  | {
      type: 'schema-apply';
      operation: string;
      /** Their ids. */
      tables: string[];
      since: number;
      watermark?: string;
      total?: number;
      /** The statements that the target has refused, by their ids. */
      refused?: Record<string, string>;
    }
);

/** The longer it has taken, the less often it is looked at. */
export const pauseSeconds = (since: number, now: number) =>
  Math.min(30, Math.max(1, Math.floor((now - since) / 10_000)));
