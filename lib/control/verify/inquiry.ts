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
import type { Inquiry, Step } from './run.ts';
import { nextStage, tableOf, WAITING } from './run.ts';
import type { Turn } from './turn.ts';

const WATCH_MS = 24 * 3_600_000;
const INLINE_BYTES = 1024;

export function backToScan({ run }: Turn): Step {
  run.inquiries = [];
  return nextStage('scan');
}

export const inquiredTables = (turn: Turn) => turn.load(turn.inquiries.map(({ table }) => table));

export function beginWatch(turn: Turn): Promise<Step> {
  const { services, task } = turn;
  return turn.eachInquiry(
    async ({ table, suspects }, { isBag, columns }) => {
      const watched: WatchedKeys = { ids: suspects.map(({ id }) => id), columns: isBag ? columns : [] };
      const watch = { ...turn.watchName, until: turn.now + WATCH_MS, keys: await turn.stow(watched, INLINE_BYTES) };
      await sendToTable(services, task, table, { type: 'note', deltas: [{ type: 'watch-begun', watch }] });
    },
    () => nextStage('await-watch'),
  );
}

/** For a watch that has run out: it starts again under a new number. */
function watchAgain({ run }: Turn): Step {
  run.batch++;
  return nextStage('begin-watch');
}

export async function awaitWatch(turn: Turn): Promise<Step> {
  if ((await inquiredTables(turn)).every(({ record }) => watchNamed(record, turn.watchName)))
    return nextStage('first-look');
  return turn.now > turn.run.stage.since + WATCH_MS / 2 ? watchAgain(turn) : WAITING;
}

export function firstLook(turn: Turn): Promise<Step> {
  return turn.eachInquiry(
    async (inquiry, pair) => {
      const places = new Map(inquiry.suspects.map(({ id }, place) => [id, place]));
      const found = await withoutDirty(turn, inquiry.table, pair, await lookAt(pair, inquiry.suspects));
      inquiry.found = found.map((one) => ({ ...one, place: places.get(one.id) as number }));
    },
    () => (turn.keepFruitful() ? nextStage('settle') : backToScan(turn)),
  );
}

export async function settle(turn: Turn): Promise<Step> {
  const { run, task } = turn;
  const mustSettle = !readsLog(task.definition) && run.pass === 'first';
  if (mustSettle && turn.now < run.stage.since + SETTLING_SECONDS * 1000) return WAITING;
  return afterCatchingUp(turn, 'second-look');
}

/** The second read is for what no writer sees, such as a cascade at the target, or a change that is pushed late. */
export async function secondLook(turn: Turn): Promise<Step> {
  let hasRunOut = false;
  const step = await turn.eachInquiry(
    async (inquiry, pair) => {
      const seconds = await withoutDirty(turn, inquiry.table, pair, await lookAt(pair, inquiry.found));
      const [{ record }] = (await turn.load([inquiry.table])) as [Table];
      const watch = watchNamed(record, turn.watchName);
      hasRunOut = !watch || watch.until <= turn.now;
      if (!watch || hasRunOut) return;
      const [byId, fateOf] = [new Map(seconds.map((one) => [one.id, one])), fatesOf(watch)];
      inquiry.found = inquiry.found.flatMap(({ place, ...first }) => {
        const second = byId.get(first.id);
        const lasting = second && confirmed(first, second, fateOf(place));
        return lasting ? [{ ...lasting, place }] : [];
      });
    },
    () => (turn.keepFruitful() ? nextStage('record') : backToScan(turn)),
  );
  return hasRunOut ? watchAgain(turn) : step;
}

function listedOf(source: string, keyColumns: string[], { found }: Inquiry, room: number): Difference[] {
  const listed: Difference[] = [];
  for (const { key, kind, cells, copies } of found) {
    const named = Object.fromEntries(keyColumns.map((name, at) => [name, key[at] ?? null]));
    for (let copy = 0; copy < copies && listed.length < room; copy++)
      listed.push({ table: source, key: named, kind, columns: Object.keys(cells) });
  }
  return listed;
}

export function record(turn: Turn): Promise<Step> {
  const { services, task, run } = turn;
  return turn.eachInquiry(
    async (inquiry, { keyColumns }) => {
      const { source, findings, left } = tableOf(run, inquiry.table);
      if (run.pass === 'checks') for (const { copies } of inquiry.found) left.count += copies;
      if (run.pass !== 'first') return;
      const listed = listedOf(source, keyColumns, inquiry, KEPT_DIFFERENCES - differencesIn(findings));
      await keepDifferences(services, task, run.operation, run.kept, listed);
      run.kept += listed.length;
      for (const { kind, copies } of inquiry.found) findings[kind] += copies;
    },
    () => (run.purpose === 'repair' && run.pass !== 'checks' ? nextStage('read-states') : backToScan(turn)),
  );
}
