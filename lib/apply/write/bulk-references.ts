// The check of references for lines that are written unread. It only tells whether all of them hold.

import type { LineLayout } from '../../model/changes/bulk.ts';
import { matchColumn } from '../../model/values/column.ts';
import type { TargetTable, TargetTransaction } from '../../ports/target.ts';
import type { Link } from '../lane/open-tables.ts';
import { isBeingCopied, type OpenTables } from '../lane/open-tables.ts';
import type { LineSet } from '../rows/last-lines.ts';
import { spellingsIn, valuesOfSpelling } from '../rows/last-lines.ts';
import type { Mapper } from '../rows/mapping.ts';
import { actsOutside } from './actions.ts';
import { abandoning, needsParent, needsRowsBefore, withoutParents } from './references.ts';

export interface TableLines {
  mapper: Mapper;
  sets: LineSet[];
}

/** -1 for a column that the layout lacks. */
export const placesIn = (mapper: Mapper, names: string[]) => (layout: LineLayout) =>
  names.map((name) => mapper.layoutOf(layout.shape).columns.indexOf(name));

const claimsOf = (spellings: Iterable<string>) => Array.from(spellings, (one) => ({ values: valuesOfSpelling(one) }));

const isGiven = (mapper: Mapper, names: string[], { op, layout }: LineSet) =>
  op !== 'delete' && !placesIn(mapper, names)(layout).includes(-1);

/** Whether the lines tell all that the check needs, and set off no action outside the task. */
export function isCheckable(tables: OpenTables, { mapper, sets }: TableLines): boolean {
  const { from, to } = tables.linksOf(mapper.table);
  const has = (wanted: LineSet['op']) => sets.some(({ op }) => op === wanted);
  const keepsReference = ({ columns }: Link, { op, layout }: LineSet) =>
    op === 'delete' || (op === 'update' && placesIn(mapper, columns)(layout).every((place) => place === -1));
  return (
    from.every((link) => sets.every((set) => isGiven(mapper, link.columns, set) || keepsReference(link, set))) &&
    !((has('delete') || has('update')) && needsRowsBefore(mapper, to)) &&
    !(has('delete') && actsOutside(tables, mapper))
  );
}

/** A parent that the transaction has written itself is there, and locked. */
function writtenParents(link: Link, child: Mapper, parts: Map<TargetTable, TableLines>): Set<string> {
  const parent = parts.get(link.parent.rows());
  const kindsOf = ({ table }: Mapper, names: string[]) =>
    names.map((name) => matchColumn(table.description.columns, name)?.type.kind);
  const kinds = kindsOf(child, link.columns);
  // One text can be two floats.
  if (
    !parent ||
    link.isPartial ||
    kinds.includes('float') ||
    kinds.join() !== kindsOf(parent.mapper, link.parentColumns).join()
  )
    return new Set();
  const given = parent.sets.filter((set) => isGiven(parent.mapper, link.parentColumns, set));
  return spellingsIn(given, placesIn(parent.mapper, link.parentColumns));
}

export async function referencesHold(
  transaction: TargetTransaction,
  tables: OpenTables,
  all: TableLines[],
): Promise<boolean> {
  const parts = new Map(all.map((part) => [part.mapper.table, part]));
  for (const { mapper, sets } of all) {
    const { from, to } = tables.linksOf(mapper.table);
    for (const link of from.filter((one) => !isBeingCopied(one))) {
      const referred = spellingsIn(
        sets.filter((set) => isGiven(mapper, link.columns, set)),
        placesIn(mapper, link.columns),
      );
      const there = referred.size > 0 ? writtenParents(link, mapper, parts) : referred;
      const claims = claimsOf([...referred].filter((one) => !there.has(one))).filter(({ values }) =>
        needsParent(link, values),
      );
      if ((await withoutParents({ transaction }, link, claims)).length > 0) return false;
    }
    const deletes = sets.filter(({ op }) => op === 'delete');
    for (const link of to.filter((one) => !isBeingCopied(one))) {
      const claims = claimsOf(spellingsIn(deletes, placesIn(mapper, link.parentColumns)));
      if ((await abandoning({ transaction }, link, claims)).length > 0) return false;
    }
  }
  return true;
}
