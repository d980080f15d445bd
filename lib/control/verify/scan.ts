// Goes through a table in steps, and names the keys that may differ. Changes on their way are among them.

import { mapAll } from '../../general/concurrency.ts';
import type { Value } from '../../model/values/image.ts';
import type { Bound, Ranges } from '../../ports/audit.ts';
import type { Clock } from '../../ports/services.ts';
import { differencesBetween, Sightings, type Suspect } from './compare.ts';
import type { Pair, Readers } from './pair.ts';
import type { RowReader } from './rows.ts';
import { NEW_SIFTING, type Sifting } from './sifting.ts';

const RANGE_ROWS = { fewest: 100, first: 5000, most: 50_000 };
/** Ranges are sized to take about this long, so that wide rows make no long query. */
const RANGE_MS = 1000;

export type Position =
  | { kind: 'start' }
  | { kind: 'range'; after: Bound | null; rows: number }
  | { kind: 'source-rows' | 'target-keys'; cursor: string | null }
  | Sifting
  | { kind: 'end' };

export interface Scanned {
  next: Position;
  /** Of the source. */
  rows: number;
  suspects: Suspect[];
}

type Both = NonNullable<Pair['ranges']>;

async function scanRange(
  pair: Pair,
  ranges: Both,
  { after, rows }: { after: Bound | null; rows: number },
  { clock, seed }: Scanning,
) {
  const onBoth = <T>(ask: (side: Ranges) => Promise<T>) =>
    mapAll([ranges.source, ranges.target], ask) as Promise<[T, T]>;
  const began = clock.now();
  const bySource = await ranges.source.boundAfter({ after, upTo: null }, rows);
  // The target may have any number of rows where the source has none.
  const upTo = (await ranges.target.boundAfter({ after, upTo: bySource }, 2 * rows)) ?? bySource;
  const range = { after, upTo };
  const [source, target] = await onBoth((side) => side.digest(range, seed));
  const fitting = Math.min(4 * rows, (rows * RANGE_MS) / Math.max(1, clock.now() - began));
  const nextRows = Math.round(Math.max(RANGE_ROWS.fewest, Math.min(RANGE_ROWS.most, fitting)));
  const next: Position = upTo ? { kind: 'range', after: upTo, rows: nextRows } : { kind: 'end' };
  if (source.digest === target.digest) return { next, rows: source.rows, suspects: [] };

  const lists = await onBoth((side) => side.list(range, seed));
  const surplus = new Map<Value | undefined, number>();
  for (const [side, list] of lists.entries())
    for (const row of list) surplus.set(row.at(-1), (surplus.get(row.at(-1)) ?? 0) + (side === 0 ? 1 : -1));
  const keys = lists.flat().flatMap((row) => (surplus.get(row.at(-1)) ? [row.slice(0, -1)] : []));
  const ids = await pair.identify(keys);
  return { next, rows: source.rows, suspects: keys.map((key, at) => ({ id: ids[at] as string, key })) };
}

/** One side's next page, and the other side's rows for its keys. The two need not sort keys alike. */
async function pageAgainst(own: RowReader, other: RowReader, from: string | null) {
  const { rows, cursor } = await own.page(from);
  const page = new Sightings();
  for (const row of rows) page.add(row);
  const counterparts = await Sightings.of(other.find(rows.map(({ key }) => key)), (id) => page.byId.has(id));
  return { page, counterparts, cursor, count: rows.length };
}

async function scanSourceRows(pair: Pair, from: string | null): Promise<Scanned> {
  const { page, counterparts, cursor, count } = await pageAgainst(pair.source, pair.target, from);
  const suspects = differencesBetween(pair, page, counterparts).map(({ id, key }) => ({ id, key }));
  return { next: { kind: cursor ? 'source-rows' : 'target-keys', cursor }, rows: count, suspects };
}

async function scanTargetKeys({ source, target }: Readers, from: string | null): Promise<Scanned> {
  const { page, counterparts, cursor } = await pageAgainst(target, source, from);
  const suspects = [...page.byId].flatMap(([id, { key }]) => (counterparts.byId.has(id) ? [] : [{ id, key }]));
  return { next: cursor ? { kind: 'target-keys', cursor } : { kind: 'end' }, rows: 0, suspects };
}

export interface Scanning {
  clock: Clock;
  /** Differs from verify to verify, so that no two rows hide each other twice. */
  seed: number;
}

/** The pair has the signature that it had at the start. */
export async function scanOn(pair: Pair, position: Exclude<Position, Sifting>, scanning: Scanning): Promise<Scanned> {
  switch (position.kind) {
    case 'start': {
      if (pair.ranges) return scanRange(pair, pair.ranges, { after: null, rows: RANGE_ROWS.first }, scanning);
      return pair.keysOnly ? scanSourceRows(pair, null) : { next: NEW_SIFTING, rows: 0, suspects: [] };
    }
    case 'range':
      return scanRange(pair, pair.ranges as Both, position, scanning);
    case 'source-rows':
      return scanSourceRows(pair, position.cursor);
    case 'target-keys':
      return scanTargetKeys(pair.keysOnly as Readers, position.cursor);
    case 'end':
      return { next: position, rows: 0, suspects: [] };
  }
}
