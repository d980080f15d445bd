// Pays what Rowkeeper owes a target: a created table's indexes and constraints after its copy, and what the source has
// changed since. It runs beside the writers, so no table's changes wait for an index.

import { isDeepStrictEqual } from 'node:util';
import { groupBy, unique } from '../../general/collections.ts';
import { mapAll } from '../../general/concurrency.ts';
import { SourceFailure, TargetFailure } from '../../model/failures.ts';
import type { Building, StructureMessage } from '../../model/state/building.ts';
import { pauseSeconds } from '../../model/state/building.ts';
import type { TableDelta } from '../../model/state/deltas.ts';
import { logged } from '../../model/state/deltas.ts';
import { hasSettled } from '../../model/state/doubts.ts';
import { isSyncing, needsSync } from '../../model/state/sync.ts';
import type { Table } from '../../model/state/table.ts';
import { otherNameOf } from '../../model/state/table.ts';
import type { Task } from '../../model/state/task.ts';
import type { Debt, Followed, FollowedTable } from '../../model/structure/following.ts';
import { owedAmong } from '../../model/structure/following.ts';
import type { Services } from '../../ports/services.ts';
import { absencesOf } from '../../store/absences.ts';
import { changeFollowed } from '../../store/followed-structure.ts';
import type { Unfinished } from '../../store/mend-structure.ts';
import { mendStructure, refusalText } from '../../store/mend-structure.ts';
import { sendToTable } from '../../store/send.ts';
import { loadTables } from '../../store/tables.ts';
import { loadTask } from '../../store/tasks.ts';
import { requestWatermark } from '../../store/watermarks.ts';
import { joinLanes, withoutStoppingKeys } from './foreign-keys.ts';
import { lookAtStructure } from './look.ts';
import { holdLease, sendStructure } from './request.ts';

export const INVOCATION_MS = 15_000;
const RETRY_MS = { first: 50_000, longest: 6 * 3_600_000 };

const waitsForRows = ({ consequence }: Debt) => consequence === 'tightens' || consequence === 'destroys';

/** `byTarget` has the tables that write to each target. */
function isDue(debt: Debt, target: string, byTarget: Map<string, Table[]>): boolean {
  if (debt.consequence === 'loosens') return true;
  const { watermark, parent = target } = debt;
  const members = [target, parent].flatMap((one) => byTarget.get(one) ?? []);
  if (!waitsForRows(debt)) return !members.some(needsSync);
  if (watermark === undefined) return false;
  // A table that holds only notices may still need a column, to follow its parent's older delete through a foreign key.
  const hasPassed = ({ record }: Table) => debt.consequence !== 'destroys' || record.watermark >= watermark;
  return members.every((table) => !isSyncing(table) && hasSettled(table, watermark) && hasPassed(table));
}

const withTables = (followed: Followed, change: (table: FollowedTable, target: string) => FollowedTable): Followed => ({
  ...followed,
  tables: Object.fromEntries(Object.entries(followed.tables).map(([target, table]) => [target, change(table, target)])),
});

/** Asked for after the look that found a debt, so every change from before the source's statement is ahead of it. */
function withWatermarks(services: Services, task: Task): Promise<Followed | undefined> {
  const lacksOne = (debt: Debt) => waitsForRows(debt) && debt.watermark === undefined;
  return changeFollowed(services, task, async (old) => {
    const lacking = Object.entries(old?.tables ?? {}).flatMap(([target, { debts }]) =>
      Object.values(debts)
        .filter(lacksOne)
        .map(({ parent = target }): [string, string] => [target, parent]),
    );
    const targets = new Set(lacking.flat());
    const asking = task.tables.filter(({ target }) => targets.has(target)).map(({ id }) => id);
    if (!old || asking.length === 0) return undefined;
    await joinLanes(services, task, lacking);
    const watermark = await requestWatermark(services, task, asking);
    const inTask = new Set(task.tables.map(({ target }) => target));
    const marked = (debts: FollowedTable['debts']) =>
      Object.fromEntries(
        Object.entries(debts).map(([subject, debt]) => [subject, lacksOne(debt) ? { ...debt, watermark } : debt]),
      );
    return withTables(old, (table, target) => (inTask.has(target) ? { ...table, debts: marked(table.debts) } : table));
  });
}

/** A unique index that fails has read its whole table, so it is tried ever more rarely. */
function afterRefusals(table: FollowedTable, { refusals, left }: Unfinished, now: number): FollowedTable {
  const [first] = refusals;
  if (!first || left > 0) return table;
  const times = refusals.every(({ isLocked }) => isLocked) ? 0 : (table.refused?.times ?? 0) + 1;
  const until = now + Math.min(RETRY_MS.longest, RETRY_MS.first * 2 ** times);
  return { ...table, refused: { times, until, message: refusalText(first) } };
}

function buildingOf(old: Building | undefined, owed: number, unfinished: Unfinished | undefined): Building | undefined {
  if (!unfinished) return undefined;
  const { left, running, refusals } = unfinished;
  const total = Math.max(old?.total ?? 0, owed, left + refusals.length);
  const error = refusals[0] ? refusalText(refusals[0]) : null;
  return {
    done: total - left - refusals.length,
    total,
    current: running?.name ?? null,
    share: running?.share ?? null,
    error,
  };
}

async function report(services: Services, task: Task, { planned, record }: Table, building: Building | undefined) {
  if (isDeepStrictEqual(building, record.building)) return;
  const deltas: TableDelta[] = [{ type: 'building', building }];
  if (building?.error && building.error !== record.building?.error) deltas.push(logged('WARN', building.error));
  await sendToTable(services, task, planned.id, { type: 'note', deltas });
}

/** Answers whether there is more to do soon. */
async function build(services: Services, task: Task): Promise<boolean> {
  const stored = await withWatermarks(services, task);
  const now = services.clock.now();
  const debtsOf = (target: string) => {
    const { debts = {}, refused } = stored?.tables[target] ?? {};
    return refused && now < refused.until ? [] : Object.values(debts);
  };
  const owing = unique(task.tables.map(({ target }) => target)).filter((target) => debtsOf(target).length > 0);
  const involved = new Set(
    owing.flatMap((target) => [target, ...debtsOf(target).flatMap(({ parent }) => parent ?? [])]),
  );
  const tables = await loadTables(
    services,
    task,
    task.tables.filter(({ target }) => involved.has(target)),
  );
  const byTarget = groupBy(tables, ({ planned }) => planned.target);
  const isComing = (target: string) =>
    debtsOf(target).some((debt) => !isDue(debt, target, byTarget)) &&
    byTarget.get(target)?.every(({ record }) => record.mode === 'working');
  const ready = new Set(owing.filter((target) => debtsOf(target).some((debt) => isDue(debt, target, byTarget))));
  if (ready.size === 0) return owing.some(isComing);

  const { task: current, comparison, followed } = await lookAtStructure(services, task);
  if (current.planId !== task.planId) return true;
  // Where two tables have just swapped names, each has been compared with the other's target.
  const absences = await absencesOf(
    services,
    task,
    tables.map(({ planned }) => planned),
  );
  for (const table of tables)
    if (absences.has(table.planned.id) || otherNameOf(table) || table.planned.nextTarget)
      ready.delete(table.planned.target);
  const due = owedAmong(followed, comparison.differences)
    .filter(
      ({ difference: { target }, debt }) =>
        target && ready.has(target) && comparison.actual.tables[target] && isDue(debt, target, byTarget),
    )
    .map(({ difference }) => difference);
  const { differences, problems } = await withoutStoppingKeys(services, task, comparison.wanted, due);
  const allowed = new Set(differences);
  const stopped = new Set(due.filter((one) => !allowed.has(one)).map(({ target }) => target));
  const unfinished = await mendStructure(services.clock, comparison, differences, { forMs: INVOCATION_MS });
  const dueOf = groupBy(differences, ({ target }) => target);
  await changeFollowed(
    services,
    task,
    (old) =>
      old &&
      withTables(old, (table, target) => {
        const left = unfinished.get(target);
        if (left) return afterRefusals(table, left, services.clock.now());
        const paid = new Set(dueOf.get(target)?.map(({ subject }) => subject));
        const debts = Object.entries(table.debts).filter(([subject]) => !paid.has(subject));
        return paid.size > 0 ? { ...table, debts: Object.fromEntries(debts), refused: undefined } : table;
      }),
  );
  await mapAll(
    tables.filter(({ planned }) => ready.has(planned.target)),
    (table) => {
      const { target } = table.planned;
      const building = buildingOf(table.record.building, dueOf.get(target)?.length ?? 0, unfinished.get(target));
      const refused = stopped.has(target)
        ? { done: 0, total: 1, current: null, share: null, error: problems.join(' ') }
        : undefined;
      return report(services, task, table, building ?? refused);
    },
  );
  // A debt that is due and has nothing to mend waits for its table's writer, and the next look finds it again.
  return differences.length > 0 || owing.some(isComing);
}

export async function runBuilder(
  services: Services,
  message: Extract<StructureMessage, { type: 'build' }>,
): Promise<void> {
  const task = await loadTask(services, message.task);
  if (!task || !(await holdLease(services, task, message.run))) return;
  const hasMore =
    task.status === 'running' &&
    (await build(services, task).catch((error) => {
      // The reader and the tables report a database that cannot be reached, and the watch asks again.
      if (error instanceof SourceFailure || error instanceof TargetFailure) return false;
      throw error;
    }));
  if (hasMore) await sendStructure(services, message, pauseSeconds(message.since, services.clock.now()));
  else await holdLease(services, task, message.run, 0);
}
