// The writer's share in following a table that its source has renamed or dropped.

import { readsLog } from '../../model/definition/definition.ts';
import { Overtaken, SourceFailure } from '../../model/failures.ts';
import type { NameNotice } from '../../model/schema/structure.ts';
import { isSetAside } from '../../model/schema/working-tables.ts';
import type { TableDelta } from '../../model/state/deltas.ts';
import type { Table } from '../../model/state/table.ts';
import { otherNameOf } from '../../model/state/table.ts';
import { identityOf } from '../../model/stored/keys.ts';
import { absencesOf } from '../../store/absences.ts';
import { sourceOf } from '../../store/credentials.ts';
import { leaveTask } from '../../store/dropped-tables.ts';
import { sendRetry } from '../../store/send.ts';
import type { LaneSession } from '../lane/session.ts';

const requestWatch = ({ services, task }: LaneSession) =>
  sendRetry(services, { type: 'watch', task: identityOf(task) });

/** Whether the source has renamed or dropped one of them, as far as it answers. The watch is then told. */
export async function isAnyAway(session: LaneSession, tables: Table[]): Promise<boolean> {
  const absences = await absencesOf(
    session.services,
    session.task,
    tables.map(({ planned }) => planned),
  ).catch((error) => (error instanceof SourceFailure ? undefined : Promise.reject(error)));
  if (absences?.size) await requestWatch(session);
  return Boolean(absences?.size);
}

/** For a task that follows renames and drops. Undefined if nothing shows what has become of the table. */
export async function followTable(
  session: LaneSession,
  table: Table,
  notice: NameNotice,
): Promise<TableDelta[] | undefined> {
  const { services, task } = session;
  const { planned, record } = table;
  const away = otherNameOf(table);
  if (notice.kind === 'absent') {
    // A producer gets until the next look to pass the statement on, since an aborted table would only hold it.
    if (!readsLog(task.definition) && !record.departure) return [{ type: 'departed', departure: { kind: 'renamed' } }];
    const found = away && (await (await sourceOf(services, task))?.catalogue?.([{ ...planned, source: away }]));
    return found && found.tables.size > 0 ? [] : undefined;
  }
  if (notice.kind === 'renamed') {
    if (!notice.to) return undefined;
    if (isSetAside(planned.source, notice.to)) return [];
    await sendRetry(services, { type: 'watch', task: identityOf(task) }, 1);
    return [{ type: 'departed', departure: notice }];
  }
  if (notice.kind === 'created' && !away) return [];
  // A producer tells so of a table that is renamed back, and has sent its changes under the other name meanwhile.
  if (notice.kind === 'replaced' && away && notice.by === away)
    return [{ type: 'departed', departure: undefined }, { type: 'refresh' }, { type: 'verify-due', isDue: true }];
  await leaveTask(services, task, table);
  await requestWatch(session);
  throw new Overtaken();
}
