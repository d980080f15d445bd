import { sum } from '../general/collections.ts';
import { METRICS, type MetricName } from '../model/metrics.ts';
import { laggingAmong } from '../model/state/health.ts';
import { oldestHeldAt } from '../model/state/table.ts';
import type { Task } from '../model/state/task.ts';
import type { Services } from '../ports/services.ts';
import { readLease } from '../store/lease.ts';
import type { StandingTable } from '../store/standing.ts';

/** One task's part of each gauge. */
export type Readings = Partial<Record<MetricName, number>>;

export async function measure(services: Services, task: Task, tables: StandingTable[]): Promise<Readings> {
  const now = services.clock.now();
  const lease = task.capture.state === 'active' ? await readLease(services, task) : undefined;
  const records = tables.map(({ record }) => record);
  return {
    AbortedTables: records.filter(({ mode }) => mode === 'aborted').length,
    DirtyRows: sum(records.map(({ counters }) => counters.dirty)),
    OldestHeldSeconds: Math.max(...records.map((record) => now - (oldestHeldAt(record) ?? now))) / 1000,
    SlotLagBytes: lease?.lagBytes,
    LagSeconds: Math.max(...tables.map(({ lagSeconds }) => lagSeconds ?? 0)),
    LaggingTasks: Number(laggingAmong(task, tables).length > 0),
  };
}

/** Counts are summed over the tasks. Of ages and sizes, the worst is told. */
export function reportGauges(services: Services, readings: Readings[]): void {
  for (const [name, { kind, unit }] of Object.entries(METRICS)) {
    if (kind !== 'gauge') continue;
    const values = readings.map((reading) => reading[name as MetricName] ?? 0);
    services.metric(name, unit === 'Count' ? sum(values) : Math.max(0, ...values), unit);
  }
}
