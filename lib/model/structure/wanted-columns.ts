// Which columns a wanted table has, with their names and types, and its key.

import { getOrMake } from '../../general/collections.ts';
import { nullsZeroDates, readsLog } from '../definition/definition.ts';
import { holds } from '../schema/widening.ts';
import { findRuled, keptColumns, sourceNameNow } from '../shaping/column-rules.ts';
import { maskedType } from '../shaping/masks.ts';
import { isBag, type PlannedTable } from '../shaping/planned-table.ts';
import { type ColumnType, matchColumn } from '../values/column.ts';
import { chosenType } from './chosen-types.ts';
import { plainType } from './columns.ts';
import type { Typed } from './postgres-types.ts';
import type { ColumnStructure, Structure, TableStructure } from './structure.ts';
import { type CopiedColumn, type Draft, isBare } from './wanted-draft.ts';
import { columnNameProblems } from './wanted-names.ts';
import { baseTypeOf, hasRoomierType, nearestType, type TypeChoice } from './wanted-types.ts';

const MOST_COLUMNS = { postgres: 1600, mysql: 1017 };

export interface Member {
  planned: PlannedTable;
  /** Missing where it was not read. */
  source?: TableStructure;
}

export const typedOf = ({ type, declaration, collation }: Typed) => ({ type, declaration, collation });

/** PostgreSQL logs no virtual column's values, and a stored one's only from version 18. */
export const isUnlogged = ({ definition, from }: Draft, { generated }: ColumnStructure) =>
  generated !== undefined &&
  from.engine === 'postgres' &&
  readsLog(definition) &&
  !(generated.isStored && from.version >= 1800);

function chosenTypes({ problems }: Draft, planned: PlannedTable, names: string[], target: Structure) {
  const chosen = new Map<number | undefined, Typed>();
  for (const [ruled, text] of Object.entries(planned.types ?? {})) {
    const typed = chosenType(text, target);
    if (typed) chosen.set(findRuled(planned, ruled, names)[0], typed);
    else
      problems.push(
        `${JSON.stringify(text)} is not a type. Give ${planned.source} a type alone, such as types: { ${JSON.stringify(ruled)}: "varchar(100)" }`,
      );
  }
  return chosen;
}

function copiedColumns(draft: Draft, { planned, source }: Required<Member>, target: Structure, outgrown: string[]) {
  const { definition, to, needs } = draft;
  const names = source.columns.map(({ name }) => name);
  const [kept, chosen] = [keptColumns(planned, names), chosenTypes(draft, planned, names, target)];

  function typeOf(column: ColumnStructure, mask: CopiedColumn['mask']): TypeChoice {
    // A domain's checks would not hold for a mask's values.
    if (mask || isBare(draft)) return plainType(maskedType(baseTypeOf(column), mask), to);
    const lacking = to.variant !== 'gaussdb' && needs.whyLacking(column.declaration, source.needs);
    if (lacking)
      draft.problems.push(
        `"${column.name}" is of the type ${column.declaration}. ${lacking} Install it, or give ${planned.source} the line types: { ${JSON.stringify(column.name)}: "text" }`,
      );
    return nearestType(draft, source, column);
  }

  return source.columns.flatMap((column, at): CopiedColumn[] => {
    const { name: given, mask } = kept[at] ?? {};
    if (!given) return [];
    const actual = matchColumn(draft.actual?.columns ?? [], given);
    // Of two columns that differ only in case, the target's is one.
    const own =
      actual && (actual.name === given || !kept.some((one) => one?.name === actual.name)) ? actual : undefined;
    const name = own?.name ?? given;
    // Whether a mask fits a column that is there is judged by `maskProblems`.
    const choice: TypeChoice = chosen.get(at) ?? (mask && own ? own : typeOf(column, mask));
    const isOutgrown = outgrown.includes(name) || (own !== undefined && hasRoomierType(choice, own));
    const losesZeros = nullsZeroDates(definition) && /^(date|timestamp)/.test(column.type.kind);
    const wanted: ColumnStructure = {
      name,
      id: column.id,
      ...typedOf((isOutgrown && choice.roomier) || choice),
      nullable: column.nullable || isBare(draft) || mask === 'null' || losesZeros,
      ...(choice.roomier && !isOutgrown && { mayBeOutgrown: true }),
      ...(!mask && !chosen.has(at) && { sourceType: column.type }),
    };
    return [
      { source: column, wanted, actual: own, mask, isChosen: chosen.has(at), isOutgrown, nullsZeroDates: losesZeros },
    ];
  });
}

/** A group's column holds the values of all its members, and NULL for a member that lacks it. */
function merged(draft: Draft, members: (CopiedColumn[] | undefined)[]): CopiedColumn[] {
  const byName = new Map<string, CopiedColumn[]>();
  for (const column of members.flatMap((columns) => columns ?? []))
    getOrMake(byName, column.wanted.name, () => []).push(column);
  const read = members.filter(Boolean).length;
  return [...byName.values()].map((all) => {
    const [first] = all as [CopiedColumn];
    const widest = all.reduce((wide, one) =>
      holds(wide.wanted.type, one.wanted.type) || !holds(one.wanted.type, wide.wanted.type) ? wide : one,
    );
    const labels = first.source.type.labels?.join();
    const hasOtherLabels = all.some(({ source }) => source.type.labels?.join() !== labels);
    const typed = hasOtherLabels ? plainType({ kind: 'text' }, draft.to) : widest.wanted;
    const mayLack = all.length < read || (read < members.length && (first.actual?.nullable ?? true));
    const nullable = mayLack || all.some(({ wanted }) => wanted.nullable);
    return { ...first, wanted: { ...widest.wanted, ...typedOf(typed), nullable } };
  });
}

/** Rowkeeper's own columns take several types, so one that is there stays as it is. */
function ownColumn(draft: Draft, name: string | null | false, type: ColumnType): ColumnStructure[] {
  if (!name) return [];
  const actual = matchColumn(draft.actual?.columns ?? [], name);
  const typed = typedOf(actual ?? plainType(type, draft.to));
  return [{ name: actual?.name ?? name, ...typed, nullable: actual?.nullable ?? true, default: actual?.default }];
}

/** In the source's names. */
function sourceKeyOf({ planned, source }: Draft): string[] {
  if (isBag(planned)) return [];
  const key = planned.key ?? (source.primaryKey.length > 0 ? source.primaryKey : (planned.rowKey ?? []));
  return key.map((name) => matchColumn(source.columns, sourceNameNow(planned, name))?.name ?? name);
}

export const groupColumnOf = ({ planned, table }: Draft) => (planned.grouped ? table.columns.slice(0, 1) : []);

export function addColumns(draft: Draft, members: Member[], target: Structure, outgrown: string[]): void {
  const { definition, planned, table, to } = draft;
  const each = members.map(
    ({ planned, source }) => source && copiedColumns(draft, { planned, source }, target, outgrown),
  );
  const first = each.find(Boolean) ?? [];
  const copied = planned.grouped ? merged(draft, each) : first;
  const byName = new Map(copied.map((column) => [column.wanted.name, column]));
  for (const { source, wanted } of first) draft.copied.set(source.name, byName.get(wanted.name) as CopiedColumn);

  const lacked = (columns: ColumnStructure[]) => columns.filter(({ name }) => !byName.has(name));
  const group = ownColumn(draft, planned.grouped && definition.groupColumn, { kind: 'text', length: 255 });
  const own = lacked([
    ...ownColumn(draft, definition.softDeleteColumn, { kind: 'boolean' }),
    ...ownColumn(draft, definition.syncTimeColumn, { kind: 'timestamptz' }),
  ]);
  const others = copied.filter(({ wanted }) => wanted.name !== group[0]?.name);
  table.columns = [...group, ...others.map(({ wanted }) => wanted), ...own];
  const key = sourceKeyOf(draft).flatMap((name) => draft.copied.get(name)?.wanted ?? []);
  const identifying = key.length > 0 ? [...group, ...key.filter(({ name }) => name !== group[0]?.name)] : [];
  for (const column of identifying) column.nullable = false;
  if (to.engine === 'mysql' && sourceKeyOf(draft).join() === draft.source.primaryKey.join())
    for (const { source, wanted, mask, isChosen } of copied)
      if (source.inKey && !mask && !isChosen) wanted.inKey = source.inKey;
  table.primaryKey = identifying.map(({ name }) => name);

  const unmade = [
    ...[...group, ...own].map(({ name }) => ({ to: name })),
    ...others.map(({ source, wanted }) => ({ from: source.name, to: wanted.name })),
  ];
  draft.problems.push(...columnNameProblems(planned.source, unmade, to));
  if (table.columns.length > MOST_COLUMNS[to.engine])
    draft.problems.push(
      `${planned.source} has ${table.columns.length} columns, and a table of the target's can have ${MOST_COLUMNS[to.engine]}. Leave some out with excludeColumns.`,
    );
}
