import type { TableDefinition } from '../definition/definition.ts';
import type { TableOptions } from '../schema/target-table.ts';
import { leftOutColumns, sourceNameNow, targetNameOf } from './column-rules.ts';
import type { KnownColumn } from './known-columns.ts';

/** What Rowkeeper has settled about a table, beside its definition. */
export interface TableFacts {
  /** Random, so that a table that is removed and added again shares nothing with the old. */
  id: string;
  /** Its target is shared, so its rows carry its name. */
  grouped: boolean;

  /** The number of the full sync that it should have had; 0 for none. */
  sync: number;
  /**
   * - `isOptional`: the table had missed nothing when it was asked for, so it can go on without.
   * - `afterLoss`: the task's `capture.at` then, or 0. Resyncs that were stored without it go by `at`.
   * - `hasGap`: changes were lost after those that it holds.
   */
  resync?: { at: number; operations: string[]; isOptional?: boolean; afterLoss?: number; hasGap?: boolean };
  /** The `source` of the entry that took it, if that is a pattern. */
  pattern?: string;
  /** It came after its pattern was first resolved, so only a full sync can bring its first rows. */
  cameLater?: true;
  /** The task's target has moved to another database, and no start has looked at the table there yet. */
  targetMoved?: true;
  /** What a start found to identify its rows, in the source's names. Empty for a table without a key. */
  rowKey?: string[];
  /** Kept for a table that has rules, so that they follow their columns. */
  knownColumns?: KnownColumn[];
  /** As in `RuledTable`. It never grows, or a row's key would change when its column is widened. */
  hashDigits?: Record<string, number>;
  /** The schema that a `source` without one was found in, for the patterns that may hold for it. */
  foundIn?: string;
  /** When a start had no time to create its target, so that its writer does. */
  awaitsCreation?: number;
  /** Its source was renamed, and this is what its target is still to be called. */
  dueTarget?: string;
  /** The name that its writer gives its target next: the due one, or a passing one while another table has that. */
  nextTarget?: string;
  /** The name that its rows carry in a group, if its source has been renamed since. */
  memberName?: string;
}

export interface PlannedTable extends TableDefinition, TableFacts {}

/** A table without a key: equal rows are all kept. */
export const isBag = ({ keyless, key, rowKey }: Pick<PlannedTable, 'keyless' | 'key' | 'rowKey'>) =>
  keyless ?? (!key && rowKey?.length === 0);

/** With the key by which it is written, in the source's names. */
export const asWritten = (table: PlannedTable): PlannedTable =>
  isBag(table)
    ? { ...table, keyless: true }
    : { ...table, key: (table.key ?? table.rowKey)?.map((name) => sourceNameNow(table, name)) };

/** Keeps the dirty rows that belong to no table. */
export const TASK_TABLE: PlannedTable = {
  id: 'task',
  source: '',
  target: '',
  grouped: false,
  sync: 0,
};

export const isTaskTable = ({ id }: PlannedTable) => id === TASK_TABLE.id;

/** As users are shown it: null for the rows that belong to no table. */
export const shownName = (table: PlannedTable) => (isTaskTable(table) ? null : table.source);

export const memberNameOf = ({ memberName, source }: PlannedTable) => memberName ?? source;

export const tableOptions = (table: PlannedTable, groupColumn: string): TableOptions => ({
  key: table.key?.map((name) => targetNameOf(table, name)),
  isBag: isBag(table),
  untouched: leftOutColumns(table),
  member: table.grouped ? { column: groupColumn, value: memberNameOf(table) } : undefined,
});
