// The schema's part in a cut-over: its differences, what Rowkeeper still owes the target, and the foreign keys.

import { listed, shorten } from '../../general/text.ts';
import type { Difference } from '../../model/structure/difference.ts';
import { signatureOf } from '../../model/structure/difference.ts';
import { alterationsOf } from '../../model/structure/differences.ts';
import { addsForeignKey, owedAmong } from '../../model/structure/following.ts';
import type { StructureComparison } from '../../store/compare-structures.ts';
import { idOfAlteration, mendStructure, refusalText } from '../../store/mend-structure.ts';
import { INVOCATION_MS } from '../structure/builder.ts';
import { withoutStoppingKeys } from '../structure/foreign-keys.ts';
import { lookAtStructure } from '../structure/look.ts';
import { offersOf } from '../structure/statements.ts';
import { pauseToEnd } from './ending.ts';
import type { Cutover, Outcome } from './run.ts';
import { hasProblems } from './run.ts';

const SPELT_OTHERWISE = "The source lets a row spell its parent's key in another case, or with spaces after it.";

/** Answers whether nothing is left to do. A refusal is noted once. */
async function mend({ services, run }: Cutover, comparison: StructureComparison, differences: Difference[]) {
  const options = { forMs: INVOCATION_MS, refused: run.refused };
  const unfinished = [...(await mendStructure(services.clock, comparison, differences, options)).values()];
  const stricter = alterationsOf(differences).flatMap((one) =>
    one.kind === 'add-foreign-key' && one.key.isStricter ? idOfAlteration(comparison, one) : [],
  );
  for (const refusal of unfinished.flatMap(({ refusals }) => refusals)) {
    run.refused.push(refusal.id);
    if (stricter.includes(refusal.id) && !refusal.isLocked)
      run.findings.warnings.push(`${refusalText(refusal)} ${SPELT_OTHERWISE}`);
    else run.findings.problems.push(refusalText(refusal));
  }
  return unfinished.every(({ left }) => left === 0);
}

/**
 * What the cut-over makes. The `late` keys are those with which the target's login could no longer write, and which a
 * start therefore has a person drop from a table that Rowkeeper did not create.
 */
async function look({ services, task }: Cutover) {
  const { comparison, followed } = await lookAtStructure(services, task);
  const owed = new Set(owedAmong(followed, comparison.differences).map(({ difference }) => difference));
  const lacking = comparison.differences.filter((one) => addsForeignKey(one) && !one.isTargetsOwn);
  const {
    differences: harmless,
    stopping: late,
    remedy,
  } = await withoutStoppingKeys(services, task, comparison.wanted, lacking);
  const keys = harmless.filter((one) => owed.has(one) || followed.tables[one.target as string]?.isCreated);
  return { comparison, debts: [...owed].filter((one) => !addsForeignKey(one)), keys, late, remedy };
}

export async function judgeSchema(cutover: Cutover): Promise<Outcome> {
  const { task, run } = cutover;
  const { comparison, debts, keys, late, remedy } = await look(cutover);
  // A unique index would only fail on rows that are known to be wrong.
  if (!hasProblems(cutover) && !(await mend(cutover, comparison, debts))) return 'working';
  const sources = new Map(task.tables.map(({ source, target }) => [target, source]));
  const [coming, livedWith] = [new Set([...debts, ...keys, ...late]), new Set(task.plan.livedWith)];
  for (const [difference, { statements }] of offersOf(comparison)) {
    if (coming.has(difference)) continue;
    const { target, reason, blocking } = difference;
    const sql = statements.length > 0 ? ` Run: ${shorten(statements.join(' '), 1000)}` : '';
    const list = blocking && !livedWith.has(signatureOf(difference)) ? 'problems' : 'warnings';
    run.findings[list].push(`${target === null ? '' : `${sources.get(target)}: `}${reason}${sql}`);
  }
  if (late.length > 0 && !run.request.finish)
    run.findings.problems.push(
      `The target lacks the foreign keys ${listed(late.map(({ name }) => name))}, with which Rowkeeper could no longer write. A cut-over with "finish" adds them. Otherwise: ${remedy}`,
    );
  run.lacksKeys = keys.length + late.length > 0;
  return 'done';
}

export async function addForeignKeys(cutover: Cutover): Promise<Outcome> {
  const { task, run } = cutover;
  if (!run.lacksKeys || hasProblems(cutover)) return run.refused.length > 0 ? 'done' : 'skipped';
  const { comparison, keys, late } = await look(cutover);
  if (!(await mend(cutover, comparison, keys))) return 'working';
  if (late.length === 0 || hasProblems(cutover) || !run.request.finish) return 'done';
  if (run.lateKeys.length === 0) {
    // Saved before the first is added, so that whoever gives up knows of it.
    run.lateKeys = alterationsOf(late).flatMap((one) => (one.kind === 'add-foreign-key' ? one : []));
    return 'working';
  }
  if (!task.ending) return pauseToEnd(cutover);
  return (await mend(cutover, comparison, late)) ? 'done' : 'working';
}
