// The steps that show that the application has stopped writing to the source.

import { listed } from '../../general/text.ts';
import { readsLog } from '../../model/definition/definition.ts';
import { SETTLING_SECONDS } from '../../model/state/verification.ts';
import { auditOf, revealed } from '../../store/credentials.ts';
import { requestTaskWatermark } from '../../store/watermarks.ts';
import { selectTables } from '../tasks/select-tables.ts';
import { pauseToEnd } from './ending.ts';
import { noteTroubles, stoppedAmong, tablesAtWatermark } from './rows.ts';
import type { Cutover, Outcome } from './run.ts';
import { hasProblems } from './run.ts';
import { openWayBack } from './way-back.ts';

const WATCH_MS = 2000;

const UNSEEN_PRODUCER =
  "Rowkeeper cannot see how far the task's producer is, and did not read every table. Make sure that it has sent everything.";

/** Open transactions are asked for first. One that commits after that is ahead of the watermark. */
async function check(cutover: Cutover): Promise<Outcome> {
  const { services, task, run } = cutover;
  const { problems } = run.findings;
  if (!run.awaits) {
    const audit = await auditOf(services, task, 'source');
    run.openWriters = await audit.openWriters(task.tables.map(({ source }) => source));
    run.awaits = await requestTaskWatermark(services, task);
    return 'working';
  }
  const tables = await tablesAtWatermark(cutover);
  if (!tables) return 'waiting';
  const written = tables.filter(({ record }) => (record.changedAfter ?? '') >= run.began);
  if (written.length > 0)
    problems.push(
      `The source is still written: ${listed(written.map(({ planned }) => planned.source))} changed after the cut-over began. Stop the application's writes.`,
    );
  // A running application always has some in flight, and ending their sessions would mend nothing.
  else problems.push(...(run.openWriters ?? []));
  const stopped = hasProblems(cutover) ? [] : stoppedAmong(cutover, tables);
  problems.push(...(stopped ?? []));
  return stopped ? 'done' : 'waiting';
}

export async function awaitQuiet(cutover: Cutover): Promise<Outcome> {
  const { services, task, run } = cutover;
  // Someone else's producer carries no watermark, so its changes may still be on their way.
  const isPushed = !readsLog(task.definition);
  if (services.clock.now() < (run.caughtUpAt ?? 0) + (isPushed ? SETTLING_SECONDS * 1000 : WATCH_MS)) return 'waiting';
  if (isPushed && run.findings.spared && !run.awaits) run.findings.warnings.push(UNSEEN_PRODUCER);
  return check(cutover);
}

/** The tables that the definition takes by now, and that were not there when it caught up. */
async function newcomerProblems({ services, task, run }: Cutover): Promise<string[]> {
  const { plan, problems } = await selectTables(services, await revealed(services, task), task.incarnation, task.plan);
  const covered = new Set(run.covered);
  const names = plan.tables.filter(({ id }) => !covered.has(id)).map(({ source }) => source);
  return names.length > 0 ? [`The source has made ${listed(names)} meanwhile. Cut over again.`] : problems;
}

/**
 * A task that is to end is paused first, and its way back begins to keep the target's log. Otherwise a change from after
 * the check could still be written, and come back through that log.
 */
export async function checkLast(cutover: Cutover): Promise<Outcome> {
  const { task, run } = cutover;
  if (!run.awaits) {
    if (hasProblems(cutover)) return 'skipped';
    if (run.request.finish && !task.ending) return pauseToEnd(cutover);
    if (run.wayBack) await openWayBack(cutover, run.wayBack);
    run.findings.problems.push(...(await newcomerProblems(cutover)));
  }
  const outcome = await check(cutover);
  if (outcome === 'done') await noteTroubles(cutover);
  return outcome;
}
