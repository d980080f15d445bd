// The next step of a lane's full syncs.

import type { Lane } from './lane.ts';
import { rangeInHand } from './ranges.ts';
import { needsSync, syncProgress } from './sync.ts';
import type { Table } from './table.ts';
import { mayWrite, syncBlockersOf } from './waiting.ts';

export function stepForSync(lane: Lane): { kind: 'empty' | 'copy'; tables: Table[] } | undefined {
  const { task } = lane;
  const ready = lane.tables.filter(
    (table) => needsSync(table) && mayWrite(task, table) && syncBlockersOf(lane, table).length === 0,
  );
  const toEmpty = ready.filter((table) => syncProgress(task, table).stage === 'empty');
  if (toEmpty.length > 0) return { kind: 'empty', tables: toEmpty };
  const toCopy = ready.filter((table) => {
    const progress = syncProgress(task, table);
    return progress.stage === 'done' || rangeInHand(task, table.planned.id, progress);
  });
  return toCopy.length > 0 ? { kind: 'copy', tables: toCopy } : undefined;
}
