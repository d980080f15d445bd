import { groupBy, unique } from '../../general/collections.ts';
import { mapAll } from '../../general/concurrency.ts';
import { listed } from '../../general/text.ts';
import { Problem } from '../../model/problem.ts';
import type { PlannedTable } from '../../model/shaping/planned-table.ts';
import { tableOptions } from '../../model/shaping/planned-table.ts';
import { cutoverCaution } from '../../model/state/cutover.ts';
import type { Operation } from '../../model/state/operation.ts';
import { lossOf } from '../../model/state/removal.ts';
import { awaitsEmptying, isSyncing, needsSync } from '../../model/state/sync.ts';
import type { Table } from '../../model/state/table.ts';
import { ignoresStarts } from '../../model/state/table-status.ts';
import type { Task } from '../../model/state/task.ts';
import type { Services } from '../../ports/services.ts';
import { revealed, targetOf } from '../../store/credentials.ts';
import { beginOperation } from '../../store/operations.ts';
import { changeTask } from '../../store/tasks.ts';
import { AT_A_TIME } from '../inspection/inspect.ts';
import { noting } from '../inspection/noting.ts';
import { presentOwnSourceProblems } from '../inspection/own-source.ts';
import { offeringTables } from './selection.ts';

/** The task's other tables whose rows refer to the selected ones, through any chain, and what else is in the way. */
async function referrersOf(services: Services, task: Task, selected: PlannedTable[]) {
  const target = await targetOf(services, task);
  const [problems, needed] = [[] as string[], new Set(selected.map(({ id }) => id))];
  const referrers: string[] = [];
  if (target.kind === 'log') return { problems, referrers };
  await noting(problems, async () => {
    const described = await target.describe(task.tables.map((table) => table.target));
    const members = groupBy(task.tables, (table) => described.get(table.target)?.name);
    const childrenOf = async (planned: PlannedTable) => {
      const table = await target.open(planned.target, tableOptions(planned, task.definition.groupColumn));
      const names = await table.referrers();
      const outside = names.filter((name) => !members.has(name));
      if (outside.length > 0)
        problems.push(
          `Rows of ${listed(outside)} refer to ${planned.target}, and the task does not copy them. Remove them first, or repair the table instead.`,
        );
      return names.flatMap((name) => members.get(name) ?? []);
    };
    for (let level = selected; level.length > 0; ) {
      level = unique((await mapAll(level, childrenOf, AT_A_TIME)).flat()).filter(({ id }) => !needed.has(id));
      for (const { id } of level) needed.add(id);
      referrers.push(...level.map(({ source }) => source));
    }
  });
  return { problems, referrers };
}

/** Comes before the question, so that what is confirmed is not refused. */
async function refuseObstacles(services: Services, task: Task, tables: Table[]): Promise<void> {
  const selected = tables.map(({ planned }) => planned);
  const { problems, referrers } = await referrersOf(services, task, selected);
  // A source table may have been attached to a target since the start.
  const definition = await revealed(services, task);
  problems.push(...(await presentOwnSourceProblems(services, definition, task.incarnation, task.tables)));
  if (problems.length > 0) throw new Problem(409, problems.join('\n'), { problems });
  if (referrers.length === 0) return;
  const detail = `Rows of ${listed(referrers)} refer to ${listed(selected.map(({ source }) => source))}, directly or through each other. Nothing is removed by cascade, so resync them together.`;
  throw new Problem(409, detail, { referrers });
}

function warning(task: Task, tables: Table[]): string {
  const loss = lossOf(tables) ?? 'any dirty rows and held changes';
  const marked = task.definition.softDeleteColumn
    ? ' Every row marked deleted (soft delete) is lost too, since the source no longer has it.'
    : '';
  const names = listed(tables.map(({ planned }) => planned.source));
  return `A resync empties the target of ${names}, drops ${loss}, and resets the counters. Rows that only the target has are lost.${marked}${cutoverCaution(task)} Send "confirm": true to go ahead.`;
}

function hasMissedChanges({ capture }: Task, table: Table): boolean {
  const isLogLost = capture.state !== 'active' && capture.at !== undefined;
  return isLogLost || ignoresStarts(table.record) || (awaitsEmptying(table) && table.planned.resync?.hasGap === true);
}

export async function requestResync(
  services: Services,
  task: Task,
  request: { tables?: string[]; confirm?: boolean },
  by: string,
): Promise<Operation> {
  const tables = await offeringTables(services, task, 'resync', request.tables);
  await refuseObstacles(services, task, tables);
  if (!request.confirm) throw new Problem(409, warning(task, tables), { needsConfirm: true });

  const byId = new Map(tables.map((table) => [table.planned.id, table]));
  const selection = request.tables ? { tables: request.tables } : { all: true as const };
  return beginOperation(services, task, { action: 'resync', by, selection, partCount: tables.length }, (operation) =>
    changeTask(services, task, ({ plan, capture }) => {
      const resynced = plan.tables.map((old) => {
        const table = byId.get(old.id);
        if (!table) return old;
        // A resync that has not finished is finished by this one.
        const earlier = isSyncing(table) || old.sync !== table.planned.sync ? (old.resync?.operations ?? []) : [];
        const sync = Math.max(old.sync, table.record.syncedFor) + 1;
        const operations = [...earlier, operation].slice(-10);
        const hasGap = hasMissedChanges(task, table);
        const isOptional = !hasGap && !needsSync(table);
        return {
          ...old,
          sync,
          resync: { at: services.clock.now(), operations, isOptional, hasGap, afterLoss: capture.at ?? 0 },
        };
      });
      const message = `${by} asked for a resync of ${listed(tables.map(({ planned }) => planned.source))}`;
      return {
        plan: { ...plan, tables: resynced },
        effects: [{ type: 'tell-task', command: { type: 'wake-tables' } }],
        log: [{ level: 'INFO', message }],
      };
    }),
  );
}
