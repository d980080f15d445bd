// While a verify takes its second look, the table's writer notes which of the suspected keys it writes. Two reads cannot
// tell that alone: a key that goes from A to B and back can show A at the source, B at the target and A again.
import { digest } from '../../general/text.ts';
import type { Stowed } from '../stored/stored.ts';
import type { Value } from '../values/image.ts';

/** Beyond this, a key that was written in part counts as written whole, so that the record stays small. */
const MOST_SPARED = 100;

/** Names one of an operation's watches. A later one has a higher number, and takes the earlier one's place. */
export interface WatchName {
  operation: string;
  number: number;
}

export interface WatchedKeys {
  /** As `identify` gives them, or `bagRowId`. */
  ids: string[];
  /** In a table without a key: the target's columns that make up an id. */
  columns: string[];
}

export interface KeyWatch extends WatchName {
  /** A verify that died leaves its watch behind. */
  until: number;
  /** `WatchedKeys`. The fields below go by their places. */
  keys: Stowed;
  /** One bit for each key that has been written, as base64. */
  written: string;
  /** The columns that every write of a key has left as they were. */
  spared: Record<number, string[]>;
  /** Some key that was written in part has not had room in `spared`. */
  isFull?: true;
  /** Every row has been replaced, as by a truncate. */
  isVoid?: true;
  /** Set once the writer has been asked to repair these keys. */
  repair?: { isOver: boolean; error?: string };
}

export interface KeyWrite {
  place: number;
  spared: string[];
}

export type WatchDelta =
  | { type: 'watch-begun'; watch: Pick<KeyWatch, keyof WatchName | 'until' | 'keys'> }
  | { type: 'watch-touched'; name: WatchName; writes: KeyWrite[] }
  | { type: 'watch-ended'; operation: string };

const isNamed = (watch: WatchName, { operation, number }: WatchName) =>
  watch.operation === operation && watch.number === number;

export const watchNamed = ({ watches }: { watches?: KeyWatch[] }, name: WatchName) =>
  watches?.find((watch) => isNamed(watch, name));

export const withWatch = (watches: KeyWatch[] | undefined, name: WatchName, change: (watch: KeyWatch) => KeyWatch) =>
  watches?.map((watch) => (isNamed(watch, name) ? change(watch) : watch));

export function watchesAfter(all: KeyWatch[] | undefined, delta: WatchDelta, now: number): KeyWatch[] | undefined {
  const watches = all?.filter(({ until }) => until > now) ?? [];
  const without = (ended: string) => watches.filter(({ operation }) => operation !== ended);
  switch (delta.type) {
    case 'watch-begun': {
      const { operation, number } = delta.watch;
      // One that is sent twice must not forget what it has seen.
      if (watches.some((watch) => watch.operation === operation && watch.number >= number)) return watches;
      return [...without(operation), { ...delta.watch, written: '', spared: {} }];
    }
    case 'watch-touched':
      return withWatch(watches, delta.name, (watch) => afterWrites(watch, delta.writes));
    case 'watch-ended':
      return without(delta.operation);
  }
}

export type Fate = { kind: 'untouched' } | { kind: 'rewritten' } | { kind: 'patched'; spared: string[] };

export function fatesOf({ written, spared, isVoid }: KeyWatch): (place: number) => Fate {
  const bits = Buffer.from(written, 'base64');
  return (place) => {
    if (isVoid) return { kind: 'rewritten' };
    if (!((bits[place >> 3] ?? 0) & (1 << (place & 7)))) return { kind: 'untouched' };
    const columns = spared[place];
    return columns ? { kind: 'patched', spared: columns } : { kind: 'rewritten' };
  };
}

function afterWrites(watch: KeyWatch, writes: KeyWrite[]): KeyWatch {
  const old = Buffer.from(watch.written, 'base64');
  const bits = Buffer.alloc(writes.reduce((size, { place }) => Math.max(size, (place >> 3) + 1), old.length));
  old.copy(bits);
  const spared = new Map(Object.entries(watch.spared).map(([place, columns]) => [Number(place), columns]));
  let { isFull } = watch;
  for (const { place, spared: now } of writes) {
    const [at, bit] = [place >> 3, 1 << (place & 7)];
    const byte = bits.readUInt8(at);
    const still = byte & bit ? (spared.get(place) ?? []).filter((name) => now.includes(name)) : now;
    bits.writeUInt8(byte | bit, at);
    spared.delete(place);
    if (still.length > 0 && spared.size < MOST_SPARED) spared.set(place, still);
    else if (still.length > 0) isFull = true;
  }
  return { ...watch, isFull, written: bits.toString('base64'), spared: Object.fromEntries(spared) };
}

/** Names a row of a table without a key, from its `comparable` values. */
export const bagRowId = (cells: Value[]) => digest(JSON.stringify(cells));
