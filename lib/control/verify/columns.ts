// Which of a source's columns are compared with which of the target's.

import type { Definition } from '../../model/definition/definition.ts';
import { readsLog } from '../../model/definition/definition.ts';
import type { Mask } from '../../model/definition/table-entry.ts';
import { keptColumns } from '../../model/shaping/column-rules.ts';
import type { PlannedTable } from '../../model/shaping/planned-table.ts';
import type { ColumnType, TargetColumn } from '../../model/values/column.ts';
import { matchColumn } from '../../model/values/column.ts';
import type { Computation } from './computed.ts';

export interface ComparedColumn {
  /** At the target. */
  name: string;
  source: TargetColumn;
  /** One that the target lacks counts as NULL there. */
  target: TargetColumn | undefined;
  mask?: Mask;
  /** Set where no write gives it its value. */
  computation?: Computation;
}

/** Only the source computes it, and its log leaves it out. */
const UNCOPIED: Computation = { inputs: [], isAlike: false };

export interface Sides {
  source: TargetColumn[];
  target: TargetColumn[];
  /** The source's columns that its changes carry, by the target's names. */
  carried: { name: string }[];
  computations: Map<string, Computation>;
}

/** Leaves out what is withheld, what Rowkeeper fills itself, and what the target computes from other values. */
export function comparedColumns(definition: Definition, planned: PlannedTable, sides: Sides): ComparedColumn[] {
  const { softDeleteColumn, syncTimeColumn, groupColumn } = definition;
  const managed = [softDeleteColumn, syncTimeColumn, planned.grouped && groupColumn].flatMap(
    (name) => (name && matchColumn(sides.target, name)) || [],
  );
  const kept = keptColumns(
    planned,
    sides.source.map(({ name }) => name),
  );
  const columns = sides.source.flatMap((source, at): ComparedColumn[] => {
    const { name, mask } = kept[at] ?? {};
    const target = name ? matchColumn(sides.target, name) : undefined;
    if (!name || (target && managed.includes(target))) return [];
    const mayBeUnlogged = source.computed && readsLog(definition) && source.type.native?.engine !== 'mysql';
    const isUncopied = mayBeUnlogged && !matchColumn(sides.carried, name);
    // Such a column is left out of the target on purpose, and the task's notices say so.
    if (isUncopied && !target) return [];
    const isUnwritten = target?.computed || isUncopied;
    const computation = isUnwritten ? (sides.computations.get(target?.name ?? name) ?? UNCOPIED) : undefined;
    return [{ name: target?.name ?? name, source, target, mask, computation }];
  });
  const leftOut = sides.source.filter((_, at) => !kept[at]);
  function isShaped(name: string): boolean {
    const column = matchColumn(columns, name);
    return column ? Boolean(column.mask) || isRounded(column) : matchColumn(leftOut, name) !== undefined;
  }
  return columns.filter(({ mask, computation }) => !computation || !(mask || computation.inputs.some(isShaped)));
}

export const writtenAmong = (columns: ComparedColumn[]) => columns.filter(({ computation }) => !computation);

const NUMBERS = ['boolean', 'integer', 'decimal'];
const MOMENTS = ['timestamp', 'timestamptz'];
const MICROSECONDS = 6;
/** MySQL's most, which stands for a decimal without limits. */
const WIDEST_SCALE = 30;

function isRounded(column: ComparedColumn): boolean {
  const [from, to] = [column.source.type, column.target?.type];
  if (!to || (to.scale ?? 0) >= WIDEST_SCALE) return false;
  if (from.kind === 'float' || to.kind === 'float') return from.kind !== to.kind || from.bytes !== to.bytes;
  return [...NUMBERS, ...MOMENTS, 'time'].includes(from.kind) && to.kind !== 'text' && !isReversible(column);
}

/** What is written to it reads back the same, unless something at the target has changed it. */
export const isExact = (column: ComparedColumn) =>
  [...NUMBERS, ...MOMENTS, 'date', 'text', 'uuid'].includes(column.target?.type.kind ?? '') &&
  column.source.type.kind === column.target?.type.kind &&
  isReversible(column);

/** The target's value finds the source's row. A hash does not, nor does a key that the target has rounded or respelt. */
export function isReversible({ source: { type: from }, target, mask }: ComparedColumn): boolean {
  if (mask || !target) return false;
  const to = target.type;
  const both = (kinds: string[]) => kinds.includes(from.kind) && kinds.includes(to.kind);
  const decimals = ({ kind, scale }: ColumnType) => (kind === 'decimal' ? (scale ?? Number.POSITIVE_INFINITY) : 0);
  if (both(NUMBERS)) return decimals(to) >= decimals(from);
  if (both(MOMENTS) || both(['time'])) return (to.precision ?? MICROSECONDS) >= (from.precision ?? MICROSECONDS);
  if (both(['text']) && !isPadded(to) && !to.labels) return true;
  if (both(['date']) || (from.kind === 'uuid' && (to.kind === 'uuid' || to.kind === 'text'))) return true;
  const isUuid = ({ kind, length }: ColumnType) => kind === 'uuid' || (kind === 'binary' && length === 16);
  if ((isUuid(from) && isUuid(to) && from.kind !== to.kind) || (from.kind === 'text' && to.kind === 'uuid'))
    return true;
  if (both(['binary']) && !isPadded(to)) return true;
  return from.native !== undefined && from.native.sql === to.native?.sql && from.native.engine === to.native.engine;
}

const isPadded = ({ variant }: ColumnType) => variant === 'padded';
