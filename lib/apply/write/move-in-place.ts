// With the keys on, a user whose id changes cannot be deleted while posts refer to her, nor inserted while the old row has
// her email, and the posts cannot move before that. So the delete, the insert and the posts' moves are made one statement.

import { groupBy } from '../../general/collections.ts';
import { mapAll } from '../../general/concurrency.ts';
import { idsOf } from '../../model/state/lane.ts';
import type { Value } from '../../model/values/image.ts';
import type { DirtyCause } from '../../model/values/rejection.ts';
import type { MarkRun, TargetTable, Write } from '../../ports/target.ts';
import { referredColumns } from '../cascades/target-keys.ts';
import type { Link } from '../lane/open-tables.ts';
import type { Entry } from '../rows/entries.ts';
import type { Mapper } from '../rows/mapping.ts';
import type { Row } from '../rows/row.ts';
import { referenceIn, rowFrom, rowsByKey, valuesIn } from '../rows/row.ts';
import type { Attempt } from './attempt.ts';

/** A refused change of a child's reference. */
interface Relink {
  entry: Entry;
  link: Link;
  from: string;
  to: Value[];
}

const textOf = (values: Value[] | undefined) => JSON.stringify(values);
const keysOf = (entries: Entry[]) => entries.map(({ keyValues }) => keyValues as Value[]);

async function relinksOf({ transaction }: Attempt, link: Link, refused: Entry[]): Promise<Relink[]> {
  const isChild = ({ mapper }: Entry) => idsOf(link.child.members).includes(mapper.planned.id);
  const own = refused.filter((entry) => isChild(entry) && referenceIn(entry.write as Write, link.columns));
  const rows = own[0] ? await rowsByKey(transaction, own[0].mapper.table, keysOf(own), link.columns) : [];
  return own.flatMap((entry, at) => {
    const [row, to] = [rows[at], referenceIn(entry.write as Write, link.columns) as Value[]];
    return row ? { entry, link, from: textOf(valuesIn(row, link.columns)), to } : [];
  });
}

/** A row that refers to the parent twice can be updated only once in a statement. */
function marksOf(relinks: Relink[]): MarkRun[] {
  const writes = [...groupBy(relinks, ({ entry }) => entry)].map(
    ([
      {
        mapper: { table },
        key,
        keyValues = [],
      },
      own,
    ]) => {
      const row: Row = Object.assign(
        rowFrom(table.keyColumns, keyValues),
        ...own.map(({ link, to }) => rowFrom(link.columns, to)),
      );
      return {
        table,
        write: { op: 'mark', key, columns: Object.keys(row), values: Object.values(row) } satisfies Write,
      };
    },
  );
  const runs = groupBy(writes, ({ table, write }) => textOf([table.description.name, ...write.columns]));
  return [...runs.values()].map((run) => ({
    table: run[0]?.table as TargetTable,
    writes: run.map(({ write }) => write),
  }));
}

/** `refused` are each their key's last entry, in any table. The children's entries are left to be written again. */
export async function moveInPlace(attempt: Attempt, mapper: Mapper, refused: Entry[]): Promise<void> {
  const { tables, transaction, rejections } = attempt;
  const { table } = mapper;
  const having = (cause: DirtyCause) =>
    refused.filter((entry) => entry.write && rejections.get(entry)?.cause === cause);
  const own = (op: Write['op'], cause: DirtyCause) =>
    having(cause).filter((entry) => entry.mapper === mapper && entry.write?.op === op);
  const [deletes, inserts] = [own('delete', 'foreign-key'), own('upsert', 'unique')];
  if (deletes.length === 0 || inserts.length === 0) return;
  const sides = await mapAll(
    tables.linksOf(table).to,
    async (link) => ({
      columns: link.parentColumns,
      inserts: new Map(inserts.map((entry) => [textOf(referenceIn(entry.write as Write, link.parentColumns)), entry])),
      relinks: groupBy(await relinksOf(attempt, link, having('foreign-key')), ({ from }) => from),
    }),
    1,
  );
  const rows = await rowsByKey(transaction, table, keysOf(deletes), referredColumns(tables, table));
  for (const [at, old] of deletes.entries()) {
    // The new row is the one that the old row's children move to, or else the one that has what they refer to.
    const found = sides.map(({ columns, inserts, relinks }) => {
      const referred = textOf(valuesIn(rows[at] ?? {}, columns));
      const moving = relinks.get(referred) ?? [];
      return {
        moving,
        inserts,
        next: moving.map(({ to }) => inserts.get(textOf(to))).find(Boolean) ?? inserts.get(referred),
      };
    });
    const next = found.find((side) => side.next && rejections.has(side.next))?.next;
    if (!next) continue;
    const children = found.flatMap(({ moving, inserts }) =>
      moving.filter(({ to }) => inserts.get(textOf(to)) === next),
    );
    if (await transaction.move(table, old.keyValues as Value[], next.write as Write, marksOf(children))) continue;
    for (const entry of [old, next]) rejections.delete(entry);
  }
}
