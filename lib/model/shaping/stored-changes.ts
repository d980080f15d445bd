// A change is shaped before it is stored, by the rules of that time. This keeps out the columns that have been left out
// since, and the excluded ones that format 1 stored.

import { memoized } from '../../general/collections.ts';
import type { Change } from '../changes/change.ts';
import { isRowChange } from '../changes/change.ts';
import type { Image, Shape } from '../values/image.ts';
import type { RuledTable } from './column-rules.ts';
import { leftOutColumns, shapeNotice } from './column-rules.ts';
import { RowShaper } from './row-shaper.ts';

/** The rule that is left to apply to what has the target's names already. */
export const laterExclusion = (table: RuledTable): RuledTable => ({
  excludeColumns: leftOutColumns(table),
  knownColumns: table.knownColumns?.map(({ names }) => ({ names: names.slice(-1) })),
});

export function withoutLeftOut<Stored extends Change>(table: RuledTable, changes: Stored[]): Stored[] {
  const rule = laterExclusion(table);
  if (!rule.excludeColumns?.length) return changes;
  const shaper = new RowShaper(rule, { formatOptions: {} });
  const isShaped = memoized(
    (shape: Shape) => shaper.shapeRows(shape, []).shape.columns.length === shape.columns.length,
  );
  const shaped = (image: Image) => (isShaped(image.shape) ? image : shaper.shape(image));
  return changes.map((change) => {
    if (change.op === 'schema') return { ...change, notice: shapeNotice(rule, change.notice) };
    if (!isRowChange(change) || (isShaped(change.shape) && !change.before)) return change;
    return { ...change, ...shaped(change), ...(change.before && { before: shaped(change.before) }) };
  });
}
