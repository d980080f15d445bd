// Compares the rows that both sides have now for some keys.

import { chunks, getOrMake, sum } from '../../general/collections.ts';
import { digest } from '../../general/text.ts';
import type { Fate } from '../../model/state/key-watch.ts';
import type { DifferenceKind } from '../../model/state/verification.ts';
import type { Value } from '../../model/values/image.ts';
import type { Pair } from './pair.ts';
import type { Row, RowReader } from './rows.ts';

const KEYS_AT_A_TIME = 5000;
const LONGEST_CELL = 40;

/** A key that may differ. `key` is empty where rows cannot be looked up. */
export interface Suspect {
  id: string;
  key: Value[];
}

export interface Found extends Suspect {
  kind: DifferenceKind;
  /** How many rows are missing or extra; more than one only in a table without a key. */
  copies: number;
  /** The source's values of the columns that differ. */
  cells: Record<string, Value>;
  /** Changes with whatever the source has for the key. */
  sourceState: string;
  /** Of the source's row. */
  size: number;
  /** The target has the key more than once. */
  isDoubled?: true;
}

/** Holds no long values. */
interface Seen {
  key: Value[];
  cells: Value[];
  copies: number;
  size: number;
}

export class Sightings {
  readonly byId = new Map<string, Seen>();

  add({ id, key, cells }: Row): void {
    const short = () => cells.map((cell) => (cell && cell.length > LONGEST_CELL ? digest(cell) : cell));
    const size = () => sum(cells.map((cell) => cell?.length ?? 0));
    getOrMake(this.byId, id, () => ({ key, cells: short(), copies: 0, size: size() })).copies++;
  }

  static async of(batches: AsyncIterable<Row[]>, isWanted: (id: string) => boolean): Promise<Sightings> {
    const sightings = new Sightings();
    for await (const rows of batches) for (const row of rows) if (isWanted(row.id)) sightings.add(row);
    return sightings;
  }
}

function differenceOf({ columns, keyColumns, isBag }: Pair, source: Seen | undefined, target: Seen | undefined) {
  const surplus = (target?.copies ?? 0) - (source?.copies ?? 0);
  if (isBag || !source || !target) {
    if (surplus === 0) return undefined;
    const [kind, { key }] = surplus > 0 ? (['extra', target as Seen] as const) : (['missing', source as Seen] as const);
    return { kind, key, copies: isBag ? Math.abs(surplus) : 1, cells: {} };
  }
  // Without a unique index the target can hold a key twice, and a collation can make one key of the source's two.
  const differs = (name: string, at: number) =>
    source.cells[at] !== target.cells[at] || (surplus !== 0 && keyColumns.includes(name));
  const cells = columns.flatMap((name, at) => (differs(name, at) ? [[name, source.cells[at] ?? null] as const] : []));
  if (cells.length === 0) return undefined;
  const doubled = surplus > 0 && { isDoubled: true as const };
  return { kind: 'different' as const, key: source.key, copies: 1, cells: Object.fromEntries(cells), ...doubled };
}

export function differencesBetween(pair: Pair, source: Sightings, target: Sightings): Found[] {
  return [...new Set([...source.byId.keys(), ...target.byId.keys()])].flatMap((id) => {
    const seen = source.byId.get(id);
    const difference = differenceOf(pair, seen, target.byId.get(id));
    if (!difference) return [];
    return [{ id, ...difference, size: seen?.size ?? 0, sourceState: digest(JSON.stringify(seen ?? null)) }];
  });
}

/** Reads the target first: a change that comes between the two reads then shows at the source. */
export async function lookAt(pair: Pair, suspects: Suspect[]): Promise<Found[]> {
  const found: Found[][] = [];
  for (const some of pair.keysOnly ? chunks(suspects, KEYS_AT_A_TIME) : [suspects]) {
    const ids = new Set(some.map(({ id }) => id));
    const sight = (reader: RowReader) =>
      Sightings.of(pair.keysOnly ? reader.find(some.map(({ key }) => key)) : reader.all(), (id) => ids.has(id));
    const target = await sight(pair.target);
    found.push(differencesBetween(pair, await sight(pair.source), target));
  }
  return found.flat();
}

/** What is left of a difference at the second look, when every change from before the first has been written. */
export function confirmed(first: Found, second: Found, fate: Fate): Found | undefined {
  if (fate.kind === 'untouched') return first.sourceState === second.sourceState ? second : undefined;
  if (fate.kind === 'rewritten') return undefined;
  // A log leaves out a large value that did not change, so a key that changes all the time can be wrong in it for good.
  const lasting = Object.entries(second.cells).filter(
    ([name, value]) => fate.spared.includes(name) && (first.kind === 'missing' || first.cells[name] === value),
  );
  return lasting.length > 0 ? { ...second, cells: Object.fromEntries(lasting) } : undefined;
}
