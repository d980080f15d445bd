import type { Definition } from '../definition/definition.ts';
import { isPattern } from '../definition/table-entry.ts';
import type { PlannedTable } from '../shaping/planned-table.ts';
import { TASK_TABLE } from '../shaping/planned-table.ts';
import type { ExceptedTable } from '../shaping/withheld.ts';
import type { KnownTargets } from './known-targets.ts';
import type { LeftAlone } from './left-alone.ts';
import type { PlanRelations } from './relations.ts';

/** Never changed in place. The task's record points to the current one. */
export interface Plan {
  /** With its secrets redacted. */
  definition: Definition;
  secret?: string;
  /** The name of the secret that `hash` masks use. It never changes, or equal values would cease to be equal. */
  hashSecret?: string;
  /** What the definition's `tables`, which only select, came to. */
  tables: PlannedTable[];
  /** Found at a start, and again when the target's foreign keys or triggers change. */
  relations?: PlanRelations;
  /** The ids of tables that a foreign key is about to join at the target. */
  joinedSoon?: [child: string, parent: string][];
  /** Noted at a start, for other tasks to compare theirs with. */
  targets?: KnownTargets;
  /** The patterns that have been resolved against the source. */
  resolvedPatterns?: string[];
  /** The exceptions without `*` that have named a table, so that one which is dropped later is not taken for a typo. */
  metExceptions?: string[];
  excepted?: ExceptedTable[];
  /** Tables that left because the source dropped them, latest last. `target` is empty unless it still has their rows. */
  departed?: PlannedTable[];
  /**
   * For a way back: the `signatureOf` each blocking difference that it began with. Its application has run on that target, as on
   * an unsigned column that became a wider one in the move.
   */
  livedWith?: string[];
  /** Tables that came later and could not join. */
  leftAlone?: LeftAlone[];
}

export function indexPlan(plan: Plan) {
  const { tables } = plan;
  return {
    plan,
    definition: plan.definition,
    tables,
    byId: new Map([...tables, TASK_TABLE].map((table) => [table.id, table])),
    bySource: new Map(tables.map((table) => [table.source, table])),
  };
}

/** The patterns that have yet to be met with the source's tables. */
export const pendingPatterns = ({ definition, resolvedPatterns }: Plan) =>
  definition.tables.map(({ source }) => source).filter((name) => isPattern(name) && !resolvedPatterns?.includes(name));

export const awaitsTables = (plan: Plan) => pendingPatterns(plan).length > 0;
