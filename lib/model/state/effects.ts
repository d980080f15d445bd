import type { AlertEvent } from '../definition/alert-event.ts';
import type { LogLevel } from '../definition/definition.ts';
import type { Garbage, LaneCommand, TaskCommand } from './messages.ts';
import type { OperationPart } from './operation.ts';
import type { Loan } from './ranges.ts';

export type Effect =
  | { type: 'alert'; event: Omit<AlertEvent, 'type' | 'task' | 'incarnation'> }
  /** Without `of`, it is the task's own. */
  | { type: 'timer'; of?: { lane: string; table: string }; timer: number; at: number }
  | { type: 'tell-task'; command: TaskCommand }
  | { type: 'tell-lane'; lane: string; command: LaneCommand; delaySeconds?: number }
  | { type: 'start-reader' }
  | { type: 'copy-range'; table: string; loan: Loan }
  | { type: 'part'; operation: string; table: string; part: OperationPart }
  | { type: 'purge-now'; garbage: Garbage }
  | { type: 'purge-later'; garbage: Garbage; delaySeconds?: number }
  /** Effects that are too many for their record. */
  | { type: 'stowed'; blob: string };

export const purged = (garbage: Garbage): Effect[] =>
  Object.values(garbage).some((some) => some.length > 0) ? [{ type: 'purge-now', garbage }] : [];

export interface LogLine {
  level: LogLevel;
  /** Holds no row values and no secrets. */
  message: string;
}
