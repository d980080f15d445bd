// The one check of references. It runs after a batch's writes and before their commit, for the foreign keys that the
// target is not judging, and names the entries that leave one broken.

import { groupBy, memoized, unique } from '../../general/collections.ts';
import { isBag } from '../../model/shaping/planned-table.ts';
import type { Value } from '../../model/values/image.ts';
import type { Rejection } from '../../model/values/rejection.ts';
import type { Probe, Write } from '../../ports/target.ts';
import type { Link } from '../lane/open-tables.ts';
import type { Entry } from '../rows/entries.ts';
import type { Mapper } from '../rows/mapping.ts';
import type { Row } from '../rows/row.ts';
import { referenceIn, rowsByKey, valuesIn } from '../rows/row.ts';
import { blaming } from '../rows/trouble.ts';
import type { Attempt, Writing } from './attempt.ts';
import { hasChildren, lacksParent } from './attempt.ts';

/** Values that a row has ceased to have, or has come to refer to. */
export interface Claim {
  entry: Entry;
  values: Value[];
}

type Valued = Pick<Claim, 'values'>;
type InTransaction = Pick<Writing, 'transaction'>;

/** The rows of a table's keys as the batch found them, by their entries' keys. */
export type RowsBefore = Map<string, Row | undefined>;

const textOf = (values: Value[]) => JSON.stringify(values);

const isByKey = ({ table }: Mapper, { parentColumns }: Link) =>
  parentColumns.every((name) => table.keyColumns.includes(name));

/** A change seldom says which referred values its row had, so the target is asked before it is written. */
export const needsRowsBefore = (mapper: Mapper, links: Link[]) => links.some((link) => !isByKey(mapper, link));

function givenUp(mapper: Mapper, link: Link, written: Entry[], before: RowsBefore | undefined): Claim[] {
  const { parentColumns } = link;
  const byKey = isByKey(mapper, link);
  const places = parentColumns.map((name) => mapper.table.keyColumns.indexOf(name));
  const claims: Claim[] = [];
  for (const entry of written) {
    const write = entry.write as Write;
    if (byKey && write.op !== 'delete') continue;
    const row = before?.get(entry.key);
    const values = byKey ? places.map((at) => entry.keyValues?.[at] ?? null) : valuesIn(row ?? {}, parentColumns);
    if (!values.includes(null) && textOf(values) !== textOf(referenceIn(write, parentColumns) ?? []))
      claims.push({ entry, values });
  }
  return claims;
}

/** Under MATCH FULL, values that are partly NULL need a parent too, and can have none. */
export const needsParent = ({ isMatchFull }: Link, values: Value[]) =>
  isMatchFull ? values.some((value) => value !== null) : !values.includes(null);

async function referred(
  { transaction, asReplica }: Attempt,
  mapper: Mapper,
  link: Link,
  written: Entry[],
): Promise<Claim[]> {
  const [claims, unknown]: [Claim[], Entry[]] = [[], []];
  const givenBy = memoized((columns: string[]) => link.columns.filter((name) => columns.includes(name)).length);
  for (const entry of written) {
    const write = entry.write as Write;
    const given = givenBy(write.columns);
    if (
      entry.change.op === 'delete' ||
      write.op === 'delete' ||
      (given === 0 && (write.op === 'patch' || write.op === 'mark'))
    )
      continue;
    // A default or the old row supplies what the write leaves out, and a live action may have changed it since.
    if (entry.keyValues && (given < link.columns.length || !asReplica)) unknown.push(entry);
    else claims.push({ entry, values: link.columns.map((name) => write.values[write.columns.indexOf(name)] ?? null) });
  }
  const rows = await rowsByKey(
    transaction,
    mapper.table,
    unknown.map(({ keyValues }) => keyValues as Value[]),
    link.columns,
  );
  const read = unknown.map((entry, at) => ({ entry, values: valuesIn(rows[at] ?? {}, link.columns) }));
  return claims.concat(read).filter(({ values }) => needsParent(link, values));
}

export const forParents = ({ parent, parentColumns, key }: Link, values: Value[][]): Probe => ({
  table: parent.rows(),
  by: parentColumns,
  referredBy: key,
  values,
});

export const forChildren = ({ child, columns, key }: Link, values: Value[][]): Probe => ({
  table: child.rows(),
  by: columns,
  under: key,
  values,
});

/** Those of the claims for whose values the table has rows, or has none. Each value is asked for once. */
async function those<C extends Valued>(
  { transaction }: InTransaction,
  link: Link,
  probeOf: typeof forParents,
  claims: C[],
  hasRows: boolean,
): Promise<C[]> {
  const groups = [...groupBy(claims, ({ values }) => (values.length === 1 ? values[0] : textOf(values))).values()];
  if (groups.length === 0) return [];
  const { table, ...lookup } = probeOf(
    link,
    groups.map(([first]) => (first as C).values),
  );
  const found = await transaction.find(table, { ...lookup, columns: [], locks: true });
  return groups.filter((_, at) => Boolean(found[at]?.length) === hasRows).flat();
}

export const withoutParents = <C extends Valued>(writing: InTransaction, link: Link, claims: C[]) =>
  those(writing, link, forParents, claims, false);

async function orphansAmong(attempt: Attempt, mapper: Mapper, link: Link, written: Entry[]): Promise<Claim[]> {
  const claims = await withoutParents(attempt, link, await referred(attempt, mapper, link, written));
  // The key may not hold for the row's partition, and a later change may have removed a keyless row again.
  if (!(link.isPartial || isBag(mapper.planned)) || claims.length === 0) return claims;
  const values = claims.map(({ entry, values }) => entry.keyValues ?? values);
  const by = isBag(mapper.planned) ? link.columns : mapper.table.keyColumns;
  const found = await attempt.transaction.find(mapper.table, { by, values, columns: [], under: link.key });
  // No lookup finds a row by NULL.
  return claims.filter((_, at) => found[at]?.length || values[at]?.includes(null));
}

async function abandoning(attempt: Attempt, link: Link, claims: Claim[]): Promise<Claim[]> {
  const referredTo = await those(attempt, link, forChildren, claims, true);
  return withoutParents(attempt, link, referredTo);
}

export interface ReferenceCheck {
  isJudged(link: Link): boolean;
  /** Each key's last entry that was written, by table. */
  written: Map<Mapper, Entry[]>;
  before: Map<Mapper, RowsBefore>;
  /** What actions took from tables outside the task. */
  alsoGivenUp: [Link, Claim[]][];
}

export async function brokenReferences(
  attempt: Attempt,
  { isJudged, written, before, alsoGivenUp }: ReferenceCheck,
): Promise<Map<Entry, Rejection>> {
  const offenders = new Map<Entry, Rejection>();
  const orphans: [Link, Claim][] = [];
  const given = [...alsoGivenUp];
  for (const [mapper, own] of written) {
    const { from, to } = attempt.tables.linksOf(mapper.table);
    for (const link of from.filter(isJudged))
      for (const claim of await blaming([mapper.planned.id], () => orphansAmong(attempt, mapper, link, own)))
        orphans.push([link, claim]);
    for (const link of to.filter(isJudged)) given.push([link, givenUp(mapper, link, own, before.get(mapper))]);
  }
  // Where a child and its parent's delete are both in the batch, the later is the one that would have failed.
  const nameOf = ({ child, key }: Link, { values }: Claim) => `${child.name} ${key.name} ${textOf(values)}`;
  const referrers = groupBy(orphans, ([link, claim]) => nameOf(link, claim));
  for (const [link, claims] of given) {
    const owners = unique(claims.map(({ entry }) => entry.mapper.planned.id));
    for (const claim of await blaming(owners, () => abandoning(attempt, link, claims))) {
      const name = nameOf(link, claim);
      if (referrers.get(name)?.some(([, { entry }]) => entry.place > claim.entry.place)) continue;
      offenders.set(claim.entry, hasChildren(link));
      referrers.delete(name);
    }
  }
  for (const [link, { entry }] of [...referrers.values()].flat()) offenders.set(entry, lacksParent(link));
  return offenders;
}
