import { readsLog } from '../../model/definition/definition.ts';
import { Problem } from '../../model/problem.ts';
import { indexPlan } from '../../model/relations/plan.ts';
import { inLastLanes } from '../../model/relations/relations.ts';
import { cutoverNotices, refuseIfFinished } from '../../model/state/cutover.ts';
import { cleanUpOf } from '../../model/state/removal.ts';
import type { Task } from '../../model/state/task.ts';
import type { Services } from '../../ports/services.ts';
import { revealed, sourceOf } from '../../store/credentials.ts';
import { loadFollowed } from '../../store/followed-structure.ts';
import { changeFor } from '../../store/task-events.ts';
import { changeTask } from '../../store/tasks.ts';
import { lookAtSource } from '../catalogue/look.ts';
import { noting } from '../inspection/noting.ts';
import { requestBuild } from '../structure/request.ts';
import { beginCapture, changedMeanwhile, gapProblems } from './begin-capture.ts';
import { prepareTables, refuseIf } from './prepare.ts';
import { driftOfRules, markDrift } from './redefinition.ts';
import { startOptions, survey } from './survey.ts';

const UNALIGNED = 'Its target is another table than before, and gets no full sync, so it may lack earlier changes.';

interface Request {
  confirm: boolean;
  by: string;
  /** For a way back: its log is kept from now on, and it writes nothing yet. */
  staysPaused?: boolean;
}

export async function startTask(
  services: Services,
  task: Task,
  { confirm, by, staysPaused }: Request,
): Promise<Task | undefined> {
  refuseIfFinished(task);
  // Both tasks would run, and each would write the other's changes back.
  if (task.awaitsEndOf && !staysPaused) throw new Problem(409, cutoverNotices(task).join(' '));
  const source = await sourceOf(services, task);
  const logSource = readsLog(task.definition) ? source : undefined;
  const problems = logSource ? await gapProblems(services, task, logSource) : [];
  const definition = await revealed(services, task);
  const found = await survey(services, task, definition, task.plan, startOptions(task.plan));
  const plan = await prepareTables(
    services,
    task,
    definition,
    { ...found, problems: [...problems, ...found.problems] },
    confirm,
  );
  const planned = { ...task, ...indexPlan(plan) };
  await noting(problems, async () => {
    if (logSource) await beginCapture(services, planned, logSource);
    if (source) await lookAtSource(services, planned, source, 'checked');
  });
  refuseIf(problems);

  const before = found.tables.flatMap(({ planned: { id }, record }) => {
    const stored = task.byId.get(id);
    return stored ? [{ planned: stored, record }] : [];
  });
  const started = await changeTask(services, task, (current) => {
    refuseIfFinished(current);
    if (current.planId !== task.planId) throw changedMeanwhile();
    // A paused task's reader may have found its log lost just now, and the task would run with nobody reading.
    if (logSource && current.capture.state !== 'active') throw changedMeanwhile();
    const change = changeFor(services, current, { type: staysPaused ? 'pause' : 'start' });
    const next = current.hasUnusedLanes ? inLastLanes(plan) : plan;
    return {
      ...change,
      fields: {
        ...change.fields,
        logLevel: task.definition.logLevel,
        cutover: undefined,
        ending: undefined,
        hasUnusedLanes: undefined,
      },
      effects: [
        ...(change.effects ?? []),
        ...cleanUpOf(task, found.dropped),
        ...driftOfRules(task, before, plan),
        ...found.inspection.unaligned.map((id) => markDrift(plan, id, UNALIGNED)),
      ],
      plan: JSON.stringify(next) === JSON.stringify(task.plan) ? undefined : next,
      log: [
        { level: 'INFO', message: `Started by ${by}` },
        ...found.dropped.map(({ planned }) => ({
          level: 'WARN' as const,
          message: `${planned.source} left the task, since the source no longer has it`,
        })),
      ],
    };
  });
  if (started && source) await requestBuild(services, started, await loadFollowed(services, started));
  return started;
}

export function pauseTask(services: Services, task: Task, by: string): Promise<Task | undefined> {
  return changeTask(services, task, (current) => {
    refuseIfFinished(current);
    if (current.status === 'ready')
      throw new Problem(409, `The task ${task.id} has never been started, so there is nothing to pause.`);
    if (current.status === 'paused') return undefined;
    return { ...changeFor(services, current, { type: 'pause' }), log: [{ level: 'INFO', message: `Paused by ${by}` }] };
  });
}
