// Pure: from a batch's verdicts to the dirty rows and counts that follow from them.

import { shorten } from '../../general/text.ts';
import type { CauseCount, Table, TableRecord } from '../../model/state/table.ts';
import { NO_COUNTS } from '../../model/state/table.ts';
import type { Rejection } from '../../model/values/rejection.ts';
import type { Phase } from '../../ports/target.ts';
import type { DirtyChange, DirtyMark } from '../../store/dirty-rows.ts';
import { addressOfKey } from '../../store/dirty-rows.ts';
import type { Judged } from './entries.ts';

/** Beyond this, further columns are counted under their cause alone. */
const MOST_CAUSES = 60;

/** The epoch of a row that only waits for a copy to catch up, or for rows in doubt. No table ever has it. */
const EXPECTED = -1;

export const isExpected = ({ epoch }: DirtyMark) => epoch === EXPECTED;

export interface Verdicts {
  table: string;
  phase: Phase;
  /** The name of the job that a retry is a step of. Default: the one in hand. */
  job?: string;
  /** Rows that fail an operator's retry count toward the threshold anew. */
  byOperator?: boolean;
  /** An operator gave the values. A row that fails keeps its own, or a later retry would write the typo, and so its own reason. */
  isCorrected?: boolean;
  /** The lane's rows are not all of one moment, so a missing row or a taken value may mend itself. */
  expectsOrphans?: boolean;
  /** The table was emptied before the entries were written. */
  isTruncated?: boolean;
  entries: Judged[];
  /** Written changes that touch no dirty row, and so are left out of `entries`. */
  alsoWritten: number;
  ignored: DirtyMark[];
}

export const onlyWritten = ({ planned }: Table, phase: Phase, count: number): Verdicts => ({
  table: planned.id,
  phase,
  entries: [],
  alsoWritten: count,
  ignored: [],
});

export interface NewDirtyRow extends DirtyMark, Rejection {
  change: DirtyChange;
}

function recount(causes: CauseCount[], added: DirtyMark[], removed: DirtyMark[]): CauseCount[] {
  const counts = causes.map((one) => ({ ...one }));
  const find = (cause: string, column: string | null) =>
    counts.find((one) => one.cause === cause && one.column === column && one.count > 0);
  for (const { cause, column } of removed) {
    const counted =
      find(cause, column) ?? find(cause, null) ?? counts.find((one) => one.cause === cause && one.count > 0);
    if (counted) counted.count--;
  }
  for (const { cause, column } of added) {
    const isFull = counts.length >= MOST_CAUSES;
    const counted = find(cause, column) ?? (isFull ? find(cause, null) : undefined);
    if (counted) counted.count++;
    else counts.push({ cause, column: isFull ? null : column, count: 1 });
  }
  return counts.filter(({ count }) => count > 0);
}

/** Leaves out the entries of keys that no dirty row has to do with. */
export function condense(verdicts: Verdicts): Verdicts {
  const touched = new Set<string>();
  for (const { key, rejection, replaces } of verdicts.entries) if (rejection || replaces) touched.add(key);
  const entries = touched.size > 0 ? verdicts.entries.filter(({ key }) => touched.has(key)) : [];
  return { ...verdicts, entries, alsoWritten: verdicts.alsoWritten + verdicts.entries.length - entries.length };
}

function epochOf(
  record: TableRecord,
  { phase, byOperator, expectsOrphans }: Verdicts,
  { cause }: Rejection,
  earlier: DirtyMark | undefined,
): number {
  if (phase === 'retry' && earlier && !isExpected(earlier)) return byOperator ? record.epoch : earlier.epoch;
  // A change that is older than the copy can meet its unique value in a newer row.
  const waits = cause === 'foreign-key' || cause === 'missing-row' || (cause === 'unique' && phase !== 'full');
  const inherits = phase === 'incremental' && earlier && isExpected(earlier);
  return waits && (expectsOrphans || inherits) ? EXPECTED : record.epoch;
}

export function settle(record: TableRecord, verdicts: Verdicts) {
  const { phase, entries, alsoWritten, ignored } = verdicts;
  const counts = { ...NO_COUNTS, read: alsoWritten, written: alsoWritten, ignored: ignored.length };
  const removed = [...ignored];
  const standing = new Map<string, NewDirtyRow>();
  let { dirtySequence } = record;

  for (const { key, change, rejection, origin, replaces = [] } of entries) {
    removed.push(...replaces);
    const overtaken = standing.get(key);
    const retried = phase === 'retry' ? replaces[0] : undefined;
    if (!retried) {
      counts.read++;
      counts.superseded += replaces.length + Number(standing.delete(key));
    }
    if (!rejection) {
      counts.written++;
      continue;
    }
    const mark = retried
      ? { ...retried, attempts: retried.attempts + 1 }
      : {
          ...addressOfKey(key),
          sequence: ++dirtySequence,
          attempts: 1,
          phase: phase === 'retry' ? 'incremental' : phase,
        };
    const epoch = epochOf(record, verdicts, rejection, replaces[0] ?? overtaken);
    standing.set(retried?.sk ?? key, {
      ...mark,
      epoch,
      origin,
      ...rejection,
      ...(verdicts.isCorrected && retried && { cause: retried.cause, column: retried.column }),
      message: shorten(rejection.message, 1000),
      change,
    });
  }

  const added = [...standing.values()];
  const gainIn = (wanted: number) =>
    added.filter(({ epoch }) => epoch === wanted).length - removed.filter(({ epoch }) => epoch === wanted).length;
  const cleared = entries.filter(({ replaces, rejection }) => replaces && !rejection);
  counts.dirty = added.length - removed.length;
  return {
    added,
    removed,
    counts,
    towardThreshold: gainIn(record.epoch),
    summary: {
      dirtySequence,
      causes: recount(record.causes, added, removed),
      expected: record.expected + gainIn(EXPECTED),
    },
    /** A dirty row has gone, for which others may have been waiting. */
    hasCleared: cleared.length + ignored.length > 0,
    /** One of those held unique values at the target until now. */
    mayFreeValues: cleared.some(
      ({ change, replaces }) => change.op !== 'insert' || replaces?.some(({ origin }) => origin),
    ),
  };
}

export type Settled = ReturnType<typeof settle>;
