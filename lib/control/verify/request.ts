// Asks the verifier for a verify, a repair or a cut-over.
import { unique } from '../../general/collections.ts';
import { listed } from '../../general/text.ts';
import { isDatabase } from '../../model/definition/definition.ts';
import { Problem } from '../../model/problem.ts';
import type { PlannedTable } from '../../model/shaping/planned-table.ts';
import type { Operation } from '../../model/state/operation.ts';
import type { Task } from '../../model/state/task.ts';
import type { VerifyMessage, VerifyRequest } from '../../model/state/verification.ts';
import { identityOf } from '../../model/stored/keys.ts';
import type { Services } from '../../ports/services.ts';
import { targetOf } from '../../store/credentials.ts';
import { writeLog } from '../../store/log.ts';
import { beginOperation } from '../../store/operations.ts';
import { tableNamed } from '../handling/selection.ts';

/** Why the task cannot be verified now; undefined if it can. */
export async function refusalToCompare(services: Services, task: Task): Promise<string | undefined> {
  const { id, status, definition } = task;
  if (!isDatabase(definition.source))
    return `The task ${id} has a ${definition.source.type} source, which keeps no tables to compare with. Give it a PostgreSQL or MySQL source.`;
  if ((await targetOf(services, task)).kind !== 'database')
    return `The target of ${id} is a log of changes, which has no rows to compare.`;
  if (status === 'running') return undefined;
  return `The task ${id} is ${status}, so changes on their way cannot be told from differences. It must be running.`;
}

async function demandComparable(services: Services, task: Task): Promise<void> {
  const refusal = await refusalToCompare(services, task);
  if (refusal) throw new Problem(409, refusal);
}

function begin(services: Services, task: Task, tables: PlannedTable[], purpose: VerifyRequest['purpose'], by: string) {
  const action = purpose === 'cutover' ? purpose : 'verify';
  const isWhole = tables.length === task.tables.length;
  const selection = isWhole ? { all: true as const } : { tables: tables.map(({ source }) => source) };
  // Each table's writer reports that it has taken the result, and the verifier reports the findings.
  return beginOperation(services, task, { action, by, partCount: tables.length + 1, selection }, async (operation) => {
    const message = `${by} asked for a ${purpose} (operation ${operation})`;
    await writeLog(services, task, [{ level: 'INFO', message }]);
    await services.queues.send('verifications', {
      task: identityOf(task),
      operation,
      turn: 0,
      request: { tables: tables.map(({ id }) => id), purpose },
    } satisfies VerifyMessage);
  });
}

export async function requestVerify(
  services: Services,
  task: Task,
  request: { tables?: string[]; repair?: boolean; confirm?: boolean },
  by: string,
): Promise<Operation> {
  const tables = request.tables ? unique(request.tables).map((name) => tableNamed(task, name)) : task.tables;
  await demandComparable(services, task);
  if (request.repair && !request.confirm) {
    const fate = task.definition.softDeleteColumn ? 'marks as deleted' : 'deletes';
    throw new Problem(
      409,
      `A repair of ${listed(tables.map(({ source }) => source))} overwrites the target's rows that differ from the source's, and ${fate} those that only the target has. Send "confirm": true to go ahead.`,
      { needsConfirm: true },
    );
  }
  return begin(services, task, tables, request.repair ? 'repair' : 'verify', by);
}

export async function requestCutover(services: Services, task: Task, by: string): Promise<Operation> {
  await demandComparable(services, task);
  return begin(services, task, task.tables, 'cutover', by);
}
