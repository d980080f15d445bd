// Rules name columns, and a source can rename them. This keeps every name that a column has had.

import type { ColumnChange, SourceColumn } from '../schema/structure.ts';
import type { ColumnType } from '../values/column.ts';

export interface KnownColumn {
  /** Oldest first. A log that is read again still uses the old ones. */
  names: string[];
  /** As in `SourceColumn`. */
  id?: number;
  type?: ColumnType;
  isDropped?: true;
}

export const presentName = ({ names }: KnownColumn) => names.at(-1) as string;

/** The columns that have had this name: exactly, else in another case. Those that still exist come first. */
export function holdersOf(known: KnownColumn[], name: string): KnownColumn[] {
  const exact = known.filter(({ names }) => names.includes(name));
  const lower = name.toLowerCase();
  const holders =
    exact.length > 0 ? exact : known.filter(({ names }) => names.some((one) => one.toLowerCase() === lower));
  return [...holders.filter(({ isDropped }) => !isDropped), ...holders.filter(({ isDropped }) => isDropped)];
}

const seenAs = (old: KnownColumn | undefined, { name, id, type }: Omit<SourceColumn, 'nullable'>): KnownColumn => ({
  names: [...(old?.names.filter((one) => one !== name) ?? []), name],
  id: id ?? old?.id,
  type: type ?? old?.type,
});

/**
 * What is known once the table has been seen with exactly these columns, in the table's order.
 * Without ids, a new name in the place of one that is gone counts as a rename: taking it for a new column would copy
 * a withheld one.
 */
export function afterSeeing(known: KnownColumn[], columns: Omit<SourceColumn, 'nullable'>[]): KnownColumn[] {
  const living = known.filter(({ isDropped }) => !isDropped);
  // A table that was restored from a dump has the same columns under other ids.
  if (living.length === columns.length && living.every((old, at) => presentName(old) === columns[at]?.name))
    return [...columns.map((column, at) => seenAs(living[at], column)), ...known.filter(({ isDropped }) => isDropped)];

  const unclaimed = new Set(known);
  function claim(test: (old: KnownColumn) => boolean): KnownColumn | undefined {
    const old = [...unclaimed].find(test);
    if (old) unclaimed.delete(old);
    return old;
  }
  const mayBe = (old: KnownColumn, id: number | undefined) =>
    !old.isDropped && (id === undefined || old.id === undefined);
  const olds = columns
    .map(({ id }) => (id === undefined ? undefined : claim((old) => old.id === id)))
    .map((found, at) => found ?? claim((old) => mayBe(old, columns[at]?.id) && presentName(old) === columns[at]?.name));

  for (const [at, { id }] of columns.entries()) {
    const previous = olds.slice(0, at).findLast(Boolean);
    const inPlace = living[previous ? living.indexOf(previous) + 1 : 0];
    olds[at] ??= claim((old) => old === inPlace && mayBe(old, id));
  }
  return [
    ...columns.map((column, at) => seenAs(olds[at], column)),
    ...[...unclaimed].map((old): KnownColumn => ({ ...old, isDropped: true })),
  ];
}

/** What is known after a statement of the source's. Applying it again changes nothing. */
export function afterAlter(known: KnownColumn[], change: ColumnChange): KnownColumn[] {
  const name = change.kind === 'rename' ? change.from : change.kind === 'drop' ? change.name : change.column.name;
  const old = known.find((one) => !one.isDropped && presentName(one).toLowerCase() === name.toLowerCase());
  const withOld = (next: KnownColumn) => (old ? known.map((one) => (one === old ? next : one)) : [...known, next]);
  if (change.kind === 'drop') return old ? withOld({ ...old, isDropped: true }) : known;
  if (change.kind !== 'rename') return withOld(seenAs(old, change.column));
  if (!old && holdersOf(known, change.from).some(({ names }) => names.includes(change.to))) return known;
  return withOld(seenAs(old ?? { names: [change.from] }, { name: change.to, type: change.type }));
}
