import type { Item } from '../aws/ports.ts';
import { cached, deserialize, fetchText, type Stowed, stow } from '../documents.ts';
import { type Effect, runEffects } from '../effects.ts';
import { Overtaken } from '../failures.ts';
import { blobPrefixOf, type TaskIdentity } from '../keys.ts';
import type { Services } from '../services.ts';
import type { LogLevel } from './definition.ts';
import { type LogLine, writeLog } from './log.ts';
import { indexPlan, type Plan } from './plan.ts';
import type { TaskState } from './status.ts';

export const TASKS = 'tasks';

/** Longer than any function that could still be using the old plan. */
const PLAN_GRACE_SECONDS = 900;
const ROUNDS = 20;

export interface TaskRecord extends Item, TaskIdentity, TaskState {
  version: number;
  planId: string;
  storedPlan: Stowed;
  /** The level in force, taken from the definition at each start. */
  logLevel: LogLevel | null;
  /** The replication slot. `number` counts the slots made, and `at` is when one was lost. */
  capture: { state: 'none' | 'creating' | 'active' | 'lost'; number: number; at?: number };
  effects: Effect[];
}

export type Task = TaskRecord & ReturnType<typeof indexPlan>;

export async function withPlan(services: Services, record: TaskRecord): Promise<Task> {
  const indexed = await cached(services, `plan ${record.planId}`, async () => {
    const text = await fetchText(services, record.storedPlan);
    return [indexPlan(deserialize<Plan>(text)), text.length];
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
export async function saveTask(services: Services, task: Task, change: TaskChange): Promise<Task | undefined> {
  const effects = [...task.effects, ...(change.effects ?? [])];
  const record = { ...recordOf(task), ...change.fields, effects, version: task.version + 1 };
  if (change.plan) {
    Object.assign(record, await storePlan(services, task, change.plan));
    const { secret } = task.plan;
    const blobs = 'blob' in task.storedPlan ? [task.storedPlan.blob] : [];
    const secrets = secret && secret !== change.plan.secret ? [secret] : [];
    if (blobs.length + secrets.length > 0)
      effects.push({ type: 'purge-later', garbage: { blobs, secrets }, delaySeconds: PLAN_GRACE_SECONDS });
  }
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
