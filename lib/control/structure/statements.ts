// The statements that a person is offered for the differences.

import type { Alteration } from '../../model/structure/alterations.ts';
import type { Difference } from '../../model/structure/difference.ts';
import { isApplied } from '../../model/structure/difference.ts';
import { columnKey, firstTimeOnly, reconciled } from '../../model/structure/offered.ts';
import type { StructureComparison } from '../../store/compare-structures.ts';

export interface Offer {
  statements: string[];
  /** There are statements, and they destroy nothing. */
  isSafe: boolean;
}

export const statementsOf = ({ editor, actual }: StructureComparison, alterations: Alteration[]) =>
  alterations.flatMap((one) => editor.statementsFor(one, actual.dialect));

const columnsOf = ({ alterations }: Difference) =>
  alterations.flatMap((one) => (one.kind === 'alter-column' ? columnKey(one) : []));

/** For the differences that users are shown: the blocking ones first, and in an order in which they can be run. */
export function offersOf(comparison: StructureComparison): Map<Difference, Offer> {
  const { restatesColumns } = comparison.editor;
  const shown = comparison.differences
    .filter(({ isTargetsOwn }) => !isTargetsOwn)
    .sort((one, other) => Number(other.blocking) - Number(one.blocking));
  const destroying = shown.filter(({ consequence }) => consequence === 'destroys');
  const endangered = new Set(restatesColumns ? destroying.flatMap(columnsOf) : []);
  const isSafe = (one: Difference) => isApplied(one) && !columnsOf(one).some((key) => endangered.has(key));
  const isFirst = firstTimeOnly();
  // One that is left to a person may never be run, so no later one relies on it for a type that both need.
  const alterations = reconciled(
    shown.map((one) => (isSafe(one) ? one.alterations.filter(isFirst) : one.alterations)),
    restatesColumns,
  );
  return new Map(
    shown.map((one, at) => [one, { statements: statementsOf(comparison, alterations[at] ?? []), isSafe: isSafe(one) }]),
  );
}
