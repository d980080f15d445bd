import { SourceFailure, TargetFailure } from '../../model/failures.ts';
import { about, logged } from '../../model/state/deltas.ts';
import type { Table } from '../../model/state/table.ts';
import { loadFollowed } from '../../store/followed-structure.ts';
import { createTable } from '../../store/mend-structure.ts';
import type { LaneSession } from '../lane/session.ts';
import { compareTables } from './compare.ts';

/** For a table that its start had no time for. */
export async function createTarget(session: LaneSession, table: Table): Promise<void> {
  const { source, target } = table.planned;
  const comparison = await compareTables(session, await loadFollowed(session.services, session.task), [table]);
  if (!comparison?.wanted.tables[target])
    throw new SourceFailure('table-missing', `The source no longer has the table ${source}.`);
  const missing = comparison.differences.find((one) => one.kind === 'table' && one.target === target);
  const [problem] = missing ? await createTable(comparison, missing) : [];
  if (problem) throw new TargetFailure('unavailable', problem);
  await session.save(about(table, { type: 'created' }, logged('INFO', `Created ${target}`)));
}
