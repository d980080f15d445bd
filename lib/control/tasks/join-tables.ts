// Lets the tables that the source has created since join a running task, where its patterns take them or an entry awaits them.

import { shorten } from '../../general/text.ts';
import { Problem } from '../../model/problem.ts';
import { leftAloneNotice, leftAloneWith } from '../../model/relations/left-alone.ts';
import type { Plan } from '../../model/relations/plan.ts';
import type { Effect, LogLine } from '../../model/state/effects.ts';
import type { Task } from '../../model/state/task.ts';
import { FUNCTIONS } from '../../model/topology.ts';
import type { Services } from '../../ports/services.ts';
import { revealed } from '../../store/credentials.ts';
import { holdDuty } from '../../store/duties.ts';
import { changeTask, type TaskChange } from '../../store/tasks.ts';
import { admitTables } from './admit.ts';
import { differs } from './redefinition.ts';
import { mayGrow, selectTables } from './select-tables.ts';

/** In all. Each newcomer is given the problems of every one, so 1,000 of them would store a million sentences. */
const REASON_CHARACTERS = 300_000;

/** As long as any function can run. */
const JOINING_MS = FUNCTIONS.verifier.timeoutSeconds * 1000;

/** Undefined if there is nothing new, or the source cannot be listed. */
async function planWithNewTables(
  services: Services,
  task: Task,
  mayJoin: () => Promise<boolean>,
): Promise<Plan | undefined> {
  const definition = await revealed(services, task);
  const { plan, problems } = await selectTables(services, definition, task.incarnation, task.plan);
  if (problems.length > 0) return undefined;
  const newcomers = plan.tables.filter(({ id }) => !task.byId.has(id));
  if (newcomers.length === 0) return task.plan.leftAlone && { ...task.plan, leftAlone: undefined };
  if (!(await mayJoin())) return undefined;
  try {
    return await admitTables(services, task, definition, task.plan, false);
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    const whole = error.message.split('\n').slice(1).join(' ') || error.message;
    const reason = shorten(whole, Math.floor(REASON_CHARACTERS / newcomers.length));
    return { ...task.plan, leftAlone: leftAloneWith(new Map(newcomers.map(({ source }) => [source, [reason]]))) };
  }
}

function telling(services: Services, task: Task, plan: Plan): Pick<TaskChange, 'effects' | 'log'> {
  const joined = plan.tables.filter(({ id }) => !task.byId.has(id));
  const told = new Set(task.plan.leftAlone?.map(({ source }) => source));
  const left = (plan.leftAlone ?? []).filter(({ source }) => !told.has(source));
  const alert = (table: { id: string; source: string }, reason?: string): Effect => ({
    type: 'alert',
    event: {
      id: services.newId(),
      kind: 'schema-changed',
      at: services.clock.now(),
      table,
      cause: { type: 'new-table', reason },
    },
  });
  return {
    effects: [
      ...(joined.length > 0 ? [{ type: 'tell-task', command: { type: 'wake-tables' } } as const] : []),
      ...joined.map(({ id, source }) => alert({ id, source })),
      ...left.map(({ source, reason }) => alert({ id: source, source }, reason)),
    ],
    log: [
      ...joined.map(({ source }): LogLine => ({ level: 'INFO', message: `${source} joined the task` })),
      ...left.map((one): LogLine => ({ level: 'WARN', message: leftAloneNotice(one) })),
    ],
  };
}

/**
 * Answers false if another look is letting tables join. Of two with a migration between them, one could create the old
 * table while the other notes the new columns, and then nobody would follow that migration.
 */
export async function joinNewTables(services: Services, task: Task): Promise<boolean> {
  if (task.status !== 'running' || !mayGrow(task.plan)) return true;
  const run = services.newId();
  let isHeld: boolean | undefined;
  const mayJoin = async () => (isHeld = await holdDuty(services, task, 'joining', run, JOINING_MS));
  await changeTask(services, task, async (current) => {
    const plan = current.status === 'running' ? await planWithNewTables(services, current, mayJoin) : undefined;
    const hasNews =
      plan && (plan.tables.length > current.tables.length || differs(plan.leftAlone, current.plan.leftAlone));
    return hasNews ? { plan, ...telling(services, current, plan) } : undefined;
  }).finally(() => isHeld && holdDuty(services, task, 'joining', run, 0));
  return isHeld !== false;
}
