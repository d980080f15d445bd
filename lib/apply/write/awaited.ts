// Names the row that each rejected entry waits for. It is asked of the target once the batch is written, so it does not
// matter whether the target or Rowkeeper's own check has rejected the entry.

import { shorten } from '../../general/text.ts';
import type { RowChange } from '../../model/changes/change.ts';
import { isSameKey } from '../../model/schema/catalogue.ts';
import { leftOutColumns } from '../../model/shaping/column-rules.ts';
import { isBag } from '../../model/shaping/planned-table.ts';
import { idsOf, tableIn } from '../../model/state/lane.ts';
import type { Table } from '../../model/state/table.ts';
import { matchColumn } from '../../model/values/column.ts';
import type { Value } from '../../model/values/image.ts';
import type { DirtyCause, Rejection } from '../../model/values/rejection.ts';
import type { Lookup } from '../../ports/target.ts';
import { addressOfKey } from '../../store/dirty-rows.ts';
import type { Link, Side } from '../lane/open-tables.ts';
import type { Entry } from '../rows/entries.ts';
import { isRejection, type Mapper } from '../rows/mapping.ts';
import type { Row } from '../rows/row.ts';
import { referenceIn, rowFrom, rowsByKey, valuesIn } from '../rows/row.ts';
import type { Writing } from './attempt.ts';
import { byMapper } from './attempt.ts';
import type { Claim } from './references.ts';
import { withoutParents } from './references.ts';

/** It is stored beside the dirty row's own values. */
const LONGEST_VALUE = 500;

function name(
  entry: Entry,
  { name, members }: Pick<Side, 'name' | 'members'>,
  row: Row,
  key: string | undefined,
): void {
  const values = Object.entries(row).map(([column, value]) => [column, value && shorten(value, LONGEST_VALUE)]);
  const waitsFor = {
    tables: idsOf(members),
    name,
    values: Object.fromEntries(values),
    sk: key === undefined ? undefined : addressOfKey(key).sk,
  };
  entry.rejection = { ...(entry.rejection as Rejection), waitsFor };
}

const unnamed = (entries: Entry[]) => entries.filter(({ rejection }) => !rejection?.waitsFor);

/** A key change takes along the target's values of withheld columns, which must be stored nowhere. */
const isKept = ({ planned }: Mapper, columns: string[]) =>
  !leftOutColumns(planned).some((name) =>
    matchColumn(
      columns.map((name) => ({ name })),
      name,
    ),
  );

function claimsOn(mapper: Mapper, entries: Entry[], columns: string[]): Claim[] {
  return entries.flatMap((entry) => {
    const write = mapper.writeOf(entry.change as RowChange, entry.key);
    const values = isRejection(write) ? undefined : referenceIn(write, columns);
    return values ? { entry, values } : [];
  });
}

async function nameParents(writing: Writing, mapper: Mapper, link: Link, entries: Entry[]): Promise<void> {
  const { parent, parentColumns } = link;
  const orphans = await withoutParents(writing, link, claimsOn(mapper, entries, link.columns));
  if (orphans.length === 0) return;
  const { keyColumns } = parent.rows();
  const rows = orphans.map(({ values }) => rowFrom(parentColumns, values));
  const isByKey = !parent.isBag() && isSameKey(keyColumns, parentColumns);
  const keys = isByKey ? await parent.rows().identify(rows.map((row) => valuesIn(row, keyColumns))) : [];
  for (const [at, { entry }] of orphans.entries()) name(entry, parent, rows[at] as Row, keys[at]);
}

/** Names the first dirty row among those that have each claim's values. A row that is in order keeps nothing waiting. */
async function nameDirty(
  { transaction, tables, dirtyAmong }: Writing,
  rejected: Map<Mapper, Entry[]>,
  table: Table,
  lookup: Pick<Lookup, 'by' | 'under'>,
  claims: Claim[],
): Promise<void> {
  const mapper = tables.mapperOf(table);
  const now = rejected.get(mapper) ?? [];
  if (claims.length === 0 || isBag(table.planned) || table.record.counters.dirty + now.length === 0) return;
  const { keyColumns, description } = mapper.table;
  const found = await transaction.find(mapper.table, {
    ...lookup,
    values: claims.map(({ values }) => values),
    columns: keyColumns,
  });
  const holders = claims.flatMap(({ entry }, at) => (found[at] ?? []).map((values) => ({ entry, values })));
  const keys = await mapper.table.identify(holders.map(({ values }) => values));
  const dirty = new Set([...now.map(({ key }) => key), ...(await dirtyAmong(table, keys))]);
  for (const [at, { entry, values }] of holders.entries()) {
    const key = keys[at] as string;
    const isItself = entry.mapper === mapper && entry.key === key;
    if (dirty.has(key) && !isItself && !entry.rejection?.waitsFor)
      name(entry, { name: description.name, members: [table] }, rowFrom(keyColumns, values), key);
  }
}

/** The values that rows of other tables may refer to, as the entries' rows still have them at the target. */
async function standingIn({ transaction }: Writing, { table }: Mapper, link: Link, entries: Entry[]): Promise<Claim[]> {
  const keyed = entries.filter(({ keyValues }) => keyValues);
  const keys = keyed.map(({ keyValues }) => keyValues as Value[]);
  const rows = await rowsByKey(transaction, table, keys, link.parentColumns);
  return keyed
    .map((entry, at) => ({ entry, values: valuesIn(rows[at] ?? {}, link.parentColumns) }))
    .filter(({ values }) => !values.includes(null));
}

export async function nameAwaited(writing: Writing, entries: Entry[]): Promise<void> {
  const { tables, lane } = writing;
  const rejected = byMapper(entries.filter(({ rejection }) => rejection));
  for (const [mapper, own] of rejected) {
    const having = (cause: DirtyCause) => unnamed(own).filter(({ rejection }) => rejection?.cause === cause);
    const { from, to } = tables.linksOf(mapper.table);
    for (const link of from.filter(({ columns }) => isKept(mapper, columns)))
      await nameParents(writing, mapper, link, having('foreign-key'));
    for (const link of to) {
      for (const child of link.child.members) {
        const claims = await standingIn(writing, mapper, link, having('foreign-key'));
        await nameDirty(writing, rejected, child, { by: link.columns, under: link.key }, claims);
      }
    }
    const table = tableIn(lane, mapper.planned.id) as Table;
    // Where every dirty row has only met a taken value, none is a root, and a batch of those would pay for nothing.
    const hasOtherCause = [...table.record.causes, ...own.map(({ rejection }) => rejection)].some(
      (one) => one?.cause !== 'unique',
    );
    for (const { columns, isPlain } of hasOtherCause ? (mapper.table.description.uniques ?? []) : [])
      if (isPlain)
        await nameDirty(writing, rejected, table, { by: columns }, claimsOn(mapper, having('unique'), columns));
  }
}
