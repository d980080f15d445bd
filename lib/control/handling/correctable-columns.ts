import { Problem } from '../../model/problem.ts';
import type { PlannedTable } from '../../model/shaping/planned-table.ts';
import type { Task } from '../../model/state/task.ts';
import { matchColumn } from '../../model/values/column.ts';
import type { Services } from '../../ports/services.ts';
import { missingTable } from '../../ports/target.ts';
import { targetOf } from '../../store/credentials.ts';
import { loadTable } from '../../store/tables.ts';
import { noting } from '../inspection/noting.ts';

/** A dirty row shows only the columns that its change had, and may have failed for lack of another. */
export async function correctableColumns(services: Services, task: Task, planned: PlannedTable) {
  const target = await targetOf(services, task);
  if (target.kind === 'log') return [];
  const problems: string[] = [];
  const description = (await noting(problems, () => target.describe([planned.target])))?.get(planned.target);
  if (!description) throw new Problem(409, problems[0] ?? missingTable(planned.target).message);

  const { softDeleteColumn, syncTimeColumn, groupColumn } = task.definition;
  const named = (names: (string | null)[]) =>
    new Set(names.map((name) => name && matchColumn(description.columns, name)));
  const setByRowkeeper = named([softDeleteColumn, syncTimeColumn, planned.grouped ? groupColumn : null]);
  const { keyColumns } = (await loadTable(services, task, planned)).record;
  const key = named(keyColumns.length > 0 ? keyColumns : description.primaryKey);
  return description.columns
    .filter((column) => !column.computed && !setByRowkeeper.has(column))
    .map((column) => ({
      name: column.name,
      type: column.type.native?.sql ?? column.type.kind,
      nullable: column.nullable,
      key: key.has(column),
    }));
}
