// What would let the target take a group of dirty rows, where there is an obvious answer.

import { latestName } from '../schema/renames.ts';
import type { ColumnChange, SourceColumn } from '../schema/structure.ts';
import { holds } from '../schema/widening.ts';
import type { ColumnType } from '../values/column.ts';
import { matchColumn } from '../values/column.ts';
import type { Rejection } from '../values/rejection.ts';
import { mayRound } from '../values/rounding.ts';
import type { Alteration } from './alterations.ts';
import { adding, allowingNull, nameOf, widening } from './column-changes.ts';
import type { ColumnStructure, Dialect, TableStructure } from './structure.ts';

const MOST_DIGITS = 65;
const MORE_DIGITS = 10;

export interface SourceFacts {
  /** The columns that the source has, or that a dirty row brought. The first of a name counts. */
  columns: SourceColumn[];
  /** What the source has said of its columns, oldest first. */
  changes: ColumnChange[];
}

/** The renames that the target has yet to follow, each from the name that it has to the latest one. */
function renamesFor(target: ColumnStructure[], changes: ColumnChange[]): Map<string, string> {
  const columns = target.map(({ name }) => ({ own: name, name }));
  for (const change of changes) {
    if (change.kind !== 'rename' || matchColumn(columns, change.to)) continue;
    const column = matchColumn(columns, change.from);
    if (column) column.name = change.to;
  }
  return new Map(columns.filter(({ own, name }) => own !== name).map(({ own, name }) => [own, name]));
}

function declared(name: string, { columns, changes }: SourceFacts): ColumnType | undefined {
  const told = changes.flatMap((change) => {
    if (change.kind === 'rename') return [{ name: change.to, type: change.type, nullable: true }];
    return change.kind === 'drop' ? [] : [change.column];
  });
  return [...columns, ...told.toReversed()].find((one) => one.type && matchColumn([one], name))?.type;
}

/** Every column that is missing, at once. A renamed one is not added again, which would leave its values behind. */
function forMissing(table: TableStructure, source: SourceFacts, dialect: Dialect): Alteration[] {
  const renames = renamesFor(table.columns, source.changes);
  const present = table.columns.map(({ name }) => ({ name: renames.get(name) ?? name }));
  const alterations: Alteration[] = [...renames].map(([from, to]) => ({
    kind: 'rename-column',
    table: nameOf(table),
    from,
    to,
  }));
  for (const { name } of source.columns) {
    if (matchColumn(present, name) || matchColumn(present, latestName(name, source.changes))) continue;
    present.push({ name });
    alterations.push(adding(table, { name, type: declared(name, source), nullable: true }, dialect));
  }
  return alterations;
}

function decimalForBoth(own: ColumnType, other: ColumnType): ColumnType {
  if (!own.precision || !other.precision) return { kind: 'decimal' };
  const scale = Math.max(own.scale ?? 0, other.scale ?? 0);
  const whole = Math.max(own.precision - (own.scale ?? 0), other.precision - (other.scale ?? 0));
  return { kind: 'decimal', precision: whole + scale, scale };
}

/** The source's type where that is wider, and otherwise a roomier one of the same kind. */
function widerType(own: ColumnType, source: ColumnType | undefined, cause: Rejection['cause']): ColumnType | undefined {
  if (source && !holds(own, source) && holds(source, own)) return source;
  if (source?.kind === 'decimal' && mayRound(own, source)) return decimalForBoth(own, source);
  if (cause === 'too-long' && own.kind === 'text' && own.length) return { kind: 'text' };
  if (cause !== 'out-of-range' || own.variant) return undefined;
  if (own.kind === 'integer' && (own.bytes ?? 8) < 8) return { kind: 'integer', bytes: 8, unsigned: own.unsigned };
  if (own.kind !== 'decimal' || !own.precision || own.precision >= MOST_DIGITS) return undefined;
  return { kind: 'decimal', precision: Math.min(MOST_DIGITS, own.precision + MORE_DIGITS), scale: own.scale };
}

export function alterationsFor(
  table: TableStructure,
  { cause, column: name }: Pick<Rejection, 'cause' | 'column'>,
  source: SourceFacts,
  dialect: Dialect,
): Alteration[] {
  if (name === null) return [];
  if (cause === 'schema')
    return forMissing(table, { ...source, columns: [...source.columns, { name, nullable: true }] }, dialect);
  const column = matchColumn(table.columns, name);
  if (!column) return [];
  if (cause === 'not-null') return column.nullable ? [] : [allowingNull(table, column)];
  const given = declared(name, source);
  const isRoundedKey = cause === 'unique' && given && mayRound(column.type, given);
  const type =
    (cause === 'too-long' || cause === 'out-of-range' || isRoundedKey) && widerType(column.type, given, cause);
  return type ? [widening(table, column, type, dialect)] : [];
}
