// What makes a target's columns follow the source's, once they have their names. Only what the source has changed is
// followed, so what an operator has made otherwise stays.

import type { ColumnPair } from '../schema/column-pairs.ts';
import { isConverted, isRecomputed } from '../schema/column-pairs.ts';
import { isRetyped } from '../schema/compare-columns.ts';
import type { SourceColumn } from '../schema/structure.ts';
import type { Alteration, ColumnAspect } from './alterations.ts';
import { allowingNull, nameOf } from './column-changes.ts';
import type { Naming } from './column-naming.ts';
import { columnNamed, computedFrom } from './column-naming.ts';
import { columnFor } from './columns.ts';
import type { Look } from './following.ts';
import { altersColumn } from './offered.ts';
import type { ColumnStructure, Dialect, TableStructure } from './structure.ts';
import { qualified } from './structure.ts';
import { takesAll, typeFit } from './type-fit.ts';
import { isColumnName } from './wanted-names.ts';

export interface ColumnStep {
  /** At the target. */
  column: string;
  alterations: Alteration[];
  /** For a new type: what to do instead if the target cannot convert its values. */
  discarding?: Alteration[];
}

export interface ColumnPlan {
  steps: ColumnStep[];
  /** The columns whose values in older changes cannot be written. */
  outdated: string[];
  needsRefresh: boolean;
  /** Those that the target cannot have. */
  unfit: string[];
}

/** Whether it is the type that Rowkeeper gives such a column, or one as good. */
function isCounterpart(actual: ColumnStructure, source: SourceColumn, dialect: Dialect): boolean {
  const { type } = source;
  if (!type || actual.type.native?.sql === type.native?.sql) return true;
  if (actual.declaration === columnFor(source, dialect).declaration) return true;
  return takesAll(actual.type, type) && takesAll(type, actual.type);
}

/** Renames the labels of the target's own enum, where their new names are free. */
function relabelling({ actual }: Look, column: ColumnStructure, old: SourceColumn, now: SourceColumn): Alteration[] {
  const declared = column.declaration.replace(/"|\[\]$/g, '');
  const type = actual.types.find((one) => qualified(one) === declared);
  if (type?.kind !== 'enum') return [];
  return Object.entries(old.spellings ?? {}).flatMap(([id, from]): Alteration[] => {
    const to = now.spellings?.[id];
    const isFree = to !== undefined && type.labels.includes(from) && !type.labels.includes(to);
    return isFree ? [{ kind: 'rename-label', type: nameOf(type), from, to }] : [];
  });
}

/** A column that the source has dropped must be in the way of no row, and of no change to those it is computed from. */
function keeping(table: TableStructure, actual: ColumnStructure): Alteration[] {
  const isRequired = !actual.nullable && !actual.identity && !table.primaryKey.includes(actual.name);
  const aspects: ColumnAspect[] = [
    ...(isRequired ? (['nullable'] as const) : []),
    ...(actual.generated?.isStored ? (['generated'] as const) : []),
  ];
  const wanted = { ...actual, nullable: true, generated: undefined };
  return aspects.length > 0 ? [{ kind: 'alter-column', table: nameOf(table), actual, wanted, aspects }] : [];
}

function changedAspects(
  { old, now }: Required<ColumnPair>,
  actual: ColumnStructure,
  wanted: ColumnStructure,
  dialect: Dialect,
): ColumnAspect[] {
  const isOtherType = actual.declaration !== wanted.declaration || actual.collation !== wanted.collation;
  const hasNewType = isRetyped(old, now) || old.type?.collation !== now.type?.collation;
  const takesType =
    hasNewType &&
    isOtherType &&
    (isCounterpart(actual, old, dialect) || typeFit(actual, wanted, dialect.engine) === 'lacks');
  const isComputed = wanted.generated !== undefined && !wanted.generated.leftOut;
  const takesExpression = isRecomputed(old, now) && (actual.generated ? true : isComputed && !old.generated);
  return [...(takesExpression ? (['generated'] as const) : []), ...(takesType ? (['type'] as const) : [])];
}

export function columnPlan(pairs: ColumnPair[], { confused, kept }: Naming, look: Look, target: string): ColumnPlan {
  const [table, wantedTable] = [look.actual.tables[target], look.wanted.tables[target]] as [
    TableStructure,
    TableStructure,
  ];
  const { dialect } = look.actual;
  const names = pairs.flatMap(({ now }) => now?.name ?? []);
  const own = look.differences.filter((one) => one.target === target);
  const mending = (name: string, ...kinds: string[]) =>
    own.filter((one) => one.name === name && kinds.includes(one.kind)).flatMap(({ alterations }) => alterations);
  const went = pairs.filter(({ old, now }) => old && !now && !old.isGone).map(({ old }) => old as SourceColumn);
  const plan: ColumnPlan = { steps: [], outdated: [...confused], needsRefresh: confused.length > 0, unfit: [] };
  // They come last, since a column that another is computed from cannot get a new type.
  const computed: ColumnStep[] = [];

  for (const { name } of went) {
    const actual = kept.includes(name) || !names.includes(name) ? columnNamed(table, name, names) : undefined;
    if (actual) plan.steps.push({ column: name, alterations: keeping(table, actual) });
  }
  for (const { old, now } of pairs) {
    if (!now) continue;
    const [actual, wanted] = [columnNamed(table, now.name, names), columnNamed(wantedTable, now.name, names)];
    const isCarried = !now.generated?.isUnlogged;
    if (!actual) {
      const isComputed = wanted?.generated !== undefined && !wanted.generated.leftOut;
      if (!isCarried && (old || !isComputed)) continue;
      if (!wanted || !isColumnName(wanted.name, dialect)) {
        plan.unfit.push(now.name);
        continue;
      }
      (isComputed ? computed : plan.steps).push({ column: wanted.name, alterations: mending(wanted.name, 'column') });
      // Without ids, it may be one that went under a new name. A default may be newer than the column, and than its rows.
      const mayBeRenamed = now.id === undefined && went.length > 0;
      const isFilled = !now.nullable || wanted.default || wanted.identity || now.generated;
      plan.needsRefresh ||= !isComputed && Boolean(old || mayBeRenamed || isFilled);
      continue;
    }
    if (!wanted) continue;
    const isConfused = confused.includes(now.name);
    const wasUnlogged = isCarried && Boolean(old?.generated?.isUnlogged);
    const isOutdated = isConfused || wasUnlogged || (old !== undefined && isConverted(old, now));
    const aspects = old ? changedAspects({ old, now }, actual, wanted, dialect) : [];
    // The key's column has stayed in the place of another, or a swap has been made twice after a crash.
    const isStandIn =
      isConfused && (table.primaryKey.includes(actual.name) || typeFit(actual, wanted, dialect.engine) === 'lacks');
    if (isStandIn && !aspects.includes('type') && actual.declaration !== wanted.declaration) aspects.push('type');
    if (isOutdated) plan.outdated.push(now.name);
    plan.needsRefresh ||= isCarried && (isOutdated || (old !== undefined && isRecomputed(old, now)));

    const isKey = table.primaryKey.includes(actual.name);
    // Older changes are written without it until the refresh.
    const isFreed = isOutdated && !actual.nullable && !isKey && !actual.identity && (wasUnlogged || !actual.generated);
    const first = [
      ...(isFreed ? [allowingNull(table, actual)] : []),
      ...(old ? relabelling(look, actual, old, now) : []),
    ];
    plan.steps.push({ column: actual.name, alterations: first });
    if (aspects.length === 0) continue;
    const needs = mending(wanted.name, 'type', 'generated').filter((one) => !altersColumn(one));
    const from = { ...actual, nullable: actual.nullable || isFreed };
    const change = { kind: 'alter-column', table: nameOf(table), actual: from, wanted, aspects } as const;
    const anew: Alteration = {
      ...change,
      wanted: { ...wanted, default: wanted.default?.leftOut ? undefined : wanted.default },
      aspects: [...aspects, 'default'],
      discardsValues: isKey ? undefined : true,
    };
    // PostgreSQL gives no new type to a column that another is computed from.
    const dependents = computedFrom(table, [actual.name], dialect).flatMap((column) => {
      const again = columnNamed(wantedTable, column.name, names);
      return again?.generated && !again.generated.leftOut ? [{ column, again: { ...again, nullable: true } }] : [];
    });
    const discarding: Alteration[] = [
      ...needs,
      ...dependents.map(({ column }) => ({ kind: 'drop-column', table: change.table, column }) as const),
      isOutdated ? anew : change,
      ...dependents.map(({ again }) => ({ kind: 'add-column', table: change.table, column: again }) as const),
    ];
    (wanted.generated ? computed : plan.steps).push({
      column: actual.name,
      alterations: [...needs, change],
      discarding: aspects.includes('type') ? discarding : undefined,
    });
  }
  return { ...plan, steps: [...plan.steps, ...computed].filter(({ alterations }) => alterations.length > 0) };
}
