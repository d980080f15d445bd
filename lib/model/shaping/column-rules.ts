// What `columns`, `excludeColumns`, `rename` and `mask` make of a table's columns.

import { groupBy, unique } from '../../general/collections.ts';
import type { Mask, Rules } from '../definition/table-entry.ts';
import { isHashing, masksOf, withheldNames } from '../definition/table-entry.ts';
import type { ColumnChange, SchemaNotice, SourceColumn, SourceTable } from '../schema/structure.ts';
import { matchColumn } from '../values/column.ts';
import { hasSuspects, holdersOf, type KnownColumn, presentName } from './known-columns.ts';
import { maskedType } from './masks.ts';

export interface RuledTable extends Rules {
  /** From `target.names`. Rows need no shaping for it, since a target's columns are matched in any case. */
  lowersNames?: true;
  /** Kept for a table that has rules. */
  knownColumns?: KnownColumn[];
  /** By the name in `mask`, for each hash whose column at the target is too narrow for all its digits. */
  hashDigits?: Record<string, number>;
}

export interface KeptColumn {
  /** At the target. */
  name: string;
  mask?: Mask;
  /** See `hashDigits`. */
  digits?: number;
}

/** Every name that the column of a rule has had, the likeliest first. */
const namesOf = ({ knownColumns = [] }: RuledTable, ruled: string) =>
  unique([...holdersOf(knownColumns, ruled).flatMap(({ names }) => names.toReversed()), ruled]);

/** Where `name` is among `names`: exactly, else in another case, unless that spelling is another column's. */
function placesOf({ knownColumns = [] }: RuledTable, name: string, names: string[]): number[] {
  if (names.includes(name)) return [names.indexOf(name)];
  const isKnown = (one: string) => knownColumns.some((column) => column.names.includes(one));
  const lower = name.toLowerCase();
  return names.flatMap((one, at) => (one.toLowerCase() === lower && !(isKnown(one) && isKnown(name)) ? [at] : []));
}

/** Where the column that a rule names is among `names`, under any name that it has had, the likeliest first. */
export const findRuled = (table: RuledTable, ruled: string, names: string[]) =>
  namesOf(table, ruled).flatMap((name) => placesOf(table, name, names));

const hasName = (names: string[], name: string) => names.some((one) => one.toLowerCase() === name.toLowerCase());

/** After a swap of names, `keep` would otherwise pass to the masked column that took its name. */
const isLifted = ({ mask = {}, knownColumns = [] }: RuledTable, name: string) =>
  holdersOf(knownColumns, name).length <= 1 &&
  hasName(
    Object.keys(mask).filter((ruled) => mask[ruled] === 'keep'),
    name,
  );

/** For a column that no rule names: the withheld ones whose values it may hold. It is left out while there are any. */
export function withheldIn(table: RuledTable, name: string, seen = [name]): string[] {
  const suspected = holdersOf(table.knownColumns ?? [], name).flatMap(({ inputs = [], mayBe = [] }) => [
    ...inputs,
    ...mayBe,
  ]);
  if (suspected.length === 0) return [];
  const isNamed = (ruled: string) => findRuled(table, ruled, [name]).length > 0;
  if (isLifted(table, name) || hasName(table.columns ?? [], name) || withheldNames(table).some(isNamed)) return [];
  return unique(suspected).filter((other) => {
    const [kept] = ruledColumns(table, [other]);
    return !kept || kept.mask || (!seen.includes(other) && withheldIn(table, other, [...seen, other]).length > 0);
  });
}

/** Two names that differ only in case stay as they are, or one column would be written over the other. */
function inTargetCase({ lowersNames }: RuledTable, names: string[], isOwn: (at: number) => boolean): string[] {
  if (!lowersNames) return names;
  const alike = groupBy(
    names.filter((_, at) => isOwn(at)),
    (name) => name.toLowerCase(),
  );
  return names.map((name) => (unique(alike.get(name.toLowerCase()) ?? []).length > 1 ? name : name.toLowerCase()));
}

function ruledColumns(table: RuledTable, names: string[]): (KeptColumn | undefined)[] {
  const find = (ruled: string) => findRuled(table, ruled, names);
  const chosen = table.columns && new Set(table.columns.map((ruled) => find(ruled)[0]));
  const renamed = new Map(Object.entries(table.rename ?? {}).map(([ruled, name]) => [find(ruled)[0], name]));
  // What withholds holds for all of a column's names, so that no order of renames lets a value through.
  const excluded = new Set(table.excludeColumns?.flatMap(find));
  const masks = new Map(
    masksOf(table).flatMap(([ruled, mask]) =>
      find(ruled).map((at) => [at, { mask, digits: table.hashDigits?.[ruled] }] as const),
    ),
  );
  const taken = new Set(Object.values(table.rename ?? {}));
  const cased = inTargetCase(table, names, (at) => !renamed.has(at) && !excluded.has(at) && (chosen?.has(at) ?? true));
  return names.map((name, at) => {
    const own = cased[at] as string;
    const isWithheld = (excluded.has(at) || masks.has(at)) && !isLifted(table, name);
    if ((isWithheld && excluded.has(at)) || (chosen && !chosen.has(at))) return undefined;
    // A column that the source adds under a renamed one's new name must not be written in its place.
    const isDisplaced = taken.has(own) && [...renamed].some(([other, to]) => other !== undefined && to === own);
    return { name: renamed.get(at) ?? (isDisplaced ? `${own}_at_source` : own), ...(isWithheld && masks.get(at)) };
  });
}

/** Parallel to `names`, which are the source's. A column that is left out has nothing. */
export function keptColumns(table: RuledTable, names: string[]): (KeptColumn | undefined)[] {
  const kept = ruledColumns(table, names);
  if (!hasSuspects(table)) return kept;
  return kept.map((column, at) => (withheldIn(table, names[at] as string).length > 0 ? undefined : column));
}

/** Whether the two give equal values for equal ones, and different values for different ones. */
export const areMaskedAlike = (one: KeptColumn, other: KeptColumn) =>
  one.mask === other.mask && one.digits === other.digits && (!one.mask || isHashing(one.mask));

export const keptColumn = (table: RuledTable, name: string) => keptColumns(table, [name])[0];

/** The source's columns that are not copied, as far as they are known. A write leaves the target's own as they are. */
export function leftOutColumns(table: RuledTable): string[] {
  const names = unique([...(table.excludeColumns ?? []), ...(table.knownColumns ?? []).map(presentName)]);
  const renamedTo = Object.values(table.rename ?? {});
  return names.filter((name) => !keptColumn(table, name) && !renamedTo.includes(name));
}

/** What the source calls the column of a rule now. */
export function sourceNameNow({ knownColumns = [] }: RuledTable, ruled: string): string {
  const [holder] = holdersOf(knownColumns, ruled);
  return holder ? presentName(holder) : ruled;
}

/** From the source's name of a column that is kept. */
export const targetNameOf = (table: RuledTable, name: string) =>
  keptColumn(table, sourceNameNow(table, name))?.name ?? name;

/** From the target's name. */
export function sourceNameOf(table: RuledTable, name: string): string {
  const renames = Object.entries(table.rename ?? {}).map(([from, to]) => ({ from, name: to }));
  return sourceNameNow(table, matchColumn(renames, name)?.from ?? name);
}

/** The columns as the target gets them. */
export function shapeColumns(table: RuledTable, columns: SourceColumn[]): SourceColumn[] {
  const kept = keptColumns(
    table,
    columns.map(({ name }) => name),
  );
  return columns.flatMap((column, at) => {
    const { name, mask } = kept[at] ?? {};
    if (!name) return [];
    if (!mask) return [{ ...column, name }];
    return [{ name, id: column.id, type: maskedType(column.type, mask), nullable: column.nullable || mask === 'null' }];
  });
}

export const shapeStructure = (table: RuledTable, structure: SourceTable): SourceTable => ({
  ...structure,
  columns: shapeColumns(table, structure.columns),
  primaryKey: structure.primaryKey.map((name) => targetNameOf(table, name)),
});

function shapeColumnChange(table: RuledTable, change: ColumnChange): ColumnChange[] {
  if (change.kind === 'add' || change.kind === 'retype')
    return shapeColumns(table, [change.column]).map((column) => ({ ...change, column }));
  if (change.kind === 'drop') {
    const kept = keptColumn(table, change.name);
    return kept ? [{ ...change, name: kept.name }] : [];
  }
  const [from, to] = [keptColumn(table, change.from), keptColumn(table, change.to)];
  if (!from || !to || from.name === to.name) return [];
  return [{ ...change, from: from.name, to: to.name, type: maskedType(change.type, to.mask) }];
}

export function shapeNotice(table: RuledTable, notice: SchemaNotice): SchemaNotice {
  const asKey = (names: string[]) => names.map((name) => keptColumn(table, name)?.name ?? name);
  switch (notice.kind) {
    case 'columns':
      return {
        ...notice,
        columns: shapeColumns(table, notice.columns),
        primaryKey: notice.primaryKey && asKey(notice.primaryKey),
      };
    case 'key':
      return { ...notice, primaryKey: asKey(notice.primaryKey) };
    case 'alter':
      return { ...notice, changes: notice.changes.flatMap((change) => shapeColumnChange(table, change)) };
    case 'swapped':
      return { ...notice, notices: notice.notices.map((one) => shapeNotice(table, one)) };
    case 'refresh': {
      const { columns, clauses = [] } = notice;
      const redeclared = clauses.flatMap(({ from, to, declaration }) => (from && to && declaration ? to : []));
      // What is known of a masked column is its type at the target, which does not tell what became of its values.
      const masked = redeclared.filter((name) => keptColumn(table, name)?.mask);
      const kept = (name: string | undefined) => (name === undefined ? undefined : keptColumn(table, name)?.name);
      const refilters = Object.keys(table.where ?? {}).some(
        (ruled) => findRuled(table, ruled, [...(columns ?? []), ...redeclared]).length > 0,
      );
      return {
        ...notice,
        columns: columns && [...columns, ...masked].flatMap((name) => kept(name) ?? []),
        refilters: notice.refilters || refilters,
        clauses: notice.clauses?.map((clause) => ({ ...clause, from: kept(clause.from), to: kept(clause.to) })),
      };
    }
    default:
      return notice;
  }
}
