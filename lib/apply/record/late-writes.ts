// Dirty rows are stored in batches, which take no condition. If a writer stands still for so long that another takes over its
// message and goes on, its batch can land on newer dirty rows. It then learns of that, and says so.

import { mapAll } from '../../general/concurrency.ts';
import { drifted, LATE_WRITE } from '../../model/state/gaps.ts';
import { tableIn } from '../../model/state/lane.ts';
import type { Table, TableRecord } from '../../model/state/table.ts';
import { loadLane } from '../../store/lanes.ts';
import { sendToTable } from '../../store/send.ts';
import type { LaneSession } from '../lane/session.ts';
import type { Settled } from '../rows/settle.ts';

/** Moves with every dirty row that comes or goes. */
const dirtyStateOf = ({ dirtySequence, counters }: TableRecord) => `${dirtySequence} ${counters.dirty}`;

/** For a writer that was overtaken after it had stored these tables' dirty rows. */
export async function confessLateWrites(
  session: LaneSession,
  stored: { table: Table; settled: Settled }[],
): Promise<void> {
  const { services, task, id, state } = session;
  const lane = await loadLane(services, task, id);
  const intentOf = ({ intent }: typeof state) => JSON.stringify(intent?.document);
  // Whoever finishes the same intent stores the same rows.
  if (intentOf(lane.state) === intentOf(state)) return;
  const doubtful = stored.filter(({ table: { planned, record }, settled: { summary, counts } }) => {
    const present = tableIn(lane, planned.id)?.record;
    const expected = `${summary.dirtySequence} ${record.counters.dirty + counts.dirty}`;
    return present && (lane.state.intent !== null || dirtyStateOf(present) !== expected);
  });
  await mapAll(doubtful, ({ table }) =>
    sendToTable(services, task, table.planned.id, { type: 'note', deltas: [drifted(LATE_WRITE)] }),
  );
}
