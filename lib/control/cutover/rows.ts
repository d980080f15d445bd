// The steps that show the target's rows to be the source's.

import { sum } from '../../general/collections.ts';
import { plural } from '../../general/text.ts';
import { newestWatermark } from '../../model/changes/change.ts';
import { Overtaken } from '../../model/failures.ts';
import { leftAloneNotices } from '../../model/relations/left-alone.ts';
import { shownName } from '../../model/shaping/planned-table.ts';
import { hasSettled } from '../../model/state/doubts.ts';
import { statusOf } from '../../model/state/offers.ts';
import type { Operation } from '../../model/state/operation.ts';
import type { Table } from '../../model/state/table.ts';
import type { Task } from '../../model/state/task.ts';
import { amendOperation, loadOperation, summariseParts } from '../../store/operations.ts';
import { loadTables } from '../../store/tables.ts';
import { requestTaskWatermark } from '../../store/watermarks.ts';
import { partCountOf, sendVerify } from '../verify/request.ts';
import { HOUR_MS } from '../verify/schedule.ts';
import { watch } from '../watch/watch-source.ts';
import { moveCounters } from './counters.ts';
import type { Cutover, Outcome } from './run.ts';
import { hasProblems } from './run.ts';

export async function lookAtCatalog({ services, task }: Cutover): Promise<Outcome> {
  // The watch of each minute may be at the same work.
  const outcome = await watch(services, task).catch((error) =>
    error instanceof Overtaken ? 'again' : Promise.reject(error),
  );
  return outcome === 'again' ? 'waiting' : 'done';
}

/** Answers the tables once the step's watermark has reached each, whether or not they could write what is before it. */
export async function tablesAtWatermark({ services, task, run }: Cutover): Promise<Table[] | undefined> {
  const watermark = run.awaits as string;
  // A table that has joined since gets no watermark.
  const tables = await loadTables(
    services,
    task,
    (run.covered ?? []).flatMap((id) => task.byId.get(id) ?? []),
  );
  const isReached = ({ record }: Table) => (newestWatermark([record, record.backlog, record.sync]) ?? '') >= watermark;
  return tables.every(isReached) ? tables : undefined;
}

/** Undefined while they are still at it. Otherwise a problem for each that stands still before the step's watermark. */
export function stoppedAmong({ task, run }: Cutover, tables: Table[]): string[] | undefined {
  const behind = tables.filter((table) => !hasSettled(table, run.awaits as string));
  const stopped = behind.filter(({ record }) => task.status !== 'running' || record.mode !== 'working');
  if (behind.length > 0 && stopped.length === 0) return undefined;
  return stopped.map((table) => {
    const { counters, error } = table.record;
    const lacks =
      counters.held > 0 ? `holds ${plural(counters.held, 'change')}` : 'has rows that are still to be copied';
    return `${table.planned.source} ${lacks}, and is ${statusOf(task, table)}. ${error?.message ?? ''}`.trim();
  });
}

export async function catchUp(cutover: Cutover): Promise<Outcome> {
  const { services, task, run } = cutover;
  if (!run.awaits) {
    // It is behind whatever the look at the catalog has told the tables.
    run.awaits = await requestTaskWatermark(services, task);
    run.covered = task.tables.map(({ id }) => id);
    return 'working';
  }
  const tables = await tablesAtWatermark(cutover);
  const stopped = tables && stoppedAmong(cutover, tables);
  if (!stopped) return 'waiting';
  run.findings.problems.push(...stopped);
  run.caughtUpAt = services.clock.now();
  return 'done';
}

function troublesOf({ id }: Task, { planned, record: { counters, mode, error, drift } }: Table): string[] {
  const name = shownName(planned) ?? 'The task';
  return [
    ...(counters.dirty > 0 ? [`${name} has ${plural(counters.dirty, 'dirty row')}. Retry or ignore them.`] : []),
    ...(mode === 'aborted' ? [`${name} is aborted. ${error?.message}`] : []),
    ...(drift ? [`${name}: ${drift} To mend that: rowkeeper verify ${id} --repair`] : []),
  ];
}

/** Notes what the task itself knows against its target. */
export async function noteTroubles({ services, task, run: { findings } }: Cutover): Promise<void> {
  const tables = await loadTables(services, task, [...task.byId.values()]);
  findings.dirty = sum(tables.map(({ record }) => record.counters.dirty));
  findings.problems.push(
    ...tables.flatMap((table) => troublesOf(task, table)),
    ...leftAloneNotices(task.plan.leftAlone),
  );
}

function isSpared({ services, run }: Cutover, { record: { verifiedAt, unverifiedAt = 0 } }: Table): boolean {
  const { verifiedWithinHours } = run.request;
  if (!verifiedWithinHours || verifiedAt === null || verifiedAt <= unverifiedAt) return false;
  return verifiedAt >= services.clock.now() - verifiedWithinHours * HOUR_MS;
}

/** It is an ordinary verify, which reports to the cut-over's operation. */
export async function verifyRows(cutover: Cutover): Promise<Outcome> {
  const { services, task, run } = cutover;
  if (!run.read) {
    // The changes that a table has yet to write could not be told from differences.
    const tables = hasProblems(cutover) ? [] : await loadTables(services, task, task.tables);
    run.read = tables.filter((table) => !isSpared(cutover, table)).map(({ planned }) => planned.id);
    run.findings.spared = tables.length - run.read.length;
    return 'working';
  }
  if (run.read.length > 0 && !run.isVerifying) {
    await amendOperation(services, task, run.operation, { partCount: partCountOf(run.read) });
    await sendVerify(services, task, run.operation, run.read, 'verify');
    run.isVerifying = true;
    return 'working';
  }
  if (run.isVerifying) {
    const { isOver, findings } = summariseParts((await loadOperation(services, task, run.operation)) as Operation);
    if (!isOver) return 'waiting';
    Object.assign(run.findings, findings, { problems: findings?.problems ?? [] });
  }
  await noteTroubles(cutover);
  return run.isVerifying || run.findings.spared ? 'done' : 'skipped';
}

export async function moveSequences({ services, task, run }: Cutover): Promise<Outcome> {
  run.findings.problems.push(...(await moveCounters(services, task)));
  return 'done';
}
