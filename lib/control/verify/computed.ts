// How a target's table computes its generated columns.

import { unique } from '../../general/collections.ts';
import { columnsOf } from '../../model/expressions/columns.ts';
import type { PlannedTable } from '../../model/shaping/planned-table.ts';
import type { Task } from '../../model/state/task.ts';
import { matchColumn } from '../../model/values/column.ts';
import type { Services } from '../../ports/services.ts';
import { compareStructures } from '../../store/compare-structures.ts';
import { revealed } from '../../store/credentials.ts';

export interface Computation {
  /** The target's plain columns that it depends on, also through other computed ones. */
  inputs: string[];
  /** The source has the same expression, so a row with the right inputs has the right value. */
  isAlike: boolean;
}

/** By the target's names. */
export async function computationsOf(services: Services, task: Task, planned: PlannedTable) {
  const comparison = await compareStructures(services, await revealed(services, task), task.tables, {
    only: [planned],
  });
  const computations = new Map<string, Computation>();
  if (!comparison) return computations;
  const { actual, differences } = comparison;
  const columns = actual.tables[planned.target]?.columns ?? [];
  const unlike = differences.filter(({ kind }) => kind === 'generated' || kind === 'column');
  for (const column of columns.filter(({ generated }) => generated)) {
    const reached = new Set([column]);
    for (const { generated } of reached)
      for (const name of generated ? columnsOf(generated.sql, actual.dialect.engine) : [])
        reached.add(matchColumn(columns, name) ?? column);
    computations.set(column.name, {
      inputs: unique([...reached].filter(({ generated }) => !generated).map(({ name }) => name)),
      isAlike: ![...reached].some(({ name, generated }) => generated && matchColumn(unlike, name)),
    });
  }
  return computations;
}
