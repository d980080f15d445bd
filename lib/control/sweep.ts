// Runs each minute. It resends what a crash left unsent, keeps the readers going and reports the gauges.

import { mapAll } from '../general/concurrency.ts';
import { classify } from '../model/failures.ts';
import type { Table } from '../model/state/table.ts';
import type { Task, TaskRecord } from '../model/state/task.ts';
import type { Services } from '../ports/services.ts';
import { expectProbe } from '../store/delays.ts';
import { runEffects } from '../store/effects.ts';
import { lanesWithEffects } from '../store/lanes.ts';
import { readLease } from '../store/lease.ts';
import { queryAll } from '../store/paging.ts';
import { sendRetry, sendWrite } from '../store/send.ts';
import { standingTables } from '../store/standing.ts';
import { flushEffects, TASKS, withPlan } from '../store/tasks.ts';
import { watchLag } from './alerts/lagging.ts';
import { requestSettling } from './cutover/way-back.ts';
import { measure, type Readings, reportGauges } from './gauges.ts';
import { REMOVALS } from './tasks/remove.ts';
import { verifyWhenDue } from './verify/schedule.ts';
import { requestWatch } from './watch/watch-source.ts';

const PARALLEL_TASKS = 8;

/** A duty never waits for a database, which could hold up every other task's. It sends a message for such work. */
type Duty = (services: Services, task: Task) => Promise<unknown>;

const DUTIES: Record<string, Duty> = {
  'start the reader': restartReader,
  'probe the writes queue': probe,
  'watch the source': requestWatch,
  'begin a scheduled verify': verifyWhenDue,
  'settle the way back': requestSettling,
};

async function restartReader(services: Services, task: Task): Promise<void> {
  if (task.capture.state !== 'active') return;
  const lease = await readLease(services, task);
  if (!lease || Math.max(lease.until, lease.rest?.until ?? 0) < services.clock.now())
    await runEffects(services, task, [{ type: 'start-reader' }]);
}

async function probe(services: Services, task: Task): Promise<void> {
  if (task.status !== 'running') return;
  await expectProbe(services, task);
  await sendWrite(services, { task, command: { type: 'probe' } });
}

/** A writer that dies before it has sent its effects gets its message again, unless it had stalled and another took that. */
async function wakeLanesWithEffects(services: Services, task: Task, tables: Table[]): Promise<void> {
  await mapAll(await lanesWithEffects(services, task, tables), (lane) =>
    sendWrite(services, { task, lane, command: { type: 'wake' } }),
  );
}

async function resumeRemovals(services: Services): Promise<void> {
  for (const { sk } of await queryAll(services.items, REMOVALS, { fields: [] }))
    await sendRetry(services, { type: 'remove-task', incarnation: sk });
}

/** It never fails: a failed sweep would come again beside the next one, and they would grow by one each minute. */
export async function sweep(services: Services): Promise<void> {
  let failures = 0;
  async function attempt<T>(what: string, work: () => Promise<T>, task?: string): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      failures++;
      services.log.write('ERROR', `The sweep could not ${what}. ${classify(error).message}`, { task });
    }
  }

  async function visit(record: TaskRecord): Promise<Readings> {
    const { id } = record;
    await attempt('send what was left unsent', () => flushEffects(services, record), id);
    const known = { AbortedTasks: Number(record.status === 'aborted') };
    const task = await attempt('read the task', () => withPlan(services, record), id);
    if (!task) return known;
    for (const [what, duty] of Object.entries(DUTIES)) await attempt(what, () => duty(services, task), id);
    const tables = await attempt('read the tables', () => standingTables(services, task), id);
    if (!tables) return known;
    await attempt('wake the lanes', () => wakeLanesWithEffects(services, task, tables), id);
    await attempt('watch the lag', () => watchLag(services, task, tables), id);
    return { ...known, ...(await attempt('measure the task', () => measure(services, task, tables), id)) };
  }

  await attempt('resume removals', () => resumeRemovals(services));
  const records = await attempt('list the tasks', () => queryAll<TaskRecord>(services.items, TASKS));
  // Zeros would say that all is well, where nothing is known.
  if (records) reportGauges(services, await mapAll(records, visit, PARALLEL_TASKS));
  services.metric('SweepFailures', failures, 'Count');
}
