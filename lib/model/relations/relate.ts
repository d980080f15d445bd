// From both catalogues to each table's relations.

import { getOrMake, groupBy, unique } from '../../general/collections.ts';
import { readsLog } from '../definition/definition.ts';
import { omitsCascades } from '../definition/feed.ts';
import { type AddedKey, hasAction } from '../schema/foreign-keys.ts';
import type { SourceTable } from '../schema/structure.ts';
import type { TableDescription } from '../schema/target-table.ts';
import { targetNameOf } from '../shaping/column-rules.ts';
import type { PlannedTable } from '../shaping/planned-table.ts';
import { sortable } from '../stored/keys.ts';
import { matchColumn } from '../values/column.ts';
import type { Reference } from './fill-order.ts';
import { fillOrder } from './fill-order.ts';
import type { Plan } from './plan.ts';
import type { PlanRelations, Relations, SourceKey } from './relations.ts';
import { fingerprintOf, laneOf, relationsOf } from './relations.ts';
import { mayShare, sharedLanes } from './shared-lanes.ts';
import { collationsOf, lostCascadesOf, sourceKeysOf } from './source-keys.ts';
import { stuckKeysProblem, wayOf } from './way.ts';

export interface Catalogues {
  /** By a table's `target` and by qualified name, with every table that foreign keys join to them. */
  target: Map<string, TableDescription>;
  /** By a table's `source`, or by its qualified name if it is outside the task. */
  source: Map<string, SourceTable>;
  /** By a table's `source`. A table that it lacks shares no lane for speed. */
  estimatedRows: Map<string, number>;
  cannotSkipTriggers: string | undefined;
  cannotUncheck: string | undefined;
  checksAreTriggers: boolean;
  /** The lane that each table's record is in. */
  reached: Map<string, string>;
  /** Stands behind every change from before the source's catalogue was read. */
  watermark: string;
  /** Keys that the source's log tells of, and that its catalogue may lack by now. */
  added: AddedKey[];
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
      return [...parents].map((parent) => ({ child, parent, acts: hasAction(key) }));
    });
  });
}

function lanesAmong(
  { definition, tables, joinedSoon = [] }: Plan,
  { target }: Catalogues,
  edges: Edge[],
): PlannedTable[][] {
  if (definition.consistency === 'task') return [tables];
  const pairs = [...joinedSoon, ...edges.map(({ child, parent }): [string, string] => [child, parent])];
  for (const { foreignKeys } of target.values())
    for (const { child, parent } of foreignKeys) pairs.push([child, parent]);
  for (const { id, target: asked } of tables) {
    const table = target.get(asked);
    if (table?.foreignKeys.length) pairs.push([id, table.name], [id, table.root ?? table.name]);
  }
  const leaderOf = components(pairs);
  return [...groupBy(tables, ({ id }) => leaderOf(id)).values()];
}

function referredColumns(
  table: PlannedTable,
  { target, source }: Catalogues,
  bySource: SourceKey[],
): Relations['referred'] {
  const own = target.get(table.target);
  const incoming = own?.foreignKeys.filter(({ parent }) => parent === own.name) ?? [];
  const sourceKey = source.get(table.source)?.primaryKey;
  const named = (names: string[]) => names.map((name) => targetNameOf(table, name));
  const key = (table.key ? named(table.key) : (own?.primaryKey ?? named(sourceKey ?? []))).map((name) => ({ name }));
  const names = [
    ...incoming.flatMap((one) => one.parentColumns),
    ...bySource.flatMap((one) => named(one.parentColumns)),
  ];
  return unique(names).map((name) => ({ name, isKey: matchColumn(key, name) !== undefined }));
}

/** `problems` are by the ids of the tables that they keep from being written. */
export function relate(
  plan: Plan,
  catalogues: Catalogues,
): { relations: PlanRelations; problems: Map<string, string[]> } {
  const { definition, tables } = plan;
  const atTarget = targetEdges(tables, catalogues);
  const isOmitted = omitsCascades(definition);
  const sourceKeys = isOmitted ? sourceKeysOf(plan, catalogues) : new Map<string, SourceKey[]>();
  const lost = isOmitted && !readsLog(definition) ? lostCascadesOf(plan, catalogues) : undefined;
  const sourceEdges = [...sourceKeys].flatMap(([child, keys]) =>
    keys.map(({ parent }) => ({ child, parent, acts: true })),
  );
  const edges = [...atTarget, ...sourceEdges];
  const order = fillOrder(
    tables.map(({ id }) => id),
    edges,
  );
  const ranks = new Map(order.map((id, rank) => [id, rank]));
  const byChild = groupBy(edges, ({ child }) => child);
  const sourceKeysTo = groupBy([...sourceKeys.values()].flat(), ({ parent }) => parent);
  const oldLanes = groupBy(tables, ({ id }) => laneOf({ plan }, id));
  const relations: PlanRelations = { laneCount: plan.relations?.laneCount ?? 0, byTable: {} };
  const problems = new Map<string, string[]>();

  const withWay = (members: PlannedTable[]) => ({ members, ...wayOf(definition, members, catalogues) });
  const families = lanesAmong(plan, catalogues, edges).map(withWay);
  // In a shared lane, only the target's keys tell which tables belong together.
  const joinedOtherwise = new Set([...(plan.joinedSoon ?? []).flat(), ...sourceEdges.map(({ child }) => child)]);
  const candidates = (definition.consistency === 'task' ? [] : families).filter(
    (family) => mayShare(family, catalogues.target) && !family.members.some(({ id }) => joinedOtherwise.has(id)),
  );
  const shared = sharedLanes(plan, candidates, catalogues.estimatedRows).map((lane) =>
    lane.flatMap(({ members }) => members),
  );
  const sharing = new Set(shared.flat());
  const ways = [...families.filter(({ members }) => !sharing.has(members[0] as PlannedTable)), ...shared.map(withWay)];
  const keysProblem = stuckKeysProblem(
    ways.flatMap(({ stuck }) => stuck ?? []),
    catalogues,
  );
  for (const { members, asReplica, triggerProblem, stuck } of ways) {
    const old = laneOf({ plan }, (members[0] as PlannedTable).id);
    const isSame =
      oldLanes.get(old)?.length === members.length && members.every(({ id }) => laneOf({ plan }, id) === old);
    const added = isSame ? [] : [`lane-${sortable(++relations.laneCount, 6)}`];
    const refusal = triggerProblem ?? (stuck && keysProblem);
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
      if (refusal) problems.set(id, [refusal]);
      if (!fingerprint && left.join() === id) continue;
      relations.byTable[id] = {
        lanes: left,
        parents: others(own),
        actingParents: others(own.filter(({ acts }) => acts)),
        referred: referredColumns(table, catalogues, sourceKeysTo.get(id) ?? []),
        rank,
        refersAhead: own.some(({ parent }) => (ranks.get(parent) as number) >= rank),
        sourceKeys: sourceKeys.get(id) ?? [],
        ...(isOmitted && { collations: collationsOf(catalogues.source.get(table.source)) }),
        ...(lost && { lostCascades: lost.get(id) }),
        ...(sharing.has(table) && { sharesLane: true }),
        asReplica,
        // No table has this one, so the writer looks again at each attempt, and never writes meanwhile.
        fingerprint: refusal ? 'refused' : fingerprint,
      };
    }
  }
  return { relations, problems };
}
