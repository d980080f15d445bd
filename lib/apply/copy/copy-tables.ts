// Chooses what a step of a lane's copy does.

import { setsRowsAside } from '../../model/definition/definition.ts';
import { relationsOf } from '../../model/relations/relations.ts';
import { isBag } from '../../model/shaping/planned-table.ts';
import type { TableDelta } from '../../model/state/deltas.ts';
import { about } from '../../model/state/deltas.ts';
import type { Lane } from '../../model/state/lane.ts';
import { idsOf, isSharedLane } from '../../model/state/lane.ts';
import { isRefreshing, needsSync, syncProgress } from '../../model/state/sync.ts';
import type { Table } from '../../model/state/table.ts';
import { mayWrite, syncBlockersOf } from '../../model/state/waiting.ts';
import { requestWatermark } from '../../store/watermarks.ts';
import type { LaneSession } from '../lane/session.ts';
import { fenceAround, inTransaction } from '../lane/target.ts';
import { blaming } from '../rows/trouble.ts';
import { doubtSeededRows } from '../upgrade/seeded-rows.ts';
import { copyFirstPages } from './first-pages.ts';
import { copyPage } from './full-sync.ts';

/** What a page holds. */
const SMALL_ROWS = 20_000;
/** A transaction holds locks for each of its tables, and a server has room for some thousands. */
const TABLES_A_STEP = 250;

function isSmallAndUnread({ task }: Lane, table: Table): boolean {
  if (!needsSync(table) || isRefreshing(table) || isBag(table.planned) || !mayWrite(task, table)) return false;
  const { stage, ranges, copied, estimated } = syncProgress(task, table);
  return stage === 'copy' && ranges[0]?.cursor === null && copied === 0 && estimated <= SMALL_ROWS;
}

/** Parents first. As a replica, a child goes in its parent's step, or a chain of 1,000 tables would take 1,000 steps. */
function smallTablesIn(lane: Lane): Table[] {
  const chosen = new Set<Table>();
  for (const table of setsRowsAside(lane.task.definition) ? lane.tables : []) {
    if (chosen.size === TABLES_A_STEP) break;
    const { asReplica } = relationsOf(lane.task, table.planned.id);
    if (isSmallAndUnread(lane, table) && syncBlockersOf(lane, table).every((parent) => asReplica && chosen.has(parent)))
      chosen.add(table);
  }
  return [...chosen];
}

/** One watermark serves all. A target that is only appended to judges no rows, and so has nothing to catch up with. */
async function afterLastPages(session: LaneSession, tables: Table[]): Promise<void> {
  const { services, task } = session;
  if (await doubtSeededRows(session, tables)) return;
  // A second copier of some range may stand still before its commit, and would bring back a row after its delete.
  for (const table of tables.filter(({ record }) => record.copierSlots))
    await blaming([table.planned.id], () => inTransaction(session, fenceAround(session, [table]), async () => {}));
  const deltas: TableDelta[] = setsRowsAside(task.definition)
    ? [{ type: 'copied', watermark: await requestWatermark(services, task, idsOf(tables)) }]
    : [{ type: 'copied' }, { type: 'caught-up' }];
  await session.save(tables.flatMap((table) => about(table, ...deltas, { type: 'wrote' })));
}

/** The tables are those that are ready to be copied, parents first. */
export async function copyTables(session: LaneSession, tables: Table[]): Promise<void> {
  const done = tables.filter((table) => syncProgress(session.task, table).stage === 'done');
  if (done.length > 0) return afterLastPages(session, done);
  const small = smallTablesIn(session);
  if (small.length > (isSharedLane(session) ? 0 : 1) && (await copyFirstPages(session, small))) return;
  return copyPage(session, tables[0] as Table);
}
