// A batch costs the same AWS calls for one table as for hundreds, so a task's many small tables share lanes.

import { chunks, groupBy } from '../../general/collections.ts';
import type { TableDescription } from '../schema/target-table.ts';
import type { PlannedTable } from '../shaping/planned-table.ts';
import { isBag } from '../shaping/planned-table.ts';
import type { Plan } from './plan.ts';
import { laneOf, relationsOf } from './relations.ts';

/** As many tables as there are writers by default gain more from being written side by side. */
export const FEW_TABLES = 10;
const MOST_TABLES_A_LANE = 250;
/** A large table's long statements would hold up the others. One that has grown a little stays, since moving costs too. */
const MOST_ROWS = { toJoin: 100_000, toStay: 1_000_000 };

/**
 * Nothing ties its rows to another table's, and it has no work that takes long: no trigger, and no copy in one step.
 * A missing target is created with neither keys nor triggers.
 */
export const mayShare = (table: PlannedTable, description: TableDescription | undefined) =>
  !isBag(table) && !description?.foreignKeys.length && !description?.triggers.length;

/** Groups tables that `mayShare`, and leaves out those that stay alone. Those that share a lane already keep it. */
export function sharedLanes(plan: Plan, tables: PlannedTable[], estimatedRows: Map<string, number>): PlannedTable[][] {
  const shares = ({ id }: PlannedTable) => relationsOf({ plan }, id).sharesLane === true;
  const small = tables.filter(
    (table) =>
      (estimatedRows.get(table.source) ?? Number.POSITIVE_INFINITY) <= MOST_ROWS[shares(table) ? 'toStay' : 'toJoin'],
  );
  const kept = groupBy(small.filter(shares), ({ id }) => laneOf({ plan }, id));
  const loose = small.filter((table) => !shares(table));
  const lanes = Math.ceil(loose.length / MOST_TABLES_A_LANE);
  return [...kept.values(), ...(loose.length > FEW_TABLES ? chunks(loose, Math.ceil(loose.length / lanes)) : [])];
}
