// What a start has against a table's rules.
import { listed } from '../../general/text.ts';
import type { TableDefinition } from '../definition/definition.ts';
import { namedBy, RULE_FIELDS } from '../definition/table-entry.ts';
import type { SourceColumn } from '../schema/structure.ts';
import { findRuled, keptColumns, type RuledTable } from './column-rules.ts';
import { misfitOperand } from './row-filter.ts';

type Table = RuledTable & Pick<TableDefinition, 'source'>;

/** A rule that misspells its column would leave the real one to be copied. */
export function ruleProblems(table: Table, columns: SourceColumn[]): string[] {
  const names = columns.map(({ name }) => name);
  const columnOf = (ruled: string) => columns[findRuled(table, ruled, names)[0] ?? -1];
  const unknown = RULE_FIELDS.flatMap((field) => {
    const lacking = namedBy(table, field).filter((ruled) => !columnOf(ruled));
    if (lacking.length === 0) return [];
    return [
      `"${field}" of ${table.source} names ${listed(lacking)}, which the source table lacks. Its columns are ${listed(names, 30)}.`,
    ];
  });
  const misfits = Object.entries(table.where ?? {}).flatMap(([ruled, condition]) => {
    const type = columnOf(ruled)?.type;
    const operand = type && misfitOperand(condition, type);
    if (operand === undefined) return [];
    return [
      `"where" of ${table.source} compares the ${type?.kind} column "${ruled}" with ${JSON.stringify(operand)}. Give a value of that type.`,
    ];
  });
  const unrenamed = keptColumns({ ...table, rename: undefined }, names);
  const clashes = keptColumns(table, names).flatMap((kept, at) => {
    const name = names[at] as string;
    if (!kept || kept.name === unrenamed[at]?.name || Object.values(table.rename ?? {}).includes(kept.name)) return [];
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
      ? [`${column} has the mask "${kept.mask}". A key column can only be hashed.`]
      : [];
  });
}
