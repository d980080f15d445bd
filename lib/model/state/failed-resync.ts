import { awaitsEmptying } from './sync.ts';
import type { Table, TableRecord } from './table.ts';

export interface FailedResync {
  fields: Partial<TableRecord>;
  /** What the operator is told. */
  error: string;
}

/** The connection may have been lost while the emptying was committed. */
const MAY_BE_EMPTIED = 'A resync failed as it was to empty the target. Verify the table, or resync it again.';

/**
 * For a table that aborts in its resync. One that had not begun is withdrawn: an operator who saw it fail, and starts
 * the table a day later, does not expect that to empty the target.
 */
export function failedResync(table: Table, { error, drift }: TableRecord, now: number): FailedResync {
  const { planned } = table;
  const told = (consequence: string) => `${error?.message} ${consequence}`;
  if (!awaitsEmptying(table))
    return { fields: {}, error: told('The target has been emptied. Start the table to finish the copy.') };
  const withdrawn = { syncedFor: planned.sync, sync: null, drift: drift ?? MAY_BE_EMPTIED, driftedAt: now };
  if (planned.resync?.isOptional) return { fields: withdrawn, error: told('The resync is withdrawn.') };
  const message = told('The resync is withdrawn. The table lacks rows or changes, so it needs another, or a repair.');
  return { fields: { ...withdrawn, error: { on: 'gap', message } }, error: message };
}
