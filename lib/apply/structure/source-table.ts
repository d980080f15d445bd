// What becomes of a table whose source is dropped, renamed, replaced or given another primary key.

import { followsTables, isDatabase, readsLog } from '../../model/definition/definition.ts';
import { SourceFailure } from '../../model/failures.ts';
import { isSameKey } from '../../model/schema/catalogue.ts';
import type { Departure, NameNotice } from '../../model/schema/structure.ts';
import { targetNameOf } from '../../model/shaping/column-rules.ts';
import { asWritten, isBag } from '../../model/shaping/planned-table.ts';
import type { TableDelta } from '../../model/state/deltas.ts';
import { drifted, missedChanges, REPLACED, UNSENT_WHILE_AWAY } from '../../model/state/gaps.ts';
import type { Table } from '../../model/state/table.ts';
import { sourceOf } from '../../store/credentials.ts';
import type { LaneSession } from '../lane/session.ts';
import { TableTrouble } from '../rows/trouble.ts';
import { followTable } from './moved-table.ts';
import { tellOfChange } from './schema-alerts.ts';

const KEPT = 'The target keeps its rows.';

/** Nothing can be read again, so the operator decides when it goes on, and the drift says what that costs. */
function withoutSource(what: string): TableDelta[] {
  const message = `${what} ${KEPT} Remove the table from the task, or make its target equal the source before you start it and dismiss its drift.`;
  return [
    { type: 'failed', failure: { level: 'table', origin: 'source', retry: false, message }, blocked: false },
    drifted(`${what} ${KEPT}`),
  ];
}

function aborting({ task }: LaneSession, notice: NameNotice): TableDelta[] {
  const hasSource = isDatabase(task.definition.source);
  if (notice.kind === 'replaced' || notice.kind === 'created')
    return hasSource ? missedChanges(REPLACED) : withoutSource("Another table has taken the source table's name.");
  const how = notice.kind === 'renamed' ? `renamed${notice.to ? ` to ${notice.to}` : ''}` : 'dropped';
  const what = `The source table was ${notice.kind === 'absent' ? 'dropped or renamed' : how}.`;
  if (!hasSource) return withoutSource(what);
  if (notice.kind === 'drop-table')
    return missedChanges(`${what} ${KEPT} Remove it from the task, or repair or resync it once another has its name.`);
  const message = `${what} ${KEPT} It goes on by itself if it gets its name back. Otherwise remove it from the task.`;
  return [{ type: 'lost-name', message }];
}

/** The table aborted when it lost its name, and has gone on since. Only a rename leaves open which table has it now. */
function isSettled({ task }: LaneSession, departure: Departure, arrival: NameNotice): boolean {
  if (departure.kind === 'drop-table' || !isDatabase(task.definition.source)) return true;
  return arrival.kind === 'replaced' && arrival.by !== undefined && arrival.by === departure.to;
}

export async function followName(session: LaneSession, table: Table, notice: NameNotice): Promise<TableDelta[]> {
  const { services, task } = session;
  const { planned, record } = table;
  const followed = followsTables(task.definition) ? await followTable(session, table, notice) : undefined;
  if (followed) return followed;
  const isArrival = notice.kind === 'replaced' || notice.kind === 'created';
  if (isArrival && record.departure) {
    const arrived = { type: 'departed', departure: undefined } as const;
    return isSettled(session, record.departure, notice) ? [arrived] : [arrived, ...aborting(session, notice)];
  }
  // CREATE TABLE IF NOT EXISTS is passed on though it made nothing.
  if (notice.kind === 'created') return [];
  if (notice.kind === 'absent') {
    // The notice has waited behind the table's changes.
    const catalogue = await (await sourceOf(services, task))?.catalogue?.([planned]);
    if (catalogue?.tables.has(planned.source)) return readsLog(task.definition) ? [] : [drifted(UNSENT_WHILE_AWAY)];
  }
  const change = { kind: isArrival ? 'replace-table' : 'drop-table' } as const;
  if (!record.departure) await tellOfChange(session, table, `timer ${record.timer}`, { change, result: 'aborted' });
  const isDeparture = notice.kind === 'drop-table' || notice.kind === 'renamed';
  return [...(isDeparture ? [{ type: 'departed', departure: notice } as const] : []), ...aborting(session, notice)];
}

/** In the target's names. */
export const writtenKey = ({ planned, record }: Table) =>
  (planned.key ?? planned.rowKey)?.map((name) => targetNameOf(planned, name)) ?? record.keyColumns;

/**
 * Fails unless rows can go on being written by the key that the task's last start found. The notice that told of the
 * new key then stays first among the table's held changes, and is judged again at each start.
 */
export async function demandKey(
  { services, task }: LaneSession,
  table: Table,
  old: string[] | undefined,
  next: string[],
): Promise<void> {
  const { planned } = table;
  const written = writtenKey(table);
  if (isBag(planned) || written.length === 0 || isSameKey(written, next)) return;
  const source = await sourceOf(services, task);
  const isOwnKey = planned.key !== undefined || (old !== undefined && !isSameKey(written, old));
  const inspection = isOwnKey ? await source?.inspect([asWritten(planned)]) : undefined;
  if (inspection && !inspection.tableProblems?.get(planned.source)?.length) return;
  const what = next.length > 0 ? `has the new primary key (${next.join(', ')})` : 'has lost its primary key';
  const remedy =
    next.length === 0
      ? 'Give it one, give the target the same, then start the task and resync the table.'
      : `Make that ${planned.key ? `the table's "key"` : `the primary key of ${planned.target}`}, then start the task.`;
  const message = `The source table ${what}, and its rows are written by (${written.join(', ')}), so one could overwrite another. ${remedy}`;
  // Without a source to ask, only the operator can know that the old key still tells rows apart.
  throw new TableTrouble([planned.id], new SourceFailure('table-missing', message), source === undefined);
}
