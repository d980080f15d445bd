// An `asOf` names what an operator saw: how many rows had become dirty in each table that had any. A time could not,
// since a row that failed before the look may be stored after it.
import { shorten } from '../../general/text.ts';
import { badField } from '../../model/problem.ts';
import type { Table } from '../../model/state/table.ts';
import type { Task } from '../../model/state/task.ts';

export function asOfFor(task: Task, tables: Table[]): string {
  const seen = tables.filter(({ record }) => record.counters.dirty > 0);
  return [task.incarnation, ...seen.map(({ planned, record }) => `${planned.id}-${record.dirtySequence}`)].join('.');
}

/** Answers the last dirty row that was seen of a table, as its sequence. */
export function readAsOf(task: Task, asOf: string): (tableId: string) => number {
  const [incarnation, ...parts] = asOf.split('.');
  if (incarnation !== task.incarnation || !parts.every((part) => /^\w+-\d{1,15}$/.test(part))) {
    const remedy = "Take it from this task's summary or list of dirty rows.";
    throw badField('asOf', 'invalid_format', `asOf "${shorten(asOf, 60)}" is not one that this task gave. ${remedy}`);
  }
  const sequences = new Map(parts.map((part) => part.split('-') as [string, string]));
  return (tableId) => Number(sequences.get(tableId) ?? 0);
}
