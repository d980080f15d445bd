import { SourceFailure } from '../../model/failures.ts';
import { structureFor } from '../../model/relations/target-structure.ts';
import { about, logged } from '../../model/state/deltas.ts';
import type { Table } from '../../model/state/table.ts';
import { sourceOf } from '../../store/credentials.ts';
import type { LaneSession } from '../lane/session.ts';
import { databaseOf } from '../lane/target.ts';

/** For a table that its start had no time for. That is never a group's, nor the first of its schema. */
export async function createTarget(session: LaneSession, table: Table): Promise<void> {
  const { services, task } = session;
  const { planned } = table;
  const found = await (await sourceOf(services, task))?.inspect([planned]);
  const structure = found && structureFor(task.definition, [planned], found.structures);
  if (!structure) throw new SourceFailure('table-missing', `The source no longer has the table ${planned.source}.`);
  await (await databaseOf(session)).create(planned.target, structure);
  await session.save(about(table, { type: 'created' }, logged('INFO', `Created ${planned.target}`)));
}
