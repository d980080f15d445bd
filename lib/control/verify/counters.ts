// Rows arrive with their keys, so nothing draws on the target's sequences until the application does.

import { unique } from '../../general/collections.ts';
import { SourceFailure, TargetFailure } from '../../model/failures.ts';
import { targetNameOf } from '../../model/shaping/column-rules.ts';
import type { Task } from '../../model/state/task.ts';
import { matchColumn } from '../../model/values/column.ts';
import type { Counter } from '../../ports/audit.ts';
import type { Services } from '../../ports/services.ts';
import { auditOf } from '../../store/credentials.ts';

/** Those that fill the same column; of a sequence that fills none, the one of the same name. */
function counterpartsOf(task: Task, counter: Counter, ofSource: Counter[]): Counter[] {
  if (counter.columns.length === 0) return ofSource.filter(({ name }) => name === counter.name);
  const feeds = ({ table, column }: Counter['columns'][number]) => {
    const planned = task.bySource.get(table);
    const filled = counter.columns.filter((one) => one.table === planned?.target).map((one) => ({ name: one.column }));
    return planned && matchColumn(filled, targetNameOf(planned, column));
  };
  return ofSource.filter(({ columns, name }) => (columns.length > 0 ? columns.some(feeds) : name === counter.name));
}

async function move(services: Services, task: Task): Promise<string[]> {
  const [source, target] = [await auditOf(services, task, 'source'), await auditOf(services, task, 'target')];
  const ofSource = await source.counters(task.tables.map((table) => table.source));
  const problems: string[] = [];
  for (const counter of await target.counters(task.tables.map((table) => table.target))) {
    const counterparts = counterpartsOf(task, counter, ofSource);
    // It is the target's own, and has nothing to do with the copy.
    if (counter.columns.length === 0 && counterparts.length === 0) continue;
    const marks = [counter, ...counterparts].map(({ reached }) => reached);
    problems.push(...marks.flatMap((mark) => (mark.kind === 'unreadable' ? [mark.problem] : [])));
    const values = marks.flatMap((mark) => (mark.kind === 'known' && mark.value !== null ? [mark.value] : []));
    if (counter.reached.kind === 'unreadable' || values.length === 0) continue;
    const past = values.reduce((most, one) => (one < most === counter.descends ? one : most));
    const result = await target.advance(counter, past);
    if (result.kind === 'refused') problems.push(result.problem);
  }
  return unique(problems);
}

/** Moves each of the target's counters past the source's, and past the values that it holds. Answers the problems. */
export async function moveCounters(services: Services, task: Task): Promise<string[]> {
  try {
    return await move(services, task);
  } catch (error) {
    if (!(error instanceof SourceFailure || error instanceof TargetFailure)) throw error;
    return [`The sequences could not be moved. ${error.message}`];
  }
}
