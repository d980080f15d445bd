import { SourceFailure } from '../../model/failures.ts';
import { idsOf, isSharedLane } from '../../model/state/lane.ts';
import type { Table } from '../../model/state/table.ts';
import type { Source } from '../../ports/source.ts';
import { shapedSource } from '../../store/shaped-source.ts';
import { TableTrouble } from '../rows/trouble.ts';
import type { LaneSession } from './session.ts';

/** For a step that only a task with a database source takes. */
export async function sourceFor({ services, task }: LaneSession): Promise<Source> {
  return (await shapedSource(services, task)) as Source;
}

/** Fewer than a pool has connections. */
export const READS_AT_A_TIME = 3;

/** Readies the source for these tables' copies. One that is locked there fails, unless the lane's others may wait for it. */
export async function lookAhead(session: LaneSession, source: Source, tables: Table[]): Promise<void> {
  if (tables.length === 1 && !isSharedLane(session)) return;
  const locked = new Set(await source.lookAhead?.(tables.map(({ planned }) => planned)));
  if (locked.size === 0 || !isSharedLane(session)) return;
  const failure = new SourceFailure(
    'locked',
    'Source: another transaction holds a lock that keeps the table from being read',
  );
  throw new TableTrouble(idsOf(tables.filter(({ planned }) => locked.has(planned.source))), failure, false);
}
