import { unique } from '../../general/collections.ts';
import type { Table } from '../../model/state/table.ts';
import type { Difference } from '../../model/structure/difference.ts';
import type { Followed } from '../../model/structure/following.ts';
import { afterLook, owedAmong, withParents } from '../../model/structure/following.ts';
import type { StructureComparison } from '../../store/compare-structures.ts';
import { compareStructures } from '../../store/compare-structures.ts';
import { revealed } from '../../store/credentials.ts';
import { refusalText, type Unfinished } from '../../store/mend-structure.ts';
import type { LaneSession } from '../lane/session.ts';

/** Reads only what decides these tables' structure, since a task may have a thousand others. */
export async function compareTables({ services, task }: LaneSession, followed: Followed | undefined, tables: Table[]) {
  const own = tables.map(({ planned }) => planned.target);
  const targets = new Set(followed ? withParents(followed, own) : own);
  const only = task.tables.filter(({ target }) => targets.has(target));
  return compareStructures(services, await revealed(services, task), task.tables, { only });
}

/** A new type may rewrite the table. After this its changes are held, and the database goes on alone. */
export const WAIT_MS = 60_000;

export const unfinishedText = (target: string | null, { refusals: [refusal], running }: Unfinished) =>
  refusal ? refusalText(refusal) : `The target is still altering ${running?.name ?? target}.`;

/** What the source has loosened in these tables, and their targets have yet to. */
export function owedLoosenings(
  { task, now }: LaneSession,
  followed: Followed,
  comparison: StructureComparison,
  tables: Table[],
): Difference[] {
  const targets = unique(tables.map(({ planned }) => planned.target));
  return owedAmong(afterLook(task.definition.schemaChanges, followed, comparison, targets, now), comparison.differences)
    .map(({ difference }) => difference)
    .filter(({ target, consequence }) => consequence === 'loosens' && targets.includes(target as string));
}
