// An inspection's problems as people are told them: each once, however many tables have it.

import { unique } from '../../general/collections.ts';
import { listed } from '../../general/text.ts';
import type { PlannedTable } from '../../model/shaping/planned-table.ts';
import type { TableProblem } from '../../model/shared-problems.ts';
import { gathered } from '../../model/shared-problems.ts';
import type { Inspection } from './inspect.ts';

export interface ToldProblem {
  text: string;
  /** The id of the table that alone has it. */
  table?: string;
}

/** Tables that patterns took can also be left out. */
function exceptHint(tables: PlannedTable[]): string {
  if (!tables.every(({ pattern }) => pattern)) return '';
  const patterns = listed(unique(tables.map(({ pattern }) => pattern as string)));
  return tables.length === 1
    ? ` Or leave it out: add "${tables[0]?.source}" to the "except" of ${patterns}.`
    : ` Or leave them out: add them to the "except" of ${patterns}.`;
}

export function toldProblems({
  problems,
  tableProblems,
  tables,
}: Pick<Inspection, 'problems' | 'tableProblems' | 'tables'>): ToldProblem[] {
  const told = gathered<PlannedTable | undefined>([
    [undefined, problems],
    ...tables.map((table): [PlannedTable, TableProblem[]] => [table, tableProblems.get(table.id) ?? []]),
  ]);
  const lastOf = new Map(told.flatMap((one) => one.owners.map((owner) => [owner, one] as const)));
  return told.map((one) => {
    const { text, owners } = one;
    if (!owners.every((owner) => owner !== undefined)) return { text };
    const hint = owners.some((owner) => lastOf.get(owner) === one) ? exceptHint(owners) : '';
    return { text: text + hint, table: owners.length === 1 ? owners[0]?.id : undefined };
  });
}
