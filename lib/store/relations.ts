// Reads what decides a task's lanes. A start does so, and a writer that finds foreign keys or triggers changed.

import { isDeepStrictEqual } from 'node:util';
import { groupBy, unique } from '../general/collections.ts';
import type { Definition, TableDefinition } from '../model/definition/definition.ts';
import { isDatabase, readsLog } from '../model/definition/definition.ts';
import { omitsCascades } from '../model/definition/feed.ts';
import type { Plan } from '../model/relations/plan.ts';
import type { Catalogues } from '../model/relations/relate.ts';
import { relate } from '../model/relations/relate.ts';
import { FEW_FAMILIES } from '../model/relations/shared-lanes.ts';
import { type AddedKey, hasAction } from '../model/schema/foreign-keys.ts';
import { findRelation, qualifiedName, splitName } from '../model/schema/names.ts';
import type { SourceTable } from '../model/schema/structure.ts';
import type { TableDescription } from '../model/schema/target-table.ts';
import type { TableRecord } from '../model/state/table.ts';
import type { TaskIdentity } from '../model/stored/keys.ts';
import { collectionOf } from '../model/stored/keys.ts';
import type { Services } from '../ports/services.ts';
import type { Source } from '../ports/source.ts';
import type { DatabaseTarget } from '../ports/target.ts';
import { revealed } from './credentials.ts';
import { queryAll } from './paging.ts';
import { changeTask, loadTask } from './tasks.ts';
import { requestWatermark } from './watermarks.ts';

/** The named tables, and every table that foreign keys join to them. */
async function describeJoined(target: DatabaseTarget, names: string[]): Promise<Map<string, TableDescription>> {
  const all = new Map<string, TableDescription>();
  const asked = new Set<string>();
  for (let wanted = unique(names); wanted.length > 0; ) {
    const found = await target.describe(wanted);
    for (const name of wanted) asked.add(name);
    for (const [name, table] of found) all.set(name, table).set(table.name, table);
    const joined = [...found.values()].flatMap(({ foreignKeys }) =>
      foreignKeys.flatMap(({ child, parent }) => [child, parent]),
    );
    wanted = unique(joined).filter((name) => !all.has(name) && !asked.has(name));
  }
  return all;
}

/** By their `source`. A pushed cascade can pass through tables outside the task, so those come too, by their names. */
async function sourceTablesOf(source: Source, definition: Definition, asked: TableDefinition[]) {
  const all = new Map<string, SourceTable>();
  const known = new Set<string | undefined>();
  for (let wanted = asked; wanted.length > 0; ) {
    const { structures } = await source.inspect(wanted);
    for (const { source: name } of wanted) known.add(name).add(structures.get(name)?.name);
    for (const [name, table] of structures) all.set(name, table);
    if (readsLog(definition) || !omitsCascades(definition)) break;
    const acting = [...structures.values()].flatMap(({ foreignKeys = [] }) => foreignKeys.filter(hasAction));
    const outside = unique(acting.map(({ child }) => child)).filter((name) => !known.has(name));
    wanted = outside.map((name) => ({ source: name, target: name }));
  }
  return all;
}

/** Only where there are tables enough to share a lane. */
async function estimatedRowsOf(services: Services, task: TaskIdentity, { tables }: Plan, { source }: Definition) {
  if (tables.length <= FEW_FAMILIES || !isDatabase(source)) return new Map<string, number>();
  const listed = await (await services.source(source, task.incarnation)).listTables();
  const byName = groupBy(listed, ({ table }) => table.toLowerCase());
  const partitioned = new Set(listed.map(({ root }) => root));
  return new Map(
    tables.flatMap(({ source: name }) => {
      const found = findRelation(byName.get(splitName(name).table.toLowerCase()) ?? [], name, true);
      // A partitioned table's estimate may lack its partitions' rows.
      return found && !partitioned.has(qualifiedName(found)) ? [[name, found.estimatedRows] as const] : [];
    }),
  );
}

/** `definition` has its secrets. Answers the plan with its relations, and what keeps tables from being written. */
export async function withRelations(
  services: Services,
  task: TaskIdentity,
  plan: Plan,
  definition: Definition,
  added: AddedKey[] = [],
) {
  const target = await services.target(definition.target);
  if (target.kind === 'log') return { plan, problems: new Map<string, string[]>() };
  const described = await describeJoined(
    target,
    plan.tables.map((table) => table.target),
  );
  const asked = plan.tables.filter(
    (table) => omitsCascades(definition) || described.get(table.target)?.triggers.length,
  );
  const source =
    asked.length > 0 && isDatabase(definition.source)
      ? await services.source(definition.source, task.incarnation)
      : undefined;
  const mayNeedRights = [...described.values()].some(
    ({ foreignKeys, triggers }) => foreignKeys.length + triggers.length > 0,
  );
  const rights = mayNeedRights ? await target.rights() : {};
  const records = await queryAll<TableRecord>(services.items, collectionOf(task, 'tables'), { fields: ['lane'] });
  const catalogues: Catalogues = {
    target: described,
    source: source ? await sourceTablesOf(source, definition, asked) : new Map(),
    estimatedRows: await estimatedRowsOf(services, task, plan, definition),
    cannotSkipTriggers: rights.toSkipTriggers,
    cannotUncheck: rights.toSwitchChecksOff,
    checksAreTriggers: target.checksAreTriggers,
    reached: new Map(records.map(({ sk, lane }) => [sk, lane])),
    watermark: '',
    added,
  };
  let { relations, problems } = relate(plan, catalogues);
  const rekeyed = plan.tables.filter(({ id }) =>
    relations.byTable[id]?.sourceKeys.some((key) => key.doubtedUntil === ''),
  );
  const stored = rekeyed.length > 0 && (await loadTask(services, task));
  if (stored) {
    const watermark = await requestWatermark(
      services,
      stored,
      rekeyed.map(({ id }) => id),
    );
    ({ relations, problems } = relate(plan, { ...catalogues, watermark }));
  }
  return { plan: { ...plan, relations }, problems };
}

/** Brings the stored plan's relations up to date. Answers the problems, by table id. */
export async function refreshRelations(
  services: Services,
  task: TaskIdentity,
  { joining = [], added }: { joining?: Plan['joinedSoon']; added?: AddedKey[] } = {},
): Promise<Map<string, string[]>> {
  let problems = new Map<string, string[]>();
  await changeTask(services, task, async (current) => {
    const pairs = [...(current.plan.joinedSoon ?? []), ...joining].filter((pair) =>
      pair.every((id) => current.byId.has(id)),
    );
    const plan =
      pairs.length > 0
        ? { ...current.plan, joinedSoon: [...new Map(pairs.map((pair) => [`${pair}`, pair])).values()] }
        : current.plan;
    const related = await withRelations(services, current, plan, await revealed(services, current), added);
    problems = related.problems;
    if (isDeepStrictEqual(related.plan.relations, current.plan.relations)) return undefined;
    const message = current.plan.relations
      ? 'Foreign keys or triggers have changed, so the lanes were found again'
      : "The tables' lanes were found";
    return { plan: related.plan, log: [{ level: 'INFO', message }] };
  });
  return problems;
}
