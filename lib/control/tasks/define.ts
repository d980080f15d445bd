import { listed } from '../../general/text.ts';
import type { Definition } from '../../model/definition/definition.ts';
import { readsLog } from '../../model/definition/definition.ts';
import { hashes, isPattern } from '../../model/definition/table-entry.ts';
import { Problem } from '../../model/problem.ts';
import type { Plan } from '../../model/relations/plan.ts';
import { refuseIfFinished } from '../../model/state/cutover.ts';
import type { Precondition } from '../../model/state/revision.ts';
import { checkPrecondition, taskRevision } from '../../model/state/revision.ts';
import type { Task, TaskRecord } from '../../model/state/task.ts';
import { isActive, NEW_TASK } from '../../model/state/task-status.ts';
import type { TaskIdentity } from '../../model/stored/keys.ts';
import type { Services } from '../../ports/services.ts';
import { isRobot, redact, restore, revealed, secretOf } from '../../store/credentials.ts';
import { createHashSecret } from '../../store/hash-secret.ts';
import { loadTables } from '../../store/tables.ts';
import { changeTask, loadTask, storePlan, TASKS, type TaskChange, withPlan } from '../../store/tasks.ts';
import { checkWebhook } from '../alerts/webhook.ts';
import { presentOwnSourceProblems } from '../inspection/own-source.ts';
import { admitTables } from './admit.ts';
import { captureAfter, captureWarnings, fateOfCapture } from './end-capture.ts';
import { planTables, withDefaultTargets } from './plan-tables.ts';
import { refuseIf } from './prepare.ts';
import { afterMove, checkTables, differs, driftOfRules, frozenChanges } from './redefinition.ts';

interface Request {
  definition: Definition;
  confirm: boolean;
  by: string;
  precondition?: Precondition;
  /** For a new task that is a way back. */
  wayBack?: Pick<TaskRecord, 'awaitsEndOf'> & Pick<Plan, 'livedWith'>;
}

/** The names of the secrets that a request has made. Those that its plan does not end up with are removed. */
type MadeSecrets = Set<string | undefined>;

async function planFor(
  services: Services,
  task: Pick<Task, 'incarnation'>,
  definition: Definition,
  made: MadeSecrets,
  old?: { plan: Plan; definition: Definition },
): Promise<Plan> {
  const text = secretOf(definition);
  const isKept = old && text === secretOf(old.definition);
  const secret = isKept ? old.plan.secret : text && `tasks/${task.incarnation}/${services.newId()}`;
  if (secret && text && !isKept) {
    made.add(secret);
    await services.secrets.create(secret, text);
  }
  const needsHashSecret = !old?.plan.hashSecret && definition.tables.some(hashes);
  const hashSecret = needsHashSecret ? await createHashSecret(services, task) : old?.plan.hashSecret;
  if (needsHashSecret) made.add(hashSecret);
  const { tables, resolvedPatterns } = planTables(services, definition, old?.plan);
  return { ...old?.plan, definition: redact(definition), secret, hashSecret, tables, resolvedPatterns };
}

const patternsOf = ({ tables }: Definition) =>
  tables.filter(({ source }) => isPattern(source)).map(({ source, except }) => [source, except]);

async function redefine(services: Services, task: Task, given: Request, made: MadeSecrets): Promise<TaskChange> {
  checkPrecondition(given.precondition ?? {}, taskRevision(task), `The task ${task.id}`);
  refuseIfFinished(task);
  const stored = await revealed(services, task);
  const definition = withCheckedWebhooks(services, withDefaultTargets(restore(given.definition, stored), task.plan));
  const old = { plan: await afterMove(services, task, stored, definition), definition: stored };
  let plan = await planFor(services, task, definition, made, old);
  const frozen = isActive(task.status) ? frozenChanges(task, stored, definition, plan.tables) : [];
  if (frozen.length > 0)
    throw new Problem(409, `${listed(frozen)} cannot change while the task is ${task.status}. Pause it first.`, {
      fields: frozen.map((name) => ({
        path: name.replace(/:.*/s, ''),
        code: 'frozen',
        message: `${name} cannot change now`,
      })),
    });
  const tables = await loadTables(services, task, task.tables);
  const { confirm } = given;
  const { warnings, effects } = checkTables(task, tables, plan);
  const fate = await fateOfCapture(services, task, stored, definition);
  // One confirmation answers for everything, so everything is asked at once.
  if (!confirm) warnings.push(...(await captureWarnings(services, task, fate)));
  if (isActive(task.status)) {
    // Another secret or search path passes for another login, and may lead to other tables.
    if (differs(stored.source, definition.source) || differs(stored.target, definition.target))
      refuseIf(await presentOwnSourceProblems(services, definition, task.incarnation, task.tables));
    if (plan.tables.length > task.tables.length || differs(patternsOf(stored), patternsOf(definition)))
      plan = await admitTables(services, task, definition, plan, confirm, warnings);
    effects.push({ type: 'tell-task', command: { type: 'wake-tables' } });
  }
  if (warnings.length > 0 && !confirm)
    throw new Problem(409, `${warnings.join(' ')} Send ?confirm=true to go ahead.`, { needsConfirm: true });
  effects.push(...driftOfRules(task, tables, plan));
  const fields: Partial<TaskRecord> = task.status === 'ready' ? { logLevel: definition.logLevel } : {};
  fields.capture = await captureAfter(services, task, fate, confirm);
  return { fields, plan, effects, log: [{ level: 'INFO', message: `Changed by ${given.by}` }] };
}

function withCheckedWebhooks(services: Services, definition: Definition): Definition {
  for (const [at, channel] of definition.notify.channels.entries())
    if (isRobot(channel)) checkWebhook(services.deployment, channel, `notify.channels.${at}`);
  return definition;
}

export const newTaskRecord = (
  identity: TaskIdentity,
  definition: Definition,
  stored: Pick<TaskRecord, 'planId' | 'storedPlan'>,
): TaskRecord => ({
  pk: TASKS,
  sk: identity.id,
  version: 1,
  ...identity,
  ...NEW_TASK,
  ...stored,
  logLevel: definition.logLevel,
  capture: { state: 'none', number: 0 },
  // A producer may push changes before the first start.
  hasUnusedLanes: readsLog(definition) || undefined,
  effects: [],
});

async function create(services: Services, id: string, request: Request, made: MadeSecrets): Promise<Task | undefined> {
  checkPrecondition(request.precondition ?? {}, undefined, `The task ${id}`);
  const definition = withCheckedWebhooks(
    services,
    withDefaultTargets(restore(request.definition, undefined), undefined),
  );
  const identity = { id, incarnation: services.newId() };
  const { awaitsEndOf, livedWith } = request.wayBack ?? {};
  const plan = { ...(await planFor(services, identity, definition, made)), livedWith };
  const record = { ...newTaskRecord(identity, definition, await storePlan(services, identity, plan)), awaitsEndOf };
  return (await services.items.swap(record)) ? withPlan(services, record) : undefined;
}

export async function defineTask(
  services: Services,
  id: string,
  request: Request,
): Promise<{ task: Task; isNew: boolean }> {
  const madeSecrets = new Set<string | undefined>();
  const discard = (...kept: (string | undefined)[]) =>
    Promise.all([...madeSecrets].map((name) => name && !kept.includes(name) && services.secrets.remove(name)));
  try {
    for (;;) {
      const existing = await loadTask(services, id);
      const task = await (existing
        ? changeTask(services, existing, (current) => redefine(services, current, request, madeSecrets))
        : create(services, id, request, madeSecrets));
      if (!task) continue;
      await discard(task.plan.secret, task.plan.hashSecret);
      return { task, isNew: !existing };
    }
  } catch (error) {
    // After any other failure the change may have been stored, and its secret be in use.
    if (error instanceof Problem) await discard();
    throw error;
  }
}
