// Brings together what both sides have under each id, for more rows than fit in memory. A pile that is too heavy is
// split by the next digit of its ids' hashes.

import { groupBy, sum } from '../../general/collections.ts';
import type { Stowed } from '../../model/stored/stored.ts';
import { hashOf } from '../../store/dirty-index.ts';
import { unstow } from '../../store/documents.ts';
import { type Seen, Sightings } from './compare.ts';
import type { Invocation } from './invocation.ts';
import type { Pile, SortedPile } from './sifting.ts';

/** So much is held in memory together. */
export const PORTION_WEIGHT = 8_000_000;
/** A portion then has no more rows than a batch of suspects. */
const LEAST_WEIGHT = 400;
const [DIGITS, PARTS] = [8, 16];

type Entry = [what: 'source' | 'target', id: string, seen: Seen] | [what: 'earlier', id: string, difference: string];

interface Layer {
  entries: Entry[];
  below: Pile;
}

/** Equal rows take the room of one. */
export class Portion {
  readonly source = new Sightings();
  readonly target = new Sightings();
  /** How each row differed in the read before. */
  readonly earlier = new Map<string, string>();

  add(entries: Entry[]): void {
    for (const [what, id, value] of entries) {
      if (what === 'earlier') this.earlier.set(id, value);
      else this[what].merge(id, value);
    }
  }

  entries(): Entry[] {
    const of = (side: 'source' | 'target') => [...this[side].byId].map(([id, seen]): Entry => [side, id, seen]);
    return [...of('source'), ...of('target'), ...[...this.earlier].map(([id, how]): Entry => ['earlier', id, how])];
  }
}

export const weightOfCells = (cells: (string | null)[]) =>
  Math.max(LEAST_WEIGHT, sum(cells.map((cell) => (cell?.length ?? 0) + 4)));

const weightOf = ([what, , value]: Entry) =>
  what === 'earlier' ? LEAST_WEIGHT : weightOfCells([...value.key, ...value.cells]);

export async function pileUp(invocation: Invocation, pile: Pile, entries: Entry[]): Promise<Pile> {
  if (entries.length === 0) return pile;
  const layer: Layer = { entries, below: { last: pile.last, weight: pile.weight } };
  return { last: await invocation.stow(layer, 0), weight: pile.weight + sum(entries.map(weightOf)) };
}

/** Takes layers off until they weigh `most`. Their objects go to `spent`. */
async function takeOff({ services }: Invocation, pile: Pile, most: number, spent: Stowed[]) {
  const portion = new Portion();
  let rest = pile;
  while (rest.last && pile.weight - rest.weight < most) {
    const { entries, below } = await unstow<Layer>(services, rest.last);
    portion.add(entries);
    spent.push(rest.last);
    rest = below;
  }
  return { portion, rest };
}

/** One step with the last pile. Answers the piles that are left, and all that one had if it was light enough. */
export async function nextPortion(
  invocation: Invocation,
  piles: SortedPile[],
  spent: Stowed[],
): Promise<{ piles: SortedPile[]; portion?: Portion }> {
  const [pile, others] = [piles.at(-1) as SortedPile, piles.slice(0, -1)];
  const { depth } = pile;
  // Rows that share their whole hash are few, and each may be as heavy as it likes.
  if (!pile.parts && (pile.weight <= PORTION_WEIGHT || depth === DIGITS))
    return { piles: others, portion: (await takeOff(invocation, pile, Number.POSITIVE_INFINITY, spent)).portion };
  const { portion, rest } = await takeOff(invocation, pile, PORTION_WEIGHT, spent);
  const byDigit = groupBy(portion.entries(), ([, id]) => (hashOf(id) >>> (4 * (DIGITS - 1 - depth))) % PARTS);
  const parts = await Promise.all(
    Array.from({ length: PARTS }, (_, digit) =>
      pileUp(invocation, pile.parts?.[digit] ?? { weight: 0 }, byDigit.get(digit) ?? []),
    ),
  );
  if (rest.last) return { piles: [...others, { ...rest, depth, parts }] };
  return { piles: [...others, ...parts.filter(({ last }) => last).map((part) => ({ ...part, depth: depth + 1 }))] };
}
