// Tells differences from changes on their way. The writer begins to watch the suspected keys, both sides are read, and
// the table passes a watermark. A key that differed, and that the writer has not touched by then, is a difference.

import { readsLog } from '../../model/definition/definition.ts';
import type { WatchedKeys } from '../../model/state/key-watch.ts';
import { fatesOf, watchNamed } from '../../model/state/key-watch.ts';
import type { Table } from '../../model/state/table.ts';
import type { Difference } from '../../model/state/verification.ts';
import { differencesIn, KEPT_DIFFERENCES, SETTLING_SECONDS } from '../../model/state/verification.ts';
import { keepDifferences } from '../../store/differences.ts';
import { sendToTable } from '../../store/send.ts';
import { afterCatchingUp } from './catch-up.ts';
import { confirmed, lookAt } from './compare.ts';
import { withoutDirty } from './dirty.ts';
import type { Invocation } from './invocation.ts';
import type { Step, SuspectSet } from './run.ts';
import { nextStage, tableOf, WAITING } from './run.ts';

const WATCH_MS = 24 * 3_600_000;
const INLINE_BYTES = 1024;

export function backToScan({ run }: Invocation): Step {
  run.suspectSets = [];
  return nextStage('scan');
}

export const suspectedTables = (invocation: Invocation) =>
  invocation.load(invocation.suspectSets.map(({ table }) => table));

export function beginWatch(invocation: Invocation): Promise<Step> {
  const { services, task } = invocation;
  return invocation.eachSuspectSet(
    async ({ table, suspects }, { isBag, columns }) => {
      const watched: WatchedKeys = { ids: suspects.map(({ id }) => id), columns: isBag ? columns : [] };
      const watch = {
        ...invocation.watchName,
        until: invocation.now + WATCH_MS,
        keys: await invocation.stow(watched, INLINE_BYTES),
      };
      await sendToTable(services, task, table, { type: 'note', deltas: [{ type: 'watch-begun', watch }] });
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
      const found = await withoutDirty(invocation, suspectSet.table, pair, await lookAt(pair, suspectSet.suspects));
      suspectSet.found = found.map((one) => ({ ...one, place: places.get(one.id) as number }));
    },
    () => (invocation.keepFruitful() ? nextStage('settle') : backToScan(invocation)),
  );
}

export async function settle(invocation: Invocation): Promise<Step> {
  const { run, task } = invocation;
  const mustSettle = !readsLog(task.definition) && run.pass === 'first';
  if (mustSettle && invocation.now < run.stage.since + SETTLING_SECONDS * 1000) return WAITING;
  return afterCatchingUp(invocation, 'second-look');
}

/** The second read is for what no writer sees, such as a cascade at the target, or a change that is pushed late. */
export async function secondLook(invocation: Invocation): Promise<Step> {
  let hasRunOut = false;
  const step = await invocation.eachSuspectSet(
    async (suspectSet, pair) => {
      const seconds = await withoutDirty(invocation, suspectSet.table, pair, await lookAt(pair, suspectSet.found));
      const [{ record }] = (await invocation.load([suspectSet.table])) as [Table];
      const watch = watchNamed(record, invocation.watchName);
      hasRunOut = !watch || watch.until <= invocation.now;
      if (!watch || hasRunOut) return;
      const [byId, fateOf] = [new Map(seconds.map((one) => [one.id, one])), fatesOf(watch)];
      suspectSet.found = suspectSet.found.flatMap(({ place, ...first }) => {
        const second = byId.get(first.id);
        const lasting = second && confirmed(first, second, fateOf(place));
        return lasting ? [{ ...lasting, place }] : [];
      });
    },
    () => (invocation.keepFruitful() ? nextStage('record') : backToScan(invocation)),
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
    async (suspectSet, { keyColumns }) => {
      const { source, findings, left } = tableOf(run, suspectSet.table);
      if (run.pass === 'checks') for (const { copies } of suspectSet.found) left.count += copies;
      if (run.pass !== 'first') return;
      const listed = listedOf(source, keyColumns, suspectSet, KEPT_DIFFERENCES - differencesIn(findings));
      await keepDifferences(services, task, run.operation, run.kept, listed);
      run.kept += listed.length;
      for (const { kind, copies } of suspectSet.found) findings[kind] += copies;
    },
    () => (run.purpose === 'repair' && run.pass !== 'checks' ? nextStage('read-states') : backToScan(invocation)),
  );
}
