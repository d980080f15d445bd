// The table that Rowkeeper creates where a target lacks one.

import { groupBy } from '../../general/collections.ts';
import type { Definition } from '../definition/definition.ts';
import { omitsCascades } from '../definition/feed.ts';
import { hasAction } from '../schema/foreign-keys.ts';
import type { SourceColumn, SourceTable } from '../schema/structure.ts';
import { keptColumns, shapeColumns, targetNameOf } from '../shaping/column-rules.ts';
import type { PlannedTable } from '../shaping/planned-table.ts';
import { isBag } from '../shaping/planned-table.ts';
import { matchColumn } from '../values/column.ts';
import { looseCollationOf } from './cascades.ts';

/** A generated column keeps its expression where that gives the same values, else is plain, if its values come. */
function creatable({ target }: Definition, table: PlannedTable, structure: SourceTable | undefined): SourceColumn[] {
  const { columns = [], primaryKey = [] } = structure ?? {};
  const kept = keptColumns(
    table,
    columns.map(({ name }) => name),
  );
  const altered = columns.filter(({ name }, at) => kept[at]?.name !== name || kept[at]?.mask);
  return columns.flatMap((column) => {
    const { engine, expression, isUnlogged } = column.generated ?? {};
    const isCarried =
      engine === target.type &&
      expression !== undefined &&
      !table.grouped &&
      !(table.key ?? primaryKey).includes(column.name) &&
      !altered.some(({ name }) => expression.includes(name));
    if (isCarried) return [column];
    return isUnlogged ? [] : [{ ...column, generated: undefined }];
  });
}

/** `structures` are by source, as the source has them. */
export function structureFor(
  definition: Definition,
  members: PlannedTable[],
  structures: Map<string, SourceTable>,
): SourceTable | undefined {
  const [first] = members as [PlannedTable];
  const structure = structures.get(first.source);
  if (!structure) return undefined;
  const primaryKey = isBag(first) ? [] : (first.key ?? structure.primaryKey).map((name) => targetNameOf(first, name));
  const own = (name: string | null | false, type: SourceColumn['type'], nullable = true) =>
    name ? [{ name, type, nullable }] : [];
  const group = own(first.grouped && definition.groupColumn, { kind: 'text', length: 255 }, false);
  const copied = members.flatMap((member) =>
    shapeColumns(member, creatable(definition, member, structures.get(member.source))),
  );
  const all = [
    ...group,
    ...copied,
    ...own(definition.softDeleteColumn, { kind: 'boolean' }),
    ...own(definition.syncTimeColumn, { kind: 'timestamptz' }),
  ];
  // Only the key is NOT NULL: the source checks the rest, and a column that it drops stays here.
  const columns = [...groupBy(all, ({ name }) => name).values()].map(([column]) => ({
    ...(column as SourceColumn),
    nullable: true,
  }));
  const key = [...group.map(({ name }) => name), ...primaryKey.map((name) => matchColumn(columns, name)?.name ?? name)];
  // A cascade that the log leaves out finds the children by these.
  const cascading = (omitsCascades(definition) ? (structure.foreignKeys ?? []) : [])
    .filter((one) => one.child === structure.name && hasAction(one))
    .map((one) => [...group.map(({ name }) => name), ...one.columns.map((name) => targetNameOf(first, name))]);
  return {
    indexes: cascading.filter(
      (names) => names.every((name) => matchColumn(columns, name)) && names.some((name, at) => key[at] !== name),
    ),
    collated: columns
      .filter(({ name, type }) => looseCollationOf(type) && cascading.flat().includes(name))
      .map(({ name }) => name),
    columns: columns.map((column) => ({ ...column, nullable: !key.includes(column.name) })),
    primaryKey: isBag(first) ? [] : key,
  };
}
