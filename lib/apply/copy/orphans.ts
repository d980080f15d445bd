// Finds the rows that a copy has left without their parents, once it has caught up.

import { chunks } from '../../general/collections.ts';
import { TargetFailure } from '../../model/failures.ts';
import type { Lane } from '../../model/state/lane.ts';
import { familyIn, idsOf } from '../../model/state/lane.ts';
import { isUnjudged } from '../../model/state/sync.ts';
import type { Table } from '../../model/state/table.ts';
import type { Link, OpenTables } from '../lane/open-tables.ts';
import type { LaneSession } from '../lane/session.ts';
import type { CommittedRows } from '../lane/target.ts';
import { inTransaction } from '../lane/target.ts';
import type { Mapper } from '../rows/mapping.ts';
import type { Row } from '../rows/row.ts';
import { rowFrom, valuesIn } from '../rows/row.ts';
import { blaming } from '../rows/trouble.ts';

/** The most that a step begins with. The rows below them all go along. */
const ORPHANS_A_STEP = 20_000;
/** A transaction keeps its locks on every table that it has read. */
const KEYS_A_TRANSACTION = 50;

export interface Orphan {
  mapper: Mapper;
  link: Link;
  row: Row;
}

const storedColumns = ({ table }: Mapper) => table.description.columns.map(({ name }) => name);

const isOwn = ({ table, member }: Mapper, row: Row) =>
  member.every((name, at) => row[table.keyColumns[at] as string] === name);

/** The keys that are judged again from now on: each is from or to one of `ending`, and no other copy is under way. */
function linksToJudge(lane: Lane, tables: OpenTables, ending: Table[]): Omit<Orphan, 'row'>[] {
  const ids = new Set(idsOf(ending));
  const isEnding = ({ planned }: Table) => ids.has(planned.id);
  return lane.tables
    .filter((table) => tables.has(table))
    .flatMap((table) => {
      const mapper = tables.mapperOf(table);
      const isDue = ({ parent }: Link) => {
        const sides = [table, ...parent.members];
        return sides.some(isEnding) && sides.every((one) => isEnding(one) || !isUnjudged(one));
      };
      return tables
        .linksOf(mapper.table)
        .from.filter(isDue)
        .map((link) => ({ mapper, link }));
    });
}

/** Answers those of the first key that has any. */
export async function findOrphans(session: LaneSession, tables: OpenTables, ending: Table[]): Promise<Orphan[]> {
  for (const some of chunks(linksToJudge(session, tables, ending), KEYS_A_TRANSACTION)) {
    const orphans = await inTransaction(session, undefined, async (transaction) => {
      for (const { mapper, link } of some) {
        const columns = storedColumns(mapper);
        const search = { by: link.columns, to: link.parentColumns, columns, under: link.key, limit: ORPHANS_A_STEP };
        const family = idsOf(familyIn(session, mapper));
        const found = await blaming(
          idsOf(ending).filter((id) => family.includes(id)),
          () => transaction.findOrphans(mapper.table, link.parent.rows(), search),
        );
        const rows = found.map((cells) => rowFrom(columns, cells)).filter((row) => isOwn(mapper, row));
        if (rows.length > 0) return rows.map((row) => ({ mapper, link, row }));
      }
      return [];
    });
    if (orphans.length > 0) return orphans;
  }
  return [];
}

/** Adds the rows that refer to these, through any chain, each after its parent. */
export async function withDescendants(tables: OpenTables, finder: CommittedRows, orphans: Orphan[]): Promise<Orphan[]> {
  const nameOf = ({ mapper, row }: Orphan) => `${mapper.planned.id} ${JSON.stringify(row)}`;
  const seen = new Set(orphans.map(nameOf));
  const levels = [orphans];
  for (const level of levels) {
    const { mapper: parent } = level[0] as Orphan;
    for (const link of tables.linksOf(parent.table).to) {
      const values = level.map(({ row }) => valuesIn(row, link.parentColumns)).filter((own) => !own.includes(null));
      const lookup = { by: link.columns, values, under: link.key };
      if (
        link.child.members.length === 0 &&
        (await finder.find(link.child.rows(), { ...lookup, columns: [] })).flat().length > 0
      )
        throw new TargetFailure(
          'unavailable',
          `Rows of ${link.parent.name} lack their parents, and cannot be set aside while rows of ${link.child.name} refer to them.`,
        );
      for (const mapper of link.child.members.map((table) => tables.mapperOf(table))) {
        const columns = storedColumns(mapper);
        const found = (await finder.find(mapper.table, { ...lookup, columns }))
          .flat()
          .map((cells) => ({ mapper, link, row: rowFrom(columns, cells) }));
        const below = found.filter((one) => isOwn(mapper, one.row) && !seen.has(nameOf(one)));
        for (const one of below) seen.add(nameOf(one));
        if (below.length > 0) levels.push(below);
      }
    }
  }
  return levels.flat();
}
