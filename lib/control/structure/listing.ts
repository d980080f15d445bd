// The differences of a task's schema, as users are shown them.

import { groupBy } from '../../general/collections.ts';
import type { Task } from '../../model/state/task.ts';
import type { Alteration } from '../../model/structure/alterations.ts';
import { columnKey, firstTimeOnly, reconciled } from '../../model/structure/offered.ts';
import type { Services } from '../../ports/services.ts';
import type { StructureComparison } from '../../store/compare-structures.ts';
import { demandComparison } from './compare-task.ts';

export const statementsOf = ({ editor, actual }: StructureComparison, alterations: Alteration[]) =>
  alterations.flatMap((one) => editor.statementsFor(one, actual.dialect));

const columnsOf = (alterations: Alteration[]) =>
  alterations.flatMap((one) => (one.kind === 'alter-column' ? columnKey(one) : []));

/** The blocking ones first, and in an order in which their statements can be run. */
export async function schemaDifferences(services: Services, task: Task) {
  const comparison = await demandComparison(services, task);
  const { restatesColumns } = comparison.editor;
  const shown = comparison.differences
    .filter(({ isTargetsOwn }) => !isTargetsOwn)
    .sort((one, other) => Number(other.blocking) - Number(one.blocking));
  const destroying = shown.filter(({ consequence }) => consequence === 'destroys');
  const endangered = new Set(restatesColumns ? destroying.flatMap(({ alterations }) => columnsOf(alterations)) : []);
  const isFirst = firstTimeOnly();
  const isAutomatic = shown.map(
    ({ consequence, alterations }) =>
      consequence !== 'destroys' &&
      alterations.length > 0 &&
      !columnsOf(alterations).some((key) => endangered.has(key)),
  );
  // One that is left to a person may never be run, so no later one relies on it for a type that both need.
  const offers = reconciled(
    shown.map(({ alterations }, at) => (isAutomatic[at] ? alterations.filter(isFirst) : alterations)),
    restatesColumns,
  );
  const members = groupBy(task.tables, ({ target }) => target);
  return shown.map(({ target, kind, name, reason, blocking, suggestion }, at) => ({
    table: target === null ? null : (members.get(target)?.[0]?.source ?? null),
    kind,
    name,
    reason,
    sql: statementsOf(comparison, offers[at] ?? []).join('\n') || (suggestion ?? null),
    blocking,
    automatic: isAutomatic[at] as boolean,
  }));
}
