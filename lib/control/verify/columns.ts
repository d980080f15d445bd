// Which of a source's columns are compared with which of the target's.

import type { Definition } from '../../model/definition/definition.ts';
import { readsLog } from '../../model/definition/definition.ts';
import type { Mask } from '../../model/definition/table-entry.ts';
import { keptColumns } from '../../model/shaping/column-rules.ts';
import type { PlannedTable } from '../../model/shaping/planned-table.ts';
import type { ColumnType, TargetColumn } from '../../model/values/column.ts';
import { matchColumn } from '../../model/values/column.ts';

export interface ComparedColumn {
  /** At the target. */
  name: string;
  source: TargetColumn;
  /** One that the target lacks counts as NULL there. */
  target: TargetColumn | undefined;
  mask?: Mask;
}

/** Leaves out what is withheld, what the target computes, and what Rowkeeper fills itself. */
export function comparedColumns(
  definition: Definition,
  planned: PlannedTable,
  sourceColumns: TargetColumn[],
  targetColumns: TargetColumn[],
): ComparedColumn[] {
  const { softDeleteColumn, syncTimeColumn, groupColumn } = definition;
  const managed = [softDeleteColumn, syncTimeColumn, planned.grouped && groupColumn].flatMap(
    (name) => (name && matchColumn(targetColumns, name)) || [],
  );
  const kept = keptColumns(
    planned,
    sourceColumns.map(({ name }) => name),
  );
  // PostgreSQL's log has no generated columns, so they are never copied.
  const isUncopied = ({ computed, type }: TargetColumn) =>
    computed && readsLog(definition) && type.native?.engine !== 'mysql';
  return sourceColumns.flatMap((source, at) => {
    const { name, mask } = kept[at] ?? {};
    if (!name || isUncopied(source)) return [];
    const target = matchColumn(targetColumns, name);
    if (target && (target.computed || managed.includes(target))) return [];
    return [{ name: target?.name ?? name, source, target, mask }];
  });
}

const NUMBERS = ['boolean', 'integer', 'decimal'];
const MOMENTS = ['timestamp', 'timestamptz'];
const MICROSECONDS = 6;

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
