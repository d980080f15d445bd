import type { LogLevel } from '../definition/definition.ts';
import type { indexPlan } from '../relations/plan.ts';
import type { TaskIdentity } from '../stored/keys.ts';
import type { Item, Stowed } from '../stored/stored.ts';
import type { CutoverMark } from './cutover.ts';
import type { Effect } from './effects.ts';
import type { TaskState } from './task-status.ts';

/** The task's hold on its source's log: a replication slot, or a place in a binary log. */
export interface Capture {
  state: 'none' | 'creating' | 'active' | 'lost';
  /** Counts the captures made. */
  number: number;
  /** When one was lost. */
  at?: number;
  /** When a start began to make it. */
  since?: number;
  /** Nothing is left of a lost one at the source. */
  isReleased?: true;
  /** The resume token at which it began, where the source does not keep the place. */
  from?: string;
}

export interface TaskRecord extends Item, TaskIdentity, TaskState {
  version: number;
  planId: string;
  storedPlan: Stowed;
  /** The level in force, taken from the definition at each start. */
  logLevel: LogLevel | null;
  capture: Capture;
  /** A digest of its tables' identities at the source, so that the reader sees when one has changed. */
  identities?: string;
  /** The latest cut-over that was ready, until an operator starts the task again. */
  cutover?: CutoverMark;
  /** The cut-over that has paused it, so that it writes nothing between the last check and its end. */
  ending?: CutoverMark;
  /** For a way back: its log has whatever that task still writes, so it must not run before that one is finished. */
  awaitsEndOf?: TaskIdentity;
  /** No message has been sent to any of its lanes, so its first start has none to hand over. */
  hasUnusedLanes?: true;
  effects: Effect[];
}

export type Task = TaskRecord & ReturnType<typeof indexPlan>;
