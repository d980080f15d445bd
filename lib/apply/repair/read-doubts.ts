// Reads the rows in doubt from the source. Those that differ are watched until their table has passed a watermark from
// after this read.

import { getOrMake, groupBy } from '../../general/collections.ts';
import { mapAll } from '../../general/concurrency.ts';
import { readsLog } from '../../model/definition/definition.ts';
import { SourceFailure } from '../../model/failures.ts';
import { isBag } from '../../model/shaping/planned-table.ts';
import type { Delta } from '../../model/state/deltas.ts';
import { about, effected, logged } from '../../model/state/deltas.ts';
import type { Age, Doubts, Reading, RowQuery } from '../../model/state/doubts.ts';
import { DOUBTS_WATCH, isAhead, olderOf, SETTLING } from '../../model/state/doubts.ts';
import { purged } from '../../model/state/effects.ts';
import type { WatchedKeys } from '../../model/state/key-watch.ts';
import { idsOf } from '../../model/state/lane.ts';
import type { RepairRequest } from '../../model/state/repair.ts';
import type { Table } from '../../model/state/table.ts';
import { tablePrefix } from '../../model/state/table.ts';
import { standstillsIn } from '../../model/state/waiting.ts';
import type { Source } from '../../ports/source.ts';
import { stow } from '../../store/documents.ts';
import { shapedSource } from '../../store/shaped-source.ts';
import { requestWatermark } from '../../store/watermarks.ts';
import type { SourceNode } from '../cascades/source-keys.ts';
import { SourceKeys } from '../cascades/source-keys.ts';
import { DoubtNotes, readNotes } from '../lane/doubt-notes.ts';
import type { LaneSession } from '../lane/session.ts';
import { afterSettling } from '../lane/settling.ts';
import { committedRows, openTables } from '../lane/target.ts';
import { blaming, TableTrouble } from '../rows/trouble.ts';
import { Comparison } from './comparison.ts';

/** Further notes wait for the next reading. */
const VALUES_A_READING = 50_000;

/** Nothing says which of its rows are wrong, so it is copied again. */
async function recopy(session: LaneSession, table: Table): Promise<Delta[]> {
  const { blobs } = await readNotes(session, table.record.doubts as Doubts);
  return [
    ...about(
      table,
      { type: 'doubts', doubts: undefined },
      { type: 'refresh' },
      logged('INFO', 'Refreshing the rows. A cascade may have missed some'),
    ),
    ...effected(...purged({ blobs })),
  ];
}

async function beginReading(
  session: LaneSession,
  { node: { table, mapper }, differing, ids, names }: Comparison,
  common: Age & Pick<Reading, 'id' | 'watermark'>,
): Promise<Delta[]> {
  const { services, task } = session;
  const stowed = (name: string, document: unknown) =>
    stow(services, document, `${tablePrefix(task, table.planned.id)}doubts/${common.id}-${name}`, 1024);
  const rows = differing.toSorted((a, b) => Number(b.kind === 'extra') - Number(a.kind === 'extra'));
  const request = await stowed('rows', { keyColumns: mapper.keyColumns, rows } satisfies RepairRequest);
  const keys = await stowed('keys', { ids, columns: [] } satisfies WatchedKeys);
  return [
    ...about(
      table,
      { type: 'watch-begun', watch: { ...DOUBTS_WATCH, until: Number.MAX_SAFE_INTEGER, keys } },
      {
        type: 'reading',
        reading: { ...common, request, done: 0, names: await stowed('names', [...names]) },
      },
    ),
    ...(common.watermark === SETTLING ? afterSettling(session, table, common.id) : []),
  ];
}

const refreshBlind = ({ isBlind, node }: Comparison): Delta[] =>
  isBlind
    ? about(
        node.table,
        { type: 'refresh' },
        { type: 'verify-due', isDue: true },
        logged('INFO', 'Refreshing the rows. A cascade may have missed some, and its column has been dropped'),
      )
    : [];

async function readNow(session: LaneSession, due: Table[]): Promise<void> {
  const { services, task } = session;
  const bags = due.filter(({ planned }) => isBag(planned));
  if (bags.length > 0) return session.save((await mapAll(bags, (table) => recopy(session, table))).flat());
  const tables = await openTables(session, due);
  const source = (await shapedSource(services, task)) as Source;
  const keys = new SourceKeys(session, tables, await committedRows(session), source);
  for (const table of session.tables.filter((one) => tables.has(one))) keys.nodeOf(table);
  const age = due
    .map(({ record }): Age => record.doubts as Doubts)
    .reduce((one, other) => olderOf(one, other), due[0]?.record.doubts as Age);
  const [notes, comparisons] = [new DoubtNotes(session, age), new Map<SourceNode, Comparison>()];
  const comparisonOf = (node: SourceNode) =>
    getOrMake(comparisons, node, () => new Comparison(session, source, keys, node));

  const queue: [SourceNode, RowQuery | 'orphans'][] = [];
  const [left, blobs] = [new Map<Table, Doubts | undefined>(), [] as string[]];
  for (const table of due) {
    const doubts = table.record.doubts as Doubts;
    const { read, rest, blobs: own } = await readNotes(session, doubts, VALUES_A_READING);
    const node = keys.nodeOf(table);
    for (const alike of groupBy(
      read.flatMap(({ queries }) => queries),
      ({ by }) => `${by}`,
    ).values())
      queue.push([node, { by: alike[0]?.by as string[], values: alike.flatMap(({ values }) => values) }]);
    if (read.some(({ includesOrphans }) => includesOrphans)) queue.push([node, 'orphans']);
    left.set(table, rest && { ...doubts, notes: rest, isFirm: true });
    blobs.push(...own);
  }
  const { isStuck } = standstillsIn(session);
  for (const [node, query] of queue) {
    const { table } = node;
    if (query !== 'orphans' && (isStuck(table) || isAhead(table) || table.record.reading)) {
      for (const values of query.values) notes.doubt(table.planned.id, query.by, values, true);
      continue;
    }
    const comparison = comparisonOf(node);
    const compare = async () =>
      comparison.compare(await (query === 'orphans' ? comparison.keysOfOrphans() : comparison.keysFor(query)));
    queue.push(...(await blaming([table.planned.id], compare)));
  }

  const differing = [...comparisons.values()].filter((one) => one.differing.length > 0);
  // What was doubted only because of these rows cannot be cleared by a reading that it is no part of.
  for (const table of differing.length > 0 ? session.tables.filter((one) => !left.has(one)) : [])
    if (table.record.doubts) left.set(table, { ...table.record.doubts, isFirm: true });
  // Pushed changes put all that they reach in doubt anew, so rows that are right now need no watching.
  const watched = readsLog(task.definition) ? [...comparisons.values()] : differing;
  const ids = watched.map(({ node }) => node.table.planned.id);
  const watermark = readsLog(task.definition) ? await requestWatermark(services, task, ids) : SETTLING;
  const common = { ...olderOf(age), id: services.newId(), watermark };
  await session.save([
    ...[...left].flatMap(([table, doubts]) => about(table, { type: 'doubts', doubts })),
    ...(await notes.deltas((table) => (left.has(table) ? left.get(table) : table.record.doubts))),
    ...(await mapAll(watched, (one) => beginReading(session, one, common))).flat(),
    ...[...comparisons.values()].flatMap(refreshBlind),
    ...effected(...purged({ blobs })),
  ]);
}

/** If the source has renamed or dropped a column since, the doubts wait until their tables have come that far. */
export async function readDoubts(session: LaneSession, due: Table[]): Promise<void> {
  try {
    await readNow(session, due);
  } catch (thrown) {
    const error = thrown instanceof TableTrouble ? thrown.error : thrown;
    if (!(error instanceof SourceFailure && error.kind === 'altered')) throw thrown;
    const watermark = await requestWatermark(session.services, session.task, idsOf(due));
    await session.save(due.flatMap((table) => about(table, { type: 'ahead', watermark })));
  }
}
