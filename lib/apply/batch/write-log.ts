// Writing to a target that is only appended to.

import type { Change } from '../../model/changes/change.ts';
import { isRowChange } from '../../model/changes/change.ts';
import { Overtaken } from '../../model/failures.ts';
import type { Delta } from '../../model/state/deltas.ts';
import { about } from '../../model/state/deltas.ts';
import type { Table } from '../../model/state/table.ts';
import { sortable } from '../../model/stored/keys.ts';
import type { Image } from '../../model/values/image.ts';
import type { LogEntry } from '../../ports/target.ts';
import { targetOf } from '../../store/credentials.ts';
import type { LaneSession } from '../lane/session.ts';
import { storeOutcome } from '../record/outcome.ts';
import { onlyWritten } from '../rows/settle.ts';

export async function appendToLog(
  session: LaneSession,
  table: Table,
  changes: Change[],
  { acceptedAt, used, counted = changes.length }: { acceptedAt: number; used: Delta[]; counted?: number },
): Promise<void> {
  const { planned, record } = table;
  const target = await targetOf(session.services, session.task);
  // The task has been given another kind of target since this run read it.
  if (target.kind !== 'log') throw new Overtaken();

  const rowOf = ({ shape, values }: Image) =>
    Object.fromEntries(shape.columns.map((name, at) => [name, values[at] ?? null]));
  const entries = changes.map((change): LogEntry => {
    if (!isRowChange(change)) return { op: 'truncate', row: {} };
    return {
      op: change.op,
      row: rowOf(change),
      before: change.before && rowOf(change.before),
      unchanged: change.shape.unchanged,
    };
  });
  // The file is named by its place in the table's order, so writing it again after a crash replaces it.
  const order = record.batches + 1;
  await session.fence();
  await target.publish(planned.target, {
    name: `${planned.id}-${sortable(order, 12)}`,
    source: planned.source,
    acceptedAt,
    order,
    entries,
  });
  await storeOutcome(
    session,
    [onlyWritten(table, 'incremental', counted)],
    [...used, ...about(table, { type: 'filed' })],
  );
}
