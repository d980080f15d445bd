import { unique } from '../../general/collections.ts';
import { unseenTargets, withKnownTargets } from '../../model/relations/known-targets.ts';
import type { Task } from '../../model/state/task.ts';
import type { Services } from '../../ports/services.ts';
import { targetOf } from '../../store/credentials.ts';
import { changeTask } from '../../store/tasks.ts';
import { differs } from './redefinition.ts';

/** For the targets that no start has seen: a writer created them, or the task has run since before they were noted. */
export async function noteUnseenTargets(services: Services, task: Task): Promise<void> {
  const unseen = unique(unseenTargets(task.plan));
  const target = unseen.length > 0 ? await targetOf(services, task) : undefined;
  if (target?.kind !== 'database') return;
  const plan = withKnownTargets(task.plan, await target.describe(unseen));
  if (differs(plan.targets, task.plan.targets))
    await changeTask(services, task, ({ planId }) => (planId === task.planId ? { plan } : undefined));
}
