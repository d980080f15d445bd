// Finds, among the target's rows, those that a delete or a key change reached at the source.

import { unique } from '../../general/collections.ts';
import { hasFilter } from '../../model/definition/table-entry.ts';
import type { Value } from '../../model/values/image.ts';
import type { Source } from '../../ports/source.ts';
import type { TargetTransaction } from '../../ports/target.ts';
import type { Row, Touched } from '../related/reach.ts';
import { rowFrom, valuesIn } from '../related/reach.ts';
import type { Mapper } from '../rows/mapping.ts';
import type { ChildLink, SourceLinks } from './links.ts';
import { scopeOf } from './links.ts';
import { spellingsOf } from './spellings.ts';

export interface Walker {
  transaction: TargetTransaction;
  source: Source;
  links: SourceLinks;
  /** Is told of each link that a cascade goes through. */
  acted: Set<ChildLink>;

  follows(link: ChildLink): boolean;
  /** Every key is walked as if it cascaded, for the source to judge the rows. */
  reachesAll?: boolean;
}

export interface Level {
  links: ChildLink[];
  touched: Touched[];
  /** The target may lack some of the rows that were touched. Their children are then among the orphans. */
  hasGaps?: boolean;
}

/** Rows of the link's child, with what its action makes of them. */
export interface Reached {
  link: ChildLink;
  rows: Touched[];
}

export const differ = (one: Row, other: Row, columns: string[]) =>
  columns.some((name) => (one[name] ?? null) !== (other[name] ?? null));

/** For each of the values, the rows that have them and are not marked as deleted. */
export async function findLive(
  transaction: TargetTransaction,
  mapper: Mapper,
  by: string[],
  values: Value[][],
  wanted: string[],
): Promise<Row[][]> {
  const [scope, columns] = [scopeOf(mapper), unique([...wanted, ...mapper.markColumns])];
  const found = await transaction.find(mapper.table, {
    by: [...scope.by, ...by],
    values: values.map((own) => [...scope.values, ...own]),
    columns,
  });
  return found.map((rows) => rows.map((cells) => rowFrom(columns, cells)).filter((row) => !mapper.isMarked(row)));
}

/** The child's rows that refer to no row of the target's. */
export async function orphansOf(transaction: TargetTransaction, link: ChildLink, parent: Mapper, wanted: string[]) {
  const { child } = link;
  const scope = scopeOf(child);
  const columns = unique([...wanted, ...scope.by, ...child.markColumns]);
  const search = { by: link.columns, to: link.parentColumns, columns };
  const orphans = await transaction.findOrphans(child.table, parent.table, search);
  const isOwn = (row: Row) => !differ(row, rowFrom(scope.by, scope.values), scope.by);
  return orphans.map((cells) => rowFrom(columns, cells)).filter((row) => !child.isMarked(row) && isOwn(row));
}

/** Rows without a key cannot be asked for one by one. They stay if their parent is only spelt otherwise, or filtered out. */
async function withoutReferring({ source }: Walker, link: ChildLink, parent: Mapper, orphans: Row[]): Promise<Row[]> {
  const mayHaveParent = link.collated.length > 0 || link.hidesSpellings || hasFilter(parent.planned);
  if (link.rows === link.child.table || !mayHaveParent || orphans.length === 0) return orphans;
  const references = orphans.map((row) => valuesIn(row, link.columns));
  const images = await source.readRows(link.child.planned, link.columns, references);
  return orphans.filter((_, at) => !images[at]);
}

async function childrenOf(walker: Walker, level: Level, link: ChildLink): Promise<Touched[]> {
  const { transaction, links, reachesAll } = walker;
  const { child, parentColumns } = link;
  const actionOf = ({ after }: Touched) => (reachesAll ? 'cascade' : after ? link.onUpdate : link.onDelete);
  const parents = level.touched.filter(
    (one) =>
      actionOf(one) !== 'refuse' &&
      !valuesIn(one.row, parentColumns).includes(null) &&
      (!one.after || differ(one.row, one.after, parentColumns)),
  );
  const columns = unique([...link.rows.keyColumns, ...link.columns, ...links.referred(child), ...child.markColumns]);
  const values = parents.map(({ row }) => valuesIn(row, parentColumns));
  if (parents.length > 0) walker.acted.add(link);
  const sought = (await spellingsOf(walker, link, values)).flatMap((spellings, at) =>
    spellings.map((spelling) => ({ parent: parents[at] as Touched, spelling })),
  );
  const found = await findLive(
    transaction,
    child,
    link.columns,
    sought.map(({ spelling }) => spelling),
    columns,
  );
  const reached = sought.flatMap(({ parent }, at) => {
    const given = actionOf(parent) === 'cascade' ? parent.after && valuesIn(parent.after, parentColumns) : [];
    return (found[at] ?? []).map((row) => ({ row, after: given && { ...row, ...rowFrom(link.columns, given) } }));
  });
  if (!level.hasGaps || !link.parent) return reached;
  const rows = await withoutReferring(
    walker,
    link,
    link.parent,
    await orphansOf(transaction, link, link.parent, columns),
  );
  return [...reached, ...rows.map((row) => ({ row }))];
}

/** Nearest first. */
export async function walk(walker: Walker, first: Level): Promise<Reached[]> {
  const nameOf = ({ planned, table }: Mapper, row: Row) =>
    JSON.stringify([planned.id, valuesIn(row, table.keyColumns)]);
  // A row that is being deleted is reached by nothing more, which also ends a cycle.
  const top = first.links[0]?.parent;
  const deleted = new Set(top && first.touched.filter(({ after }) => !after).map(({ row }) => nameOf(top, row)));
  const searched = new Set(first.hasGaps ? [top] : []);
  const [levels, all] = [[first], [] as Reached[]];
  for (const level of levels) {
    for (const link of level.links.filter(walker.follows)) {
      const { child: mapper } = link;
      const isKeyed = link.rows === mapper.table;
      const found = await childrenOf(walker, level, link);
      const rows = isKeyed ? found.filter(({ row }) => !deleted.has(nameOf(mapper, row))) : found;
      if (isKeyed) for (const { row, after } of rows) if (!after) deleted.add(nameOf(mapper, row));
      if (rows.length > 0) all.push({ link, rows });
      const hasGaps = hasFilter(mapper.planned) && !searched.has(mapper);
      if (hasGaps) searched.add(mapper);
      if (rows.length > 0 || hasGaps) levels.push({ links: walker.links.to(mapper), touched: rows, hasGaps });
    }
  }
  return all;
}
