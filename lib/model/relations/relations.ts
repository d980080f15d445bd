// Which tables are written together, in which order they are filled, and how their triggers are treated.

import { getOrMake, memoized, unique } from '../../general/collections.ts';
import { digest } from '../../general/text.ts';
import type { Definition } from '../definition/definition.ts';
import { omitsCascades } from '../definition/feed.ts';
import type { ForeignKey } from '../schema/foreign-keys.ts';
import type { TableDescription } from '../schema/target-table.ts';
import type { PlannedTable } from '../shaping/planned-table.ts';
import type { RowEvent } from './cascades.ts';
import type { Plan } from './plan.ts';

/** A cascading key of the source, whose effects its log leaves out. `parent` is a table's id. */
export interface SourceKey
  extends Pick<ForeignKey, 'name' | 'columns' | 'parent' | 'parentColumns' | 'onDelete' | 'onUpdate'> {
  /** It was added or dropped before this watermark, so a change from before that may or may not have met it. */
  doubtedUntil?: string;
  isDropped?: true;
  /** Where the log added one that was gone again when the catalog was read. */
  addedAt?: string;
}

export interface LostCascade {
  /** By the target's names. */
  event: RowEvent;
  table: string;
  /** The name of the foreign key at which the trail ends. */
  through: string;
}

export interface Relations {
  /** The lanes that it has yet to leave, oldest first. New changes go to the last. */
  lanes: string[];
  /** The ids of the other tables that it refers to, also through tables outside the task. */
  parents: string[];
  /** Those of them whose deletes or key changes act on its rows. */
  actingParents: string[];
  /** Its columns that foreign keys refer to. */
  referred: { name: string; isKey: boolean }[];
  /** Parents come first, as far as cycles allow. */
  rank: number;
  /** It refers to its own rows, or to a table of later rank. */
  refersAhead: boolean;
  sourceKeys: SourceKey[];
  /** For pushed changes: the tables that its own may cascade to by a way that cannot be followed. */
  lostCascades?: LostCascade[];
  /** By the source's names, the collation of each column of such a key in which different texts can be equal. */
  collations?: Record<string, string>;
  /** It shares its lane for speed alone, with tables that no foreign key joins to it. */
  sharesLane?: true;
  /** Its lane is written with the target's foreign keys off and, where that is one switch, its ordinary triggers. */
  asReplica: boolean;
  /** What the target looked like; see `fingerprintOf`. */
  fingerprint: string;
}

export interface PlanRelations {
  /** Counts the lanes made, so that no two have one id. */
  laneCount: number;
  byTable: Record<string, Relations>;
}

/** A table that has always been alone is its own lane. */
const unrelated = (id: string): Relations => ({
  lanes: [id],
  parents: [],
  actingParents: [],
  referred: [],
  rank: 0,
  refersAhead: false,
  sourceKeys: [],
  asReplica: false,
  fingerprint: '',
});

type Planned = { plan: Plan };

export const relationsOf = ({ plan }: Planned, id: string): Relations => plan.relations?.byTable[id] ?? unrelated(id);

export const isOwnLane = (lane: string) => !lane.startsWith('lane-');

export const byRank = <T extends { planned: PlannedTable }>(task: Planned, tables: T[]) =>
  tables.toSorted((a, b) => relationsOf(task, a.planned.id).rank - relationsOf(task, b.planned.id).rank);

/** The lane that takes the table's new changes and commands. */
export const laneOf = (task: Planned, id: string) => relationsOf(task, id).lanes.at(-1) as string;

/** The lanes that took changes under the old plan, and take none under the new. */
export function retiredLanes(old: Plan, next: Plan): string[] {
  const present = new Set(next.tables.map(({ id }) => laneOf({ plan: next }, id)));
  const before = next.tables.map(({ id }) => laneOf({ plan: old }, id));
  const awaited = new Set(next.tables.flatMap(({ id }) => relationsOf({ plan: next }, id).lanes));
  return unique(before).filter((lane) => !present.has(lane) && awaited.has(lane));
}

/** For tables that have been in no lane yet, and so have none to leave. */
export function inLastLanes(plan: Plan): Plan {
  if (!plan.relations) return plan;
  const moved = Object.entries(plan.relations.byTable).map(([id, own]) => [id, { ...own, lanes: own.lanes.slice(-1) }]);
  return { ...plan, relations: { ...plan.relations, byTable: Object.fromEntries(moved) } };
}

/** By a table's id: the tables that refer to it. */
function childrenIn({ relations }: Plan) {
  const all = Object.entries(relations?.byTable ?? {});
  const through = (kind: 'parents' | 'actingParents') => {
    const children = new Map<string, string[]>();
    for (const [child, own] of all) for (const parent of own[kind]) getOrMake(children, parent, () => []).push(child);
    return (id: string) => children.get(id) ?? [];
  };
  return { referring: through('parents'), actedOn: through('actingParents') };
}

/** The table and all that `next` leads to from it, through any chain. */
function closureOf(id: string, next: (id: string) => string[]): string[] {
  const found = new Set([id]);
  for (const one of found) for (const other of next(one)) found.add(other);
  return [...found];
}

const byPlan = new WeakMap<Plan, Record<'reach' | 'descendants' | 'family', (id: string) => string[]>>();

const relativesIn = (plan: Plan) =>
  getOrMake(byPlan, plan, () => {
    const { referring, actedOn } = childrenIn(plan);
    return {
      reach: memoized((id: string) =>
        unique(closureOf(id, actedOn).flatMap(referring)).filter((other) => other !== id),
      ),
      descendants: memoized((id: string) => closureOf(id, referring).slice(1)),
      family: memoized((id: string) =>
        closureOf(id, (one) => [...relationsOf({ plan }, one).parents, ...referring(one)]),
      ),
    };
  });

/** The tables whose rows a delete or key change in this one can act on, or be refused by. */
export const reachOf = ({ plan }: Planned, id: string) => relativesIn(plan).reach(id);

/** The other tables that refer to this one, through any chain. */
export const descendantsOf = ({ plan }: Planned, id: string) => relativesIn(plan).descendants(id);

/** The table and all that keys join to it, through any chain. */
export const familyOf = ({ plan }: Planned, id: string) => relativesIn(plan).family(id);

/** Splits the tables so that no key joins one part with another, through any chain of them. */
export function familiesAmong(task: Planned, ids: string[]): string[][] {
  const left = new Set(ids);
  const relativesOf = (id: string) =>
    [...relationsOf(task, id).parents, ...reachOf(task, id)].filter((other) => left.has(other));
  const all: string[][] = [];
  for (const id of left) {
    const family = closureOf(id, relativesOf);
    for (const member of family) left.delete(member);
    all.push(family);
  }
  return all;
}

/** The tables whose changes can reach this one's rows by a cascade that the feed leaves out. */
export const cascadingInto = (task: Planned, id: string) =>
  closureOf(id, (table) => relationsOf(task, table).sourceKeys.map(({ parent }) => parent)).slice(1);

/** Changes when the table's relations must be found again, and is empty where it can have none. */
export function fingerprintOf(
  definition: Definition,
  { foreignKeys, triggers }: Pick<TableDescription, 'foreignKeys' | 'triggers'>,
): string {
  const isJoinedOtherwise = definition.consistency === 'task' || omitsCascades(definition);
  if (foreignKeys.length + triggers.length === 0 && !isJoinedOtherwise) return '';
  const keys = foreignKeys.map(({ child, columns, parent, parentColumns, onDelete, onUpdate, deferrable }) =>
    JSON.stringify([child, columns, parent, parentColumns, onDelete, onUpdate, deferrable]),
  );
  const asked = 'triggers' in definition.target ? definition.target.triggers : undefined;
  return digest(JSON.stringify([keys.sort(), triggers, asked, definition.consistency, definition.source.type])).slice(
    0,
    12,
  );
}
