// Follows the tables that the source has renamed or dropped.

import { readsLog } from '../../model/definition/definition.ts';
import { hasFilter } from '../../model/definition/table-entry.ts';
import { TargetFailure } from '../../model/failures.ts';
import { laneOf } from '../../model/relations/relations.ts';
import type { ListedTable } from '../../model/schema/names.ts';
import { findRelation, splitName } from '../../model/schema/names.ts';
import type { PlannedTable } from '../../model/shaping/planned-table.ts';
import { exposedColumns } from '../../model/shaping/withheld.ts';
import type { TableDelta } from '../../model/state/deltas.ts';
import { oldestDoubt } from '../../model/state/doubts.ts';
import type { Effect, LogLine } from '../../model/state/effects.ts';
import { isSyncing, needsSync } from '../../model/state/sync.ts';
import type { Table } from '../../model/state/table.ts';
import { ignoresStarts } from '../../model/state/table-status.ts';
import type { Task } from '../../model/state/task.ts';
import type { Services } from '../../ports/services.ts';
import type { Absence } from '../../store/absences.ts';
import { absencesOf } from '../../store/absences.ts';
import { revealed, sourceOf } from '../../store/credentials.ts';
import { leaveTask } from '../../store/dropped-tables.ts';
import { writeLog } from '../../store/log.ts';
import { withRelations } from '../../store/relations.ts';
import { loadTables } from '../../store/tables.ts';
import { changeTask, type TaskChange } from '../../store/tasks.ts';
import { requestWatermark } from '../../store/watermarks.ts';
import { orderRenames } from './order-renames.ts';
import { differs, driftOfRules } from './redefinition.ts';
import type { Rename } from './rename-tables.ts';
import { newSourceOf, withRenames } from './rename-tables.ts';

/** How long a rename can go unnoticed: one look, and its repeats. */
const UNNOTICED_MS = 75_000;

const isAt = ({ source }: PlannedTable, listed: ListedTable) => findRelation([listed], source) !== undefined;

/** A copy that takes a dropped table's name gives way to that table, unless its rules withhold more. */
function succeeds({ plan }: Task, { table, to }: Rename): boolean {
  const old = plan.departed?.find((one) => isAt(one, to));
  if (!old?.target) return false;
  return exposedColumns(table, old).length === 0 && !(hasFilter(table) && differs(table.where, old.where));
}

/** A table waits for its new name until the one that has it in the task has left or is renamed too. */
function unblocked(task: Task, renames: Rename[]): Rename[] {
  const moving = new Set(renames.map(({ table }) => table));
  const free = renames.filter(({ to }) => task.tables.every((other) => moving.has(other) || !isAt(other, to)));
  return free.length === renames.length ? free : unblocked(task, free);
}

function renamesAmong(task: Task, absences: Map<string, Absence>, listing: ListedTable[]): Rename[] {
  return task.tables.flatMap((table) => {
    const absence = absences.get(table.id);
    if (absence?.kind !== 'renamed') return [];
    // A view is not listed.
    const unlisted = { schema: '', ...splitName(absence.to), visible: false, estimatedRows: 0 };
    return { table, to: findRelation(listing, absence.to) ?? unlisted };
  });
}

/** `mayHaveMisread`: it was being copied by a name that another table has now. */
function afterRename({ definition }: Task, { record }: Table, mayHaveMisread: boolean): TableDelta[] {
  const hasFailed = record.error?.on === 'failure' && record.mode !== 'paused';
  return [
    { type: 'regained-name' },
    ...(hasFailed ? [{ type: 'start' } as const] : []),
    // Its producer has sent changes under the new name, which were passed over.
    ...(readsLog(definition) && !mayHaveMisread
      ? []
      : ([{ type: 'refresh' }, { type: 'verify-due', isDue: true }] as const)),
  ];
}

async function renaming(services: Services, task: Task, renames: Rename[]): Promise<TaskChange> {
  const renamed = withRenames(services, task.plan, renames);
  const { plan } = await withRelations(services, task, renamed, await revealed(services, task));
  const tables = await loadTables(
    services,
    task,
    renames.map(({ table }) => table),
  );
  const names = renames.map(newSourceOf);
  const moved = tables.map((table, at) => ({ ...table, planned: { ...table.planned, source: names[at] as string } }));
  const mayHaveMisread = (table: Table) =>
    renames.some(({ to }) => isAt(table.planned, to)) &&
    (isSyncing(table) || services.clock.now() - (table.record.syncedAt ?? 0) < UNNOTICED_MS);
  const effects = tables.flatMap((table, at): Effect[] => {
    const { id, source } = table.planned;
    const change = { kind: 'rename-table', to: names[at] as string } as const;
    const event = { id: services.newId(), at: services.clock.now(), table: { id, source } };
    return [
      {
        type: 'tell-lane',
        lane: laneOf({ plan }, id),
        command: { type: 'note', table: id, deltas: afterRename(task, table, mayHaveMisread(table)) },
      },
      {
        type: 'alert',
        event: { ...event, kind: 'schema-changed', cause: { type: 'schema', change, result: 'applied' } },
      },
    ];
  });
  return {
    plan,
    effects: [...effects, ...driftOfRules(task, moved, plan)],
    log: renames.map(
      ({ table }, at): LogLine => ({ level: 'WARN', message: `The source renamed ${table.source} to ${names[at]}` }),
    ),
  };
}

/**
 * Its writer would never come to a notice: it needs the source table first, or its changes are not worth an operator.
 * Those of a table that `givesWay` may wait for a rename that is never followed, and the copy under its new name has them.
 */
function cannotFinish({ definition }: Task, table: Table, givesWay: boolean): boolean {
  const { record } = table;
  if (needsSync(table) || ignoresStarts(record)) return true;
  if (record.mode === 'working' || record.mode === 'paused') return false;
  return (
    givesWay || definition.schemaChanges === 'mirror' || record.counters.held === 0 || Boolean(oldestDoubt(record))
  );
}

async function letGo(services: Services, task: Task, table: Table, absence?: Absence): Promise<void> {
  const { planned, record } = table;
  if (cannotFinish(task, table, absence?.kind === 'renamed'))
    await leaveTask(services, task, table).catch((error) =>
      error instanceof TargetFailure
        ? writeLog(services, task, [{ level: 'WARN', message: error.message }], planned.source)
        : Promise.reject(error),
    );
  else if (record.mode === 'working') await requestWatermark(services, task, [planned.id], { kind: 'drop-table' });
}

/** Answers whether a table is not where the task had it. Nothing is done at the target unless the task runs. */
export async function followTables(services: Services, given: Task): Promise<boolean> {
  let absences = new Map<string, Absence>();
  let leaving: PlannedTable[] = [];
  const task = await changeTask(services, given, async (current) => {
    absences = await absencesOf(services, current);
    const hasRenames = [...absences.values()].some(({ kind }) => kind === 'renamed');
    const listing = (hasRenames && (await (await sourceOf(services, current))?.listTables())) || [];
    const all = renamesAmong(current, absences, listing);
    const successors = all.filter((one) => succeeds(current, one));
    leaving = [
      ...current.tables.filter(({ id }) => absences.get(id)?.kind === 'dropped'),
      ...successors.map(({ table }) => table),
    ];
    const renames = unblocked(
      current,
      all.filter((one) => !successors.includes(one)),
    );
    return renames.length > 0 ? renaming(services, current, renames) : undefined;
  });
  if (task?.status !== 'running') return false;
  for (const table of await loadTables(services, task, leaving))
    await letGo(services, task, table, absences.get(table.planned.id));
  if (task.tables.some(({ dueTarget }) => dueTarget))
    await changeTask(services, task, (current) => orderRenames(services, current));
  return absences.size > 0;
}
