// How a cut-over leaves its task: marked, finished, or running as before.

import { unique } from '../../general/collections.ts';
import { plural } from '../../general/text.ts';
import { readsLog } from '../../model/definition/definition.ts';
import type { CutoverMark } from '../../model/state/cutover.ts';
import type { Task } from '../../model/state/task.ts';
import { editorOf } from '../../store/credentials.ts';
import { writeLog } from '../../store/log.ts';
import { refusalText } from '../../store/mend-structure.ts';
import { changeFor } from '../../store/task-events.ts';
import { changeTask } from '../../store/tasks.ts';
import { noting } from '../inspection/noting.ts';
import { releaseEnded } from '../tasks/end-capture.ts';
import type { Cutover, Outcome } from './run.ts';
import { hasProblems } from './run.ts';
import { settleWayBack } from './way-back.ts';

export const TOO_LATE_TO_REVERSE =
  'The task was finished without a way back, and what the target has taken since is in no log. Define a task with a first copy.';

const markFor = ({ services, run }: Cutover): CutoverMark => ({
  at: services.clock.now(),
  operation: run.operation,
  reverseTask: run.wayBack?.id,
});

export async function pauseToEnd(cutover: Cutover): Promise<Outcome> {
  const { services, task, run } = cutover;
  await changeTask(services, task, (current) => {
    if (current.status !== 'running') return undefined;
    const { fields } = changeFor(services, current, { type: 'pause' });
    const message = `Paused for the last check of a cut-over (operation ${run.operation})`;
    return { fields: { ...fields, ending: markFor(cutover) }, log: [{ level: 'INFO', message }] };
  });
  return 'working';
}

async function dropLateKeys({ services, task, run }: Cutover): Promise<void> {
  const { problems } = run.findings;
  await noting(problems, async () => {
    const editor = await editorOf(services, task);
    const { dialect } = await editor.read([]);
    for (const { table, key } of run.lateKeys) {
      const result = await editor.alter([{ kind: 'drop-foreign-key', table, key }], dialect);
      if (result.kind === 'refused') problems.push(refusalText(result));
    }
  });
  run.lateKeys = [];
}

/** Lets the task run again, as it did before a cut-over began to end it. */
export async function undoEnding(cutover: Cutover): Promise<void> {
  const { services, task, run } = cutover;
  if (run.lateKeys.length > 0) await dropLateKeys(cutover);
  await changeTask(services, task, (current) => {
    if (!current.ending) return undefined;
    // With its log lost meanwhile, it would run with nobody reading.
    const canRun = !readsLog(current.definition) || current.capture.state === 'active';
    const change = canRun ? changeFor(services, current, { type: 'start' }) : {};
    const message = 'The cut-over did not end the task';
    return { ...change, fields: { ...change.fields, ending: undefined }, log: [{ level: 'INFO', message }] };
  });
  await settleWayBack(services, task.ending?.reverseTask ?? run.wayBack?.id);
}

/** One write ends the task. Whatever follows it can be done again by anyone. */
function end(cutover: Cutover): Promise<Task | undefined> {
  const { services, task, run } = cutover;
  return changeTask(services, task, (current) => {
    const { ending, capture } = current;
    // The last check holds only for the task as it has stood paused since.
    if (ending?.operation !== run.operation) return undefined;
    const { fields } = changeFor(services, current, { type: 'finish' });
    const lost = capture.state === 'active' && {
      capture: { ...capture, state: 'lost' as const, at: services.clock.now() },
    };
    return {
      fields: { ...fields, ...lost, ending: undefined, cutover: markFor(cutover) },
      log: [{ level: 'INFO', message: `Finished by ${run.by} (operation ${run.operation})` }],
    };
  });
}

export async function finishTask(cutover: Cutover): Promise<Outcome> {
  const { services, run } = cutover;
  const { findings } = run;
  if (hasProblems(cutover)) return 'skipped';
  const task = await end(cutover);
  if (task?.status !== 'finished') {
    findings.problems.push('The task was started during the last check. Cut over again.');
    return 'skipped';
  }
  Object.assign(findings, { finished: true, reverseTask: task.cutover?.reverseTask });
  run.lateKeys = [];
  if (run.request.reverse && !findings.reverseTask) findings.problems.push(TOO_LATE_TO_REVERSE);
  await settleWayBack(services, findings.reverseTask);
  const remains = await releaseEnded(services, task);
  if (remains) findings.warnings.push(`${remains} Rowkeeper keeps trying.`);
  return 'done';
}

/** Before the verdict is told, since the application may write to the target right after it. */
export async function conclude(cutover: Cutover): Promise<void> {
  const { services, task, run } = cutover;
  const { problems, finished } = run.findings;
  if (task.status === 'finished') run.lateKeys = [];
  else if (problems.length > 0) await undoEnding(cutover);
  if (problems.length === 0 && !finished)
    await changeTask(services, task, ({ status }) =>
      status === 'finished' ? undefined : { fields: { cutover: markFor(cutover) } },
    );
  const verdict = problems.length > 0 ? `is not ready: ${plural(unique(problems).length, 'problem')}` : 'is ready';
  await writeLog(services, task, [{ level: 'INFO', message: `The cut-over ${verdict} (operation ${run.operation})` }]);
}
