// Tells differences from changes on their way. The writer begins to watch the suspected keys, both sides are read, and
// the table passes a watermark. A key that differed is a difference, unless what the writer did by then explains that.

import { readsLog } from '../../model/definition/definition.ts';
import type { WatchedKeys } from '../../model/state/key-watch.ts';
import { watchNamed } from '../../model/state/key-watch.ts';
import type { Table } from '../../model/state/table.ts';
import type { Difference } from '../../model/state/verification.ts';
import { differencesIn, KEPT_DIFFERENCES, SETTLING_SECONDS } from '../../model/state/verification.ts';
import { keepDifferences } from '../../store/differences.ts';
import { writesOf } from '../../store/write-notes.ts';
import { afterCatchingUp } from './catch-up.ts';
import { isUnmendable, lookAt, type Suspect } from './compare.ts';
import { copiesIn, withoutDirty } from './dirty.ts';
import { type Invocation, WATCH_MS } from './invocation.ts';
import type { Step, SuspectSet } from './run.ts';
import { nextStage, tableOf, WAITING } from './run.ts';
import { type Verdict, verdictOn } from './verdict.ts';

/** A key that is unknown after so many second looks is given up on. */
const MOST_LOOKS = 5;
const INLINE_BYTES = 1024;

export function backToScan({ run }: Invocation): Step {
  run.suspectSets = [];
  return nextStage('scan');
}

export const suspectedTables = (invocation: Invocation) =>
  invocation.load(invocation.suspectSets.map(({ table }) => table));

export function beginWatch(invocation: Invocation): Promise<Step> {
  return invocation.eachSuspectSet(
    async ({ table, suspects }, { isBag, keyColumns }) => {
      const watched: WatchedKeys = { ids: suspects.map(({ id }) => id), columns: isBag ? keyColumns : [] };
      await invocation.beginWatch(table, invocation.watchName, await invocation.stow(watched, INLINE_BYTES));
    },
    () => nextStage('await-watch'),
  );
}

/** For a watch that has run out: it starts again under a new number. */
function watchAgain({ run }: Invocation): Step {
  run.batch++;
  return nextStage('begin-watch');
}

export async function awaitWatch(invocation: Invocation): Promise<Step> {
  if ((await suspectedTables(invocation)).every(({ record }) => watchNamed(record, invocation.watchName)))
    return nextStage('first-look');
  return invocation.now > invocation.run.stage.since + WATCH_MS / 2 ? watchAgain(invocation) : WAITING;
}

export function firstLook(invocation: Invocation): Promise<Step> {
  return invocation.eachSuspectSet(
    async (suspectSet, pair) => {
      const places = new Map(suspectSet.suspects.map(({ id }, place) => [id, place]));
      const sought = suspectSet.suspects.filter(({ sifted }) => !sifted);
      const found = await withoutDirty(invocation, suspectSet.table, pair, await lookAt(pair, sought));
      suspectSet.found = [...found, ...suspectSet.suspects.flatMap(({ sifted }) => sifted ?? [])].map((one) => ({
        ...one,
        place: places.get(one.id) as number,
      }));
    },
    () => (invocation.keepFruitful() ? nextStage('settle') : backToScan(invocation)),
  );
}

export async function settle(invocation: Invocation): Promise<Step> {
  const { run, task } = invocation;
  const isNew = invocation.suspectSets.some(({ found }) => found.some(({ isSifted }) => !isSifted));
  const mustSettle = !readsLog(task.definition) && run.pass === 'first' && isNew;
  if (mustSettle && invocation.now < run.stage.since + SETTLING_SECONDS * 1000) return WAITING;
  return afterCatchingUp(invocation, 'second-look');
}

/** The keys that are still unknown go into the next batch. */
function afterSecondLook(invocation: Invocation): Step {
  for (const { table: id, suspects, unknown = [] } of invocation.suspectSets) {
    const table = tableOf(invocation.run, id);
    const looked = unknown
      .map((place) => suspects[place] as Suspect)
      .map((one) => ({ ...one, looks: (one.looks ?? 0) + 1 }));
    const again = looked.filter(({ looks }) => looks < MOST_LOOKS);
    table.suspects = [...again, ...table.suspects];
    table.unknown = (table.unknown ?? 0) + looked.length - again.length;
  }
  return invocation.keepFruitful() ? nextStage('record') : backToScan(invocation);
}

/** The second read is for what no writer sees, such as a cascade at the target, or a change that is pushed late. */
export async function secondLook(invocation: Invocation): Promise<Step> {
  let hasRunOut = false;
  const step = await invocation.eachSuspectSet(
    async (suspectSet, pair) => {
      const sought = suspectSet.found.filter(({ isSifted }) => !isSifted);
      const seconds = await withoutDirty(invocation, suspectSet.table, pair, await lookAt(pair, sought));
      const [{ record }] = (await invocation.load([suspectSet.table])) as [Table];
      const watch = watchNamed(record, invocation.watchName);
      hasRunOut = !watch || watch.until <= invocation.now;
      if (!watch || hasRunOut) return;
      const [byId, writes] = [new Map(seconds.map((one) => [one.id, one])), await writesOf(invocation.services, watch)];
      const unknown: number[] = [];
      suspectSet.found = suspectSet.found.flatMap((first) => {
        const [{ place }, second] = [first, byId.get(first.id)];
        if (first.isSifted) return [first];
        if (!second) return [];
        const isRepeat = Boolean(suspectSet.suspects[place]?.looks);
        const evidence = { first, second, writes: writes.get(place) ?? [], isRepeat };
        // A table that is emptied again and again has each of its rows written whole.
        const verdict: Verdict = watch.isVoid ? { kind: isRepeat ? 'equal' : 'unknown' } : verdictOn(pair, evidence);
        if (verdict.kind === 'unknown') unknown.push(place);
        return verdict.kind === 'differs' ? [{ ...verdict.found, place }] : [];
      });
      suspectSet.unknown = unknown;
    },
    () => afterSecondLook(invocation),
  );
  return hasRunOut ? watchAgain(invocation) : step;
}

function listedOf(source: string, keyColumns: string[], { found }: SuspectSet, room: number): Difference[] {
  const listed: Difference[] = [];
  for (const { key, kind, cells, copies } of found) {
    const named = Object.fromEntries(keyColumns.map((name, at) => [name, key[at] ?? null]));
    for (let copy = 0; copy < copies && listed.length < room; copy++)
      listed.push({ table: source, key: named, kind, columns: Object.keys(cells) });
  }
  return listed;
}

export function record(invocation: Invocation): Promise<Step> {
  const { services, task, run } = invocation;
  return invocation.eachSuspectSet(
    async (suspectSet, pair) => {
      const { source, findings, left } = tableOf(run, suspectSet.table);
      if (run.pass === 'checks') {
        left.count += copiesIn(suspectSet.found);
        left.unmendable = (left.unmendable ?? 0) + copiesIn(suspectSet.found.filter((one) => isUnmendable(pair, one)));
      }
      if (run.pass !== 'first') return;
      const listed = listedOf(source, pair.keyColumns, suspectSet, KEPT_DIFFERENCES - differencesIn(findings));
      await keepDifferences(services, task, run.operation, run.kept, listed);
      run.kept += listed.length;
      for (const { kind, copies } of suspectSet.found) findings[kind] += copies;
    },
    () => (run.purpose === 'repair' && run.pass !== 'checks' ? nextStage('read-states') : backToScan(invocation)),
  );
}
