// What a bag's removals have to do with its dirty rows and its drift.

import { groupBy } from '../../general/collections.ts';
import { mapAll } from '../../general/concurrency.ts';
import type { RowChange } from '../../model/changes/change.ts';
import { MISSED_ROW } from '../../model/definition/bags.ts';
import { readsLog } from '../../model/definition/definition.ts';
import type { Delta } from '../../model/state/deltas.ts';
import { about } from '../../model/state/deltas.ts';
import { drifted } from '../../model/state/gaps.ts';
import type { Lane } from '../../model/state/lane.ts';
import type { Table } from '../../model/state/table.ts';
import { openIndex } from '../../store/dirty-index.ts';
import { dirtyCopiesOf, markOf } from '../../store/dirty-rows.ts';
import type { LaneSession } from '../lane/session.ts';
import type { BagEntry } from '../rows/bag-entries.ts';
import { isBagEntry } from '../rows/bag-entries.ts';
import type { Entry } from '../rows/entries.ts';

/** A removal takes a dirty copy of its row first. Otherwise a retry would bring back what the source has deleted. */
export async function cancelDirty({ services, task }: LaneSession, { record }: Table, entries: Entry[]): Promise<void> {
  if (record.counters.dirty === 0) return;
  const mayBeDirty = await openIndex(services, record.index);
  const removals = entries
    .filter(isBagEntry)
    .filter(({ change, bag }) => change.op === 'delete' && !bag.isCancelled && mayBeDirty(bag.row));
  await mapAll(
    groupBy(removals, ({ bag }) => bag.row),
    async ([row, own]) => {
      for (const [at, item] of (await dirtyCopiesOf(services, task, record, row, own.length)).entries()) {
        const entry = own[at] as BagEntry;
        entry.bag.isCancelled = true;
        (entry.bag.replacedBy ?? entry).replaces = [markOf(item)];
      }
    },
  );
}

/** A copied table has every row that its log removes, but for those that were ignored or that a doubtful cascade took. */
export function driftOfMissed(lane: Lane, { table, entries }: { table: Table; entries: Entry[] }): Delta[] {
  const { syncedFor, counters, drift, doubts } = table.record;
  const isMissed = ({ bag, given }: Entry) => bag?.removed === null && !(given as RowChange).isCascaded;
  if (!entries[0]?.bag || !entries.some(isMissed)) return [];
  const isComplete = readsLog(lane.task.definition) && syncedFor > 0 && counters.ignored === 0 && !doubts;
  return isComplete && drift === null ? about(table, drifted(MISSED_ROW)) : [];
}
