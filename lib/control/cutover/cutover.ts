// One invocation of a cut-over: it takes steps until its time is up, and then queues the next.

import { classify, Overtaken, ServiceFailure } from '../../model/failures.ts';
import { Problem } from '../../model/problem.ts';
import { pauseSeconds } from '../../model/state/building.ts';
import type { CutoverMessage, CutoverStep } from '../../model/state/cutover.ts';
import { whyAtRest } from '../../model/state/cutover.ts';
import type { Services } from '../../ports/services.ts';
import { loadTask } from '../../store/tasks.ts';
import { INVOCATION_MS } from '../structure/builder.ts';
import { conclude, finishTask, undoEnding } from './ending.ts';
import { awaitQuiet, checkLast } from './quiet.ts';
import { catchUp, lookAtCatalog, moveSequences, verifyRows } from './rows.ts';
import type { Cutover, Outcome } from './run.ts';
import { giveUp, loadCutover, publish, saveCutover, sendCutover } from './run.ts';
import { addForeignKeys, judgeSchema } from './schema.ts';
import { planWayBack } from './way-back.ts';

const POLL_MS = { first: 20, last: 200 };

const STEPS: Record<CutoverStep, [take: (cutover: Cutover) => Promise<Outcome>, failure: string]> = {
  catalog: [lookAtCatalog, "The source's tables could not be looked at."],
  'catch-up': [catchUp, 'The task could not catch up.'],
  verify: [verifyRows, 'The rows could not be compared.'],
  schema: [judgeSchema, 'The schemas could not be compared.'],
  sequences: [moveSequences, 'The sequences could not be moved.'],
  'way-back': [planWayBack, 'The way back could not be planned.'],
  quiet: [awaitQuiet, 'It could not be told whether the source is still written.'],
  'foreign-keys': [addForeignKeys, 'The foreign keys could not be added.'],
  'last-check': [checkLast, 'The last check failed.'],
  finish: [finishTask, 'The task could not be ended.'],
};

/** Why no step can be taken; undefined if one can. */
function hindranceOf({ task, run }: Cutover): string | undefined {
  if (task.status === 'finished') return run.request.finish ? undefined : whyAtRest(task);
  if (task.status === 'running' || task.ending) return undefined;
  return `The task is ${task.status}. ${task.error ?? 'Start it, and cut over again.'}`;
}

async function take(cutover: Cutover, name: CutoverStep): Promise<Outcome> {
  const { services, task, run } = cutover;
  if (task.status === 'finished' && name !== 'finish') return 'skipped';
  const [step, failure] = STEPS[name];
  try {
    return await step(cutover);
  } catch (error) {
    if (error instanceof ServiceFailure || error instanceof Overtaken) throw error;
    const { message, origin } = classify(error);
    if (origin === 'unexpected' && !(error instanceof Problem))
      services.log.write('ERROR', message, { operation: run.operation });
    run.findings.problems.push(`${failure} ${message}`);
    return 'done';
  }
}

async function advance(cutover: Cutover): Promise<Outcome> {
  const { services, task, run } = cutover;
  const step = run.steps.find(({ status }) => status === 'running' || status === 'waiting');
  if (step?.status === 'waiting') {
    Object.assign(run, { since: services.clock.now(), awaits: undefined });
    step.status = 'running';
    return 'working';
  }
  // One that this has taken the place of may have paused the task.
  if (task.ending && task.ending.operation !== run.operation) await undoEnding(cutover);
  else if (!step) {
    await conclude(cutover);
    run.isOver = true;
  } else if (hindranceOf(cutover)) giveUp(run, hindranceOf(cutover) as string);
  else {
    const outcome = await take(cutover, step.name);
    if (outcome === 'done' || outcome === 'skipped') step.status = outcome;
    return outcome;
  }
  return 'working';
}

export async function runCutover(services: Services, message: CutoverMessage): Promise<void> {
  const { clock } = services;
  const stored = await loadCutover(services, message.task);
  if (stored?.item.operation !== message.operation || stored.item.turn > message.turn) return;
  const { run } = stored;
  let { item } = stored;
  async function save(): Promise<void> {
    item = await saveCutover(services, message.task, run, message.turn, item);
    await publish(services, message.task, run);
  }

  try {
    await save();
    const deadline = clock.now() + INVOCATION_MS;
    for (let pollMs = POLL_MS.first; !run.isOver; ) {
      const [began, task] = [clock.now(), await loadTask(services, message.task)];
      if (!task) return;
      const isWaiting = (await advance({ services, task, run })) === 'waiting';
      // A long wait goes through the queue, which costs less.
      const isSpent = clock.now() > (isWaiting ? Math.min(deadline, run.since + INVOCATION_MS) : deadline);
      if (!isWaiting || isSpent) await save();
      if (isSpent && !run.isOver) {
        const delaySeconds = isWaiting ? pauseSeconds(run.since, clock.now()) : 0;
        return await sendCutover(services, { ...message, turn: message.turn + 1 }, delaySeconds);
      }
      // A look at 1,000 tables takes longer than the pause, and must leave the store to their writers.
      if (isWaiting) await clock.sleep(Math.max(pollMs, clock.now() - began));
      pollMs = isWaiting ? Math.min(POLL_MS.last, pollMs * 2) : POLL_MS.first;
    }
  } catch (error) {
    // Another delivery, or a later cut-over, has taken over. Any other race is tried again.
    const hasRun = async () => (await loadCutover(services, message.task))?.item.version === item.version;
    if (!(error instanceof Overtaken) || (await hasRun())) throw error;
  }
}
