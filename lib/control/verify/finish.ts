// Tells each table's writer what the verify came to, and the operation.

import { sum } from '../../general/collections.ts';
import { mapAll } from '../../general/concurrency.ts';
import { plural } from '../../general/text.ts';
import type { TableDelta } from '../../model/state/deltas.ts';
import { logged } from '../../model/state/deltas.ts';
import { drifted, missedChanges } from '../../model/state/gaps.ts';
import type { OperationPart } from '../../model/state/operation.ts';
import { differencesIn } from '../../model/state/verification.ts';
import { reportPart } from '../../store/operations.ts';
import { sendToTable } from '../../store/send.ts';
import type { Invocation } from './invocation.ts';
import type { Run, Step, TableRun } from './run.ts';
import { nextStage, totalOf } from './run.ts';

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
  const problems = [...errors, ...(purpose === 'repair' ? drifts : [])].slice(0, MOST_PROBLEMS);

  await mapAll(run.tables, (table) =>
    task.byId.has(table.id)
      ? sendToTable(services, task, table.id, { type: 'verified', operation, deltas: outcomeOf(run, table) })
      : reportPart(services, task, operation, table.id, { status: 'done', done: 0, total: 0 }),
  );
  const findings = { ...totalOf(run), ...(problems.length > 0 && { problems }) };
  const [error] = errors;
  await reportProgress(invocation, { status: error ? 'failed' : 'done', error, findings });
  return nextStage('over');
}
