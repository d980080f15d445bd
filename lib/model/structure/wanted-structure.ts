import type { Definition } from '../definition/definition.ts';
import type { PlannedTable } from '../shaping/planned-table.ts';
import type { Structure } from './structure.ts';

export interface Ends {
  definition: Definition;
  /** All the task's, since a foreign key is carried only if its parent is. */
  tables: PlannedTable[];
  /** By the tables' `source`. It may have only some of them, and only those are wanted. */
  source: Structure;
  /** By their `target`. Where a table is there already, its names and its types decide how the rest is spelt. */
  target: Structure;
  /** By a table's `target`: the columns that have met a value which Rowkeeper's choice of type cannot hold. */
  outgrown?: Record<string, string[]>;
}

/** In the target's dialect and names, with its tables by their `target`. */
export interface WantedStructure extends Structure {
  /** By a table's `target`: why it cannot be created, each with the line that mends it. */
  problems: Record<string, string[]>;
}
