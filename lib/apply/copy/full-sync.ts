// The lane's part in a table's copy: it writes a short one and the pages that need its judgement, and lends out a long one.

import { setsRowsAside } from '../../model/definition/definition.ts';
import { isBag } from '../../model/shaping/planned-table.ts';
import { about } from '../../model/state/deltas.ts';
import type { Lane } from '../../model/state/lane.ts';
import type { KeyRange, RangeAdvance } from '../../model/state/ranges.ts';
import { advanced, isLong, rangeInHand } from '../../model/state/ranges.ts';
import { syncProgress } from '../../model/state/sync.ts';
import type { Table } from '../../model/state/table.ts';
import type { Source } from '../../ports/source.ts';
import type { TargetTransaction } from '../../ports/target.ts';
import { keyedAmong } from '../batch/prepare.ts';
import { appendToLog } from '../batch/write-log.ts';
import { writeRows } from '../batch/write-rows.ts';
import type { LaneSession } from '../lane/session.ts';
import { sourceFor } from '../lane/source.ts';
import { begin, databaseOf, fenceAround, openTables } from '../lane/target.ts';
import { storeOutcome } from '../record/outcome.ts';
import type { Mapper } from '../rows/mapping.ts';
import { onlyWritten } from '../rows/settle.ts';
import { copyBag } from './copy-bag.ts';
import { lendRanges } from './lend-ranges.ts';
import { mayLend, suitsCopiers } from './lendable.ts';
import { type WholePages, writeWholePages } from './whole-pages.ts';

/** After this long, progress is stored and the lane's other work gets its turn. */
const STEP_MS = 3000;
const PAGES_A_STATEMENT = 8;
/** Each page may be a subtransaction, and more than 64 of those slow all of a PostgreSQL server. */
const PAGES_A_STEP = 60;

export function pageWritten({ task }: Lane, table: Table, advance: RangeAdvance) {
  const { sync: number } = table.planned;
  const { dirtySequence } = table.record;
  return about(table, { type: 'page-written', number, run: task.runs, dirtySequence, ...advance });
}

async function writePage(session: LaneSession, source: Source, table: Table, range: KeyRange, readsAhead: boolean) {
  const { task, pagesAhead, now: acceptedAt } = session;
  const { planned } = table;
  const from = range.cursor;
  const page = await pagesAhead.take(`${planned.id} ${from}`, () => source.readPage(planned, from));
  const { shape, count, cursor: to } = page;
  if (to !== null && readsAhead) pagesAhead.start(`${planned.id} ${to}`, () => source.readPage(planned, to));
  const progress = pageWritten(session, table, { from, to, count });
  const changes = () => page.rows().map((values) => ({ op: 'insert' as const, shape, values }));
  if (count === 0) return session.save(progress);
  if (!setsRowsAside(task.definition)) return appendToLog(session, table, changes(), { acceptedAt, used: progress });
  await writeRows(session, { parts: [{ table, changes: changes() }], phase: 'full', progress });
}

/** In one transaction, so that the target does not rest between pages. It ends early if the copy turns out long. */
async function writeOwnPages(session: LaneSession, source: Source, table: Table, mapper: Mapper, from: string | null) {
  const { task, services, now: since } = session;
  const advance: RangeAdvance = { from, count: 0, since };
  const old = syncProgress(task, table);
  let pages = 0;
  const goesOn = (count: number) =>
    ++pages < PAGES_A_STEP &&
    session.now < since + STEP_MS &&
    !isLong(advanced(old, { ...advance, count }, session.now) ?? old);
  // Begun only once a page has come, since the target ends a transaction that is silent for long.
  let transaction: TargetTransaction | undefined;
  const write: WholePages['write'] = async (add) => {
    transaction ??= await begin(session, fenceAround(session, [table]));
    return add(transaction);
  };
  try {
    await writeWholePages(
      { source, mapper, newId: services.newId, mostPages: PAGES_A_STATEMENT, goesOn, write },
      advance,
    );
    if (advance.count > 0) {
      await session.fence();
      await transaction?.commit();
    }
  } finally {
    await transaction?.rollback();
  }
  const progress = pageWritten(session, table, advance);
  if (advance.count === 0) return session.save(progress);
  const keyed = keyedAmong([{ table, mapper }]);
  await storeOutcome(session, [onlyWritten(table, 'full', advance.count)], [...progress, ...keyed]);
}

/** Nothing unless the table's pages may be written whole. */
async function wholeMapperOf(session: LaneSession, table: Table): Promise<Mapper | undefined> {
  if (!mayLend(session.task, table)) return undefined;
  const mapper = (await openTables(session, [table])).mapperOf(table);
  return suitsCopiers(session.task, await databaseOf(session), mapper) ? mapper : undefined;
}

export async function copyPage(session: LaneSession, table: Table): Promise<void> {
  const { task } = session;
  const source = await sourceFor(session);
  if (isBag(table.planned)) return copyBag(session, source, table);
  const progress = syncProgress(task, table);
  const range = rangeInHand(task, table.planned.id, progress) as KeyRange;
  if (range.isRefused) return writePage(session, source, table, range, table.record.counters.dirty > 0);
  const mapper = await wholeMapperOf(session, table);
  if (!mapper) return writePage(session, source, table, range, true);
  // The first page tells how many rows make a page.
  if (range.cursor !== null && (progress.ranges.length > 1 || isLong(progress)))
    return lendRanges(session, source, table);
  return writeOwnPages(session, source, table, mapper, range.cursor);
}
