import { groupBy, unique } from '../../general/collections.ts';
import { listed, shorten } from '../../general/text.ts';
import { Problem } from '../../model/problem.ts';
import type { PlannedTable } from '../../model/shaping/planned-table.ts';
import { shownName, TASK_TABLE } from '../../model/shaping/planned-table.ts';
import type { TableAction } from '../../model/state/offers.ts';
import { REFUSALS, refusalOf, statusOf } from '../../model/state/offers.ts';
import type { Selection } from '../../model/state/selection.ts';
import type { Table } from '../../model/state/table.ts';
import type { Task } from '../../model/state/task.ts';
import type { Services } from '../../ports/services.ts';
import { mayMatch } from '../../store/dirty-list.ts';
import { parseDirtyId } from '../../store/dirty-rows.ts';
import { currentTables } from '../../store/standing.ts';
import { readAsOf } from './as-of.ts';

/** Null names the rows that belong to no table. */
export function tableNamed(task: Task, source: string | null): PlannedTable {
  if (source === null) return TASK_TABLE;
  const table = task.bySource.get(source);
  if (table) return table;
  const members = task.tables
    .filter(({ target, grouped }) => grouped && target === source)
    .map((member) => member.source);
  if (members.length > 0)
    throw new Problem(404, `"${source}" is a group. Name its members instead: ${listed(members)}.`);
  throw new Problem(
    404,
    `The task ${task.id} has no table "${shorten(source, 255)}". Its tables are ${listed(task.tables.map((one) => one.source))}.`,
  );
}

function refuse(task: Task, tables: Table[], action: TableAction): never {
  const problems = tables.map((table) => {
    const refusal = refusalOf(task, table, action) ?? 'no-dirty-rows';
    return `${shownName(table.planned) ?? 'The task'} (${statusOf(task, table)}) does not offer ${action}: ${REFUSALS[refusal]}.`;
  });
  throw new Problem(409, problems.slice(0, 5).join(' '), { problems });
}

/** Tables that are named must all offer the action. Otherwise it goes to those that do. */
export async function offeringTables(
  services: Services,
  task: Task,
  action: TableAction,
  names?: (string | null)[],
): Promise<Table[]> {
  const wanted = names ? unique(names).map((name) => tableNamed(task, name)) : [...task.tables, TASK_TABLE];
  const tables = await currentTables(services, task, wanted);
  const refusing = tables.filter((table) => refusalOf(task, table, action));
  if (names ? refusing.length > 0 : refusing.length === tables.length) {
    const telling = refusing.filter(
      ({ record, planned }) => record.counters.dirty > 0 || (action === 'resync' && planned.source),
    );
    if (names) refuse(task, refusing, action);
    refuse(task, telling.length > 0 ? telling : refusing.filter(({ planned }) => planned.source), action);
  }
  return tables.filter((table) => !refusalOf(task, table, action));
}

export interface Selected extends Table {
  /** The sequence of the last dirty row that the action may touch. */
  upTo: number;
  /** Set where the selection names rows. */
  rows?: [sk: string, sequence: number][];
}

export async function select(
  services: Services,
  task: Task,
  action: TableAction,
  selection: Selection,
): Promise<Selected[]> {
  const { all, tables, ids, cause, column, asOf } = selection;
  if (!all && [tables, ids, cause, column].every((part) => part === undefined)) {
    throw new Problem(
      400,
      'The selection is empty. Give tables, ids, cause or column, or {"all": true} for the whole task.',
    );
  }
  const seenUpTo = asOf === undefined ? undefined : readAsOf(task, asOf);
  const upToOf = ({ planned, record }: Table) =>
    Math.min(record.dirtySequence, seenUpTo?.(planned.id) ?? record.dirtySequence);
  if (!ids) {
    const offering = await offeringTables(services, task, action, tables);
    // Handling a table resets its threshold count, which must not befall one that the selection takes nothing from.
    return offering
      .map((table) => ({ ...table, upTo: upToOf(table) }))
      .filter((table) => tables || (table.upTo > 0 && mayMatch(table, selection)));
  }

  const parsed = unique(ids).map((id) => {
    const parts = parseDirtyId(id);
    if (!parts)
      throw new Problem(
        400,
        `"${shorten(id, 80)}" is not the id of a dirty row. Take ids from the list of dirty rows.`,
      );
    return parts;
  });
  const named =
    tables && new Set((await offeringTables(services, task, action, tables)).map(({ planned }) => planned.id));
  const byTable = groupBy(
    parsed.filter(({ table }) => named?.has(table) ?? true),
    ({ table }) => table,
  );
  const found = await currentTables(
    services,
    task,
    [...byTable.keys()].flatMap((id) => task.byId.get(id) ?? []),
  );
  // Ids in a table without dirty rows have been superseded, which is no error.
  const standing = found.filter(({ record }) => record.counters.dirty > 0);
  const refusing = standing.filter((table) => refusalOf(task, table, action));
  if (refusing.length > 0) refuse(task, refusing, action);
  return found.map((table) => ({
    ...table,
    upTo: upToOf(table),
    rows: byTable
      .get(table.planned.id)
      ?.filter(({ sequence }) => sequence <= (seenUpTo?.(table.planned.id) ?? sequence))
      .map(({ sk, sequence }) => [sk, sequence]),
  }));
}
