// The check of references for lines that are written unread. It only tells whether all of them hold.

import type { LineLayout } from '../../model/changes/bulk.ts';
import { matchColumn } from '../../model/values/column.ts';
import type { Value } from '../../model/values/image.ts';
import type { TargetTable, TargetTransaction } from '../../ports/target.ts';
import type { Link } from '../lane/open-tables.ts';
import { isBeingCopied, type OpenTables } from '../lane/open-tables.ts';
import type { LineSet } from '../rows/last-lines.ts';
import { spellingsIn, valuesOfSpelling } from '../rows/last-lines.ts';
import type { Mapper } from '../rows/mapping.ts';
import { actsOutside } from './actions.ts';
import { forChildren, forParents, needsParent, needsRowsBefore } from './references.ts';

export interface TableLines {
  mapper: Mapper;
  sets: LineSet[];
}

/** -1 for a column that the layout lacks. */
export const placesIn = (mapper: Mapper, names: string[]) => (layout: LineLayout) =>
  names.map((name) => mapper.layoutOf(layout.shape).columns.indexOf(name));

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

/** Values under a foreign key. */
type Claims = [Link, Value[][]];

const hasValues = ([, values]: Claims) => values.length > 0;

/** What the lines refer to and have not written themselves, and what they delete. */
function claimsOf(tables: OpenTables, all: TableLines[]): Record<'referred' | 'deleted', Claims[]> {
  const parts = new Map(all.map((part) => [part.mapper.table, part]));
  const [referred, deleted]: [Claims[], Claims[]] = [[], []];
  for (const { mapper, sets } of all) {
    const { from, to } = tables.linksOf(mapper.table);
    for (const link of from.filter((one) => !isBeingCopied(one))) {
      const given = sets.filter((set) => isGiven(mapper, link.columns, set));
      const spellings = spellingsIn(given, placesIn(mapper, link.columns));
      const there = spellings.size > 0 ? writtenParents(link, mapper, parts) : spellings;
      const values = [...spellings].filter((one) => !there.has(one)).map(valuesOfSpelling);
      referred.push([link, values.filter((own) => needsParent(link, own))]);
    }
    const deletes = sets.filter(({ op }) => op === 'delete');
    for (const link of to.filter((one) => !isBeingCopied(one)))
      deleted.push([link, Array.from(spellingsIn(deletes, placesIn(mapper, link.parentColumns)), valuesOfSpelling)]);
  }
  return { referred: referred.filter(hasValues), deleted: deleted.filter(hasValues) };
}

export async function referencesHold(
  transaction: TargetTransaction,
  tables: OpenTables,
  all: TableLines[],
): Promise<boolean> {
  const { referred, deleted } = claimsOf(tables, all);
  const withChildren = await transaction.probe?.(deleted.map((claims) => forChildren(...claims)));
  if (!withChildren) return false;
  // A deleted row may have been inserted again.
  const needed = [...referred, ...deleted.map(([link], at): Claims => [link, withChildren[at] ?? []])];
  const found = await transaction.probe?.(needed.map((claims) => forParents(...claims)));
  return needed.every(([, values], at) => found?.[at]?.length === values.length);
}
