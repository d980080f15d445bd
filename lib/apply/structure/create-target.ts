import { SourceFailure, TargetFailure } from '../../model/failures.ts';
import { about, type Delta, logged } from '../../model/state/deltas.ts';
import type { Table } from '../../model/state/table.ts';
import { loadFollowed } from '../../store/followed-structure.ts';
import { createTable } from '../../store/mend-structure.ts';
import type { LaneSession } from '../lane/session.ts';
import { blaming } from '../rows/trouble.ts';
import { compareTables } from './compare.ts';

/** For tables that their start had no time for. */
export async function createTargets(session: LaneSession, tables: Table[]): Promise<void> {
  const comparison = await compareTables(session, await loadFollowed(session.services, session.task), tables);
  const missing = new Map(comparison?.differences.flatMap((one) => (one.kind === 'table' ? [[one.target, one]] : [])));
  const created: Delta[] = [];
  async function create(table: Table): Promise<void> {
    const { source, target } = table.planned;
    if (!comparison?.wanted.tables[target])
      throw new SourceFailure('table-missing', `The source no longer has the table ${source}.`);
    const difference = missing.get(target);
    const [problem] = difference ? await createTable(comparison, difference) : [];
    if (problem) throw new TargetFailure('unavailable', problem);
    created.push(...about(table, { type: 'created' }, logged('INFO', `Created ${target}`)));
  }
  try {
    for (const table of tables) await blaming([table.planned.id], () => create(table));
  } finally {
    await session.save(created);
  }
}
