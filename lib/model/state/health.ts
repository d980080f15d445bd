import { statusOf } from './offers.ts';
import type { Table } from './table.ts';
import type { Task } from './task.ts';

/** From best to worst. */
export const HEALTHS = ['ok', 'behind', 'attention'] as const;
export type Health = (typeof HEALTHS)[number];

/** Seconds, or null where it cannot be known. */
export type Lag = number | null;

export interface Standing {
  health: Health;
  lagSeconds: Lag;
}

const isBehind = ({ definition }: Task, lag: Lag) => lag === null || lag > definition.maxLagSeconds;

export const isFailing = (task: Task, table: Table) =>
  ['handling-dirty', 'retrying', 'aborted'].includes(statusOf(task, table));

export function healthOf(task: Task, table: Table, lag: Lag): Health {
  const isTaskFailing = task.status === 'retrying' || task.status === 'aborted';
  const { counters, drift, awaitedColumns } = table.record;
  if (counters.dirty > 0 || awaitedColumns || drift !== null || isTaskFailing || isFailing(task, table))
    return 'attention';
  return isBehind(task, lag) ? 'behind' : 'ok';
}

/** One lag that is unknown may be the largest. */
export const largestLag = (lags: Lag[]): Lag => (lags.includes(null) ? null : Math.max(0, ...(lags as number[])));

/** A table that a pattern takes, and that could not join, is missing at the target. */
export const standingOfTask = ({ plan }: Task, standings: Standing[]): Standing => ({
  health: plan.leftAlone
    ? 'attention'
    : (HEALTHS.findLast((level) => standings.some(({ health }) => health === level)) ?? 'ok'),
  lagSeconds: largestLag(standings.map(({ lagSeconds }) => lagSeconds)),
});

/** A table that is failing has an alert of its own. One that only has dirty rows may fall behind like any other. */
export const laggingAmong = <T extends Table & Standing>(task: Task, tables: T[]) =>
  tables.filter((table) => task.status === 'running' && isBehind(task, table.lagSeconds) && !isFailing(task, table));
