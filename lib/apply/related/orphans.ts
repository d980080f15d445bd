// Finds the rows that refer to no parent, where the target does not, or would only say that there are some.

import { groupBy } from '../../general/collections.ts';
import { isBag } from '../../model/shaping/planned-table.ts';
import type { Value } from '../../model/values/image.ts';
import type { Rejection } from '../../model/values/rejection.ts';
import type { Write } from '../../ports/target.ts';
import type { Link } from '../lane/open-tables.ts';
import type { Entry } from '../rows/entries.ts';
import { writeOfEntry } from '../rows/entries.ts';
import { isRejection, type Mapper } from '../rows/mapping.ts';
import type { Pass, Scene } from './scene.ts';
import { foreignKeyRejection, isJudgedHere } from './scene.ts';

/** Undefined where the write leaves one of the columns out or null, and so refers to nothing. */
export function referenceIn({ op, columns, values }: Write, wanted: string[]): Value[] | undefined {
  const cells = wanted.map((name) => values[columns.indexOf(name)] ?? null);
  return op === 'delete' || cells.includes(null) ? undefined : cells;
}

/** Parallel to `references`. */
export async function lackParents(
  { transaction }: Scene,
  link: Link,
  references: (Value[] | undefined)[],
): Promise<boolean[]> {
  const distinct = new Map(references.flatMap((values) => (values ? [[JSON.stringify(values), values]] : [])));
  const found = await transaction.find(link.parent.rows(), {
    by: link.parentColumns,
    values: [...distinct.values()],
    columns: [],
  });
  const missing = new Set([...distinct.keys()].filter((_, at) => found[at]?.length === 0));
  return references.map((values) => missing.size > 0 && missing.has(JSON.stringify(values)));
}

/** A parent's rejected key change leaves its row under the old key. A child of that key's new row would later move with it. */
async function meetVacating({ ledger }: Pass, link: Link, references: (Value[] | undefined)[]): Promise<boolean[]> {
  const vacating = link.parent.members.flatMap(({ planned }) => [...ledger.vacatingIn(planned.id)]);
  if (vacating.length === 0 || link.parent.rows().keyColumns.join() !== link.parentColumns.join()) return [];
  const [keys, known] = [
    await link.parent.rows().identify(references.filter((values) => values !== undefined)),
    new Set(vacating),
  ];
  let at = 0;
  return references.map((values) => values !== undefined && known.has(keys[at++] as string));
}

/** Judges writes of one table before they are made. Answers the rejections by index. */
export async function orphansAmong(pass: Pass, { table }: Mapper, writes: Write[]): Promise<Map<number, Rejection>> {
  const rejections = new Map<number, Rejection>();
  for (const link of pass.tables.linksOf(table).from) {
    const isJudged = pass.checks === 'as-set' && isJudgedHere(pass, link);
    if (!isJudged && link.parent.members.every(({ planned }) => pass.ledger.vacatingIn(planned.id).size === 0))
      continue;
    const isOwnParent = (write: Write, values: Value[]) =>
      link.parent.name === link.child.name && values.join() === referenceIn(write, link.parentColumns)?.join();
    const references = writes.map((write) => {
      const values = referenceIn(write, link.columns);
      return values && !isOwnParent(write, values) ? values : undefined;
    });
    const [lacking, early] = [
      isJudged ? await lackParents(pass, link, references) : [],
      await meetVacating(pass, link, references),
    ];
    for (const at of writes.keys()) {
      if (lacking[at] || early[at])
        rejections.set(
          at,
          foreignKeyRejection(
            link,
            `${link.parent.name} does not have the row that it refers to (${link.name}).`,
            'child',
          ),
        );
    }
  }
  return rejections;
}

/** Cuts the writes before each one that refers to an earlier one, which a look at the target would not yet find. */
export function selfContained(pass: Pass, { table }: Mapper, writes: Write[]): number[] {
  const links = pass.tables
    .linksOf(table)
    .from.filter((link) => link.parent.name === link.child.name && isJudgedHere(pass, link));
  if (links.length === 0 || pass.checks !== 'as-set') return [writes.length];
  const [ends, offered] = [[] as number[], new Set<string>()];
  const spell = (write: Write, columnsOf: (link: Link) => string[]) =>
    links.map((link, at) => `${at} ${referenceIn(write, columnsOf(link))}`);
  for (const [at, write] of writes.entries()) {
    if (spell(write, ({ columns }) => columns).some((reference) => offered.has(reference))) {
      ends.push(at);
      offered.clear();
    }
    for (const values of spell(write, ({ parentColumns }) => parentColumns))
      if (!values.endsWith(' undefined')) offered.add(values);
  }
  return [...ends, writes.length];
}

/** Rows are read back, since a later change may have moved or removed them. A bag's that was has been cancelled. */
async function referencesOf({ transaction }: Scene, mapper: Mapper, entries: Entry[], { columns }: Link) {
  if (isBag(mapper.planned))
    return entries
      .map((entry) => writeOfEntry(mapper, entry))
      .map((write) => (isRejection(write) ? undefined : referenceIn(write, columns)));
  const values = entries.map(({ keyValues }) => keyValues as Value[]);
  const rows = await transaction.find(mapper.table, { by: mapper.table.keyColumns, values, columns });
  return rows.map(([row]) => (row?.includes(null) ? undefined : row));
}

/** At the end of an attempt that judges late: the entries that leave a reference broken, by the links that `isJudged` names. */
export async function breakingLinks(
  pass: Pass,
  entries: Entry[],
  isJudged: (link: Link) => boolean,
): Promise<Set<Entry>> {
  const { tables, transaction, ledger } = pass;
  const breaking = new Set<Entry>();
  const written = entries.filter(
    (entry) =>
      (entry.keyValues || (entry.bag && !entry.bag.isCancelled)) &&
      entry.change.op !== 'delete' &&
      !ledger.rejections.has(entry),
  );
  for (const [mapper, own] of groupBy(written, (entry) => entry.mapper)) {
    for (const link of tables.linksOf(mapper.table).from.filter(isJudged)) {
      const lacking = await lackParents(pass, link, await referencesOf(pass, mapper, own, link));
      for (const [at, entry] of own.entries()) if (lacking[at]) breaking.add(entry);
    }
  }
  for (const { entries: culprits, link, values } of pass.givenUp) {
    const lacking = await lackParents(pass, link, values);
    const children = await transaction.find(link.child.rows(), {
      by: link.columns,
      values: values.filter((_, at) => lacking[at]),
      columns: [],
    });
    if (children.some((rows) => rows.length > 0)) for (const entry of culprits) breaking.add(entry);
  }
  return breaking;
}
