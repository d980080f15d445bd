import type { Table } from '../../model/state/table.ts';
import type { Followed } from '../../model/structure/following.ts';
import { withParents } from '../../model/structure/following.ts';
import { compareStructures } from '../../store/compare-structures.ts';
import { revealed } from '../../store/credentials.ts';
import type { LaneSession } from '../lane/session.ts';

/** Reads only what decides these tables' structure, since a task may have a thousand others. */
export async function compareTables({ services, task }: LaneSession, followed: Followed | undefined, tables: Table[]) {
  const own = tables.map(({ planned }) => planned.target);
  const targets = new Set(followed ? withParents(followed, own) : own);
  const only = task.tables.filter(({ target }) => targets.has(target));
  return compareStructures(services, await revealed(services, task), task.tables, { only });
}
