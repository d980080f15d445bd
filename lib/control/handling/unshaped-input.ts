import { withholds } from '../../model/definition/table-entry.ts';
import type { Task } from '../../model/state/task.ts';
import type { DirtyRow } from '../../store/dirty-rows.ts';

const WITHHELD = '(Withheld: unreadable input cannot be shaped. An admin can see it in the dirty row.)';

/** Input that could not be read may hold anything, of any of the task's tables. */
export const withoutUnshaped = ({ definition }: Task, row: DirtyRow): DirtyRow =>
  'raw' in row && definition.tables.some(withholds) ? { ...row, raw: WITHHELD } : row;
