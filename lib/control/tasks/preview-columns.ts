// What a start would make of each of a table's columns.

import { findRuled, keptColumns, withheldIn } from '../../model/shaping/column-rules.ts';
import type { PlannedTable } from '../../model/shaping/planned-table.ts';
import { matchColumn } from '../../model/values/column.ts';
import type { Inspection } from '../inspection/inspect.ts';

export const COLUMN_RULES = [
  'excluded',
  'withheld',
  'rename',
  'hash',
  'email',
  'redact',
  'null',
  'value',
  'where',
  'types',
] as const;

function targetColumns({ targets, comparison }: Inspection, { target }: PlannedTable) {
  const existing = targets.get(target)?.columns;
  if (existing) return existing.map(({ name, type }) => ({ name, declaration: type.native?.sql ?? type.kind }));
  return comparison?.wanted.tables[target]?.columns ?? [];
}

/** None for a source that tells no columns. */
export function previewColumns(inspection: Inspection, table: PlannedTable) {
  const names = inspection.structures.get(table.source)?.columns.map(({ name }) => name) ?? [];
  const [kept, atTarget] = [keptColumns(table, names), targetColumns(inspection, table)];
  const ruled = (['rename', 'where', 'types'] as const).map((rule) => ({
    rule,
    places: new Set(Object.keys(table[rule] ?? {}).map((name) => findRuled(table, name, names)[0])),
  }));
  return names.map((name, at) => {
    const own = kept[at];
    const column = own && matchColumn<{ name: string; declaration: string }>(atTarget, own.name);
    const rules: (typeof COLUMN_RULES)[number][] = ruled.flatMap(({ rule, places }) => (places.has(at) ? rule : []));
    if (own?.mask) rules.push(typeof own.mask === 'object' ? 'value' : own.mask);
    if (!own) rules.push(withheldIn(table, name).length > 0 ? 'withheld' : 'excluded');
    return { name, target: (column ?? own)?.name ?? null, type: column?.declaration ?? null, rules };
  });
}
