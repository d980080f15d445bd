// The steps of sifting a table. A row is a difference once two reads have shown the same one, and the writer has not
// written it from before the second read until a watermark after it. A row that the source has under a key leaves
// sooner, as an ordinary suspect.

import { readsLog } from '../../model/definition/definition.ts';
import { SETTLING_SECONDS } from '../../model/state/verification.ts';
import type { Stowed } from '../../model/stored/stored.ts';
import { fetchBytes } from '../../store/documents.ts';
import { sendToTable } from '../../store/send.ts';
import { bucketOf, bucketsIn, Sums } from './buckets.ts';
import { afterCatchingUp } from './catch-up.ts';
import type { Found, Suspect } from './compare.ts';
import { differencesBetween, isUnmendable, suspectOf } from './compare.ts';
import { withoutDirty } from './dirty.ts';
import { type Invocation, WATCH_MS } from './invocation.ts';
import type { Pair } from './pair.ts';
import { nextPortion, PORTION_WEIGHT, Portion, pileUp, weightOfCells } from './piles.ts';
import type { Row } from './rows.ts';
import type { Step, TableRun } from './run.ts';
import { nextStage, WAITING } from './run.ts';
import type { Scanned } from './scan.ts';
import type { Sifting, Written } from './sifting.ts';
import { FIRST_PLACE, NOTHING_SOUGHT } from './sifting.ts';
import { everyRowWatch, watchEveryRow, watchOf, writtenByNow, writtenTest } from './written-rows.ts';

const STEP_MS = 1000;
/** Between these, it reads again for as long as that leaves fewer rows unknown. */
const READS = { fewest: 6, most: 10 };

/** One step. It changes nothing in the run, so one that fails can be taken again. */
interface SiftingStep {
  invocation: Invocation;
  table: TableRun;
  pair: Pair;
  sifting: Sifting;
  /** The objects that its result no longer needs. */
  spent: Stowed[];
}

export interface Sifted extends Partial<Scanned> {
  step?: Step;
  /** How many rows it has given up on. */
  unknown?: number;
}

type Side = Sifting['place']['side'];

/** Reads on for a step's time. The place is missing once both sides are read. */
async function readOn({ invocation, pair, sifting }: SiftingStep, take: (rows: Row[], side: Side) => unknown) {
  const endsAt = invocation.now + STEP_MS;
  let place: Sifting['place'] | undefined = sifting.place;
  do {
    const side: Side = place.side;
    const { batches, cursor } = await pair[side].slice(place.cursor);
    for await (const rows of batches) await take(rows, side);
    place = cursor ? { side, cursor } : side === 'target' ? { side: 'source', cursor: null } : undefined;
  } while (place && invocation.now < endsAt);
  return place;
}

async function sum(step: SiftingStep): Promise<Sifted> {
  const { invocation, sifting, spent } = step;
  const sums = new Sums(invocation.run.seed, sifting.sums && (await fetchBytes(invocation.services, sifting.sums)));
  let rows = 0;
  const place = await readOn(step, (some, side) => {
    for (const row of some) sums.add(row, side);
    if (side === 'source') rows += some.length;
  });
  if (sifting.sums) spent.push(sifting.sums);
  if (place) return { rows, next: { ...sifting, place, sums: await invocation.stowBytes(sums.bytes) } };
  const buckets = sums.differing();
  if (!buckets) return { rows, next: { kind: 'end' } };
  const sought = { ...NOTHING_SOUGHT, buckets };
  return { rows, next: { ...sifting, step: 'gather', place: FIRST_PLACE, sums: undefined, sought } };
}

async function awaitWatch({ invocation, table, sifting }: SiftingStep): Promise<Sifted> {
  const hasRunOut = invocation.now > invocation.run.stage.since + WATCH_MS;
  if (!hasRunOut && !(await watchOf(invocation, table.id, sifting.written as Written))) return { step: WAITING };
  return { next: { ...sifting, step: 'gather' } };
}

async function gather(step: SiftingStep): Promise<Sifted> {
  const { invocation, table, sifting, spent } = step;
  const buckets = bucketsIn(sifting.sought.buckets);
  let [{ pile }, portion, weight] = [sifting.sought, new Portion(), 0];
  async function setAside(): Promise<void> {
    [pile, portion, weight] = [await pileUp(invocation, pile, portion.entries()), new Portion(), 0];
  }
  const place = await readOn(step, async (rows, side) => {
    for (const row of rows.filter(({ id }) => buckets.has(bucketOf(id)))) {
      portion[side].add(row);
      weight += weightOfCells(row.cells);
    }
    if (weight > PORTION_WEIGHT / 2) await setAside();
  });
  await setAside();
  const written = sifting.written && (await writtenByNow(invocation, table.id, sifting.written, spent));
  if (place) return { next: { ...sifting, place, written, sought: { ...sifting.sought, pile } } };
  const next: Sifting = { ...sifting, step: written ? 'settle' : 'judge', written, piles: [{ ...pile, depth: 0 }] };
  return { next, step: nextStage('scan') };
}

async function settle({ invocation, table, sifting }: SiftingStep): Promise<Sifted> {
  const { task, run } = invocation;
  if (!readsLog(task.definition) && invocation.now < run.stage.since + SETTLING_SECONDS * 1000)
    return { step: WAITING };
  return { next: { ...sifting, step: 'judge' }, step: await afterCatchingUp(invocation, 'scan', [table.id]) };
}

const describe = ({ kind, copies, cells }: Found) => `${kind} ${copies} ${Object.keys(cells)}`;

async function judgePortion({ invocation, table, pair, sifting }: SiftingStep, portion: Portion) {
  const { earlier, source, target } = portion;
  const differing = differencesBetween(pair, source, target).filter(({ id }) => sifting.read === 0 || earlier.has(id));
  const wasWritten = sifting.written ? await writtenTest(invocation, sifting.written) : () => true;
  const [suspects, open]: [Suspect[], Found[]] = [[], []];
  for (const found of await withoutDirty(invocation, table.id, pair, differing)) {
    const { id, origins } = found;
    // Equal rows have equal computed values, however often they are written.
    const isKnown = earlier.get(id) === describe(found) && (!wasWritten(id) || isUnmendable(pair, found));
    // It comes and goes on both sides, so neither keeps a copy that the other lacks.
    const hasTurned = earlier.get(id)?.startsWith(found.kind) === false && source.byId.has(id) !== target.byId.has(id);
    if (origins || pair.hasPlainKey) suspects.push(suspectOf(found));
    else if (isKnown) suspects.push({ id, key: [], sifted: { ...found, isSifted: true } });
    else if (!hasTurned) open.push(found);
  }
  const buckets = bucketsIn(sifting.next.buckets);
  for (const { id } of open) buckets.add(bucketOf(id));
  const pile = await pileUp(
    invocation,
    sifting.next.pile,
    open.map((found) => ['earlier', found.id, describe(found)]),
  );
  return {
    suspects,
    next: { buckets: buckets.bytes.toString('base64'), pile, count: sifting.next.count + open.length },
  };
}

async function afterRead({ invocation, table, pair, sifting, spent }: SiftingStep): Promise<Sifted> {
  const { services, task, run } = invocation;
  const { sought, next } = sifting;
  const read = sifting.read + 1;
  if (sifting.written?.bits) spent.push(sifting.written.bits);
  if (next.count === 0 || read >= (next.count < sought.count ? READS.most : READS.fewest)) {
    const ended = { type: 'watch-ended', operation: everyRowWatch(run.operation) } as const;
    if (sifting.written) await sendToTable(services, task, table.id, { type: 'note', deltas: [ended] });
    // A key that the feed has written during each read is one that the source has, and deletes, again and again.
    return { next: { kind: 'end' }, unknown: pair.isBag ? next.count : 0 };
  }
  const written = { watch: ++run.batch };
  await watchEveryRow(invocation, table.id, written);
  return {
    next: { ...sifting, step: 'await-watch', place: FIRST_PLACE, read, sought: next, written, next: NOTHING_SOUGHT },
    step: nextStage('scan'),
  };
}

async function judge(step: SiftingStep): Promise<Sifted> {
  const { invocation, table, spent } = step;
  if (step.sifting.piles.length === 0) return afterRead(step);
  const written = step.sifting.written && (await writtenByNow(invocation, table.id, step.sifting.written, spent));
  const { piles, portion } = await nextPortion(invocation, step.sifting.piles, spent);
  const sifting = { ...step.sifting, written, piles };
  if (!portion) return { next: sifting };
  const { suspects, next } = await judgePortion({ ...step, sifting }, portion);
  return { suspects, next: { ...sifting, next } };
}

const STEPS = { sum, 'await-watch': awaitWatch, gather, settle, judge };

export async function siftOn(invocation: Invocation, table: TableRun, pair: Pair, sifting: Sifting): Promise<Sifted> {
  const spent: Stowed[] = [];
  const sifted = await STEPS[sifting.step]({ invocation, table, pair, sifting, spent });
  invocation.spent.push(...spent);
  return sifted;
}

/** A repair needs this read's watch, so the differences that it has shown come before the next read. */
export const awaitsItsSuspects = ({ position, suspects }: TableRun) =>
  position.kind === 'sifting' && position.step === 'judge' && position.piles.length === 0 && suspects.length > 0;

/** Those of the sifted differences whose rows have not been written since. The next pass looks for the others. */
export async function stillUnwritten<One extends Found>(invocation: Invocation, table: TableRun, found: One[]) {
  const { position } = table;
  if (!found.some(({ isSifted }) => isSifted)) return found;
  if (position.kind !== 'sifting' || !position.written) return found.filter(({ isSifted }) => !isSifted);
  const written = await writtenByNow(invocation, table.id, position.written, invocation.spent);
  table.position = { ...position, written };
  const wasWritten = await writtenTest(invocation, written);
  return found.filter(({ id, isSifted }) => !isSifted || !wasWritten(id));
}
