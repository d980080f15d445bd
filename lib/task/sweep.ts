// Runs each minute. It resends what a crash left unsent, keeps the readers going and reports the gauges.

import { queryAll } from '../aws/paging.ts';
import { sum } from '../collections.ts';
import { mapAll } from '../concurrency.ts';
import { runEffects } from '../effects.ts';
import { sendRetry } from '../messages.ts';
import { METRICS, type MetricName } from '../metrics.ts';
import type { Services } from '../services.ts';
import { readLease } from '../sources/lease.ts';
import { caughtUp } from '../table/offers.ts';
import { loadTables, oldestHeldAt } from '../table/record.ts';
import { TASK_TABLE } from './plan.ts';
import { flushEffects, TASKS, type TaskRecord, withPlan } from './record.ts';
import { REMOVALS } from './remove.ts';

async function visit(services: Services, record: TaskRecord) {
  await flushEffects(services, record);
  const now = services.clock.now();
  const lease =
    record.capture.state === 'active' ? ((await readLease(services, record)) ?? { until: 0, lagBytes: 0 }) : undefined;
  if (lease && lease.until < now) await runEffects(services, record, [{ type: 'start-reader' }]);
  const task = await withPlan(services, record);
  const tables = (await loadTables(services, task, [...task.tables, TASK_TABLE])).map(
    (table) => caughtUp(task, table, now).record,
  );
  return {
    AbortedTasks: Number(task.status === 'aborted'),
    AbortedTables: tables.filter(({ mode }) => mode === 'aborted').length,
    DirtyRows: sum(tables.map(({ counters }) => counters.dirty)),
    OldestHeldSeconds: Math.max(...tables.map((table) => now - (oldestHeldAt(table) ?? now))) / 1000,
    SlotLagBytes: lease?.lagBytes ?? 0,
  };
}

export async function sweep(services: Services): Promise<void> {
  const { items } = services;
  for (const { sk } of await queryAll(items, REMOVALS, { fields: [] }))
    await sendRetry(services, { type: 'remove-task', incarnation: sk });
  const records = await queryAll<TaskRecord>(items, TASKS);
  // One task that cannot be read must not keep the others' readers from starting.
  const failures: unknown[] = [];
  const visits = (
    await mapAll(records, (record) => visit(services, record).catch((error) => void failures.push(error)), 8)
  ).filter((one) => one !== undefined);
  if (failures.length > 0) throw failures[0];
  for (const name of [
    'AbortedTasks',
    'AbortedTables',
    'DirtyRows',
    'OldestHeldSeconds',
    'SlotLagBytes',
  ] satisfies MetricName[]) {
    const values = visits.map((visited) => visited[name as keyof typeof visited]);
    const { unit } = METRICS[name as MetricName];
    services.metric(name, unit === 'Count' ? sum(values) : Math.max(0, ...values), unit);
  }
}
