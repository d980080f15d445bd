// What the form's lines say of a table, so that no click copies what one of them withholds.
import { matchesTable } from '../../lib/model/definition/wildcards.ts';
import type { TableDraft } from './table-draft.ts';

export const isPattern = ({ source }: { source?: string }) => Boolean(source?.includes('*'));

/** `people` and `public.people` may be one table. */
const isSameTable = (one: string, other: string) => matchesTable(one, other) || matchesTable(other, one);

export const names = (line: TableDraft, table: string) => !isPattern(line) && isSameTable(line.source ?? '', table);

/** A table whose schema is not given may be in any. */
const meets = (pattern: string, table: string) =>
  matchesTable(table.includes('.') ? pattern : pattern.slice(pattern.indexOf('.') + 1), table);

const excepts = ({ except = [] }: TableDraft, table: string) => except.some((one) => meets(one, table));

export const takesByPattern = (line: TableDraft, table: string) =>
  isPattern(line) && meets(line.source ?? '', table) && !excepts(line, table);

export const withholds = ({ columns, excludeColumns, mask, where }: TableDraft) =>
  Boolean(columns || excludeColumns?.length || where.length || mask.some(({ value }) => value !== 'keep'));

/** Why a table gets no new line, which would override the exception, the filter or the columns that hold for it. */
export function whySettled(lines: TableDraft[], table: string): 'alreadyListed' | 'excepted' | undefined {
  if (lines.some((line) => names(line, table) || takesByPattern(line, table))) return 'alreadyListed';
  return lines.some((line) => excepts(line, table)) ? 'excepted' : undefined;
}
