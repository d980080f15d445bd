import { groupBy } from '../collections.ts';
import type { Definition, TableDefinition } from './definition.ts';

/** What Rowkeeper has settled about a table, beside its definition. */
export interface TableFacts {
  /** Random, so that a table that is removed and added again shares nothing with the old. */
  id: string;
  /** Its target is shared, so its rows carry its name. */
  grouped: boolean;
  /** The ids of the tables that its foreign keys refer to, without cycles. */
  parents: string[];
  /** The number of the full sync that it should have had; 0 for none. */
  sync: number;
  resync?: { at: number; operations: string[] };
}

/** Never changed in place. The task's record points to the current one. */
export interface Plan {
  /** With its secrets redacted. */
  definition: Definition;
  secret?: string;
  /** Parallel to the definition's tables. */
  facts: TableFacts[];
}

export interface PlannedTable extends TableDefinition, TableFacts {
  children: string[];
}

/** Keeps the dirty rows that belong to no table. */
export const TASK_TABLE: PlannedTable = {
  id: 'task',
  source: '',
  target: '',
  grouped: false,
  parents: [],
  children: [],
  sync: 0,
};

export function indexPlan(plan: Plan) {
  const edges = plan.facts.flatMap(({ id, parents }) => parents.map((parent) => ({ parent, id })));
  const byParent = groupBy(edges, ({ parent }) => parent);
  const tables = plan.definition.tables.map((table, at): PlannedTable => {
    const facts = plan.facts[at] as TableFacts;
    return { ...table, ...facts, children: byParent.get(facts.id)?.map(({ id }) => id) ?? [] };
  });
  return {
    plan,
    definition: plan.definition,
    tables,
    byId: new Map([...tables, TASK_TABLE].map((table) => [table.id, table])),
    bySource: new Map(tables.map((table) => [table.source, table])),
  };
}

/** Leaves out the edges that close a cycle, since tables on one would wait for each other for ever. */
export function withoutCycles(parentsOf: Map<string, string[]>): Map<string, string[]> {
  const kept = new Map<string, string[]>();
  const path = new Set<string>();
  function visit(id: string): void {
    if (kept.has(id)) return;
    path.add(id);
    const parents = (parentsOf.get(id) ?? []).filter((parent) => !path.has(parent));
    for (const parent of parents) visit(parent);
    path.delete(id);
    kept.set(id, parents);
  }
  for (const id of parentsOf.keys()) visit(id);
  return kept;
}
