// Which tables' pages may be written side by side, twice, and with no intent. The lane copies any other by itself.

import { setsRowsAside } from '../../model/definition/definition.ts';
import { fingerprintOf, relationsOf } from '../../model/relations/relations.ts';
import { firesTriggers } from '../../model/schema/target-table.ts';
import { isRefreshing, syncProgress } from '../../model/state/sync.ts';
import type { Table } from '../../model/state/table.ts';
import type { Task } from '../../model/state/task.ts';
import type { DatabaseTarget } from '../../ports/target.ts';
import type { Mapper } from '../rows/mapping.ts';

export function mayLend(task: Task, table: Table): boolean {
  const { planned, record } = table;
  const { refersAhead, asReplica } = relationsOf(task, planned.id);
  // With its keys on, a row's parent may be in a range that another copier has yet to commit.
  if (!setsRowsAside(task.definition) || (refersAhead && !asReplica)) return false;
  // A refresh meets dirty rows and rows that others refer to. An outdated table may be emptied for a new key.
  return !isRefreshing(table) && !record.outdated && !planned.nextTarget && !syncProgress(task, table).staysInLane;
}

export function suitsCopiers(task: Task, target: DatabaseTarget, { planned, table }: Mapper): boolean {
  const { description, keyColumns } = table;
  const { asReplica = false, fingerprint } = relationsOf(task, planned.id);
  if (fingerprintOf(task.definition, description) !== fingerprint) return false;
  // After a crash a page is written again, and a trigger would fire twice.
  if (firesTriggers(description, asReplica && target.checksAreTriggers)) return false;
  // Only an index keeps two copiers from each adding a row, since neither sees what the other has not committed.
  const plain = description.uniques?.filter(({ isPlain }) => isPlain).map(({ columns }) => columns) ?? [];
  const isKey = (columns: string[]) => columns.length > 0 && columns.every((name) => keyColumns.includes(name));
  return [description.primaryKey, ...plain].some(isKey) && !(asReplica && description.defersClashes);
}
