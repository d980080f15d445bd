import type { Source } from '../../ports/source.ts';
import { shapedSource } from '../../store/shaped-source.ts';
import type { LaneSession } from './session.ts';

/** For a step that only a task with a database source takes. */
export async function sourceFor({ services, task }: LaneSession): Promise<Source> {
  return (await shapedSource(services, task)) as Source;
}

/** Fewer than a pool has connections. */
export const READS_AT_A_TIME = 3;
