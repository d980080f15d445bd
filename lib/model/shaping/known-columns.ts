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
  /** The columns that it is computed from. */
  inputs?: string[];
  /** Without ids: the columns that went as it came, any of which it may be under a new name. */
  mayBe?: string[];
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

function seenAs(
  old: KnownColumn | undefined,
  { name, id, type, generated }: Omit<SourceColumn, 'nullable'>,
): KnownColumn {
  // A statement's text need not repeat the collation.
  const collation = type?.native ? undefined : old?.type?.collation;
  return {
    names: [...(old?.names.filter((one) => one !== name) ?? []), name],
    id: id ?? old?.id,
    type: type ? { ...type, ...(collation && { collation }) } : old?.type,
    inputs: generated?.inputs ?? old?.inputs,
    mayBe: old?.mayBe,
  };
}

/** A log tells of a new column, but only the catalogue says what it is computed from. */
export const withInputs = (known: KnownColumn[], columns: SourceColumn[]) =>
  known.map((one) => ({
    ...one,
    inputs: columns.find(({ name }) => one.names.includes(name))?.generated?.inputs ?? one.inputs,
  }));

export const hasSuspects = ({ knownColumns = [] }: { knownColumns?: KnownColumn[] }) =>
  knownColumns.some(({ inputs, mayBe }) => inputs ?? mayBe);

function suspected(before: KnownColumn[], column: KnownColumn, gone: string[]): KnownColumn {
  const mayBe = gone.filter((name) => !column.names.includes(name));
  const isUnknown = column.id === undefined && holdersOf(before, presentName(column)).length === 0;
  return isUnknown && mayBe.length > 0 ? { ...column, mayBe } : column;
}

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
  const gone = living.map(presentName).filter((name) => !columns.some((column) => column.name === name));
  return [
    ...columns.map((column, at) => suspected(known, seenAs(olds[at], column), gone)),
    ...[...unclaimed].map((old): KnownColumn => ({ ...old, isDropped: true })),
  ];
}

function afterChange(known: KnownColumn[], change: ColumnChange): KnownColumn[] {
  const name = change.kind === 'rename' ? change.from : change.kind === 'drop' ? change.name : change.column.name;
  const old = known.find((one) => !one.isDropped && presentName(one).toLowerCase() === name.toLowerCase());
  const withOld = (next: KnownColumn) => (old ? known.map((one) => (one === old ? next : one)) : [...known, next]);
  if (change.kind === 'drop') return old ? withOld({ ...old, isDropped: true }) : known;
  if (change.kind !== 'rename') return withOld(seenAs(old, change.column));
  // A look at the catalogue has come before the statement, and guessed rightly.
  const guessed = !old && holdersOf(known, change.from).find(({ names }) => names.includes(change.to));
  if (guessed) return known.map((one) => (one === guessed ? { ...one, mayBe: undefined } : one));
  return withOld(seenAs(old ?? { names: [change.from] }, { name: change.to, type: change.type }));
}

/** What is known after a statement of the source's. Applying it again changes nothing. */
export function afterAlter(known: KnownColumn[], changes: ColumnChange[]): KnownColumn[] {
  const added = changes.flatMap((change) => (change.kind === 'add' ? change.column.name : []));
  const dropped = changes.flatMap((change) => (change.kind === 'drop' ? change.name : []));
  return changes
    .reduce(afterChange, known)
    .map((column) => (added.includes(presentName(column)) ? suspected(known, column, dropped) : column));
}

export const livingNames = ({ knownColumns = [] }: { knownColumns?: KnownColumn[] }) =>
  knownColumns.filter(({ isDropped }) => !isDropped).map(presentName);
