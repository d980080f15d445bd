// What a start learns of tables at their source: their columns, what identifies their rows, and their problems.

import type { Definition, TableDefinition } from '../../model/definition/definition.ts';
import { isDatabase } from '../../model/definition/definition.ts';
import { hasRules } from '../../model/definition/table-entry.ts';
import type { SourceTable } from '../../model/schema/structure.ts';
import type { TableDescription } from '../../model/schema/target-table.ts';
import { sourceNameNow, sourceNameOf } from '../../model/shaping/column-rules.ts';
import { afterSeeing } from '../../model/shaping/known-columns.ts';
import type { PlannedTable } from '../../model/shaping/planned-table.ts';
import { isBag } from '../../model/shaping/planned-table.ts';
import type { TableProblem } from '../../model/shared-problems.ts';
import { matchColumn } from '../../model/values/column.ts';
import type { Services } from '../../ports/services.ts';
import { noting } from './noting.ts';

interface SourceFindings {
  /** With `rowKey` and `knownColumns`. */
  tables: PlannedTable[];
  structures: Map<string, SourceTable>;
  tableProblems: Map<string, TableProblem[]>;
}

/** In the source's names. Undefined if neither the definition nor the target has one. */
function askedKey(
  table: PlannedTable,
  target: TableDescription | undefined,
  groupColumn: string,
): string[] | undefined {
  if (table.keyless) return undefined;
  if (table.key) return table.key.map((name) => sourceNameNow(table, name));
  const primaryKey = target?.primaryKey.filter((name) => !table.grouped || name !== groupColumn) ?? [];
  return primaryKey.length > 0 ? primaryKey.map((name) => sourceNameOf(table, name)) : undefined;
}

function rowKeyOf(
  table: PlannedTable,
  asked: string[] | undefined,
  structure: SourceTable | undefined,
): string[] | undefined {
  if (table.keyless) return [];
  if (!structure) return asked ?? table.rowKey;
  // A table that was copied without a key has none at its target, also once the source has one.
  if (!asked) return table.rowKey?.length === 0 && table.keyless === undefined ? [] : structure.primaryKey;
  const isTargetsOwn =
    !table.key && structure.primaryKey.length === 0 && asked.some((name) => !matchColumn(structure.columns, name));
  return isTargetsOwn ? [] : asked;
}

/** Adds the source's own problems to `problems`. */
export async function inspectSource(
  services: Services,
  { source: place, groupColumn }: Definition,
  incarnation: string,
  given: PlannedTable[],
  targetOf: (table: PlannedTable) => TableDescription | undefined,
  problems: TableProblem[],
): Promise<SourceFindings> {
  const keyOf = (table: PlannedTable) => askedKey(table, targetOf(table), groupColumn);
  const ask = async (tables: TableDefinition[]) =>
    isDatabase(place)
      ? noting(problems, async () => (await services.source(place, incarnation)).inspect(tables))
      : undefined;
  const found = await ask(given.map((table) => ({ ...table, key: keyOf(table) })));
  problems.push(...(found?.problems ?? []));
  // Otherwise it would only fail for what has just been told.
  if (found?.problems.length === 0 && isDatabase(place))
    await noting(problems, async () =>
      problems.push(...((await (await services.source(place, incarnation)).logProblems?.()) ?? [])),
    );
  const structures = found?.structures ?? new Map<string, SourceTable>();

  const tables = given.map((table) => {
    const structure = structures.get(table.source);
    const knownColumns =
      structure && hasRules(table) ? afterSeeing(table.knownColumns ?? [], structure.columns) : table.knownColumns;
    const followed = { ...table, knownColumns };
    return { ...followed, rowKey: rowKeyOf(table, keyOf(followed), structure) };
  });
  // These were asked about with a key that turned out not to be theirs.
  const rekeyed = tables.filter((table, at) => {
    const asked = keyOf(given[at] as PlannedTable) ?? structures.get(table.source)?.primaryKey;
    return found && !table.keyless && table.rowKey && asked && table.rowKey.join() !== asked.join();
  });
  const withOwnKey = (table: PlannedTable) =>
    isBag(table) ? { ...table, keyless: true } : { ...table, key: table.rowKey };
  const again = rekeyed.length > 0 ? await ask(rekeyed.map(withOwnKey)) : undefined;
  const tableProblems = new Map([...(found?.tableProblems ?? []), ...(again?.tableProblems ?? [])]);
  return { tables, structures, tableProblems };
}
