import { awaitsEmptying } from './sync.ts';
import type { Table, TableRecord } from './table.ts';

export interface FailedResync {
  fields: Partial<TableRecord>;
  /** What the operator is told. */
  error: string;
}

/**
 * For a table that aborts in its resync. One that had not begun is withdrawn: an operator who saw it fail, and starts
 * the table a day later, does not expect that to empty the target.
 */
export function failedResync(table: Table, { error, sync }: TableRecord): FailedResync {
  const { planned } = table;
  const told = (consequence: string) => `${error?.message} ${consequence}`;
  if (!awaitsEmptying(table) || sync?.mayBeEmptied)
    return { fields: {}, error: told('The resync has begun at the target. Start the table to finish it.') };
  const withdrawn = { syncedFor: planned.sync, sync: null };
  if (planned.resync?.isOptional) return { fields: withdrawn, error: told('The resync is withdrawn.') };
  const message = told('The resync is withdrawn. The table lacks rows or changes, so it needs another, or a repair.');
  return { fields: { ...withdrawn, error: { on: 'gap', message } }, error: message };
}
