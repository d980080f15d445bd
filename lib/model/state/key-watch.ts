// While a verify takes its second look, the table's writer notes which of the suspected keys it writes. Two reads cannot
// tell that alone: a key that goes from A to B and back can show A at the source, B at the target and A again.
import { digest } from '../../general/text.ts';
import type { Stowed } from '../stored/stored.ts';
import type { Shape, Value } from '../values/image.ts';

const LONGEST_CELL = 40;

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
  /** `WatchedKeys`. Without them, every row is watched. */
  keys?: Stowed;
  /** The latest `WriteNote`. */
  notes?: Stowed;
  /** Every row has been replaced, as by a truncate. */
  isVoid?: true;
  /** Set once the writer has been asked to repair these keys. `rejected` counts the rows that it has made dirty. */
  repair?: { isOver: boolean; rejected?: number; error?: string };
}

/** What one change did to a watched key. */
export interface KeyWrite {
  /** The columns that it left as they were. None if it added, removed or replaced the row. */
  spared: string[];
  /** Set if the writer made it for a cascade, by what the target's row referred to: the `shortCell` of each new value. */
  cascaded?: Record<string, Value>;
  /** The columns in which the target has kept something else, as a trigger can. */
  altered?: string[];
}

/** Each names the one before, so that the table's record stays small however much is written. */
export interface WriteNote {
  /** With the places, among the `WatchedKeys`, of those that were written so. */
  writes?: (KeyWrite & { places: number[] })[];
  /** Where every row is watched: the keys that were written, or in a table without a key the rows. */
  ids?: string[];
  rows?: { shape: Shape; values: Value[][] }[];
  previous?: Stowed;
}

export type WatchDelta =
  | { type: 'watch-begun'; watch: Pick<KeyWatch, keyof WatchName | 'until' | 'keys'> }
  | { type: 'watch-touched'; name: WatchName; fields: Pick<KeyWatch, 'notes' | 'isVoid'> }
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
      const { operation, number, until } = delta.watch;
      // One that is sent again only lasts longer, and must not forget what it has seen.
      if (watches.some((watch) => watch.operation === operation && watch.number >= number))
        return withWatch(watches, delta.watch, (watch) => ({ ...watch, until }));
      return [...without(operation), delta.watch];
    }
    case 'watch-touched':
      return withWatch(watches, delta.name, (watch) => ({ ...watch, ...delta.fields }));
    case 'watch-ended':
      return without(delta.operation);
  }
}

/** Those of the columns that every one of the writes has left as they were. */
export const sparedBy = (writes: KeyWrite[], columns: string[]) =>
  columns.filter((name) => writes.every(({ spared }) => spared.includes(name)));

export const isWhole = ({ spared }: KeyWrite) => spared.length === 0;

/** Stands for a `comparable` value where many are held or stored. */
export const shortCell = (cell: Value) => (cell && cell.length > LONGEST_CELL ? digest(cell) : cell);

/** Names a row of a table without a key, from its `comparable` values. */
export const bagRowId = (cells: Value[]) => digest(JSON.stringify(cells));
