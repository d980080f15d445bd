// A bag's full sync: one snapshot of its source, read in one step.

import type { RowChange } from '../../model/changes/change.ts';
import { MISSED_ROW, MOST_COPY_SECONDS, tooLargeToCopy, tooSlowToCopy } from '../../model/definition/bags.ts';
import { setsRowsAside } from '../../model/definition/definition.ts';
import { SourceFailure } from '../../model/failures.ts';
import { about } from '../../model/state/deltas.ts';
import { tableIn } from '../../model/state/lane.ts';
import type { SyncProgress } from '../../model/state/sync.ts';
import { isRefreshing, syncProgress } from '../../model/state/sync.ts';
import type { Table } from '../../model/state/table.ts';
import type { Source } from '../../ports/source.ts';
import { appendToLog } from '../batch/write-log.ts';
import { writeRows } from '../batch/write-rows.ts';
import type { LaneSession } from '../lane/session.ts';
import { emptyTargets } from '../lane/target.ts';

export function demandCopyable({ planned }: Table, estimated: number): void {
  const problem = tooLargeToCopy(planned.source, estimated);
  if (problem) throw new SourceFailure('table-missing', problem);
}

/** An earlier copy's rows are of another snapshot. Answers false if it must be called again. */
async function startOver(session: LaneSession, table: Table): Promise<boolean> {
  const used = about(table, { type: 'emptied' }, ...(isRefreshing(table) ? [] : [{ type: 'counts-reset' } as const]));
  if (!setsRowsAside(session.task.definition)) {
    await appendToLog(session, table, [{ op: 'truncate' }], { acceptedAt: session.now, used, counted: 0 });
    return true;
  }
  // A writer that stands still amid the earlier copy would go on with its next page, if this one died after the commit.
  await session.save(about(table, { type: 'sync', progress: syncProgress(session.task, table) }));
  if (!(await emptyTargets(session, [table]))) return false;
  await session.save(used);
  return true;
}

/** It does not stop at the threshold, since it would meet the same rows at each new start. */
export async function copyBag(session: LaneSession, source: Source, given: Table): Promise<void> {
  const { planned } = given;
  const table = () => tableIn(session, planned.id) as Table;
  const old = syncProgress(session.task, given);
  if (isRefreshing(given)) demandCopyable(given, await source.estimateRows(planned));
  // The service's clock can be moved, which takes nothing from the function's time.
  const deadline = performance.now() + MOST_COPY_SECONDS * 1000;
  let [copied, isEmpty] = [0, old.copied === 0 && !isRefreshing(given)];
  const progressed = (fields: Partial<SyncProgress> = {}) =>
    about(given, { type: 'sync', progress: { ...old, run: session.task.runs, copied, ...fields } });
  // Only once the source has answered, so that a failure there leaves the target as it is.
  async function empty(): Promise<void> {
    while (!isEmpty) isEmpty = await startOver(session, table());
  }

  const snapshot = await source.readSnapshot?.(planned, async (shape, rows) => {
    if (performance.now() > deadline) throw new SourceFailure('table-missing', tooSlowToCopy(planned.source));
    await empty();
    if (rows.length === 0) return;
    copied += rows.length;
    const changes = rows.map((values): RowChange => ({ op: 'insert', shape, values }));
    const [acceptedAt, progress] = [session.now, progressed()];
    if (!setsRowsAside(session.task.definition))
      return appendToLog(session, table(), changes, { acceptedAt, used: progress });
    const parts = [{ table: table(), changes }];
    await writeRows(session, { parts, phase: 'full', progress });
  });
  if (snapshot === undefined)
    throw new SourceFailure('network', `${planned.source} was too busy for a snapshot to be taken`);
  await empty();
  const isMended = table().record.drift === MISSED_ROW;
  await session.save([
    ...progressed({ stage: 'done', snapshot }),
    ...(isMended ? about(given, { type: 'dismissed' }) : []),
  ]);
}
