// Asks the verifier for a verify or a repair.

import { unique } from '../../general/collections.ts';
import { listed } from '../../general/text.ts';
import { isDatabase } from '../../model/definition/definition.ts';
import { Problem } from '../../model/problem.ts';
import type { PlannedTable } from '../../model/shaping/planned-table.ts';
import { cutoverCaution, whyAtRest } from '../../model/state/cutover.ts';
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
  if (status === 'ready' || status === 'finished') return whyAtRest(task);
  return `The task ${id} is ${status}, so changes on their way cannot be told from differences. It must be running.`;
}

export async function demandComparable(services: Services, task: Task): Promise<void> {
  const refusal = await refusalToCompare(services, task);
  if (refusal) throw new Problem(409, refusal);
}

/** Each table's writer reports that it has taken the result, and the verifier reports the findings. */
export const partCountOf = (tables: unknown[]) => tables.length + 1;

export function sendVerify(
  services: Services,
  task: Task,
  operation: string,
  tables: VerifyRequest['tables'],
  purpose: VerifyRequest['purpose'],
): Promise<void> {
  return services.queues.send('verifications', {
    task: identityOf(task),
    operation,
    turn: 0,
    request: { tables, purpose, afterCutover: task.cutover?.operation },
  } satisfies VerifyMessage);
}

function begin(services: Services, task: Task, tables: PlannedTable[], purpose: VerifyRequest['purpose'], by: string) {
  const isWhole = tables.length === task.tables.length;
  const selection = isWhole ? { all: true as const } : { tables: tables.map(({ source }) => source) };
  const repair = purpose === 'repair' || undefined;
  const fields = { action: 'verify', repair, by, partCount: partCountOf(tables), selection } as const;
  return beginOperation(services, task, fields, async (operation) => {
    const message = `${by} asked for a ${purpose} (operation ${operation})`;
    await writeLog(services, task, [{ level: 'INFO', message }]);
    await sendVerify(
      services,
      task,
      operation,
      tables.map(({ id }) => id),
      purpose,
    );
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
      `A repair of ${listed(tables.map(({ source }) => source))} overwrites the target's rows that differ from the source's, and ${fate} those that only the target has.${cutoverCaution(task)} Send "confirm": true to go ahead.`,
      { needsConfirm: true },
    );
  }
  return begin(services, task, tables, request.repair ? 'repair' : 'verify', by);
}
