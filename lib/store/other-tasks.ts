// Which tables of a target other tasks write. Only the state store is asked, so no task's database needs to be up.

import { mapAll } from '../general/concurrency.ts';
import { exactAddressOf } from '../model/definition/address.ts';
import { databaseOf, knownTargetsOf, writesTable } from '../model/relations/known-targets.ts';
import type { TableDescription } from '../model/schema/target-table.ts';
import type { Task, TaskRecord } from '../model/state/task.ts';
import type { Services } from '../ports/services.ts';
import { MissingDocument } from './documents.ts';
import { queryAll } from './paging.ts';
import { TASKS, withPlan } from './tasks.ts';

type Asker = Pick<Task, 'id' | 'definition'>;

/** The other tasks that have ever been started and have the same target database. `described` are tables of that. */
export async function tasksOnSameTarget(
  services: Services,
  { id, definition }: Asker,
  described: Map<string, TableDescription>,
): Promise<Task[]> {
  const [address, database] = [exactAddressOf(definition.target), databaseOf(described.values())];
  const records = await queryAll<TaskRecord>(services.items, TASKS);
  const started = records.filter((record) => record.id !== id && record.status !== 'ready');
  // A task that was deleted a moment ago has lost its plan.
  const unlessGone = (error: unknown) => (error instanceof MissingDocument ? [] : Promise.reject(error));
  const tasks = await mapAll(started, (record) => withPlan(services, record).catch(unlessGone));
  return tasks
    .flat()
    .filter(
      ({ plan }) =>
        exactAddressOf(plan.definition.target) === address ||
        (database !== undefined && knownTargetsOf(plan)?.database === database),
    );
}

/** The `name`s among `described` that another task has written, itself or through a partition or a parent. */
export async function targetsOfOtherTasks(
  services: Services,
  task: Asker,
  described: Map<string, TableDescription>,
): Promise<Set<string>> {
  if (described.size === 0) return new Set();
  const tests = (await tasksOnSameTarget(services, task, described)).map(({ plan }) => writesTable(plan));
  const written = [...described.values()].filter((table) => tests.some((writes) => writes(table)));
  return new Set(written.map(({ name }) => name));
}
