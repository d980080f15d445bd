// What a start of a definition would do. Nothing is stored, and neither database is changed.

import { groupBy } from '../../general/collections.ts';
import type { Definition } from '../../model/definition/definition.ts';
import type { Plan } from '../../model/relations/plan.ts';
import { indexPlan } from '../../model/relations/plan.ts';
import { isBag } from '../../model/shaping/planned-table.ts';
import { awaitsEmptying, needsSync } from '../../model/state/sync.ts';
import type { Table } from '../../model/state/table.ts';
import type { Task } from '../../model/state/task.ts';
import { alterationsOf } from '../../model/structure/differences.ts';
import { firstTimeOnly } from '../../model/structure/offered.ts';
import type { Services } from '../../ports/services.ts';
import { restore, revealed } from '../../store/credentials.ts';
import { loadTask } from '../../store/tasks.ts';
import type { Inspection } from '../inspection/inspect.ts';
import { toldProblems } from '../inspection/told-problems.ts';
import { statementsOf } from '../structure/statements.ts';
import { newTaskRecord } from './define.ts';
import { planTables, withDefaultTargets } from './plan-tables.ts';
import { warningsOf } from './prepare.ts';
import { previewColumns } from './preview-columns.ts';
import { afterMove } from './redefinition.ts';
import type { Survey } from './survey.ts';
import { startOptions, survey } from './survey.ts';

export type PlannedAction = 'create' | 'empty' | 'copy' | 'follow' | 'skip' | 'refuse';

function actionOf({ inspection }: Survey, table: Table): PlannedAction {
  const { id, target } = table.planned;
  if (inspection.tableProblems.has(id)) return 'refuse';
  if (inspection.missing.has(target)) return 'create';
  if (inspection.occupied.has(id) || (table.planned.resync && awaitsEmptying(table))) return 'empty';
  return needsSync(table) ? 'copy' : 'follow';
}

/** By the target of each table that would be created. A type that several need is created for the first. */
function creations({ comparison, missing }: Inspection): Map<string | null, string[]> {
  if (!comparison) return new Map();
  const creating = comparison.differences.filter(({ target }) => target !== null && missing.has(target));
  const isFirst = firstTimeOnly();
  return new Map(
    [...groupBy(creating, ({ target }) => target)].map(([target, own]) => [
      target,
      statementsOf(comparison, alterationsOf(own).filter(isFirst)),
    ]),
  );
}

/** A task that exists only for the length of the request. */
function draftOf(services: Services, id: string, definition: Definition): Task {
  const record = newTaskRecord({ id, incarnation: services.newId() }, definition, {
    planId: '',
    storedPlan: { text: '' },
  });
  return { ...record, ...indexPlan({ definition, tables: [] }) };
}

export async function surveyStart(services: Services, id: string, given: Definition): Promise<Survey> {
  const task = await loadTask(services, id);
  const stored = task && (await revealed(services, task));
  const definition = withDefaultTargets(restore(given, stored), task?.plan);
  const moved = task && stored ? await afterMove(services, task, stored, definition) : undefined;
  const { excepted: _, ...tables } = planTables(services, definition, moved);
  const plan: Plan = { ...moved, definition, ...tables };
  return survey(services, task ?? draftOf(services, id, definition), definition, plan, startOptions(task?.plan));
}

export async function previewStart(services: Services, id: string, given: Definition) {
  const found = await surveyStart(services, id, given);
  const { inspection } = found;
  const statements = creations(inspection);
  const told = groupBy(toldProblems({ ...inspection, problems: found.problems }), ({ table }) => table);
  const problemsOf = (table?: string) => told.get(table)?.map(({ text }) => text) ?? [];
  const skipped = (source: string, problems: string[] = []) => ({
    source,
    target: null,
    action: 'skip' as const,
    keyless: false,
    problems,
    sql: [],
    columns: [],
  });
  return {
    canStart: told.size === 0,
    needsConfirm: warningsOf(inspection).length > 0,
    problems: problemsOf(),
    tables: [
      ...found.tables.map((table) => ({
        source: table.planned.source,
        target: table.planned.target,
        action: actionOf(found, table),
        keyless: isBag(table.planned),
        problems: problemsOf(table.planned.id),
        sql: statements.get(table.planned.target) ?? [],
        columns: previewColumns(inspection, table.planned),
      })),
      ...(found.plan.leftAlone ?? []).map(({ source, reason, notices }) => skipped(source, notices ?? [reason])),
      ...found.excepted.map((source) => skipped(source)),
    ],
  };
}
