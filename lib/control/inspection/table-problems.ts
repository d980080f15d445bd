// What a start has against one table, beyond what its databases say themselves.

import { listed } from '../../general/text.ts';
import type { Definition } from '../../model/definition/definition.ts';
import { isDatabase, readsLog } from '../../model/definition/definition.ts';
import { namesItsTarget } from '../../model/definition/table-patterns.ts';
import { TargetFailure } from '../../model/failures.ts';
import { keyColumnsOf } from '../../model/schema/key-columns.ts';
import { splitName } from '../../model/schema/names.ts';
import type { SourceTable } from '../../model/schema/structure.ts';
import type { TableDescription } from '../../model/schema/target-table.ts';
import { areMaskedAlike, keptColumn, shapeColumns, sourceNameOf } from '../../model/shaping/column-rules.ts';
import { maskProblems } from '../../model/shaping/mask-fit.ts';
import type { PlannedTable } from '../../model/shaping/planned-table.ts';
import { isBag, tableOptions } from '../../model/shaping/planned-table.ts';
import { keyRuleProblems, ruleProblems, unmetRuleProblems } from '../../model/shaping/rule-problems.ts';
import type { TableProblem } from '../../model/shared-problems.ts';
import { shared } from '../../model/shared-problems.ts';
import { checkColumns } from './target-table.ts';

/** Rows of two tables in one are a surprise, unless the definition asks for that. */
export function mergeProblems({ tables }: Definition, table: PlannedTable, sharers: PlannedTable[]): string[] {
  const entry = sharers.length > 0 && tables.find(({ source }) => source === (table.pattern ?? table.source));
  if (!entry || namesItsTarget(entry)) return [];
  return [
    `${table.source} would share the target ${table.target} with ${listed(sharers.map(({ source }) => source))}. Give each its own "target", or give each the same one to make them a group.`,
  ];
}

function bagProblems(definition: Definition, { source, cameLater }: PlannedTable): TableProblem[] {
  const isCopied = definition.initialSync === 'full' || cameLater;
  if (!isDatabase(definition.source) || readsLog(definition) || !isCopied) return [];
  return [
    shared(
      { name: source },
      ({ named, say }) =>
        `${named} ${say('has', 'have')} no key, so nothing could tell which pushed changes ${say('its', 'their')} copy has already. Name columns that are unique in ${say('its', "each one's")} "key", or set initialSync to "none".`,
    ),
  ];
}

export function shapingProblems(
  definition: Definition,
  table: PlannedTable,
  structure: SourceTable | undefined,
): TableProblem[] {
  const lacksKey = table.keyless === false && table.rowKey?.length === 0;
  const entry = definition.tables.find(({ source }) => source === table.source);
  return [
    ...(structure && entry ? unmetRuleProblems(entry, [table]) : []),
    ...(structure ? ruleProblems(table, structure.columns) : []),
    ...keyRuleProblems(table, table.rowKey ?? []),
    ...(isBag(table) ? bagProblems(definition, table) : []),
    ...(lacksKey
      ? [
          shared(
            { name: table.source },
            ({ named, say }) =>
              `${say(`The source table ${named} has`, `At the source, ${named} have`)} no primary key. Add one, or name columns that are unique in the table's "key".`,
          ),
        ]
      : []),
  ];
}

export function targetTableProblems(
  definition: Definition,
  table: PlannedTable,
  target: TableDescription,
): TableProblem[] {
  const problems = [...checkColumns(definition, table, target), ...maskProblems(table, target)];
  try {
    if (!isBag(table)) keyColumnsOf(target, { key: tableOptions(table, definition.groupColumn).key });
  } catch (error) {
    if (!(error instanceof TargetFailure)) throw error;
    problems.push(error.message);
  }
  return problems;
}

const keptAs = (table: PlannedTable, targetName: string) => keptColumn(table, sourceNameOf(table, targetName));

/** `writersOf` answers the task's tables that write to a target table. */
export function referenceProblems(
  table: PlannedTable,
  { name, foreignKeys }: TableDescription,
  writersOf: (target: string) => PlannedTable[],
): string[] {
  const referring = isBag(table) ? foreignKeys.filter(({ parent }) => parent === name).slice(0, 1) : [];
  const unmatched = foreignKeys
    .filter(({ child }) => child === name)
    .flatMap((key) =>
      writersOf(key.parent).flatMap((parent) =>
        key.columns.flatMap((column, at) => {
          const referred = key.parentColumns[at] as string;
          const [own, parents] = [keptAs(table, column), keptAs(parent, referred)];
          if (!own || own.mask === 'null' || typeof own.mask === 'object' || (parents && areMaskedAlike(own, parents)))
            return [];
          const remedy =
            own.mask && own.mask === parents?.mask && own.digits !== parents.digits
              ? 'Give both columns one length at the target'
              : 'Hash both or neither';
          return `"${column}" of ${table.source} refers to "${referred}" of ${parent.source} (${key.name}), but their rules would leave no row its parent. ${remedy}, or mask "${column}" as null.`;
        }),
      ),
    );
  return [
    ...referring.map(
      ({ child, parentColumns }) =>
        `${table.source} has no key, but ${child} refers to it. Name ${listed(parentColumns)} in its "key".`,
    ),
    ...unmatched,
  ];
}

/** A created table has room for every mask but a value of another type. */
/** The source finds its table "dot.ted" under that name, but the default target has taken `dot` for a schema. */
function misreadDotProblems({ source, target }: PlannedTable, { name = '' }: SourceTable): string[] {
  const { schema, table } = splitName(source.toLowerCase());
  const isMisread = schema !== undefined && splitName(name.toLowerCase()).table === source.toLowerCase();
  return isMisread && splitName(target.toLowerCase()).table === table
    ? [
        `${source} has a dot in its name, and would be created as "${splitName(target).table}". Write its "source" as ${name}, and leave out its "target".`,
      ]
    : [];
}

export function createdTableProblems(table: PlannedTable, structure: SourceTable): string[] {
  const { columns } = structure;
  const typed = shapeColumns(table, columns).flatMap(({ type, ...column }) =>
    type ? { ...column, type, computed: false } : [],
  );
  return [...maskProblems(table, { columns: typed, primaryKey: [] }), ...misreadDotProblems(table, structure)];
}
