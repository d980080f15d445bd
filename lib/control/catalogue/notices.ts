// What a task's owner should know of its source, though it stops nothing.

import { unique } from '../../general/collections.ts';
import { listed } from '../../general/text.ts';
import { TargetFailure } from '../../model/failures.ts';
import type { Catalogue, CatalogueEntry } from '../../model/schema/catalogue.ts';
import { heirsOutside, strayHeir } from '../../model/schema/catalogue.ts';
import type { TableDescription } from '../../model/schema/target-table.ts';
import { keptColumn } from '../../model/shaping/column-rules.ts';
import type { PlannedTable } from '../../model/shaping/planned-table.ts';
import type { TableProblem } from '../../model/shared-problems.ts';
import { firstOf, shared, toldOnce } from '../../model/shared-problems.ts';
import type { Table } from '../../model/state/table.ts';
import type { Task } from '../../model/state/task.ts';
import { matchColumn } from '../../model/values/column.ts';
import type { Services } from '../../ports/services.ts';
import { targetOf } from '../../store/credentials.ts';

const MOST_NOTICES = 30;

function ofGenerated(
  planned: PlannedTable,
  { columns }: CatalogueEntry,
  target: TableDescription | undefined,
): TableProblem[] {
  return columns.flatMap(({ name, generated }) => {
    const kept = generated && keptColumn(planned, name);
    if (!kept || matchColumn(target?.columns ?? [], kept.name)?.computed) return [];
    const { isUnlogged } = generated;
    return shared({ name: planned.source }, ({ named }) => {
      const subject = `The generated column "${name}" of ${named}`;
      return isUnlogged
        ? `${subject} is not copied, since the source's log leaves it out. Add it to the target with its expression.`
        : `${subject} is a plain column at the target: its values are copied, but not its expression.`;
    });
  });
}

/** Only the tables that have generated columns are asked for. Undefined while the target cannot be reached. */
async function describeTargets(services: Services, task: Task, { tables }: Catalogue) {
  const names = task.tables
    .filter(({ source }) => tables.get(source)?.columns.some(({ generated }) => generated))
    .map(({ target }) => target);
  const target = names.length > 0 ? await targetOf(services, task) : undefined;
  if (target?.kind !== 'database') return new Map<string, TableDescription>();
  return target
    .describe(unique(names))
    .catch((error) => (error instanceof TargetFailure ? undefined : Promise.reject(error)));
}

/** Undefined if they cannot be known now. */
export async function noticesOf(
  services: Services,
  task: Task,
  catalogue: Catalogue,
  tables: Table[],
): Promise<string[] | undefined> {
  const targets = await describeTargets(services, task, catalogue);
  if (!targets) return undefined;
  const ofTable = ({ planned, record }: Table): TableProblem[] => {
    const entry = catalogue.tables.get(planned.source);
    if (!entry) return [];
    const awaited = record.awaitedColumns;
    return [
      ...heirsOutside(entry.heirs, task.tables).map((heir) => strayHeir(planned.source, heir)),
      ...(awaited?.length
        ? [
            `The rows of ${planned.source} have new values, and are refreshed once ${planned.target} has ${listed(awaited)}.`,
          ]
        : []),
      ...ofGenerated(planned, entry, targets.get(planned.target)),
    ];
  };
  return firstOf(toldOnce([...catalogue.notices, ...tables.flatMap(ofTable)]), MOST_NOTICES, 'notice');
}
