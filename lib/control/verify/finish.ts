// Tells each table's writer what the verify came to, and the operation.

import { sum } from '../../general/collections.ts';
import { mapAll } from '../../general/concurrency.ts';
import { plural } from '../../general/text.ts';
import { shownName, TASK_TABLE } from '../../model/shaping/planned-table.ts';
import type { TableDelta } from '../../model/state/deltas.ts';
import { logged } from '../../model/state/deltas.ts';
import { drifted, missedChanges } from '../../model/state/gaps.ts';
import type { OperationPart } from '../../model/state/operation.ts';
import type { Table } from '../../model/state/table.ts';
import { differencesIn } from '../../model/state/verification.ts';
import { reportPart } from '../../store/operations.ts';
import { sendToTable } from '../../store/send.ts';
import { completeStructure } from '../structure/cutover.ts';
import { moveCounters } from './counters.ts';
import type { Invocation } from './invocation.ts';
import type { Run, Step, TableRun } from './run.ts';
import { nextStage, tableOf, totalOf, WORKED } from './run.ts';

/** The operation's part that is the verifier's own. No table has such an id. */
const OWN_PART = '-verifier';
const MOST_PROBLEMS = 100;

function driftOf({ purpose }: Run, { findings, left, error, repairError }: TableRun): string | undefined {
  if (purpose === 'repair' && !error) {
    const why = repairError ?? 'The target does not keep what is written; look for a trigger or another writer.';
    return left.count > 0 ? `A repair left ${plural(left.count, 'difference')}. ${why}` : undefined;
  }
  const { missing, extra, different } = findings;
  const count = differencesIn(findings);
  return count > 0
    ? `A verify found ${plural(count, 'difference')}: ${missing} missing, ${extra} extra, ${different} different.`
    : undefined;
}

const failureOf = ({ purpose }: Run, { source, error }: TableRun) =>
  error && `${source} could not be ${purpose === 'repair' ? 'repaired' : 'verified'}. ${error}`;

function outcomeOf(run: Run, table: TableRun): TableDelta[] {
  const { gap, findings, since = 0 } = table;
  const [drift, failure] = [driftOf(run, table), failureOf(run, table)];
  const deltas: TableDelta[] = [];
  if (findings.repaired > 0) deltas.push(logged('WARN', `Repaired ${plural(findings.repaired, 'row')}`));
  if (drift) deltas.push(drifted(drift));
  if (failure) deltas.push(logged('WARN', failure), ...(gap ? missedChanges(gap) : []));
  if (!drift && !failure)
    deltas.push({ type: 'verified', since }, logged('INFO', `Verified ${plural(findings.rows, 'row')}`));
  return deltas;
}

/** What keeps a cut-over from being ready, besides differences. */
async function obstaclesIn(invocation: Invocation, tables: Table[]): Promise<string[]> {
  const problems: string[] = [];
  for (const { planned, record } of [...tables, ...(await invocation.load([TASK_TABLE.id]))]) {
    const { counters, mode, error, drift, driftedAt = 0 } = record;
    const name = shownName(planned) ?? 'The task';
    if (counters.dirty > 0) problems.push(`${name} has ${plural(counters.dirty, 'dirty row')}. Retry or ignore them.`);
    if (mode === 'aborted') problems.push(`${name} is aborted. ${error?.message}`);
    if (drift && driftedAt > (tableOf(invocation.run, planned.id).since ?? driftedAt))
      problems.push(`${name} has drifted since its scan began. ${drift}`);
  }
  return problems;
}

export function reportProgress({ services, task, run }: Invocation, end?: Partial<OperationPart>): Promise<void> {
  const done = sum(run.tables.map(({ findings }) => findings.rows));
  const isScanned = ({ position, error }: TableRun) => run.pass !== 'first' || error || position.kind === 'end';
  const total = sum(run.tables.map((table) => Math.max(table.findings.rows, isScanned(table) ? 0 : table.estimate)));
  return reportPart(services, task, run.operation, OWN_PART, { status: 'running', done, total, ...end });
}

export async function finish(invocation: Invocation): Promise<Step> {
  const { services, task, run } = invocation;
  const { operation, purpose } = run;
  const present = run.tables.filter(({ id }) => task.byId.has(id));
  const tables = await invocation.load(present.map(({ id }) => id));
  for (const [at, table] of present.entries()) {
    const { findings, left, rejected, error } = table;
    findings.dirty = tables[at]?.record.counters.dirty ?? 0;
    if (purpose === 'repair' && !error)
      findings.repaired = Math.max(0, differencesIn(findings) - left.count - rejected);
  }
  const errors = run.tables.flatMap((table) => failureOf(run, table) ?? []);
  const drifts = run.tables.flatMap((table) => {
    const drift = driftOf(run, table);
    return drift ? [`${table.source}: ${drift}`] : [];
  });
  const others = purpose === 'cutover' ? await obstaclesIn(invocation, tables) : [];
  const found = [...errors, ...(purpose === 'verify' ? [] : drifts), ...others];
  const warnings: string[] = [];
  if (purpose === 'cutover') {
    run.refused ??= {};
    const structure = await completeStructure(services, task, found.length === 0, run.refused);
    if (structure.kind === 'building') return WORKED;
    found.push(...structure.problems, ...(await moveCounters(services, task)));
    warnings.push(...structure.warnings.slice(0, MOST_PROBLEMS));
  }
  const problems = found.slice(0, MOST_PROBLEMS);

  await mapAll(run.tables, (table) =>
    task.byId.has(table.id)
      ? sendToTable(services, task, table.id, { type: 'verified', operation, deltas: outcomeOf(run, table) })
      : reportPart(services, task, operation, table.id, { status: 'done', done: 0, total: 0 }),
  );
  const findings = {
    ...totalOf(run),
    ...(purpose === 'cutover' && { ready: problems.length === 0, warnings }),
    ...((purpose === 'cutover' || problems.length > 0) && { problems }),
  };
  // A cut-over has answered its question also where a table could not be compared.
  const error = purpose === 'cutover' ? undefined : errors[0];
  await reportProgress(invocation, { status: error ? 'failed' : 'done', error, findings });
  return nextStage('over');
}
