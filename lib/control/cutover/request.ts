// Sets a cut-over going.

import pRetry from 'p-retry';
import { Overtaken } from '../../model/failures.ts';
import { Problem } from '../../model/problem.ts';
import type { CutoverRequest } from '../../model/state/cutover.ts';
import { stepsFor, whyAtRest } from '../../model/state/cutover.ts';
import type { Operation } from '../../model/state/operation.ts';
import type { Task } from '../../model/state/task.ts';
import { NO_FINDINGS } from '../../model/state/verification.ts';
import { identityOf } from '../../model/stored/keys.ts';
import type { Services } from '../../ports/services.ts';
import { MissingDocument } from '../../store/documents.ts';
import { writeLog } from '../../store/log.ts';
import { beginOperation } from '../../store/operations.ts';
import { isRelayed, requestTaskWatermark } from '../../store/watermarks.ts';
import { demandComparable } from '../verify/request.ts';
import { TOO_LATE_TO_REVERSE } from './ending.ts';
import type { CutoverRun } from './run.ts';
import { giveUp, loadCutover, publish, saveCutover, sendCutover } from './run.ts';

/** A reader at rest looks for watermarks once a second. */
const RELAY_MS = { most: 1500, poll: 50 };

async function demandPossible(services: Services, task: Task, { finish, reverse }: CutoverRequest): Promise<void> {
  if (task.ending) return;
  if (task.status !== 'finished') return demandComparable(services, task);
  // The one that ended it may have died before it started the way back, or before it answered.
  if (!finish) throw new Problem(409, whyAtRest(task));
  if (reverse && !task.cutover?.reverseTask) throw new Problem(409, TOO_LATE_TO_REVERSE);
}

async function takeOver(services: Services, task: Task, run: CutoverRun): Promise<void> {
  const old = await loadCutover(services, task);
  await saveCutover(services, task, { ...run, lateKeys: (task.ending && old?.run.lateKeys) ?? [] }, 0, old?.item);
  if (!old) return;
  if (!old.run.isOver) giveUp(old.run, `A later cut-over took its place (operation ${run.operation}).`);
  await publish(services, task, { ...old.run, isOver: true });
}

/** So that whatever is committed after the answer comes behind the watermark. */
async function outwaitRelay(services: Services, task: Task, watermark: string): Promise<void> {
  for (let waited = 0; waited < RELAY_MS.most && !(await isRelayed(services, task, watermark)); waited += RELAY_MS.poll)
    await services.clock.sleep(RELAY_MS.poll);
}

export async function requestCutover(
  services: Services,
  task: Task,
  { verifiedWithinHours, finish, reverse }: CutoverRequest,
  by: string,
): Promise<Operation> {
  const request = { verifiedWithinHours, finish: finish || reverse, reverse };
  await demandPossible(services, task, request);
  const began = task.status === 'finished' ? '' : await requestTaskWatermark(services, task);
  const steps = stepsFor(request);
  const fields = { action: 'cutover', by, partCount: 0, selection: { all: true }, steps } as const;
  const started = await beginOperation(services, task, fields, async (operation) => {
    const findings = { ...NO_FINDINGS, spared: 0, finished: false, problems: [], warnings: [] };
    const run = {
      operation,
      by,
      request,
      began,
      steps,
      since: services.clock.now(),
      findings,
      refused: [],
      lateKeys: [],
    };
    await writeLog(services, task, [{ level: 'INFO', message: `${by} asked for a cut-over (operation ${operation})` }]);
    // The one that is under way saves after each of its steps.
    await pRetry(() => takeOver(services, task, run), {
      minTimeout: 20,
      retries: 4,
      shouldRetry: ({ error }) => error instanceof Overtaken || error instanceof MissingDocument,
    });
    await sendCutover(services, { task: identityOf(task), operation, turn: 0 });
  });
  if (began) await outwaitRelay(services, task, began);
  return started;
}
