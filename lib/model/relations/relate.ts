// From both catalogues to each table's relations.

import { getOrMake, groupBy, unique } from '../../general/collections.ts';
import { listed } from '../../general/text.ts';
import type { ForeignKey } from '../schema/foreign-keys.ts';
import { hasAction } from '../schema/foreign-keys.ts';
import type { SourceTable } from '../schema/structure.ts';
import type { TableDescription } from '../schema/target-table.ts';
import type { PlannedTable } from '../shaping/planned-table.ts';
import { sortable } from '../stored/keys.ts';
import { matchColumn } from '../values/column.ts';
import { CLOCK_SKEW_MS, looseCollationOf } from './cascades.ts';
import type { Reference } from './fill-order.ts';
import { fillOrder } from './fill-order.ts';
import type { Plan } from './plan.ts';
import type { PlanRelations, Relations, SourceKey } from './relations.ts';
import { fingerprintOf, followsSourceKeys, hidesCascades, laneOf, relationsOf } from './relations.ts';
import { decideTriggers } from './triggers.ts';

export interface Catalogues {
  /** By a table's `target` and by qualified name, with every table that foreign keys join to them. */
  target: Map<string, TableDescription>;
  /** By a table's `source`. */
  source: Map<string, SourceTable>;
  cannotSkipTriggers: string | undefined;
  cannotUncheck: string | undefined;
  checksAreTriggers: boolean;
  /** The lane that each table's record is in. */
  reached: Map<string, string>;
  now: number;
}

type Edge = Reference & { acts: boolean };

/** Groups the names that the pairs join, through any chain. */
function components(pairs: [string, string][]): (name: string) => string {
  const leaders = new Map<string, string>();
  function leaderOf(name: string): string {
    let leader = name;
    while (leaders.has(leader)) leader = leaders.get(leader) as string;
    if (leader !== name) leaders.set(name, leader);
    return leader;
  }
  for (const [one, other] of pairs) if (leaderOf(one) !== leaderOf(other)) leaders.set(leaderOf(one), leaderOf(other));
  return leaderOf;
}

const outgoing = (table: TableDescription | undefined) =>
  table?.foreignKeys.filter(({ child }) => child === table.name) ?? [];

function firmnessOf(child: TableDescription, { columns, deferrable }: ForeignKey): Reference['firmness'] {
  if (columns.some((name) => matchColumn(child.columns, name)?.nullable)) return 'nullable';
  return deferrable ? 'deferrable' : 'firm';
}

/** A parent outside the task stands for its own parents, whose actions reach through it. */
function targetEdges(tables: PlannedTable[], { target }: Catalogues): Edge[] {
  const idsByName = new Map<string, string[]>();
  for (const { id, target: asked } of tables) {
    const { name, root } = target.get(asked) ?? {};
    for (const known of [name, root]) if (known) getOrMake(idsByName, known, () => []).push(id);
  }
  return tables.flatMap(({ id: child, target: asked }) => {
    const own = target.get(asked);
    return outgoing(own).flatMap((key) => {
      const [names, parents] = [new Set([key.parent]), new Set<string>()];
      for (const name of names) {
        for (const parent of idsByName.get(name) ?? []) parents.add(parent);
        if (!idsByName.has(name))
          for (const { parent } of outgoing(target.get(name)).filter(hasAction)) names.add(parent);
      }
      const firmness = idsByName.has(key.parent) ? firmnessOf(own as TableDescription, key) : 'nullable';
      return [...parents].map((parent) => ({ child, parent, firmness, acts: hasAction(key) }));
    });
  });
}

/** Changes from before a key was added or dropped may still be on their way, so a dropped one is kept. */
function withHistory(found: SourceKey[], known: SourceKey[] | undefined, now: number): SourceKey[] {
  if (!known) return found;
  const doubtedUntil = now + CLOCK_SKEW_MS;
  const spelt = ({ columns, parent, parentColumns, onDelete, onUpdate }: SourceKey) =>
    JSON.stringify([columns, parent, parentColumns, onDelete, onUpdate]);
  const twinIn = (keys: SourceKey[], key: SourceKey) => keys.find((other) => spelt(other) === spelt(key));
  const standing = known.filter(({ isDropped }) => !isDropped);
  const gone = known.filter((key) => !twinIn(found, key));
  return [
    ...found.map((key) => twinIn(standing, key) ?? { ...key, doubtedUntil }),
    ...gone.map((key): SourceKey => (key.isDropped ? key : { ...key, doubtedUntil, isDropped: true })),
  ];
}

function sourceKeysOf(
  { definition, tables, relations }: Plan,
  { source, now }: Catalogues,
  atTarget: Edge[],
): Map<string, SourceKey[]> {
  const ids = new Map(tables.map((table) => [source.get(table.source)?.name, table.id]));
  const planned = new Set(tables.map(({ id }) => id));
  const keysOf = ({ name, foreignKeys = [] }: Partial<SourceTable> = {}) =>
    foreignKeys
      .filter((key) => key.child === name && hasAction(key) && ids.has(key.parent))
      .map(({ name, columns, parent, parentColumns, onDelete, onUpdate }) => ({
        ...{ name, columns, parentColumns, onDelete, onUpdate },
        parent: ids.get(parent) as string,
      }));
  const knownOf = (id: string) => relations?.byTable[id]?.sourceKeys.filter(({ parent }) => planned.has(parent));
  const acting = new Set(atTarget.filter(({ acts }) => acts).map(({ child, parent }) => `${child} ${parent}`));
  const isFollowed =
    (id: string) =>
    ({ parent }: SourceKey) =>
      followsSourceKeys(definition) || acting.has(`${id} ${parent}`);
  return new Map(
    tables.map(({ id, source: name }) => [
      id,
      withHistory(keysOf(source.get(name)), knownOf(id), now).filter(isFollowed(id)),
    ]),
  );
}

function outsideColumnsOf({ name, foreignKeys = [] }: Partial<SourceTable>, inside: Set<string | undefined>): string[] {
  const keys = foreignKeys.filter((key) => key.child === name && hasAction(key) && !inside.has(key.parent));
  return unique(keys.flatMap(({ columns }) => columns));
}

function collationsOf({ name, columns = [], foreignKeys = [] }: Partial<SourceTable>): Record<string, string> {
  const referring = foreignKeys.filter((key) => key.child === name && hasAction(key)).flatMap((key) => key.columns);
  return Object.fromEntries(
    columns.flatMap(({ name, type }) => {
      const collation = referring.includes(name) && looseCollationOf(type);
      return collation ? [[name, collation]] : [];
    }),
  );
}

function lanesAmong({ definition, tables }: Plan, { target }: Catalogues, edges: Edge[]): PlannedTable[][] {
  if (definition.consistency === 'task') return [tables];
  const pairs = edges.map(({ child, parent }): [string, string] => [child, parent]);
  for (const { foreignKeys } of target.values())
    for (const { child, parent } of foreignKeys) pairs.push([child, parent]);
  for (const { id, target: asked } of tables) {
    const table = target.get(asked);
    if (table?.foreignKeys.length) pairs.push([id, table.name], [id, table.root ?? table.name]);
  }
  const leaderOf = components(pairs);
  return [...groupBy(tables, ({ id }) => leaderOf(id)).values()];
}

/** What a lane's tables have in common, or why they cannot be written. */
function treatmentOf({ definition }: Plan, members: PlannedTable[], catalogues: Catalogues, firmCycles: string[][]) {
  const triggers = members.flatMap(({ source, target }) => {
    const atSource = new Set(catalogues.source.get(source)?.triggers?.map(({ name }) => name));
    return (catalogues.target.get(target)?.triggers ?? []).map((trigger) => ({
      ...trigger,
      table: target,
      isShared: atSource.has(trigger.name),
    }));
  });
  const asked = 'triggers' in definition.target ? definition.target.triggers : undefined;
  const decision = decideTriggers(triggers, asked, catalogues.cannotSkipTriggers);
  const skipsTriggers = decision.kind === 'skip';
  const wouldSkip = catalogues.checksAreTriggers && !skipsTriggers && triggers.some(({ firesAlways }) => !firesAlways);
  const cannotUncheck = wouldSkip
    ? 'That would skip triggers too. Set target.triggers to "skip".'
    : catalogues.cannotUncheck;
  const problems = decision.kind === 'refuse' ? [decision.problem] : [];
  const firm = members.filter(({ id }) => firmCycles.some((cycle) => cycle.includes(id)));
  if (cannotUncheck && firm.some(({ sync }) => sync > 0)) {
    problems.push(
      `${listed(firm.map(({ target }) => target))} refer to each other through keys that are neither nullable nor deferrable, so a full sync must switch them off. ${cannotUncheck} Or make one of the keys DEFERRABLE.`,
    );
  }
  return { skipsTriggers, mayUncheck: !cannotUncheck, problems };
}

function referredColumns(
  table: PlannedTable,
  { target, source }: Catalogues,
  bySource: SourceKey[],
): Relations['referred'] {
  const own = target.get(table.target);
  const incoming = own?.foreignKeys.filter(({ parent }) => parent === own.name) ?? [];
  const key = (table.key ?? own?.primaryKey ?? source.get(table.source)?.primaryKey ?? []).map((name) => ({ name }));
  return unique([...incoming, ...bySource].flatMap(({ parentColumns }) => parentColumns)).map((name) => ({
    name,
    isKey: matchColumn(key, name) !== undefined,
  }));
}

/** `problems` are by the ids of the tables that they keep from being written. */
export function relate(
  plan: Plan,
  catalogues: Catalogues,
): { relations: PlanRelations; problems: Map<string, string[]> } {
  const { definition, tables } = plan;
  const atTarget = targetEdges(tables, catalogues);
  const sourceKeys = hidesCascades(definition)
    ? sourceKeysOf(plan, catalogues, atTarget)
    : new Map<string, SourceKey[]>();
  const sourceEdges = [...sourceKeys].flatMap(([child, keys]) =>
    keys.map(({ parent }): Edge => ({ child, parent, firmness: 'nullable', acts: true })),
  );
  const edges = [...atTarget, ...sourceEdges];
  const { order, firmCycles } = fillOrder(
    tables.map(({ id }) => id),
    edges,
  );
  const ranks = new Map(order.map((id, rank) => [id, rank]));
  const byChild = groupBy(edges, ({ child }) => child);
  const sourceKeysTo = groupBy([...sourceKeys.values()].flat(), ({ parent }) => parent);
  const inside = new Set([...catalogues.source.values()].map(({ name }) => name));
  const oldLanes = groupBy(tables, ({ id }) => laneOf({ plan }, id));
  const relations: PlanRelations = { laneCount: plan.relations?.laneCount ?? 0, byTable: {} };
  const problems = new Map<string, string[]>();

  for (const members of lanesAmong(plan, catalogues, edges)) {
    const old = laneOf({ plan }, (members[0] as PlannedTable).id);
    const isSame =
      oldLanes.get(old)?.length === members.length && members.every(({ id }) => laneOf({ plan }, id) === old);
    const added = isSame ? [] : [`lane-${sortable(++relations.laneCount, 6)}`];
    const { problems: refusals, ...treatment } = treatmentOf(plan, members, catalogues, firmCycles);
    for (const table of members) {
      const { id } = table;
      const { lanes } = relationsOf({ plan }, id);
      const own = byChild.get(id) ?? [];
      const others = (some: Edge[]) => unique(some.map(({ parent }) => parent)).filter((parent) => parent !== id);
      const rank = ranks.get(id) as number;
      const fingerprint = fingerprintOf(
        definition,
        catalogues.target.get(table.target) ?? { foreignKeys: [], triggers: [] },
      );
      const left = [...lanes.slice(Math.max(0, lanes.indexOf(catalogues.reached.get(id) ?? ''))), ...added];
      if (refusals.length > 0) problems.set(id, refusals);
      if (!fingerprint && left.join() === id) continue;
      relations.byTable[id] = {
        lanes: left,
        parents: others(own),
        actingParents: others(own.filter(({ acts }) => acts)),
        referred: referredColumns(table, catalogues, sourceKeysTo.get(id) ?? []),
        rank,
        refersAhead: own.some((edge) => !sourceEdges.includes(edge) && (ranks.get(edge.parent) as number) >= rank),
        sourceKeys: sourceKeys.get(id) ?? [],
        ...(followsSourceKeys(definition) && {
          outsideColumns: outsideColumnsOf(catalogues.source.get(table.source) ?? {}, inside),
          collations: collationsOf(catalogues.source.get(table.source) ?? {}),
        }),
        ...treatment,
        // No table has this one, so the writer looks again at each attempt, and never writes meanwhile.
        fingerprint: refusals.length > 0 ? 'refused' : fingerprint,
      };
    }
  }
  return { relations, problems };
}
