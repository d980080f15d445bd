// How far behind a task's tables are, and how well.

import { readsLog } from '../model/definition/definition.ts';
import { relationsOf } from '../model/relations/relations.ts';
import type { PlannedTable } from '../model/shaping/planned-table.ts';
import { TASK_TABLE } from '../model/shaping/planned-table.ts';
import { oldestDoubt } from '../model/state/doubts.ts';
import type { Lag, Standing } from '../model/state/health.ts';
import { healthOf, largestLag } from '../model/state/health.ts';
import { caughtUp } from '../model/state/offers.ts';
import { isSyncing } from '../model/state/sync.ts';
import type { Table } from '../model/state/table.ts';
import type { Task } from '../model/state/task.ts';
import type { Services } from '../ports/services.ts';
import { type Delay, presentDelays } from './delays.ts';
import { logLagSeconds, readLease } from './lease.ts';
import { loadTables } from './tables.ts';

export interface StandingTable extends Table, Standing {}

/** Changes pass the log, the queues and the backlog in order, so the oldest is in the last of those that has any. */
function lagOf(task: Task, table: Table, waiting: { delays: Delay[]; inLog: Lag }, now: number): Lag {
  const { backlog, counters } = table.record;
  if (counters.held > 0) return backlog && (now - backlog.oldestAt + (backlog.ageMs ?? 0)) / 1000;
  const { lanes } = relationsOf(task, table.planned.id);
  const times = waiting.delays.filter(({ lane }) => !lane || lanes.includes(lane)).map(({ since }) => since);
  const known = times.filter((since) => since !== null);
  if (known.length > 0) return (now - Math.min(...known)) / 1000;
  return times.length > 0 ? null : waiting.inLog;
}

async function lagInLog(services: Services, task: Task): Promise<Lag> {
  if (!readsLog(task.definition) || task.status === 'finished') return 0;
  // A reader reports its failure before it gives up its lease, which until then says that all is well.
  if (task.capture.state !== 'active' || task.status === 'retrying') return null;
  return logLagSeconds(await readLease(services, task), services.clock.now());
}

export async function standingTables(
  services: Services,
  task: Task,
  wanted: PlannedTable[] = [...task.tables, TASK_TABLE],
): Promise<StandingTable[]> {
  // In the order in which changes move, so that none slips past between two reads.
  const inLog = await lagInLog(services, task);
  const delays = await presentDelays(services, task);
  const tables = await currentTables(services, task, wanted);
  const now = services.clock.now();
  return tables.map((table) => {
    const inDoubt = (now - (oldestDoubt(table.record)?.since ?? now)) / 1000;
    const lag = isSyncing(table) ? null : largestLag([lagOf(task, table, { delays, inLog }, now), inDoubt]);
    const lagSeconds = lag && Math.max(0, Math.ceil(lag));
    return { ...table, lagSeconds, health: healthOf(task, table, lagSeconds) };
  });
}

export async function currentTables(services: Services, task: Task, wanted: PlannedTable[]): Promise<Table[]> {
  return (await loadTables(services, task, wanted)).map((table) => caughtUp(task, table, services.clock.now()));
}
