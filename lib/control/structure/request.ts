// Sets work on a target's structure going.

import type { PlannedTable } from '../../model/shaping/planned-table.ts';
import type { StructureMessage } from '../../model/state/building.ts';
import type { Operation } from '../../model/state/operation.ts';
import type { Task } from '../../model/state/task.ts';
import type { TaskIdentity } from '../../model/stored/keys.ts';
import { identityOf } from '../../model/stored/keys.ts';
import type { Followed } from '../../model/structure/following.ts';
import type { Services } from '../../ports/services.ts';
import { holdDuty } from '../../store/duties.ts';
import { writeLog } from '../../store/log.ts';
import { beginOperation } from '../../store/operations.ts';

/** Several pauses and invocations long. A builder that has died is replaced after this. */
const LEASE_MS = 180_000;

export const sendStructure = (services: Services, message: StructureMessage, delaySeconds?: number) =>
  services.queues.send('verifications', message, { delaySeconds });

/** A task has one builder at a time. Answers false if another run has the lease. */
export const holdLease = (services: Services, task: TaskIdentity, run: string, forMs = LEASE_MS) =>
  holdDuty(services, task, 'builder', run, forMs);

/** Has the builder look, if Rowkeeper owes the target anything. */
export async function requestBuild(services: Services, task: Task, followed: Followed | undefined): Promise<void> {
  if (!Object.values(followed?.tables ?? {}).some(({ debts }) => Object.keys(debts).length > 0)) return;
  const run = services.newId();
  if (await holdLease(services, task, run))
    await sendStructure(services, { type: 'build', task: identityOf(task), run, since: services.clock.now() });
}

export function requestSchemaApply(
  services: Services,
  task: Task,
  tables: PlannedTable[],
  by: string,
): Promise<Operation> {
  const isWhole = tables.length === task.tables.length;
  const selection = isWhole ? { all: true as const } : { tables: tables.map(({ source }) => source) };
  return beginOperation(services, task, { action: 'schema-apply', by, partCount: 1, selection }, async (operation) => {
    await writeLog(services, task, [
      { level: 'INFO', message: `${by} applies the differences of the schema (operation ${operation})` },
    ]);
    await sendStructure(services, {
      type: 'schema-apply',
      task: identityOf(task),
      operation,
      tables: tables.map(({ id }) => id),
      since: services.clock.now(),
    });
  });
}
