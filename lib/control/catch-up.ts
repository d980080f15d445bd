// A catch-up sends a watermark behind every change so far. Whoever asks about it sees how many tables have passed that.

import { readsLog } from '../model/definition/definition.ts';
import { Problem } from '../model/problem.ts';
import { isTaskTable } from '../model/shaping/planned-table.ts';
import { whyAtRest } from '../model/state/cutover.ts';
import { hasSettled } from '../model/state/doubts.ts';
import type { Operation, OperationPart } from '../model/state/operation.ts';
import type { Table } from '../model/state/table.ts';
import type { Task } from '../model/state/task.ts';
import type { Services } from '../ports/services.ts';
import { beginOperation, reportPart } from '../store/operations.ts';
import { loadTables } from '../store/tables.ts';
import { requestTaskWatermark } from '../store/watermarks.ts';

const PART = 'all';

export async function requestCatchUp(services: Services, task: Task, by: string): Promise<Operation> {
  if (task.status === 'ready' || task.status === 'finished') throw new Problem(409, whyAtRest(task));
  // A log has no unreadable input, so no watermark goes to the rows that belong to no table.
  const tables = [...task.byId.values()].filter((table) => !isTaskTable(table) || !readsLog(task.definition));
  const awaits = { watermark: await requestTaskWatermark(services, task), tables: tables.map(({ id }) => id) };
  return beginOperation(services, task, { action: 'catch-up', by, partCount: 1, awaits }, async () => {});
}

/** A table that has left the task is not waited for. */
export async function withCatchUpProgress(services: Services, task: Task, operation: Operation): Promise<Operation> {
  const { awaits } = operation;
  if (!awaits || operation[`part:${PART}`]) return operation;
  const tables = await loadTables(
    services,
    task,
    awaits.tables.flatMap((id) => task.byId.get(id) ?? []),
  );
  const waiting = tables.filter((table) => !hasSettled(table, awaits.watermark));
  const named = (some: Table[]) => some.filter(({ planned }) => !isTaskTable(planned)).length;
  const total = named(tables);
  const part: OperationPart = { status: waiting.length > 0 ? 'running' : 'done', total, done: total - named(waiting) };
  if (part.status === 'done') await reportPart(services, task, operation.sk, PART, part);
  return { ...operation, [`part:${PART}`]: part };
}
