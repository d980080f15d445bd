// A batch costs the same AWS calls for one table as for hundreds, so a task's many small families of tables share lanes.
// A family is the tables that foreign keys join, or one table without any.

import { chunksByWeight, groupBy, sum } from '../../general/collections.ts';
import type { TableDescription } from '../schema/target-table.ts';
import type { PlannedTable } from '../shaping/planned-table.ts';
import { isBag } from '../shaping/planned-table.ts';
import type { Plan } from './plan.ts';
import { laneOf, relationsOf } from './relations.ts';

/** As many families as there are writers by default gain more from being written side by side. */
export const FEW_FAMILIES = 10;
const MOST_TABLES_A_LANE = 250;
/** A large family's long statements would hold up the others. One that has grown a little stays, since moving costs too. */
const MOST_ROWS = { toJoin: 100_000, toStay: 1_000_000 };

export interface Family {
  members: PlannedTable[];
  asReplica: boolean;
}

/**
 * It has no work that takes long: no trigger, no copy in one step, no key that stays on or leads out of the family.
 * A missing target is created with neither keys nor triggers.
 */
export function mayShare({ members, asReplica }: Family, target: Map<string, TableDescription>): boolean {
  const described = members.flatMap((table) => target.get(table.target) ?? []);
  const names = new Set(described.map(({ name }) => name));
  const keys = described.flatMap(({ foreignKeys }) => foreignKeys);
  return (
    !members.some(isBag) &&
    described.every(({ triggers }) => triggers.length === 0) &&
    keys.every(({ child, parent }) => asReplica && names.has(child) && names.has(parent))
  );
}

/** In lanes of about one size. */
function packed(families: Family[]): Family[][] {
  const sizeOf = ({ members }: Family) => members.length;
  const tables = sum(families.map(sizeOf));
  const even = Math.ceil(tables / Math.ceil(tables / MOST_TABLES_A_LANE));
  // Without this room, the family that fits no lane would get one of its own.
  const room = Math.max(...families.map(sizeOf)) - 1;
  return chunksByWeight(families, Math.min(MOST_TABLES_A_LANE, even + room), sizeOf);
}

/** Groups families that `mayShare`, and leaves out those that stay alone. Those that share a lane already keep it. */
export function sharedLanes(plan: Plan, families: Family[], estimatedRows: Map<string, number>): Family[][] {
  function sharedNow({ members, asReplica }: Family): string | undefined {
    const lane = laneOf({ plan }, (members[0] as PlannedTable).id);
    const isIn = ({ id }: PlannedTable) => {
      const old = relationsOf({ plan }, id);
      return old.sharesLane && old.asReplica === asReplica && laneOf({ plan }, id) === lane;
    };
    return members.every(isIn) ? lane : undefined;
  }
  const rowsOf = ({ members }: Family) =>
    sum(members.map(({ source }) => estimatedRows.get(source) ?? Number.POSITIVE_INFINITY));
  const small = families.filter((family) => rowsOf(family) <= MOST_ROWS[sharedNow(family) ? 'toStay' : 'toJoin']);
  const kept = groupBy(small.filter(sharedNow), sharedNow);
  // A transaction has the target's keys either on or off.
  const loose = groupBy(
    small.filter((family) => !sharedNow(family)),
    ({ asReplica }) => asReplica,
  );
  return [...kept.values(), ...[...loose.values()].filter(({ length }) => length > FEW_FAMILIES).flatMap(packed)];
}
