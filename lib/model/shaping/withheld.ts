// What is withheld stays withheld: through a new definition, and when a copy of its table appears at the source.

import { unique } from '../../general/collections.ts';
import { listed } from '../../general/text.ts';
import type { Definition } from '../definition/definition.ts';
import { hasFilter, namedBy, withheldNames, withholds } from '../definition/table-entry.ts';
import { splitName } from '../schema/names.ts';
import type { RuledTable } from './column-rules.ts';
import { keptColumns, withheldIn } from './column-rules.ts';
import { hasSuspects, livingNames } from './known-columns.ts';
import type { PlannedTable } from './planned-table.ts';

const lower = (names: string[]) => new Set(names.map((name) => name.toLowerCase()));

/** Those of the source's columns that are not copied as they are. */
function withheldAmong(table: RuledTable, names: string[]): string[] {
  const kept = keptColumns(table, names);
  return names.filter((_, at) => !kept[at] || kept[at].mask);
}

/** The columns that one set of rules withheld and another would copy. */
export function exposedColumns(old: RuledTable, next: RuledTable): string[] {
  // Without a database source only the rules tell of columns, so any that `columns` gains is one.
  const names = old.knownColumns ? livingNames(old) : unique([...withheldNames(old), ...(next.columns ?? [])]);
  const withheld = withheldAmong(old, names);
  const still = withheldAmong(next, withheld);
  const others = old.columns && !next.columns && !old.knownColumns ? ['*'] : [];
  return [...withheld.filter((name) => !still.includes(name)), ...others];
}

/** A table that an `except` names. If it is renamed, it is known again by its columns. */
export interface ExceptedTable {
  source: string;
  columns: string[];
  isGone?: boolean;
}

/** For a table that has come later. `columns` are its source's. Answers why it may be a copy of what is withheld. */
export function lookalikeTest(definition: Definition, tables: PlannedTable[], excepted: ExceptedTable[] = []) {
  const ruled = tables.filter(withholds);
  const everyName = (table: PlannedTable) => table.knownColumns?.flatMap(({ names }) => names) ?? [];
  const withheld = lower([
    ...definition.tables.flatMap(withheldNames),
    ...ruled.flatMap((table) => withheldAmong(table, everyName(table))),
  ]);
  return (table: PlannedTable, columns: string[]): string | undefined => {
    const covered = lower([...withheldAmong(table, columns), ...namedBy(table, 'mask'), ...(table.columns ?? [])]);
    const exposed = columns.filter((name) => withheld.has(name.toLowerCase()) && !covered.has(name.toLowerCase()));
    const remedy = 'or name the table in the definition.';
    if (exposed.length > 0)
      return `It has ${listed(exposed)}, which a rule withholds in another table. Give "${table.pattern}" a rule for that, ${remedy}`;
    const own = lower(columns);
    const hasAll = (names: string[]) => names.length > 0 && [...lower(names)].every((name) => own.has(name));
    const filtered = !hasFilter(table) && ruled.find((other) => hasFilter(other) && hasAll(livingNames(other)));
    if (filtered)
      return `It has all the columns of ${filtered.source}, whose rows are filtered. Give "${table.pattern}" a "where", ${remedy}`;
    const bare = (name: string) => splitName(name).table.toLowerCase();
    const left = excepted.find(
      (other) => hasAll(other.columns) && (other.isGone || bare(table.source).includes(bare(other.source))),
    );
    return left && `It may be ${left.source}, which is excepted, or a copy of that. Except it too, ${remedy}`;
  };
}

export const suspectNotices = (table: PlannedTable) =>
  (hasSuspects(table) ? livingNames(table) : []).flatMap((name) => {
    const others = withheldIn(table, name);
    return others.length === 0
      ? []
      : `"${name}" of ${table.source} is not copied, since it may hold the values of ${listed(others)}. Give it a mask, or "keep" to copy it.`;
  });
