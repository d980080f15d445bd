// An operator's `schema/apply`: the statements that destroy nothing, behind the changes so far.

import { sum } from '../../general/collections.ts';
import { SourceFailure, TargetFailure } from '../../model/failures.ts';
import type { PlannedTable } from '../../model/shaping/planned-table.ts';
import type { StructureMessage } from '../../model/state/building.ts';
import { pauseSeconds } from '../../model/state/building.ts';
import { whyAtRest } from '../../model/state/cutover.ts';
import { hasSettled } from '../../model/state/doubts.ts';
import type { OperationPart } from '../../model/state/operation.ts';
import type { Table } from '../../model/state/table.ts';
import type { Task } from '../../model/state/task.ts';
import type { Difference } from '../../model/structure/difference.ts';
import { isApplied } from '../../model/structure/difference.ts';
import { alterationsOf } from '../../model/structure/differences.ts';
import { parentFinder } from '../../model/structure/following.ts';
import type { Services } from '../../ports/services.ts';
import type { StructureComparison } from '../../store/compare-structures.ts';
import { compareStructures } from '../../store/compare-structures.ts';
import { revealed } from '../../store/credentials.ts';
import { mendStructure, refusalText } from '../../store/mend-structure.ts';
import { reportPart } from '../../store/operations.ts';
import { loadTables } from '../../store/tables.ts';
import { loadTask } from '../../store/tasks.ts';
import { requestTaskWatermark } from '../../store/watermarks.ts';
import { INVOCATION_MS } from './builder.ts';
import { noteCreation } from './create.ts';
import { joinLanes, withoutStoppingKeys } from './foreign-keys.ts';
import { sendStructure } from './request.ts';

type Message = Extract<StructureMessage, { type: 'schema-apply' }>;

/** The message must stay small, and nobody reads more. */
const MOST_REFUSALS = 50;

/** What belongs to no table goes with the whole task. */
export function appliedTo(task: Task, tables: PlannedTable[], differences: Difference[]): Difference[] {
  const targets = new Set(tables.map(({ target }) => target));
  const isWhole = tables.length === task.tables.length;
  return differences.filter((one) => isApplied(one) && (one.target === null ? isWhole : targets.has(one.target)));
}

const compare = async (services: Services, task: Task) =>
  (await compareStructures(services, await revealed(services, task), task.tables)) as StructureComparison;

async function askWatermark(services: Services, task: Task, planned: PlannedTable[]): Promise<string> {
  const { wanted, differences } = await compare(services, task);
  const parentOf = parentFinder(wanted);
  const keys = appliedTo(task, planned, differences).filter(parentOf);
  await joinLanes(
    services,
    task,
    keys.map((one) => [one.target as string, parentOf(one) as string]),
  );
  return requestTaskWatermark(services, task);
}

async function step(services: Services, task: Task, message: Message): Promise<[OperationPart, Message]> {
  const { total = 0, refused = {} } = message;
  if (task.status === 'finished') return [{ status: 'failed', done: 0, total, error: whyAtRest(task) }, message];
  const planned = message.tables.flatMap((id) => task.byId.get(id) ?? []);
  if (task.status === 'running' && message.total === undefined) {
    const watermark = message.watermark ?? (await askWatermark(services, task, planned));
    // A table that stands still may be waiting for one of these very statements.
    const isMoving = ({ record }: Table) => record.mode === 'working' && record.waitingFor.length === 0;
    const tables = await loadTables(services, task, planned);
    if (tables.some((table) => isMoving(table) && !hasSettled(table, watermark)))
      return [
        { status: 'running', done: 0, total },
        { ...message, watermark },
      ];
  }
  const comparison = await compare(services, task);
  const asked = appliedTo(task, planned, comparison.differences);
  const { differences, problems } = await withoutStoppingKeys(services, task, comparison.wanted, asked);
  const missing = new Set(planned.map(({ target }) => target).filter((target) => !comparison.actual.tables[target]));
  if (missing.size > 0) await noteCreation(services, task, comparison, missing);
  const unfinished = [
    ...(
      await mendStructure(services.clock, comparison, differences, {
        forMs: INVOCATION_MS,
        refused: Object.keys(refused),
      })
    ).values(),
  ];
  const refusals = {
    ...refused,
    ...Object.fromEntries(unfinished.flatMap((one) => one.refusals).map((one) => [one.id, refusalText(one)])),
  };
  const [left, all] = [sum(unfinished.map((one) => one.left)), Math.max(total, alterationsOf(differences).length)];
  const texts = [...Object.values(refusals), ...problems];
  const progress = { done: Math.max(0, all - left - Object.keys(refusals).length), total: all };
  const isOver = left === 0 || texts.length >= MOST_REFUSALS;
  return [
    isOver
      ? { status: 'done', ...progress, problems: texts.slice(0, MOST_REFUSALS) }
      : { status: 'running', ...progress },
    { ...message, total: all, refused: refusals },
  ];
}

export async function runSchemaApply(services: Services, message: Message): Promise<void> {
  const task = await loadTask(services, message.task);
  if (!task) return;
  const [part, next] = await step(services, task, message).catch((error): [OperationPart, Message] => {
    if (!(error instanceof SourceFailure || error instanceof TargetFailure)) throw error;
    return [{ status: 'failed', done: 0, total: message.total ?? 0, error: error.message }, message];
  });
  await reportPart(services, task, message.operation, '-builder', part);
  if (part.status === 'running') await sendStructure(services, next, pauseSeconds(message.since, services.clock.now()));
}
