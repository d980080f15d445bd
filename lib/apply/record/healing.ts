// Quiet retries. A child can come before its parent, and a row that waits for a dirty one follows when that has gone.

import { sum } from '../../general/collections.ts';
import { hasDatabaseSource } from '../../model/definition/feed.ts';
import type { Delta } from '../../model/state/deltas.ts';
import { about, effected } from '../../model/state/deltas.ts';
import { newJob } from '../../model/state/jobs.ts';
import type { Lane } from '../../model/state/lane.ts';
import { HEAL_DELAYS_SECONDS } from '../../model/state/sum-deltas.ts';
import type { CauseCount, Table } from '../../model/state/table.ts';
import { hasCause, mayHeal } from '../../model/state/table.ts';
import type { Settled, Verdicts } from '../rows/settle.ts';
import { isExpected } from '../rows/settle.ts';

/** More rows than one step retries are not worth a quiet retry after every batch. */
const FEW_TO_HEAL = 2000;

const SOON: Delta = { type: 'heal-later', tiers: [0] };
const AT_EVERY_TIER: Delta = { type: 'heal-later', tiers: [...HEAL_DELAYS_SECONDS.keys()] };

const atOnce = ({ id }: Lane, unique = false) =>
  effected({ type: 'tell-lane', lane: id, command: { type: 'heal', unique } });

const isWaiting = ({ tables }: Lane) => tables.some(({ record }) => mayHeal(record));

/** A producer may still bring the parents of rows that a copy had to set aside. */
export const HEALS_AFTER_SYNC = [AT_EVERY_TIER];

/** A backlog may bring the parent of another table's dirty row. */
export const healsAfterDrain = (lane: Lane): Delta[] => (lane.tables.length > 1 && isWaiting(lane) ? [SOON] : []);

interface Result {
  settled: Settled;
  verdicts: Verdicts;
}

/** A key change's dirty delete may hold the unique value, and its children wait for the row that has just failed on it. */
const mayWaitForDelete = ({ settled: { added, summary }, verdicts }: Result) =>
  (verdicts.phase !== 'retry' || verdicts.byOperator) &&
  added.some(({ cause }) => cause === 'unique') &&
  summary.causes.some(({ cause }) => cause === 'foreign-key');

export function healsAfterStep(lane: Lane, results: Result[]): Delta[] {
  const isNew = results.some(
    ({ settled, verdicts }) =>
      verdicts.phase !== 'retry' && settled.added.some((row) => row.cause === 'foreign-key' || isExpected(row)),
  );
  // An operator's retry may come to each table alone, which cannot write rows of two tables that wait for each other.
  const mayBeRing =
    lane.tables.length > 1 &&
    results.some(
      ({ settled, verdicts }) => verdicts.byOperator && settled.added.some(({ cause }) => cause === 'foreign-key'),
    );
  const mayBeKeyChange = hasDatabaseSource(lane.task.definition) && results.some(mayWaitForDelete);
  const later = isNew ? [AT_EVERY_TIER] : mayBeRing || mayBeKeyChange ? [SOON] : [];
  if (!results.some(({ settled }) => settled.hasCleared)) return later;
  const unique = results.some(({ settled }) => settled.mayFreeValues);
  const mayFollow = ({ cause }: CauseCount) => cause === 'foreign-key' || (unique && cause === 'unique');
  const causes = lane.tables.flatMap(
    ({ planned, record }) =>
      results.find(({ verdicts }) => verdicts.table === planned.id)?.settled.summary.causes ?? record.causes,
  );
  const waiting = sum(causes.filter(mayFollow).map(({ count }) => count));
  if (waiting > FEW_TO_HEAL && results[0]?.verdicts.phase !== 'retry')
    return [...later, { type: 'heal-later', tiers: [HEAL_DELAYS_SECONDS.length - 1] }];
  return waiting > 0 ? [...later, ...atOnce(lane, unique)] : later;
}

export function healJobs({ task, tables }: Lane, isUniqueAsked = false): Delta[] {
  // A key change's insert may wait for its delete's unique value, while that waits for children that wait for the insert.
  const mayBeRing = hasDatabaseSource(task.definition) && tables.some(({ record }) => hasCause(record, 'foreign-key'));
  const healsUnique = isUniqueAsked || mayBeRing || tables.some(({ record }) => record.expected > 0 || record.vacating);
  const needsOne = ({ record }: Table) =>
    (mayHeal(record) || (healsUnique && hasCause(record, 'unique'))) &&
    !record.jobs.some((job) => job.kind === 'heal' && !job.rows && (job.healsUnique || !healsUnique));
  const job = newJob({ kind: 'heal', upTo: Number.MAX_SAFE_INTEGER, healsUnique });
  return tables.filter(needsOne).flatMap((table) => about(table, { type: 'job-added', job }));
}
