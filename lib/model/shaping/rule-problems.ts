// What a start has against a table's rules.

import { listed } from '../../general/text.ts';
import type { TableDefinition } from '../definition/definition.ts';
import type { TableEntry } from '../definition/table-entry.ts';
import { isPattern, namedBy } from '../definition/table-entry.ts';
import type { SourceColumn } from '../schema/structure.ts';
import { findRuled, keptColumns, type RuledTable } from './column-rules.ts';
import { holdersOf, livingNames } from './known-columns.ts';
import { conditionProblem } from './row-filter.ts';

type Table = RuledTable & Pick<TableDefinition, 'source'>;

/** A pattern's tables need not all have these. */
const FOR_SOME = ['mask', 'excludeColumns', 'rename', 'types'] as const;

/** A column that the source has dropped since was not misspelt. */
const hasHad = ({ knownColumns = [] }: RuledTable, ruled: string) => holdersOf(knownColumns, ruled).length > 0;

/** A rule that misspells its column would leave the real one to be copied. `tables` are those that the entry holds for. */
export function unmetRuleProblems(entry: TableEntry, tables: RuledTable[]): string[] {
  return FOR_SOME.flatMap((field) => {
    const lacking = namedBy(entry, field).filter((ruled) => !tables.some((table) => hasHad(table, ruled)));
    if (lacking.length === 0) return [];
    const [names, subject] = [livingNames(tables[0] ?? {}), `"${field}" of ${entry.source} names ${listed(lacking)}`];
    return isPattern(entry.source)
      ? `${subject}, which none of its tables has. Correct the name, or take the rule out.`
      : `${subject}, which the source table lacks. Its columns are ${listed(names, 30)}.`;
  });
}

export function ruleProblems(table: Table, columns: SourceColumn[]): string[] {
  const names = columns.map(({ name }) => name);
  const columnOf = (ruled: string) => columns[findRuled(table, ruled, names)[0] ?? -1];
  const unknown = (['columns', 'where'] as const).flatMap((field) => {
    const lacking = namedBy(table, field).filter(
      (ruled) => !columnOf(ruled) && (field === 'where' || !hasHad(table, ruled)),
    );
    if (lacking.length === 0) return [];
    return [
      `"${field}" of ${table.source} names ${listed(lacking)}, which the source table lacks. Its columns are ${listed(names, 30)}.`,
    ];
  });
  const misfits = Object.entries(table.where ?? {}).flatMap(([ruled, condition]) => {
    const column = columnOf(ruled);
    const problem = column && conditionProblem(condition, column);
    const kind = column?.type?.kind === 'other' ? column.type.native?.sql : column?.type?.kind;
    return problem
      ? `"where" of ${table.source} compares the ${kind ? `${kind} ` : ''}column "${ruled}" ${problem}.`
      : [];
  });
  const unrenamed = keptColumns({ ...table, rename: undefined }, names);
  const [columnsKept, newNames] = [keptColumns(table, names), Object.values(table.rename ?? {})];
  const clashes = columnsKept.flatMap((kept, at) => {
    const name = unrenamed[at]?.name;
    if (!kept || !name || newNames.includes(kept.name)) return [];
    if (table.lowersNames && kept.name !== kept.name.toLowerCase())
      return `In lower case, the column "${names[at]}" of ${table.source} has the name of another. Give it a "rename", or exclude it.`;
    if (kept.name.toLowerCase() === name.toLowerCase()) return [];
    return [
      `"rename" of ${table.source} gives a column the name "${name}", which another has. Rename or exclude that one too.`,
    ];
  });
  return [...unknown, ...misfits, ...clashes];
}

/** `key` is in the source's names. */
export function keyRuleProblems(table: Table, key: string[]): string[] {
  return keptColumns(table, key).flatMap((kept, at) => {
    const column = `The key column "${key[at]}" of ${table.source}`;
    if (!kept)
      return [`${column} is excluded. Take it out of excludeColumns, or add it to "columns"; it can be hashed.`];
    return kept.mask && kept.mask !== 'hash'
      ? [`${column} has the mask ${JSON.stringify(kept.mask)}. A key column can only be hashed.`]
      : [];
  });
}
