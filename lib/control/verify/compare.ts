// Compares the rows that both sides have now for some keys.

import { chunks, getOrMake, sum } from '../../general/collections.ts';
import { digest } from '../../general/text.ts';
import { shortCell } from '../../model/state/key-watch.ts';
import type { DifferenceKind } from '../../model/state/verification.ts';
import type { Value } from '../../model/values/image.ts';
import type { Pair } from './pair.ts';
import type { Row } from './rows.ts';

const KEYS_AT_A_TIME = 5000;

/** How to find a row whose key the target holds hashed or rounded. */
interface Origins {
  /** The source's keys that come to it, as `Pair.origins` packs them. */
  origins?: string[];
  /** The key as the target stores it. */
  storedKey?: Value[];
}

/** A key that may differ. */
export interface Suspect extends Origins {
  id: string;
  key: Value[];
  /** How many second looks have left it unknown. */
  looks?: number;
  /** Set where reading both sides whole has shown the difference already. No lookup could. */
  sifted?: Found;
}

export interface Found extends Origins {
  id: string;
  key: Value[];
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
  isSifted?: true;
}

/** Holds no long values, but in its key. */
export interface Seen extends Origins {
  key: Value[];
  cells: Value[];
  copies: number;
  size: number;
}

/** Two show that the target has made one key of several. */
const MOST_ORIGINS = 2;

export class Sightings {
  readonly byId = new Map<string, Seen>();

  add({ id, key, cells, origin }: Row): void {
    const size = sum(cells.map((cell) => cell?.length ?? 0));
    const origins = origin && { origins: [origin.packed()], storedKey: origin.storedKey };
    this.merge(id, { key, cells: cells.map(shortCell), copies: 1, size, ...origins });
  }

  merge(id: string, seen: Seen): void {
    const known = getOrMake(this.byId, id, () => seen);
    if (known === seen) return;
    known.copies += seen.copies;
    known.origins &&= [...known.origins, ...(seen.origins ?? [])].slice(0, MOST_ORIGINS);
  }

  static async of(batches: AsyncIterable<Row[]>, isWanted: (id: string) => boolean): Promise<Sightings> {
    const sightings = new Sightings();
    for await (const rows of batches) for (const row of rows) if (isWanted(row.id)) sightings.add(row);
    return sightings;
  }
}

function differenceOf({ columns, keyColumns, isBag }: Pair, source: Seen | undefined, target: Seen | undefined) {
  const surplus = (target?.copies ?? 0) - (source?.copies ?? 0);
  if (!source || !target || (isBag && surplus !== 0)) {
    const [kind, { key }] = surplus > 0 ? (['extra', target as Seen] as const) : (['missing', source as Seen] as const);
    return { kind, key, copies: isBag ? Math.abs(surplus) : 1, cells: {} };
  }
  // Without a unique index the target can hold a key twice, and a collation can make one key of the source's two.
  const differs = (name: string, at: number) =>
    source.cells[at] !== target.cells[at] || (surplus !== 0 && keyColumns.includes(name));
  const cells = columns.flatMap((name, at) => (differs(name, at) ? [[name, source.cells[at] ?? null] as const] : []));
  if (cells.length === 0) return undefined;
  const doubled = surplus > 0 && { isDoubled: true as const };
  const copies = isBag ? source.copies : 1;
  return { kind: 'different' as const, key: source.key, copies, cells: Object.fromEntries(cells), ...doubled };
}

export function differencesBetween(pair: Pair, source: Sightings, target: Sightings): Found[] {
  return [...new Set([...source.byId.keys(), ...target.byId.keys()])].flatMap((id) => {
    const seen = source.byId.get(id);
    const difference = differenceOf(pair, seen, target.byId.get(id));
    if (!difference) return [];
    const { origins, storedKey, size = 0, ...state } = seen ?? {};
    return [{ id, ...difference, origins, storedKey, size, sourceState: digest(JSON.stringify(state)) }];
  });
}

export const suspectOf = ({ id, key, origins, storedKey }: Found): Suspect => ({ id, key, origins, storedKey });

/** It differs only in columns that no write sets. */
export const isUnmendable = ({ computed }: Pair, { kind, cells }: Found) =>
  kind === 'different' && Object.keys(cells).every((name) => computed.has(name));

/** Reads the target first: a change that comes between the two reads then shows at the source. */
export async function lookAt(pair: Pair, suspects: (Suspect | Found)[]): Promise<Found[]> {
  const found: Found[][] = [];
  for (const some of chunks(suspects, KEYS_AT_A_TIME)) {
    const byId = new Map(some.map((one) => [one.id, one]));
    const targetKeys = some.map(({ key, storedKey }) => storedKey ?? key);
    const sourceKeys = some.flatMap(({ key, origins }) => origins?.map(pair.origins.unpack) ?? [key]);
    const target = await Sightings.of(pair.target.find(targetKeys), (id) => byId.has(id));
    const source = await Sightings.of(pair.source.find(sourceKeys), (id) => byId.has(id));
    // The source has deleted the row that the scan met. Another of its rows may have been rounded to that key since.
    const mayHaveOtherOrigin = ({ id, kind }: Found) => kind === 'extra' && byId.get(id)?.origins;
    found.push(differencesBetween(pair, source, target).filter((one) => !mayHaveOtherOrigin(one)));
  }
  return found.flat();
}
