// Finds out, before a transaction begins, how its entries are to be written.

import { mapAll } from '../../general/concurrency.ts';
import { hasDatabaseSource } from '../../model/definition/feed.ts';
import { firesTriggers } from '../../model/schema/target-table.ts';
import { idsOf } from '../../model/state/lane.ts';
import { dirtyAmong, vacatingKeys } from '../../store/dirty-keys.ts';
import { targetsOfOtherTasks } from '../../store/other-tasks.ts';
import type { OpenTables } from '../lane/open-tables.ts';
import type { LaneSession } from '../lane/session.ts';
import { databaseOf, isReplica } from '../lane/target.ts';
import { actsOutside } from '../write/actions.ts';
import type { Writing } from '../write/attempt.ts';
import type { Prepared } from './prepare.ts';

/** Another task may have been started a moment ago, so this is asked each time that an action could leave the task. */
async function othersTargetsFor(session: LaneSession, tables: OpenTables, parts: Prepared[]): Promise<Set<string>> {
  const mayAct = ({ mapper, changes }: Prepared) =>
    actsOutside(tables, mapper) && changes.some(({ op }) => op !== 'insert');
  if (!parts.some(mayAct)) return new Set();
  const outside = await (await databaseOf(session)).describe(tables.namesOutside());
  return targetsOfOtherTasks(session.services, session.task, outside);
}

export async function writingFor(
  session: LaneSession,
  tables: OpenTables,
  parts: Prepared[],
): Promise<Omit<Writing, 'transaction' | 'phase'>> {
  const { services, task } = session;
  const asReplica = isReplica(session);
  const skipsTriggers = asReplica && (await databaseOf(session)).checksAreTriggers;
  const emptied = idsOf(parts.filter(({ truncated }) => truncated).map(({ table }) => table));
  const vacating = session.tables.filter(({ planned, record }) => record.vacating && !emptied.includes(planned.id));
  return {
    tables,
    othersTargets: asReplica ? await othersTargetsFor(session, tables, parts) : new Set(),
    lane: session,
    asReplica,
    hasSource: hasDatabaseSource(task.definition),
    firesTriggers: parts.some(({ mapper }) => firesTriggers(mapper.table.description, skipsTriggers)),
    vacating: new Map(
      await mapAll(
        vacating,
        async ({ planned, record }) => [planned.id, await vacatingKeys(services, record)] as const,
      ),
    ),
    dirtyAmong: ({ record }, keys) => dirtyAmong(services, task, record, keys),
  };
}
