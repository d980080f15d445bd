// Everything that a start finds out, without changing anything.

import { plural } from '../../general/text.ts';
import type { Definition } from '../../model/definition/definition.ts';
import { MAX_TABLES } from '../../model/definition/definition.ts';
import { hasRules, isPattern } from '../../model/definition/table-entry.ts';
import { patternsOver } from '../../model/definition/table-patterns.ts';
import { leftAloneWith } from '../../model/relations/left-alone.ts';
import type { Plan } from '../../model/relations/plan.ts';
import type { PlannedTable } from '../../model/shaping/planned-table.ts';
import { unmetRuleProblems } from '../../model/shaping/rule-problems.ts';
import { lookalikeTest } from '../../model/shaping/withheld.ts';
import type { TableProblem } from '../../model/shared-problems.ts';
import { idsOf } from '../../model/state/lane.ts';
import { lossOf } from '../../model/state/removal.ts';
import type { Table } from '../../model/state/table.ts';
import type { Task } from '../../model/state/task.ts';
import type { Services } from '../../ports/services.ts';
import type { Absence } from '../../store/absences.ts';
import { absencesOf } from '../../store/absences.ts';
import { withRelations } from '../../store/relations.ts';
import { loadTables } from '../../store/tables.ts';
import type { Inspection } from '../inspection/inspect.ts';
import { inspect } from '../inspection/inspect.ts';
import { noting } from '../inspection/noting.ts';
import { alsoWritten } from '../inspection/other-writers.ts';
import { toldProblems } from '../inspection/told-problems.ts';
import { countProblems, selectTables } from './select-tables.ts';

export interface Survey {
  /** With its patterns resolved, and the facts that were found. */
  plan: Plan;
  inspection: Inspection;
  /** Those that refuse the task whichever tables are left out. */
  problems: TableProblem[];
  /** The plan's, with their records. */
  tables: Table[];
  excepted: string[];
  /** Tables that a pattern took, which the source has dropped since, and which go with nothing lost. */
  dropped: Table[];
}

export interface SurveyOptions {
  /** `new`: only the tables that the task's stored plan lacks. */
  check: 'all' | 'new';
  /** Whether a table that came later and cannot join is passed over, and does not refuse everything. */
  mayLeaveAlone(table: PlannedTable): boolean;
}

export const startOptions = (stored: Plan | undefined): SurveyOptions => ({
  check: 'all',
  // Or whoever restarts a task at night would first have to deal with a table that it never had.
  mayLeaveAlone: ({ source, pattern, cameLater }) =>
    Boolean((pattern || cameLater) && stored?.leftAlone?.some((left) => left.source === source)),
});

export const joiningOptions: SurveyOptions = { check: 'new', mayLeaveAlone: ({ cameLater }) => Boolean(cameLater) };

const withFacts = (plan: Plan, { tables }: Inspection): Plan => ({ ...plan, tables });

/** Its target has what Rowkeeper wrote for a dropped table of its name, so nobody need confirm that it is emptied. */
const hasOwnOldRows = ({ departed = [] }: Plan, { source, target }: PlannedTable) =>
  departed.some((old) => old.source === source && old.target === target);

function stillDeparted({ departed, tables }: Plan): Plan['departed'] {
  const present = new Set(tables.map(({ source }) => source));
  return departed?.filter(({ source }) => !present.has(source));
}

function reasonsAgainst({ tableProblems, occupied, otherWriters }: Inspection, table: PlannedTable): TableProblem[] {
  const writers = otherWriters.get(table.id);
  if (writers && !tableProblems.has(table.id))
    return [
      `${alsoWritten([table.target], writers)} To write it too, name the table in the definition and confirm that.`,
    ];
  if (!occupied.has(table.id)) return tableProblems.get(table.id) ?? [];
  return [
    `Its target ${table.target} has rows, which its full sync would remove. Empty it, or name the table in the definition and confirm that.`,
  ];
}

/** By their source: the new tables that may be a shadow, a backup or a new name of what a rule withholds, and why. */
function lookalikes(task: Task, selected: Plan, { tables, structures }: Inspection): [string, string][] {
  const wasLeft = new Set(task.plan.leftAlone?.map(({ source }) => source));
  const isLater = ({ id, source, pattern, cameLater }: PlannedTable) =>
    pattern && !task.byId.has(id) && (cameLater || wasLeft.has(source));
  // The stored ones too: a renamed table has left by now, and only it knows its columns' other names.
  const others = [
    ...tables.filter((table) => !isLater(table)),
    ...selected.tables.filter(({ id }) => task.byId.has(id)),
    ...(task.plan.departed ?? []),
  ];
  const reasonFor = lookalikeTest(selected.definition, others, selected.excepted);
  return tables.filter(isLater).flatMap((table) => {
    const reason = reasonFor(table, structures.get(table.source)?.columns.map(({ name }) => name) ?? []);
    return reason ? [[table.source, reason] as [string, string]] : [];
  });
}

function unmetPatternRules({ definition, tables }: Plan, stored: Plan): string[] {
  return definition.tables
    .filter((entry) => isPattern(entry.source) && hasRules(entry))
    .flatMap((entry) => {
      const isOwn = ({ pattern, source }: PlannedTable) =>
        pattern === entry.source || patternsOver([entry], source).length > 0;
      return unmetRuleProblems(entry, [...tables, ...stored.tables, ...(stored.departed ?? [])].filter(isOwn));
    });
}

/** Answers the plan with its lanes, and adds what keeps them from being written to the inspection's problems. */
async function relationsAmong(
  services: Services,
  task: Task,
  definition: Definition,
  plan: Plan,
  { problems, tableProblems }: Inspection,
  checked: Table[],
): Promise<Plan> {
  const related = await noting(problems, () => withRelations(services, task, plan, definition));
  for (const id of idsOf(checked)) {
    const own = related?.problems.get(id);
    if (own) tableProblems.set(id, [...(tableProblems.get(id) ?? []), ...own]);
  }
  return related?.plan ?? plan;
}

/** `task` has the stored plan. `definition` is that of `given`, with its secrets. */
export async function survey(
  services: Services,
  task: Task,
  definition: Definition,
  given: Plan,
  { check, mayLeaveAlone }: SurveyOptions,
): Promise<Survey> {
  const {
    plan: selected,
    excepted,
    gone,
    problems,
    exceptionProblems,
  } = await selectTables(services, definition, task.incarnation, given);
  // Asked after the listing, so that it knows of every rename that the listing shows.
  const absences = (await noting(problems, () => absencesOf(services, task))) ?? new Map<string, Absence>();
  const isMoving = ({ id, nextTarget }: PlannedTable) => absences.has(id) || nextTarget !== undefined;
  // A new name may be one of the task's own tables, which the watch is about to follow there.
  const mayBeRenamed = [...absences.values()].some(({ kind }) => kind !== 'dropped');
  const isEarly = ({ id, cameLater }: PlannedTable) => mayBeRenamed && cameLater && !task.byId.has(id);
  const all = await loadTables(
    services,
    task,
    selected.tables.filter((table) => !isEarly(table)),
  );
  const isLost = (table: Table) => gone.has(table.planned.source) && !isMoving(table.planned) && !lossOf([table]);
  const dropped = check === 'all' ? all.filter(isLost) : [];
  const leftAlone = new Map<string, TableProblem[]>();
  const isOptional = ({ planned }: Table) => !task.byId.has(planned.id) && mayLeaveAlone(planned);
  const optional = all.filter(isOptional);
  const room = MAX_TABLES - (all.length - dropped.length - optional.length);
  for (const { planned } of optional.slice(Math.max(0, room)))
    leftAlone.set(planned.source, [`The task has ${plural(MAX_TABLES, 'table')}, which is its limit.`]);

  // Each round leaves out more, since what the rest share and refer to depends on who is left.
  for (;;) {
    const tables = all.filter((table) => !dropped.includes(table) && !leftAlone.has(table.planned.source));
    const checked = tables.filter(({ planned }) => (check === 'all' ? !isMoving(planned) : !task.byId.has(planned.id)));
    const inspection = await inspect(
      services,
      definition,
      task,
      tables,
      new Set(checked.map(({ planned }) => planned.id)),
    );
    for (const { planned } of tables) if (hasOwnOldRows(selected, planned)) inspection.occupied.delete(planned.id);
    const related = await relationsAmong(
      services,
      task,
      definition,
      withFacts(selected, inspection),
      inspection,
      checked,
    );
    const before = leftAlone.size;
    for (const { planned } of tables.filter(isOptional)) {
      const reasons = reasonsAgainst(inspection, planned);
      if (reasons.length > 0) leftAlone.set(planned.source, reasons);
    }
    for (const [source, reason] of lookalikes(task, selected, inspection)) leftAlone.set(source, [reason]);
    if (leftAlone.size > before) continue;
    const plan = { ...related, leftAlone: leftAloneWith(leftAlone), departed: stillDeparted(related) };
    const isSeen = problems.length + inspection.problems.length === 0;
    const general = [
      ...problems,
      ...exceptionProblems,
      ...(problems.length > 0 ? [] : countProblems(plan)),
      ...inspection.problems,
      ...(isSeen ? unmetPatternRules(plan, task.plan) : []),
    ];
    const inspected = tables.map(({ record }, at) => ({ record, planned: inspection.tables[at] as PlannedTable }));
    return { plan, inspection, problems: general, tables: inspected, excepted, dropped };
  }
}

export const everyProblem = ({ problems, inspection }: Survey) =>
  toldProblems({ ...inspection, problems }).map(({ text }) => text);
