// The lane's own writer renames a target, so no write comes between the statement and the plan. After a crash the plan still
// asks for it, and the statement is found made.

import { withKnownTargets } from '../../model/relations/known-targets.ts';
import { splitName } from '../../model/schema/names.ts';
import type { PlannedTable } from '../../model/shaping/planned-table.ts';
import type { Table } from '../../model/state/table.ts';
import { identityOf } from '../../model/stored/keys.ts';
import type { Alteration } from '../../model/structure/alterations.ts';
import { withTargetRenamed } from '../../model/structure/moved-tables.ts';
import type { ObjectName } from '../../model/structure/structure.ts';
import { qualified } from '../../model/structure/structure.ts';
import { placeOf, tableIn } from '../../model/structure/wanted-names.ts';
import { editorOf, revealed } from '../../store/credentials.ts';
import { changeFollowed } from '../../store/followed-structure.ts';
import { alterOrFail } from '../../store/mend-structure.ts';
import { withRelations } from '../../store/relations.ts';
import { sendRetry } from '../../store/send.ts';
import { changeTask } from '../../store/tasks.ts';
import type { LaneSession } from '../lane/session.ts';
import { databaseOf } from '../lane/target.ts';

/** Answers where the table is then. */
async function rename({ services, task }: LaneSession, from: string, to: string): Promise<ObjectName> {
  const editor = await editorOf(services, task);
  const structure = await editor.read([from, to]);
  if (!tableIn(structure, from) && tableIn(structure, to)) return placeOf(to, structure);
  const [table, parts] = [placeOf(from, structure), splitName(to)];
  // A bare name may have been found further along the search path.
  const schema = parts.schema ?? (splitName(from).schema ? structure.dialect.defaultSchema : table.schema);
  const place = { schema, name: parts.table };
  const first: Alteration[] = schema === table.schema ? [] : [{ kind: 'create-schema', name: schema }];
  if (qualified(place) !== qualified(table))
    await alterOrFail(editor, [...first, { kind: 'rename-table', table, to: place }], structure.dialect);
  return place;
}

export async function renameTarget(session: LaneSession, { planned }: Table): Promise<void> {
  const { services, task } = session;
  const [from, to] = [planned.target, planned.nextTarget as string];
  const place = await rename(session, from, to);
  await changeFollowed(services, task, (old) => old && withTargetRenamed(old, from, to, place, session.now));
  const described = await (await databaseOf(session)).describe([to]);
  const renamed = (table: PlannedTable): PlannedTable => ({
    ...table,
    target: to,
    nextTarget: undefined,
    dueTarget: table.dueTarget === to ? undefined : table.dueTarget,
  });
  await changeTask(services, task, async (current) => {
    if (current.byId.get(planned.id)?.nextTarget !== to) return undefined;
    const tables = current.tables.map((table) => (table.id === planned.id ? renamed(table) : table));
    const next = withKnownTargets({ ...current.plan, tables }, described);
    const { plan } = await withRelations(services, current, next, await revealed(services, current));
    return { plan, log: [{ level: 'INFO', message: `The target ${from} was renamed to ${to}` }] };
  });
  // Another table may wait for the name that this one had.
  await sendRetry(services, { type: 'watch', task: identityOf(task) });
  await session.refreshTask();
}
