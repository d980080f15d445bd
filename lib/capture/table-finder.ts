import { groupBy } from '../general/collections.ts';
import { followsTables } from '../model/definition/definition.ts';
import type { Task } from '../model/state/task.ts';
import type { LoggedTable } from '../ports/change-log.ts';
import type { Services } from '../ports/services.ts';
import { loadLastLook, seenTablesOf } from '../store/catalogue.ts';
import { tableMatcher } from './decode.ts';

/** Answers the `source` of the task's table, if any. A renamed table that a pattern has taken again has two. */
export type FindTable = (logged: LoggedTable) => string[];

async function finderFor(services: Services, task: Task): Promise<FindTable> {
  const seen = await seenTablesOf(services, await loadLastLook(services, task));
  const identified = task.tables.filter(({ id }) => seen[id]?.identity !== undefined);
  const byIdentity = groupBy(identified, ({ id }) => seen[id]?.identity);
  // Or the late changes of a dropped table would go to the one that has joined under its name.
  const named = task.tables.filter(({ id }) => !followsTables(task.definition) || seen[id]?.identity === undefined);
  const byName = tableMatcher(named.map(({ source }) => source));
  return ({ schema, name, identity, id }) => {
    if (id !== undefined) return [task.byId.get(id)?.source ?? []].flat();
    return byIdentity.get(identity)?.map(({ source }) => source) ?? [byName(`${schema}.${name}`, name) ?? []].flat();
  };
}

/** Knows a table by its identity where the log tells one, so that a rename loses none of its changes. */
export function tableFinders(services: Services): (task: Task) => Promise<FindTable> {
  let latest: { version: string; find: FindTable } | undefined;
  return async (task) => {
    const version = `${task.planId} ${task.starts} ${task.identities}`;
    if (latest?.version !== version) latest = { version, find: await finderFor(services, task) };
    return latest.find;
  };
}
