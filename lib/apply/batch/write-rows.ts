// Writes changes of a lane's tables in one target transaction.

import { mapAll } from '../../general/concurrency.ts';
import type { MalformedChange, RowChange } from '../../model/changes/change.ts';
import { relationsOf } from '../../model/relations/relations.ts';
import { hasAction } from '../../model/schema/foreign-keys.ts';
import { isBag } from '../../model/shaping/planned-table.ts';
import { withoutLeftOut } from '../../model/shaping/stored-changes.ts';
import type { Delta } from '../../model/state/deltas.ts';
import { isUnsureFor } from '../../model/state/doubts.ts';
import type { Receipt } from '../../model/state/lane.ts';
import { idsOf } from '../../model/state/lane.ts';
import type { Table } from '../../model/state/table.ts';
import { thresholdOf } from '../../model/state/table.ts';
import type { DirtyCause } from '../../model/values/rejection.ts';
import type { DirtyChange } from '../../store/dirty-rows.ts';
import { missesCascades, withCascades } from '../cascades/follow.ts';
import { DoubtNotes } from '../lane/doubt-notes.ts';
import type { LaneSession } from '../lane/session.ts';
import { fenceAround, inTransaction, openTables } from '../lane/target.ts';
import type { Consumption } from '../record/intent.ts';
import { commitWithIntent, recordOutcome } from '../record/intent.ts';
import { touchedWatches } from '../record/key-watches.ts';
import { receiptBookFor, receiptFor } from '../record/receipts.ts';
import { withoutHalves } from '../rows/bag-entries.ts';
import { firstCut } from '../rows/cuts.ts';
import type { Judged } from '../rows/entries.ts';
import { malformedEntry } from '../rows/entries.ts';
import { readCarried, resolve } from '../rows/resolve.ts';
import type { Verdicts } from '../rows/settle.ts';
import { condense } from '../rows/settle.ts';
import type { TableRows } from '../rows/table-rows.ts';
import { blaming } from '../rows/trouble.ts';
import { loosen, looseningFor } from '../structure/loosen.ts';
import type { Writing } from '../write/attempt.ts';
import { nameAwaited } from '../write/awaited.ts';
import { writeEntries } from '../write/write-entries.ts';
import { driftOfMissed } from './bag-rows.ts';
import { doubtLateHalves } from './lone-halves.ts';
import { doubtPartialRows } from './partial-rows.ts';
import type { Prepared } from './prepare.ts';
import { keyedAmong, openFor, prepare } from './prepare.ts';
import { writingFor } from './writing.ts';

export interface RowWork extends Pick<Verdicts, 'phase' | 'byOperator' | 'isCorrected' | 'job'> {
  parts: TableRows[];
  /** For a retry: whether the table's parents may still be on their way. */
  expectsOrphans?(table: Table): boolean;
  progress?: Delta[];
  /** For changes from the queue or the backlog: which they are, and the deltas that use them up. */
  input?: Consumption;
  /** `merged` is several messages, and `whole` one that may still be cut into pieces. */
  extent?: 'merged' | 'whole';
  /** A change that is rejected for one of these is forgotten, and does not become dirty. */
  givesUp?: DirtyCause[];
  /** What is known beforehand to stay in doubt. */
  notes?: DoubtNotes;
  /** An earlier attempt at the same changes has rejected one. */
  hasRejected?: boolean;
  /** How often the target has been loosened for the same changes. */
  loosened?: number;
  /** Starts what can be done while the target works. */
  whileWriting?(): void;
}

/** Unless it is `written`, nothing was. `fits` counts changes. */
export type Written = { kind: 'written' } | { kind: 'over-threshold' } | { kind: 'cut'; fits: number };

/** If such a batch were committed but not yet recorded, its replay or a retry would meet rows that it has changed. */
function touchesOtherRows(
  { lane, tables, phase, firesTriggers }: Writing,
  { table, mapper, entries, truncated }: Prepared,
): boolean {
  if (firesTriggers || truncated || isBag(table.planned)) return true;
  const { referred, sourceKeys } = relationsOf(lane.task, table.planned.id);
  const isRelated = tables.isLinked(mapper) || referred.length + sourceKeys.length > 0;
  if (phase !== 'full' && (isRelated || (mapper.table.isOrdered && table.record.counters.dirty > 0))) return true;
  return entries.some(({ rejection, replaces }) => rejection?.cause === 'unique' || (replaces && phase !== 'retry'));
}

/**
 * For a transaction that leaves all its keys as it found them, such as an insert and its delete. Made again after a crash
 * it would fire its triggers twice, so it counts as committed, unless it changes other rows.
 */
function receiptWithoutWitness(
  { tables, firesTriggers }: Pick<Writing, 'tables' | 'firesTriggers'>,
  parts: Prepared[],
): Receipt | undefined {
  const reachesFurther = ({ truncated, mapper }: Prepared) =>
    truncated || tables.linksOf(mapper.table).to.some(hasAction);
  return firesTriggers && !parts.some(reachesFurther) ? { kind: 'committed' } : undefined;
}

/** Answers the entries of all parts in their order, and whether writing them again would come to the same. */
async function writeParts(writing: Writing, parts: Prepared[], work: RowWork) {
  const { transaction, phase } = writing;
  const truncated = parts.filter((part) => part.truncated);
  await blaming(idsOf(truncated.map(({ table }) => table)), async () => {
    while (truncated.length > 0 && !(await transaction.empty(truncated.map(({ mapper }) => mapper.table))));
  });
  let isRepeatable = !parts.some(({ notices }) => notices?.length);
  for (const { table, mapper, images, entries, earlier } of parts) {
    const carried = await blaming([table.planned.id], () => readCarried(transaction, mapper, entries));
    const repeatsKeys = phase !== 'full' && resolve(entries, earlier, carried, mapper, images);
    isRepeatable &&= !repeatsKeys && carried.size === 0;
  }
  const entries =
    parts.length === 1
      ? (parts[0] as Prepared).entries
      : parts.flatMap((part) => part.entries).sort((a, b) => a.place - b.place);
  work.whileWriting?.();
  await writeEntries(writing, entries);
  return { entries, isRepeatable: isRepeatable && !parts.some((part) => touchesOtherRows(writing, part)) };
}

function verdictsOf(
  { phase, byOperator, isCorrected, job, givesUp }: RowWork,
  { table: { planned }, truncated = 0 }: TableRows,
  all: Judged[],
  expectsOrphans?: boolean,
): Verdicts {
  const entries = givesUp ? all.filter(({ rejection }) => !rejection || !givesUp.includes(rejection.cause)) : all;
  const common = { table: planned.id, phase, byOperator, isCorrected, job, expectsOrphans, ignored: [] };
  const verdicts = condense({ ...common, entries, alsoWritten: truncated, isTruncated: truncated > 0 });
  // A key change has taken along the target's values of withheld columns, which must be stored nowhere.
  const changes = withoutLeftOut(
    planned,
    verdicts.entries.map(({ change }) => change),
  );
  return {
    ...verdicts,
    entries: verdicts.entries.map((entry, at) => ({ ...entry, change: changes[at] as DirtyChange })),
  };
}

/** A row is rejected for one reason at a time, so each round may find another column. */
const MOST_LOOSENINGS = 20;

const rejectedIn = (parts: Prepared[]) =>
  parts
    .map(({ table, entries }) => ({ table, rejections: entries.flatMap(({ rejection }) => rejection ?? []) }))
    .filter(({ rejections }) => rejections.length > 0);

const isUnreadable = ({ changes, truncated, notices }: TableRows) =>
  !truncated && !notices?.length && changes.every(({ op }) => op === 'malformed');

async function prepareAll(session: LaneSession, work: RowWork, notes: DoubtNotes) {
  const opened = await openFor(session, work.parts);
  const isNew = work.phase === 'incremental';
  for (const part of isNew ? work.parts : []) await doubtLateHalves(session, opened, notes, part);
  const all = isNew ? await withCascades(session, opened, work.parts, notes, work.hasRejected) : work.parts;
  const tables =
    all.length > work.parts.length
      ? await openTables(
          session,
          all.map(({ table }) => table),
        )
      : opened;
  const parts = await mapAll(all, (part) => blaming([part.table.planned.id], () => prepare(session, tables, part)), 1);
  return { tables, parts };
}

/** A batch that gives the same result when it is written twice just commits. Any other records its intent first. */
export async function writeRows(session: LaneSession, work: RowWork): Promise<Written> {
  const { phase, input, extent, progress = [], loosened = 0, notes = new DoubtNotes(session) } = work;
  const { services, task } = session;
  const taken = input?.taken ?? {};
  if (work.parts.every(isUnreadable)) {
    const unread = (change: RowChange | MalformedChange) => malformedEntry(change as MalformedChange, services.newId());
    const verdicts = work.parts.map((part) => verdictsOf(work, part, part.changes.map(unread)));
    await recordOutcome(session, { verdicts, taken, progress }, input);
    return { kind: 'written' };
  }
  const { tables, parts } = await prepareAll(session, work, notes);
  const fits = extent && firstCut(task, parts);
  if (fits !== undefined) return { kind: 'cut', fits };

  const written = parts.map(({ table }) => table);
  const book = await receiptBookFor(session, written);
  const writing = await writingFor(session, tables, parts);
  const outcome = await inTransaction(session, fenceAround(session, written), async (transaction) => {
    const { entries, isRepeatable } = await writeParts({ ...writing, transaction, phase }, parts, work);
    const isRejecting = phase === 'incremental' && !work.hasRejected && entries.some(({ rejection }) => rejection);
    if (isRejecting && missesCascades(session, work.parts)) return 'misses-cascades';
    const loosening =
      loosened < MOST_LOOSENINGS && (await looseningFor(session, phase, rejectedIn(parts), loosened === 0));
    if (loosening) return loosening;
    if (phase !== 'full') for (const part of parts) doubtPartialRows(session, notes, part, phase);
    if (phase !== 'full') await nameAwaited({ ...writing, transaction, phase }, entries);
    const verdicts = parts.map((part) => {
      const isUnsure = input ? isUnsureFor(session, part.table) : work.expectsOrphans?.(part.table);
      const own = isBag(part.table.planned) ? withoutHalves(part.entries) : part.entries;
      return verdictsOf(work, part, own, phase === 'full' || notes.hasDoubts || isUnsure);
    });
    // The threshold may be overshot by one message, not by all that were merged.
    const isOver = ({ table: { planned, record } }: Prepared, at: number) =>
      (verdicts[at]?.entries.filter(({ rejection }) => rejection).length ?? 0) >=
      Math.max(1, thresholdOf(task, planned) - record.thresholdCount);
    if (extent === 'merged' && parts.some(isOver)) return 'over-threshold';
    const found = [
      ...keyedAmong(parts),
      ...(await touchedWatches(session, parts, writing.firesTriggers ? transaction : undefined)),
      ...parts.flatMap((part) => driftOfMissed(session, part)),
      ...(await notes.deltas()),
    ];
    const outcome = { verdicts, taken, progress: [...progress, ...found] };
    const receipt =
      isRepeatable && notes.isEmpty
        ? undefined
        : ((await receiptFor(session, transaction, entries, book)) ?? receiptWithoutWitness(writing, parts));
    await commitWithIntent(session, transaction, { outcome, receipt, through: input?.through });
    return outcome;
  });
  if (outcome === 'over-threshold') return { kind: outcome };
  if (outcome === 'misses-cascades') return writeRows(session, { ...work, hasRejected: true });
  if ('differences' in outcome) {
    await loosen(session, outcome);
    return writeRows(session, { ...work, loosened: loosened + 1 });
  }
  await recordOutcome(session, outcome, input);
  return { kind: 'written' };
}
