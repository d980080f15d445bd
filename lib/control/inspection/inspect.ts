// Finds everything that would keep tables from working, before anything is changed.

import { groupBy, unique } from '../../general/collections.ts';
import { mapAll } from '../../general/concurrency.ts';
import { needsReceipts, receiptsBeside, tooLargeToCopy } from '../../model/definition/bags.ts';
import type { DatabaseSourceDefinition, Definition } from '../../model/definition/definition.ts';
import { isDatabase } from '../../model/definition/definition.ts';
import { likelyName } from '../../model/definition/table-patterns.ts';
import { heirsOutside, strayHeir } from '../../model/schema/catalogue.ts';
import type { SourceTable } from '../../model/schema/structure.ts';
import type { TableDescription } from '../../model/schema/target-table.ts';
import { withHashDigits } from '../../model/shaping/mask-fit.ts';
import type { PlannedTable } from '../../model/shaping/planned-table.ts';
import { isBag, tableOptions } from '../../model/shaping/planned-table.ts';
import type { TableProblem } from '../../model/shared-problems.ts';
import { awaitsEmptying } from '../../model/state/sync.ts';
import type { Table, TableRecord } from '../../model/state/table.ts';
import type { TaskIdentity } from '../../model/stored/keys.ts';
import type { Services } from '../../ports/services.ts';
import type { DatabaseTarget, Target } from '../../ports/target.ts';
import type { StructureComparison } from '../../store/compare-structures.ts';
import { compareStructures } from '../../store/compare-structures.ts';
import type { Beginning } from './beginning.ts';
import { beginningOf } from './beginning.ts';
import { inspectSource } from './inspect-source.ts';
import { noting } from './noting.ts';
import { otherWriters } from './other-writers.ts';
import { ownSourceProblems } from './own-source.ts';
import {
  createdTableProblems,
  mergeProblems,
  referenceProblems,
  shapingProblems,
  targetTableProblems,
} from './table-problems.ts';

/** As many as a pool has connections. */
export const AT_A_TIME = 4;

export interface Inspection {
  /** Those that refuse the task whichever tables are left out. */
  problems: TableProblem[];
  /** By the table's id; only for those that have some. */
  tableProblems: Map<string, TableProblem[]>;
  /** All of them, with the facts that were found. */
  tables: PlannedTable[];
  /** By the table's source, as the source has them. */
  structures: Map<string, SourceTable>;
  /** By the table's target, for those that exist. */
  targets: Map<string, TableDescription>;
  /** By the table's id: the other tasks that write its target. */
  otherWriters: Map<string, string[]>;
  /** The target tables to create. */
  missing: Set<string>;
  missingReceipts: string[];
  /** Where tables are to be created, or the source's structure is followed. */
  comparison?: StructureComparison;
  /** The ids of the tables whose rows at the target a first full sync would remove. */
  occupied: Set<string>;
  /** The ids of the tables whose target is new to them, and gets no full sync. */
  unaligned: string[];
}

/** Adds to `problems`, but answers those of tables that came later by their id, since one must not keep out the rest. */
async function askTarget(definition: Definition, target: Target, tables: PlannedTable[], problems: TableProblem[]) {
  const willCreate = isDatabase(definition.source);
  const ask = async (some: PlannedTable[]) =>
    (await noting(problems, () => target.problems(unique(some.map((table) => table.target)), { willCreate }))) ?? [];
  if ((await ask(tables)).length === 0) return undefined;
  problems.push(...(await ask(tables.filter(({ cameLater }) => !cameLater))));
  const late = tables.filter(({ cameLater }) => cameLater);
  return new Map(await mapAll(late, async (table) => [table.id, await ask([table])] as const, AT_A_TIME));
}

/** By the id of each bag that is too large for its full sync. */
async function sizeProblems(
  services: Services,
  { source }: Definition,
  incarnation: string,
  bags: PlannedTable[],
  problems: TableProblem[],
): Promise<Map<string, string[]>> {
  if (!isDatabase(source)) return new Map();
  async function problemOf(table: PlannedTable) {
    const rows = await noting(problems, async () =>
      (await services.source(source as DatabaseSourceDefinition, incarnation)).estimateRows(table),
    );
    const problem = tooLargeToCopy(table.source, rows ?? 0);
    return [table.id, problem ? [problem] : []] as [string, string[]];
  }
  return new Map(await mapAll(bags, problemOf, AT_A_TIME));
}

async function receiptsToCreate(
  definition: Definition,
  target: DatabaseTarget,
  tables: PlannedTable[],
  problems: TableProblem[],
): Promise<string[]> {
  const names = needsReceipts(definition) ? unique(tables.filter(isBag).map((bag) => receiptsBeside(bag.target))) : [];
  const found = names.length > 0 ? await noting(problems, () => target.describe(names)) : undefined;
  return names.filter((name) => !found?.has(name));
}

/** `definition` has its secrets. Problems are looked for in `checked`, and relations among all `tables`. */
export async function inspect(
  services: Services,
  definition: Definition,
  task: TaskIdentity,
  tables: Table[],
  checked: Set<string>,
): Promise<Inspection> {
  const { incarnation } = task;
  const problems: TableProblem[] = [];
  const target = await services.target(definition.target);
  const names = unique(tables.map(({ planned }) => planned.target));
  const opened = target.kind === 'database' ? await noting(problems, () => target.openAll(names)) : undefined;
  const described = (table: PlannedTable) => opened?.get(table.target)?.description;
  const targetName = (table: PlannedTable) => described(table)?.name ?? likelyName(table.target);
  const sharing = groupBy(
    tables.map(({ planned }) => planned),
    targetName,
  );
  const sharers = (table: PlannedTable) => (sharing.get(targetName(table)) ?? []).filter(({ id }) => id !== table.id);
  const grouped = tables.map(({ planned }) => ({
    ...planned,
    grouped: target.kind === 'database' && (planned.grouped || sharers(planned).length > 0),
  }));

  const asked = grouped.filter(({ id }) => checked.has(id));
  const found = await inspectSource(services, definition, incarnation, asked, described, problems);
  const { structures } = found;
  const own = found.tables.map((table) => {
    const description = described(table);
    return description ? withHashDigits(table, description) : table;
  });
  const refusals = opened || target.kind === 'log' ? await askTarget(definition, target, own, problems) : undefined;
  const located =
    opened && target.kind === 'database' ? await noting(problems, () => target.describe(names)) : undefined;
  const targets = located ?? new Map<string, TableDescription>();
  const ends = { targets, sources: structures };
  const overlaps =
    structures.size > 0
      ? await noting(problems, () => ownSourceProblems(services, definition, incarnation, grouped, ends))
      : undefined;

  const records = new Map(tables.map(({ planned, record }) => [planned.id, record]));
  const withRecord = (planned: PlannedTable) => ({ planned, record: records.get(planned.id) as TableRecord });
  // One that the user may not read cannot be counted, and has its problem already.
  const isReadable = ({ source }: PlannedTable) => structures.has(source) && !found.tableProblems.get(source)?.length;
  const copiedBags = own.filter((table) => isBag(table) && isReadable(table) && awaitsEmptying(withRecord(table)));
  const oversized = await sizeProblems(services, definition, incarnation, copiedBags, problems);
  const writers = groupBy(new Map([...grouped, ...own].map((table) => [table.id, table])).values(), targetName);
  const uncreated = opened ? own.filter((table) => !described(table) && structures.has(table.source)) : [];
  const missing = new Set([...groupBy(uncreated, targetName).values()].map(([first]) => first?.target as string));
  const comparison =
    problems.length === 0 && (missing.size > 0 || definition.schemaChanges !== 'notify')
      ? await noting(problems, () => compareStructures(services, definition, [...writers.values()].flat()))
      : undefined;
  const tableProblems = new Map<string, TableProblem[]>();
  const wasGrouped = new Set(tables.filter(({ planned }) => planned.grouped).map(({ planned }) => planned.id));
  for (const table of own) {
    const [structure, description] = [structures.get(table.source), described(table)];
    const all = [
      ...(found.tableProblems.get(table.source) ?? []),
      ...(overlaps?.get(table.id) ?? []),
      ...(refusals?.get(table.id) ?? []),
      ...(target.kind === 'log' || wasGrouped.has(table.id) ? [] : mergeProblems(definition, table, sharers(table))),
      ...shapingProblems(definition, table, structure),
      ...heirsOutside(structure?.heirs, grouped).map((heir) => strayHeir(table.source, heir)),
      ...(description ? targetTableProblems(definition, table, description) : []),
      ...(structure && opened && !description ? createdTableProblems(table, structure) : []),
      ...((missing.has(table.target) && comparison?.wanted.problems[table.target]) || []),
      ...(description ? referenceProblems(table, description, (name) => writers.get(name) ?? []) : []),
      ...(oversized.get(table.id) ?? []),
    ];
    if (all.length > 0) tableProblems.set(table.id, all);
  }

  const missingReceipts =
    opened && target.kind === 'database' ? await receiptsToCreate(definition, target, own, problems) : [];

  const sound = (opened ? own : []).filter(({ id }) => problems.length === 0 && !tableProblems.has(id));
  const hasRows = async (table: PlannedTable) =>
    Boolean(
      await noting(problems, () =>
        opened?.get(table.target)?.open(tableOptions(table, definition.groupColumn)).hasRows(),
      ),
    );
  const beginnings = await mapAll(
    sound,
    (planned) => beginningOf(definition, withRecord(planned), described(planned) && (() => hasRows(planned))),
    AT_A_TIME,
  );
  const idsThat = (kind: Beginning['kind']) =>
    beginnings.filter((one) => one.kind === kind).map(({ table }) => table.id);

  const latest = new Map(
    [...grouped, ...own, ...beginnings.map(({ table }) => table)].map((table) => [table.id, table]),
  );

  return {
    problems,
    tableProblems,
    tables: [...latest.values()],
    structures,
    targets,
    otherWriters: await otherWriters(services, { id: task.id, definition }, own, targets),
    missing,
    missingReceipts,
    comparison,
    occupied: new Set(idsThat('empties')),
    unaligned: idsThat('unaligned'),
  };
}
