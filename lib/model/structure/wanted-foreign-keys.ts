// A wanted table's foreign keys. Each needs its parent's rows and values at the target as the source has them.

import { sum } from '../../general/collections.ts';
import { hasFilter } from '../definition/table-entry.ts';
import { carriesKey, looseCollationOf } from '../relations/cascades.ts';
import { targetNameOf } from '../shaping/column-rules.ts';
import type { PlannedTable } from '../shaping/planned-table.ts';
import { matchColumn } from '../values/column.ts';
import { bytesOf, LONGEST_KEY } from './mysql-sizes.ts';
import type { ColumnStructure, ForeignKeyStructure, ObjectName, TableStructure } from './structure.ts';
import { typedOf } from './wanted-columns.ts';
import {
  BARE,
  type CopiedColumn,
  copiedColumn,
  crossesEngines,
  type Draft,
  isBare,
  keepsDialect,
} from './wanted-draft.ts';
import { startsWith } from './wanted-indexes.ts';
import { UNPROVEN } from './wanted-needs.ts';

export interface Parent {
  planned: PlannedTable;
  place: ObjectName;
  /** The wanted one, or the target's where the source's was not read. */
  table?: TableStructure;
}
export type ParentOf = (key: ForeignKeyStructure) => Parent | undefined;

const referred = ({ planned, table }: Parent, { parentColumns }: ForeignKeyStructure) =>
  parentColumns
    .map((name) => targetNameOf(planned, name))
    .map((name) => ({ name, column: matchColumn(table?.columns ?? [], name) }));

/** MySQL joins only integers of the same size, where PostgreSQL joins any. */
export function widenToParents(draft: Draft, parentOf: ParentOf): void {
  if (draft.to.engine !== 'mysql' || !crossesEngines(draft) || isBare(draft)) return;
  for (const key of draft.source.foreignKeys) {
    const parent = parentOf(key);
    for (const [at, { column }] of (parent ? referred(parent, key) : []).entries()) {
      const { wanted, isChosen } = copiedColumn(draft, key.columns[at] as string) ?? {};
      const areIntegers = column?.type.kind === 'integer' && wanted?.type.kind === 'integer' && !column.type.unsigned;
      if (areIntegers && !isChosen && (column.type.bytes ?? 8) > (wanted.type.bytes ?? 8))
        Object.assign(wanted, typedOf(column));
    }
  }
}

function canRefer(draft: Draft, { wanted, source }: CopiedColumn, parent: ColumnStructure): boolean {
  const [own, other] = [wanted.type, parent.type];
  if (draft.to.engine === 'postgres') {
    const isAsSource =
      keepsDialect(draft) && wanted.declaration === source.declaration && parent.sourceType?.kind === other.kind;
    return isAsSource || own.kind === other.kind || (own.kind === 'integer' && other.kind === 'decimal');
  }
  if (own.kind !== other.kind || wanted.collation !== parent.collation) return false;
  if (own.kind === 'integer') return own.bytes === other.bytes && !own.unsigned === !other.unsigned;
  if (own.labels || other.labels || !/^(text|binary)$/.test(own.kind)) return wanted.declaration === parent.declaration;
  return own.length !== undefined && other.length !== undefined;
}

function isUniqueIn({ primaryKey, indexes }: TableStructure, names: string[]): boolean {
  const uniques = indexes.filter(({ kind, leftOut, where }) => kind === 'unique' && !leftOut && !where);
  return [primaryKey, ...uniques.map(({ parts }) => parts.map(({ column, prefix }) => !prefix && column))].some(
    (key) => key.length === names.length && names.every((name) => key.includes(name)),
  );
}

function whyRulesForbid(draft: Draft, key: ForeignKeyStructure, { planned }: Parent): string | undefined {
  if (isBare(draft)) return BARE;
  if (key.isUnproven) return UNPROVEN;
  if (hasFilter(planned)) return `The rows of ${planned.source} are filtered.`;
  if (planned.grouped || draft.planned.grouped) return 'It would not hold across the tables of a group.';
  if (draft.definition.softDeleteColumn)
    return 'Deleted rows stay at the target, and may refer to a key that has changed since.';
  const isCopied = key.columns.every((name) => copiedColumn(draft, name)) && carriesKey(key, draft.planned, planned);
  return isCopied
    ? undefined
    : 'One of its columns is not copied, or is masked otherwise than the one that it refers to.';
}

function whyTargetForbids(draft: Draft, key: ForeignKeyStructure, parent: Parent): string | undefined {
  const { to } = draft;
  const own = key.columns.map((name) => copiedColumn(draft, name) as CopiedColumn);
  const setsDefault = [key.onDelete, key.onUpdate].includes('set-default');
  if (setsDefault && (to.engine === 'mysql' || own.some(({ wanted }) => wanted.default?.leftOut)))
    return 'The target cannot set its columns to their defaults.';
  if (key.nulledColumns && (to.engine === 'mysql' || to.version < 1500))
    return 'The target cannot set only some of its columns.';
  const setsNull = [key.onDelete, key.onUpdate].includes('set-null');
  if (to.engine === 'mysql' && setsNull && own.some(({ wanted }) => !wanted.nullable))
    return 'It sets a column to NULL that allows none.';
  const isSet =
    setsNull || setsDefault || key.onUpdate === 'cascade' || (to.engine === 'mysql' && key.onDelete === 'cascade');
  if (crossesEngines(draft) && isSet && own.some(({ wanted }) => wanted.generated && !wanted.generated.leftOut))
    return 'It would set a computed column.';
  if (to.engine === 'mysql' && sum(own.map(({ wanted }) => bytesOf(wanted))) > LONGEST_KEY)
    return `Its columns are longer than MySQL's ${LONGEST_KEY} bytes.`;
  if (!parent.table) return undefined;
  const columns = referred(parent, key);
  const names = columns.map(({ name, column }) => column?.name ?? name);
  // MySQL before 8.4, and MariaDB, also refer to what is not unique.
  const needsNoUnique =
    !crossesEngines(draft) && to.engine === 'mysql' && (to.variant === 'mariadb' || to.version < 804);
  const { primaryKey, indexes } = parent.table;
  const isIndexed =
    names.every((name, at) => primaryKey[at] === name) || indexes.some((index) => startsWith(index, names));
  if (!(isUniqueIn(parent.table, names) || needsNoUnique) || (to.engine === 'mysql' && !isIndexed))
    return `The target has no unique index on the columns of ${parent.planned.source} that it refers to.`;
  const isUneven = columns.some(({ column }, at) => !column || !canRefer(draft, own[at] as CopiedColumn, column));
  return isUneven ? 'Its columns and those that it refers to have types that the target cannot join.' : undefined;
}

/** The source lets 'abc' refer to 'ABC', or to 'abc ', and the target does not. */
const maySpellOtherwise = (draft: Draft, key: ForeignKeyStructure) =>
  key.columns.some((name) => {
    const { source, wanted, actual, isChosen } = copiedColumn(draft, name) as CopiedColumn;
    const loose = looseCollationOf(source.type);
    return loose && !looseCollationOf((actual ?? wanted).type) && !(isChosen && wanted.type.kind !== 'text');
  });

/** `from` and `place` are the table's or a partition's, at the source and at the target. */
export function carriedForeignKeys(
  draft: Draft,
  keys: ForeignKeyStructure[],
  from: string,
  place: ObjectName,
  parentOf: ParentOf,
) {
  const nameOf = (name: string) => copiedColumn(draft, name)?.wanted.name ?? name;
  return keys.map((key): ForeignKeyStructure => {
    const parent = parentOf(key);
    const moved: ForeignKeyStructure = {
      ...key,
      name: draft.names.give('foreign-key', key.name, from, place, !crossesEngines(draft)),
      columns: key.columns.map(nameOf),
      nulledColumns: key.nulledColumns?.map(nameOf),
      ...(crossesEngines(draft) && { restricts: undefined, deferral: undefined, matchesFully: undefined }),
      ...(parent && {
        parent: parent.place,
        parentColumns: referred(parent, key).map(({ name, column }) => column?.name ?? name),
      }),
    };
    if (!parent)
      return {
        ...moved,
        leftOut: `The task does not copy ${key.parent.schema}.${key.parent.name}, which it refers to.`,
      };
    const leftOut = key.leftOut ?? whyRulesForbid(draft, key, parent) ?? whyTargetForbids(draft, key, parent);
    if (leftOut) return { ...moved, leftOut };
    return maySpellOtherwise(draft, key) ? { ...moved, isStricter: true } : moved;
  });
}
