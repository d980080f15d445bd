// Which column of a source is which, between two looks at it, and what may have become of its values.

import { isDeepStrictEqual } from 'node:util';
import type { ColumnType } from '../values/column.ts';
import { matchColumn } from '../values/column.ts';
import { isRetyped } from './compare-columns.ts';
import type { ColumnChange, SourceColumn } from './structure.ts';
import { holds } from './widening.ts';

/** A source's column as its target has last followed it. */
export interface FollowedColumn extends SourceColumn {
  /** The source has dropped it, and the target may still have it. */
  isGone?: true;
  /** The target cannot have it. */
  isUnfit?: true;
  /** The table has been refreshed since it was last altered. */
  isRefreshed?: true;
}

/** Without `old` the column is new, and without `now` it is gone. */
export interface ColumnPair {
  old?: FollowedColumn;
  now?: FollowedColumn;
}

function withGone(before: FollowedColumn[], pairs: ColumnPair[]): ColumnPair[] {
  const lasting = new Set(pairs.map(({ old }) => old));
  return [...before.filter((old) => !lasting.has(old)).map((old) => ({ old })), ...pairs];
}

/** By their ids where both have one, so a column that was dropped and added again is another. */
export function pairColumns(before: FollowedColumn[], after: SourceColumn[]): ColumnPair[] {
  const live = before.filter(({ isGone }) => !isGone);
  const [byId, byName] = [new Map(live.map((one) => [one.id, one])), new Map(live.map((one) => [one.name, one]))];
  const oldOf = ({ id, name }: SourceColumn) => {
    const namesake = byName.get(name);
    if (id === undefined) return namesake;
    return byId.get(id) ?? (namesake?.id === undefined ? namesake : undefined);
  };
  return withGone(
    before,
    after.map((now) => ({ old: oldOf(now), now })),
  );
}

/**
 * By one statement's renames and drops, which all happen at once. A look at the catalog may have been ahead of it, and
 * have taken a renamed column for one that went and one that came.
 */
export function pairByStatement(before: FollowedColumn[], changes: ColumnChange[]): ColumnPair[] {
  const [names, dropped] = [new Map<FollowedColumn, string>(), new Set<FollowedColumn | undefined>()];
  for (const change of changes) {
    if (change.kind === 'drop') dropped.add(matchColumn(before, change.name));
    if (change.kind !== 'rename') continue;
    const renamed = matchColumn(before, change.from);
    if (!renamed) continue;
    names.set(renamed, change.to);
    dropped.add(matchColumn(before, change.to));
  }
  const lasting = before.filter((old) => names.has(old) || !(old.isGone || dropped.has(old)));
  return withGone(
    before,
    lasting.map((old) => ({ old, now: { ...old, isGone: undefined, name: names.get(old) ?? old.name } })),
  );
}

export function changesOf({ old, now }: ColumnPair): ColumnChange[] {
  if (!now) return old && !old.isGone ? [{ kind: 'drop', name: old.name }] : [];
  if (!old) return [{ kind: 'add', column: now }];
  return [
    ...(old.name === now.name ? [] : [{ kind: 'rename', from: old.name, to: now.name } as const]),
    ...(isRetyped(old, now) ? [{ kind: 'retype', column: now } as const] : []),
  ];
}

/** A wider type may still pad a value, or print it with more digits. */
function isWidened(old: ColumnType | undefined, next: ColumnType | undefined): boolean {
  if (!old || !next || !holds(next, old) || old.variant !== next.variant) return false;
  if (old.element && next.element) return isWidened(old.element, next.element);
  if (old.variant === 'padded' && old.kind !== 'text') return old.length === next.length;
  if (old.variant === 'set') return old.labels?.every((label, at) => next.labels?.[at] === label) ?? false;
  return old.kind !== 'float' || old.bytes === next.bytes;
}

/** A new label changes no value. One that is spelt otherwise, or whose type has been replaced, may. */
export const isRespelt = ({ spellings = {} }: SourceColumn, now: SourceColumn) =>
  Object.entries(spellings).some(([id, text]) => now.spellings?.[id] !== text);

/** Values that the log has from before this may not be those of the column now, nor fit it. */
export const isConverted = (old: SourceColumn, now: SourceColumn) =>
  (isRetyped(old, now) && !isWidened(old.type, now.type)) || isRespelt(old, now);

/** An expression's text also changes when one of its columns is renamed, so its id decides where it has one. */
export const isRecomputed = ({ generated: old }: SourceColumn, { generated: now }: SourceColumn) =>
  !old !== !now || (old?.id && now?.id ? old.id !== now.id : old?.expression !== now?.expression);

export const isAltered = ({ old, now }: ColumnPair) =>
  changesOf({ old, now }).length > 0 ||
  (old !== undefined &&
    now !== undefined &&
    (isRecomputed(old, now) ||
      isRespelt(old, now) ||
      !isDeepStrictEqual([old.type?.labels, old.type?.collation], [now.type?.labels, now.type?.collation])));
