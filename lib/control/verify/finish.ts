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
import { everyRowWatch } from './written-rows.ts';

/** The operation's part that is the verifier's own. No table has such an id. */
const OWN_PART = '-verifier';

function whyLeft({ left, repairError }: TableRun): string {
  if (left.unmendable === left.count)
    return "They are in generated columns, which no repair can write. Give the target the source's expressions.";
  return repairError ?? 'The target does not keep what is written; look for a trigger or another writer.';
}

function driftOf({ purpose }: Run, table: TableRun): string | undefined {
  const { findings, left, error, unknown, isBag } = table;
  const { missing, extra, different } = findings;
  const isRepaired = purpose === 'repair' && !error;
  const count = isRepaired ? left.count : differencesIn(findings);
  if (count > 0 && isRepaired) return `A repair left ${plural(count, 'difference')}. ${whyLeft(table)}`;
  if (count > 0)
    return `A verify found ${plural(count, 'difference')}: ${missing} missing, ${extra} extra, ${different} different.`;
  // A healthy table without a key has such rows too, if equal ones are added all the time.
  return unknown && !isBag ? doubtOf(table) : undefined;
}

/** Why a table may differ in more than was found. */
function doubtOf({ unknown, hasMoved }: TableRun): string | undefined {
  const remedy = 'Verify it again at a quieter time.';
  if (unknown) return `${plural(unknown, 'row')} differed at every look, and kept changing. ${remedy}`;
  return hasMoved
    ? `Rows changed their keys while it was being compared, and may have been missed. ${remedy}`
    : undefined;
}

const failureOf = ({ purpose }: Run, { source, error }: TableRun) =>
  error && `${source} could not be ${purpose === 'repair' ? 'repaired' : 'verified'}. ${error}`;

function outcomeOf(run: Run, table: TableRun): TableDelta[] {
  const { gap, findings, since = 0, unverifiedAt, unknown, hadDirty } = table;
  const [drift, failure, doubt] = [driftOf(run, table), failureOf(run, table), doubtOf(table)];
  const deltas: TableDelta[] = [{ type: 'watch-ended', operation: everyRowWatch(run.operation) }];
  if (findings.repaired > 0) deltas.push(logged('WARN', `Repaired ${plural(findings.repaired, 'row')}`));
  if (drift) deltas.push(drifted(drift));
  if (failure) deltas.push(logged('WARN', failure), ...(gap ? missedChanges(gap) : []));
  if (unknown) deltas.push({ type: 'unverified' });
  if (drift || failure) return deltas;
  if (doubt) return [...deltas, logged('WARN', `It is not known to equal its source. ${doubt}`)];
  const verified = { type: 'verified', since, unverifiedAt, isWhole: !hadDirty } as const;
  return [...deltas, verified, logged('INFO', `Verified ${plural(findings.rows, 'row')}`)];
}

function problemOf(run: Run, table: TableRun): string[] {
  const problem = (run.purpose === 'repair' && driftOf(run, table)) || doubtOf(table);
  return problem ? [`${table.source}: ${problem}`] : [];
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
    table.hasMoved = !error && tables[at]?.record.movedAt !== table.movedAt;
    if (purpose === 'repair' && !error)
      findings.repaired = Math.max(0, differencesIn(findings) - left.count - rejected);
  }
  const errors = run.tables.flatMap((table) => failureOf(run, table) ?? []);
  const problems = [...errors, ...run.tables.flatMap((table) => problemOf(run, table))];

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
