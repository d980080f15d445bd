// From PostgreSQL to PostgreSQL, pages that the target takes whole are never decoded. Each is a transaction of its own,
// and the next begins while one is under way, so that the target does not rest between them.

import { relationsOf } from '../../model/relations/relations.ts';
import { firesTriggers } from '../../model/schema/target-table.ts';
import { isRefreshing } from '../../model/state/sync.ts';
import type { Table } from '../../model/state/table.ts';
import { areSameBytes, matchColumn } from '../../model/values/column.ts';
import type { Source, UnreadPage } from '../../ports/source.ts';
import type { LaneSession } from '../lane/session.ts';
import { fenceAround, openTables, repeatably } from '../lane/target.ts';
import type { Mapper } from '../rows/mapping.ts';

/** After this long, progress is stored and the lane's other work gets its turn. */
const STEP_MS = 3000;

export type Copied = Pick<UnreadPage, 'count' | 'cursor'>;

function takesBinary(mapper: Mapper, { shape, verbatim }: UnreadPage): boolean {
  const { columns } = mapper.table.description;
  return shape.columns.every((name, at) => {
    const [to, from] = [matchColumn(columns, mapper.nameOf(name))?.type, verbatim?.types[at]];
    return to && from && areSameBytes(to, from);
  });
}

export function mayCopyVerbatim({ task }: LaneSession, table: Table, mapper: Mapper): boolean {
  const { refersAhead, asReplica } = relationsOf(task, table.planned.id);
  // With dirty rows standing, each key must be looked for among them. Refreshed rows are not new.
  if (table.record.counters.dirty > 0 || (refersAhead && !asReplica) || isRefreshing(table)) return false;
  // These pages have no intent. After a crash they are written again, and a trigger would fire twice.
  return !firesTriggers(mapper.table.description, asReplica);
}

/** Answers how far it came, or nothing if the first page must be judged row by row. */
export async function copyVerbatim(
  session: LaneSession,
  source: Source,
  table: Table,
  first: UnreadPage,
): Promise<Copied | undefined> {
  const { planned } = table;
  if (!first.verbatim) return undefined;
  const mapper = (await openTables(session, [table])).mapperOf(table);
  if (!mayCopyVerbatim(session, table, mapper)) return undefined;

  async function copy({ shape, verbatim, count, cursor }: UnreadPage, isShared = true): Promise<Copied | undefined> {
    const columns = mapper.verbatimColumns(shape);
    if (!verbatim || !columns) return undefined;
    if (count === 0) return { count, cursor };
    return repeatably(session, { ...fenceAround(session, [table]), isShared }, async (transaction) =>
      (await transaction.copyNew?.(mapper.table, columns, verbatim)) ? { count, cursor } : undefined,
    );
  }

  const endsAt = session.now + STEP_MS;
  // The first page goes alone, and so waits for any that a stalled writer has yet to commit.
  if (!(await copy(first, false))) return undefined;
  const copies: Promise<Copied | undefined>[] = [Promise.resolve(first)];
  const read = (takesBinary(mapper, first) && source.readBinaryPage) || source.readPage;
  for (let { cursor } = first; cursor !== null && session.now < endsAt; ) {
    // The next step meets the same failure first, and reports it.
    const page: UnreadPage | undefined = await read(planned, cursor).catch(() => undefined);
    if (!page || !(await (copies.at(-2) ?? copies[0]))) break;
    copies.push(copy(page).catch(() => undefined));
    cursor = page.cursor;
  }

  let total: Copied | undefined;
  for (const copied of await Promise.all(copies)) {
    if (!copied) break;
    total = { count: (total?.count ?? 0) + copied.count, cursor: copied.cursor };
  }
  return total;
}
