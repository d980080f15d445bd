// Whether a table's masks fit its target, which is known before a single row is dirty.

import { isHashing, masksOf } from '../definition/table-entry.ts';
import type { TableDescription } from '../schema/target-table.ts';
import { matchColumn } from '../values/column.ts';
import { takes } from '../values/takes.ts';
import { keptColumn, sourceNameNow } from './column-rules.ts';
import { livingNames } from './known-columns.ts';
import { allDigitsOf, digitsIn, FEWEST_DIGITS, sampleOf } from './masks.ts';
import type { PlannedTable } from './planned-table.ts';

type MaskedTarget = Pick<TableDescription, 'columns' | 'primaryKey' | 'uniques'>;

function maskedColumns(table: PlannedTable, { columns }: MaskedTarget) {
  return masksOf(table).flatMap(([ruled, mask]) => {
    const name = sourceNameNow(table, ruled);
    // A pattern's mask for a column that this table lacks says nothing of a column that only the target has.
    const isLacking = table.knownColumns && !livingNames(table).includes(name);
    const kept = isLacking ? undefined : keptColumn(table, name);
    const column = kept?.mask && matchColumn(columns, kept.name);
    return column && !column.computed ? [{ ruled, mask, column }] : [];
  });
}

/** With its `hashDigits`. */
export function withHashDigits(table: PlannedTable, target: MaskedTarget): PlannedTable {
  const narrow = maskedColumns(table, target).flatMap(({ ruled, mask, column }) => {
    const digits = Math.min(digitsIn(mask, column.type), table.hashDigits?.[ruled] ?? Number.POSITIVE_INFINITY);
    return isHashing(mask) && digits < allDigitsOf(mask) && digits >= FEWEST_DIGITS ? [[ruled, digits] as const] : [];
  });
  return { ...table, hashDigits: narrow.length > 0 ? Object.fromEntries(narrow) : undefined };
}

export function maskProblems(table: PlannedTable, target: MaskedTarget): string[] {
  return maskedColumns(table, target).flatMap(({ ruled, mask, column }) => {
    const problem = (why: string, remedy: string) =>
      `The mask ${JSON.stringify(mask)} of "${ruled}" in ${table.source} does not fit the target's column, ${why}. ${remedy}`;
    const { type, nullable, name } = column;
    const sample = sampleOf(mask);
    if (sample === undefined && !nullable)
      return problem('which is NOT NULL', 'Allow NULL there, or give the mask a "value".');
    // Where only the database can judge, a value that was chosen for the column is believed, and a mask's own text is not.
    if (sample !== undefined && !(takes(column, sample) ?? typeof mask === 'object')) {
      const needed = type.kind === 'text' && !type.labels && !column.labels ? `${sample.length} characters` : 'text';
      const remedy =
        typeof mask === 'object'
          ? 'Give it a value that fits.'
          : `It needs ${needed}. Alter the column, or give the mask a "value".`;
      return problem(`which is ${type.native?.sql ?? 'of another type'}`, remedy);
    }
    const isKeyed = (columns: string[]) =>
      target.primaryKey.length > 0 && target.primaryKey.every((one) => columns.includes(one));
    const clashing = target.uniques?.find(
      ({ columns, countsNulls }) =>
        columns.includes(name) && !isKeyed(columns) && (sample !== undefined || countsNulls),
    );
    return clashing && !isHashing(mask)
      ? problem(`which the index ${clashing.name} keeps unique`, 'Use "hash" or "email", or drop the index.')
      : [];
  });
}
