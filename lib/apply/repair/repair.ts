// Mends the differences that a verify has confirmed, as a job of their tables.

import type { RowChange } from '../../model/changes/change.ts';
import type { Delta } from '../../model/state/deltas.ts';
import { about } from '../../model/state/deltas.ts';
import { nameOfJob, newJob } from '../../model/state/jobs.ts';
import { watchNamed } from '../../model/state/key-watch.ts';
import { tableIn } from '../../model/state/lane.ts';
import type { Repair, RepairCommand } from '../../model/state/repair.ts';
import type { Table } from '../../model/state/table.ts';
import { jobOf } from '../../model/state/table.ts';
import type { Stowed } from '../../model/stored/stored.ts';
import type { DirtyCause } from '../../model/values/rejection.ts';
import { writeRows } from '../batch/write-rows.ts';
import type { LaneSession } from '../lane/session.ts';
import { mendAll, nextShares, partsOf } from './present-rows.ts';

export function beginRepair(session: LaneSession, { requests, watch, insists }: RepairCommand): Delta[] {
  return requests.flatMap(({ table: id, request, total }) => {
    const table = tableIn(session, id);
    const known = table && watchNamed(table.record, watch);
    if (!table || !known || known.repair) return [];
    const job = { ...newJob({ kind: 'repair', upTo: 0 }), repair: { watch, insists }, rows: request, total };
    return about(table, { type: 'job-added', job });
  });
}

/** The source has no such row, so it set off no foreign-key action there. */
const withoutActions = (change: RowChange): RowChange =>
  change.op === 'delete' ? { ...change, skipsActions: true } : change;

export async function stepRepair(session: LaneSession, tables: Table[]): Promise<void> {
  const job = jobOf(tables[0] as Table);
  const [name, { watch, insists }] = [nameOfJob(job), job.repair as Repair];
  const shares = await nextShares(
    session,
    tables.map((table) => ({ table, request: jobOf(table).rows as Stowed, done: jobOf(table).done })),
  );
  const progress = shares.flatMap(({ table, rows }) =>
    about(table, { type: 'job-advanced', name, counts: { done: rows.length } }),
  );
  const mended = await mendAll(session, shares, watch);
  const parts = partsOf(mended.map((one) => ({ ...one, changes: one.changes.map(withoutActions) })));
  if (parts.length === 0) return session.save(progress);
  const givesUp: DirtyCause[] = insists ? ['missing-row'] : ['missing-row', 'foreign-key', 'unique'];
  await writeRows(session, { parts, phase: 'retry', job: name, progress, givesUp });
}
