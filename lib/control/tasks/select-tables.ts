// Resolves a plan's patterns against what the source has now.

import { listed, plural } from '../../general/text.ts';
import { addressOf } from '../../model/definition/address.ts';
import type { DatabaseSourceDefinition, Definition } from '../../model/definition/definition.ts';
import { isDatabase, MAX_TABLES } from '../../model/definition/definition.ts';
import { hasPatterns } from '../../model/definition/table-patterns.ts';
import { Problem } from '../../model/problem.ts';
import type { Plan } from '../../model/relations/plan.ts';
import { awaitsTables, indexPlan } from '../../model/relations/plan.ts';
import type { ListedTable } from '../../model/schema/names.ts';
import { findRelation, qualifiedName } from '../../model/schema/names.ts';
import { alteredThrough } from '../../model/schema/working-tables.ts';
import type { Task } from '../../model/state/task.ts';
import type { Services } from '../../ports/services.ts';
import { revealed } from '../../store/credentials.ts';
import { noting } from '../inspection/noting.ts';
import { checkExceptions } from './exceptions.ts';
import { planTables } from './plan-tables.ts';

export interface TableSelection {
  plan: Plan;
  excepted: string[];
  /** The tables that a pattern took earlier, and that the source no longer has. */
  gone: Set<string>;
  /** The source could not be listed. */
  problems: string[];
  exceptionProblems: string[];
}

/** Within one database, a pattern would otherwise take the copies too, and then the copies of those. */
function withoutOwnTargets(
  services: Services,
  definition: Definition,
  plan: Plan,
  listing: ListedTable[],
): ListedTable[] {
  if (addressOf(definition.source) !== addressOf(definition.target)) return listing;
  const copies = planTables(services, definition, plan, listing).tables.flatMap(({ source, target }) => {
    const copy = findRelation(listing, target);
    return copy && qualifiedName(copy) !== source ? [copy] : [];
  });
  const isCopy = new Set(copies);
  return listing.filter((listed) => !isCopy.has(listed));
}

/** One that the task has already stays, since only a start or an `except` lets a table go. */
function withoutWorkingTables({ tables }: Plan, listing: ListedTable[]): ListedTable[] {
  const taken = new Set(tables.map(({ source }) => source));
  // A tool may drop or rename its table before the copy takes that name.
  const names = new Set([...listing.map(qualifiedName), ...taken]);
  return listing.filter((listed) => {
    const table = alteredThrough(listed.table);
    return !table || !names.has(qualifiedName({ ...listed, table })) || taken.has(qualifiedName(listed));
  });
}

/** Whether a table that the source creates could join. */
export const mayGrow = ({ definition, departed }: Plan) => hasPatterns(definition) || Boolean(departed?.length);

/** `definition` is the plan's, with its secrets. */
export async function selectTables(
  services: Services,
  definition: Definition,
  incarnation: string,
  plan: Plan,
): Promise<TableSelection> {
  const { source } = definition;
  const problems: string[] = [];
  async function read(place: DatabaseSourceDefinition) {
    const database = await services.source(place, incarnation);
    const listing = await database.listTables();
    return { listing, ...(await checkExceptions(database, plan, listing)) };
  }
  const found = isDatabase(source) && mayGrow(plan) ? await noting(problems, () => read(source)) : undefined;
  if (!found) return { plan, excepted: [], gone: new Set(), problems, exceptionProblems: [] };
  const { listing, problems: exceptionProblems, ...exceptions } = found;
  const { excepted, ...selected } = planTables(
    services,
    definition,
    plan,
    withoutOwnTargets(services, definition, plan, withoutWorkingTables(plan, listing)),
  );
  const listed = new Set(listing.map(qualifiedName));
  const gone = selected.tables.filter(({ pattern, source }) => pattern && !listed.has(source));
  return {
    plan: { ...plan, ...selected, ...exceptions },
    excepted,
    gone: new Set(gone.map(({ source }) => source)),
    problems,
    exceptionProblems,
  };
}

/** Patterns take their tables at the first start. Until then a task would seem to have none, and its target to lack nothing. */
export async function withTablesOfStart(services: Services, task: Task): Promise<Task> {
  if (!awaitsTables(task.plan)) return task;
  const { plan, problems } = await selectTables(services, await revealed(services, task), task.incarnation, task.plan);
  const [problem] = [...problems, ...countProblems(plan)];
  if (problem) throw new Problem(409, problem);
  return { ...task, ...indexPlan(plan) };
}

export function countProblems({ tables, definition, departed }: Plan): string[] {
  if (tables.length > MAX_TABLES)
    return [
      `The task would have ${plural(tables.length, 'table')}, and the limit is ${plural(MAX_TABLES, 'table')}. Narrow its patterns, or split it.`,
    ];
  if (tables.length > 0 || departed?.length) return [];
  const patterns = listed(definition.tables.map(({ source }) => source));
  return [`No table of the source meets ${patterns}. Correct that, or let the source user see the tables.`];
}
