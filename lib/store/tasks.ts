import { readsLog } from '../model/definition/definition.ts';
import { Overtaken } from '../model/failures.ts';
import { deserialize } from '../model/migrations/migrations.ts';
import type { Plan } from '../model/relations/plan.ts';
import { indexPlan } from '../model/relations/plan.ts';
import { retiredLanes } from '../model/relations/relations.ts';
import type { Effect, LogLine } from '../model/state/effects.ts';
import type { Task, TaskRecord } from '../model/state/task.ts';
import type { TaskIdentity } from '../model/stored/keys.ts';
import { blobPrefixOf } from '../model/stored/keys.ts';
import type { Services } from '../ports/services.ts';
import { cached, fetchText, stow } from './documents.ts';
import { runEffects, stowEffects } from './effects.ts';
import { writeLog } from './log.ts';

export const TASKS = 'tasks';

/** Longer than any function that could still be using the old plan. */
const PLAN_GRACE_SECONDS = 900;
const ROUNDS = 20;

export async function withPlan(services: Services, record: TaskRecord): Promise<Task> {
  const indexed = await cached(services, `plan ${record.planId}`, async () => {
    const text = await fetchText(services, record.storedPlan);
    return [indexPlan(deserialize<Plan>(text, 'plan')), text.length];
  });
  return { ...record, ...indexed };
}

export function recordOf(task: Task): TaskRecord {
  const { plan, definition, tables, byId, bySource, ...record } = task;
  return record;
}

/** Given an identity, a task of the same id that was made later does not count. */
export async function loadTask(services: Services, which: string | TaskIdentity): Promise<Task | undefined> {
  const record = await services.items.get<TaskRecord>({ pk: TASKS, sk: typeof which === 'string' ? which : which.id });
  if (!record || (typeof which !== 'string' && record.incarnation !== which.incarnation)) return undefined;
  return withPlan(services, record);
}

export async function storePlan(services: Services, task: TaskIdentity, plan: Plan) {
  const planId = services.newId();
  return { planId, storedPlan: await stow(services, plan, `${blobPrefixOf(task)}plans/${planId}`, 2048) };
}

export interface TaskChange {
  fields?: Partial<TaskRecord>;
  plan?: Plan;
  effects?: Effect[];
  log?: LogLine[];
}

export async function flushEffects(services: Services, record: TaskRecord): Promise<void> {
  if (record.effects.length === 0) return;
  await runEffects(services, record, record.effects);
  // Whoever wins this race has carried the effects along, and sends them again.
  await services.items.swap({ ...record, effects: [], version: record.version + 1 });
}

/** Answers undefined if the task has changed since it was read. */
async function saveTask(services: Services, task: Task, change: TaskChange): Promise<Task | undefined> {
  const effects = [...task.effects, ...(change.effects ?? [])];
  const record = { ...recordOf(task), ...change.fields, effects, version: task.version + 1 };
  if (change.plan) {
    for (const lane of retiredLanes(task.plan, change.plan))
      effects.push({ type: 'tell-lane', lane, command: { type: 'hand-over' } });
    Object.assign(record, await storePlan(services, task, change.plan));
    const { secret } = task.plan;
    const blobs = 'blob' in task.storedPlan ? [task.storedPlan.blob] : [];
    const secrets = secret && secret !== change.plan.secret ? [secret] : [];
    if (blobs.length + secrets.length > 0)
      effects.push({ type: 'purge-later', garbage: { blobs, secrets }, delaySeconds: PLAN_GRACE_SECONDS });
  }
  const isPushed = !readsLog((change.plan ?? task.plan).definition);
  if (isPushed || effects.some(({ type }) => type === 'tell-lane' || type === 'tell-task'))
    record.hasUnusedLanes = undefined;
  record.effects = await stowEffects(services, task, effects);
  if (!(await services.items.swap(record))) return undefined;
  // The change stands even if this fails: the sweep sends its effects.
  await Promise.allSettled([writeLog(services, record, change.log ?? []), flushEffects(services, record)]);
  return withPlan(services, record);
}

/** `decide` runs again if another change comes between. Answers undefined if the task is gone. */
export async function changeTask(
  services: Services,
  which: TaskIdentity,
  decide: (task: Task) => TaskChange | undefined | Promise<TaskChange | undefined>,
): Promise<Task | undefined> {
  for (let round = 0; round < ROUNDS; round++) {
    const task = await loadTask(services, which);
    const change = task && (await decide(task));
    if (!task || !change) return task;
    const saved = await saveTask(services, task, change);
    if (saved) return saved;
  }
  throw new Overtaken();
}

/**
 * Comes before a message to a table of a task that may never have been started. Otherwise a start at the same moment
 * would give the table a new lane without a hand-over, while the old one writes its record.
 */
export async function withLanesInUse(services: Services, task: Task): Promise<Task> {
  if (!task.hasUnusedLanes) return task;
  return (await changeTask(services, task, () => ({ fields: { hasUnusedLanes: undefined } }))) ?? task;
}
