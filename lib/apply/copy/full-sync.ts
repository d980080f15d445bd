// The lane's part in a table's copy: it writes the first page and those that need its judgement, and lends out the rest.

import { setsRowsAside } from '../../model/definition/definition.ts';
import { isBag } from '../../model/shaping/planned-table.ts';
import { about } from '../../model/state/deltas.ts';
import type { Lane } from '../../model/state/lane.ts';
import type { KeyRange } from '../../model/state/ranges.ts';
import { rangeInHand } from '../../model/state/ranges.ts';
import { syncProgress } from '../../model/state/sync.ts';
import type { Table } from '../../model/state/table.ts';
import type { Source, UnreadPage } from '../../ports/source.ts';
import { appendToLog } from '../batch/write-log.ts';
import { writeRows } from '../batch/write-rows.ts';
import type { LaneSession } from '../lane/session.ts';
import { sourceFor } from '../lane/source.ts';
import { databaseOf, openTables } from '../lane/target.ts';
import { copyBag } from './copy-bag.ts';
import { lendRanges } from './lend-ranges.ts';
import { mayLend, suitsCopiers } from './lendable.ts';

/** `from` is the cursor that the page was read by. */
export function pageWritten({ task }: Lane, table: Table, from: string | null, { cursor: to, count }: UnreadPage) {
  const { sync: number } = table.planned;
  const { dirtySequence } = table.record;
  return about(table, { type: 'page-written', number, run: task.runs, dirtySequence, from, to, count });
}

async function writePage(session: LaneSession, source: Source, table: Table, range: KeyRange, readsAhead: boolean) {
  const { task, pagesAhead, now: acceptedAt } = session;
  const { planned } = table;
  const from = range.cursor;
  const page = await pagesAhead.take(`${planned.id} ${from}`, () => source.readPage(planned, from));
  const { shape, count, cursor: to } = page;
  if (to !== null && readsAhead) pagesAhead.start(`${planned.id} ${to}`, () => source.readPage(planned, to));
  const progress = pageWritten(session, table, from, page);
  const changes = () => page.rows().map((values) => ({ op: 'insert' as const, shape, values }));
  if (count === 0) return session.save(progress);
  if (!setsRowsAside(task.definition)) return appendToLog(session, table, changes(), { acceptedAt, used: progress });
  await writeRows(session, { parts: [{ table, changes: changes() }], phase: 'full', progress, expectsOrphans: true });
}

async function isLendable(session: LaneSession, table: Table): Promise<boolean> {
  if (!mayLend(session.task, table)) return false;
  const mapper = (await openTables(session, [table])).mapperOf(table);
  return suitsCopiers(session.task, await databaseOf(session), mapper);
}

export async function copyPage(session: LaneSession, table: Table): Promise<void> {
  const { task } = session;
  const source = await sourceFor(session);
  if (isBag(table.planned)) return copyBag(session, source, table);
  const range = rangeInHand(task, table.planned.id, syncProgress(task, table)) as KeyRange;
  // The first page finds the table's key and any new columns, and tells how many rows make a page.
  if (range.cursor === null) return writePage(session, source, table, range, false);
  if (range.isRefused) return writePage(session, source, table, range, table.record.counters.dirty > 0);
  if (await isLendable(session, table)) return lendRanges(session, source, table);
  return writePage(session, source, table, range, true);
}
