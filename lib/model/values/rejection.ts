import type { Value } from './image.ts';

export const DIRTY_CAUSES = [
  'too-long',
  'out-of-range',
  'bad-value',
  'not-null',
  'unique',
  'foreign-key',
  'check',
  'schema',
  'missing-row',
  'batch',
  'malformed',
  'other',
] as const;
export type DirtyCause = (typeof DIRTY_CAUSES)[number];

/** A rejected row's parent, its child, or the holder of its unique value. */
export interface AwaitedRow {
  /** The ids of the task's tables that write its table: none for one outside the task, several for a group. */
  tables: string[];
  /** Its table's name at the target. */
  name: string;
  /** By the target's names. It is not the row's key where a foreign key refers to other columns. */
  values: Record<string, Value>;
  /** The sort key that its dirty row would have, where `values` is its key. */
  sk?: string;
}

/** Why a row was not written. `message` may quote values, so it goes into the dirty row and nowhere else. */
export interface Rejection {
  cause: DirtyCause;
  column: string | null;
  code: string | null;
  message: string;
  waitsFor?: AwaitedRow;
}
