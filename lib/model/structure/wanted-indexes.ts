// A wanted table's indexes: its source's, and those that Rowkeeper's own writes need.

import { omitsCascades } from '../definition/feed.ts';
import { isHashing } from '../definition/table-entry.ts';
import { quotedName } from '../expressions/tokens.ts';
import { looseCollationOf } from '../relations/cascades.ts';
import { hasAction } from '../schema/foreign-keys.ts';
import { foldedSql } from '../values/collations.ts';
import { indexIntoMysql, indexIntoPostgres, suggestionsFor } from './index-counterparts.ts';
import type { IndexPart, IndexStructure, ObjectName, TableStructure } from './structure.ts';
import { groupColumnOf } from './wanted-columns.ts';
import {
  BARE,
  carriedExpression,
  copiedColumn,
  crossesEngines,
  type Draft,
  isBare,
  keepsDialect,
  whyAltered,
} from './wanted-draft.ts';
import { fitted } from './wanted-names.ts';
import { whyNotCalled } from './wanted-needs.ts';

const BUILT_IN_METHODS = ['btree', 'hash', 'gin', 'gist', 'spgist', 'brin'];
const MOST_IN_MYSQL = 63;

export const plainIndex = (name: string, parts: IndexPart[]): IndexStructure => ({
  name,
  kind: 'plain',
  method: 'btree',
  parts,
});
const columnParts = (names: string[]) => names.map((column) => ({ column }));

export const startsWith = ({ parts, where, leftOut, method }: IndexStructure, names: string[]) =>
  !leftOut &&
  !where &&
  /^(btree|hash)$/.test(method) &&
  names.every((name, at) => parts[at]?.column === name && !parts[at]?.prefix);

/** Why rows that the target holds may be equal in it, though the source's are not. */
function whyNotUnique(draft: Draft, index: IndexStructure): string | undefined {
  const { planned, definition, table, to } = draft;
  if (planned.grouped) return 'It would not hold across the tables of a group.';
  const columns = index.parts.flatMap(({ column, prefix }) => (column && !prefix && copiedColumn(draft, column)) || []);
  const coversKey =
    table.primaryKey.length > 0 && table.primaryKey.every((name) => columns.some(({ wanted }) => wanted.name === name));
  if (definition.softDeleteColumn && !coversKey)
    return 'Deleted rows stay at the target, and their values may be used again.';
  if (
    index.nullsAreEqual &&
    (to.engine === 'mysql' || to.version < 1500) &&
    columns.some(({ wanted }) => wanted.nullable)
  )
    return 'The target has no NULLS NOT DISTINCT.';
  return undefined;
}

function whyLeftOut(draft: Draft, index: IndexStructure): string | undefined {
  const { kind, method, parts, routines = [] } = index;
  if (isBare(draft)) return BARE;
  if (routines.length > 0) return whyNotCalled(routines);
  if (index.isUnfinished) return 'The source has not finished building it.';
  const columns = parts.flatMap(({ column }) => column ?? []);
  const isOrdinary = method === 'btree' && parts.every(({ options, prefix }) => !options && !prefix);
  const altered =
    kind === 'plain' &&
    columns.every((name) => copiedColumn(draft, name)?.mask === undefined && copiedColumn(draft, name))
      ? undefined
      : whyAltered(draft, columns, (mask) => isOrdinary && (kind === 'plain' || isHashing(mask)));
  if (altered) return altered;
  const options = parts.map((part) => part.options ?? '').join(' ');
  const isRetyped = columns.some((name) => {
    const { source, wanted } = copiedColumn(draft, name) ?? {};
    return (
      source?.declaration !== wanted?.declaration &&
      (source?.type.kind !== wanted?.type.kind || source?.type.kind === 'json')
    );
  });
  if (draft.from.engine === 'postgres' && !crossesEngines(draft)) {
    if (isRetyped && (!isOrdinary || columns.some((name) => copiedColumn(draft, name)?.wanted.declaration === 'json')))
      return 'Its column has another type at the target.';
    const needsExtension = !BUILT_IN_METHODS.includes(method) || (method !== 'btree' && kind === 'exclusion');
    const lacking = needsExtension && draft.needs.lackingAmong(draft.source.needs);
    const why = lacking || draft.needs.whyLacking(options, draft.source.needs);
    if (why) return why;
  }
  return kind === 'plain' ? undefined : whyNotUnique(draft, index);
}

function carriedIndex(draft: Draft, index: IndexStructure): IndexStructure {
  const { to, from, needs } = draft;
  const nameOf = (name: string) => copiedColumn(draft, name)?.wanted.name ?? name;
  const expressions = index.parts.map(({ expression }) => expression && carriedExpression(draft, { sql: expression }));
  const where =
    index.where &&
    (to.engine === 'mysql' ? { sql: index.where } : carriedExpression(draft, { sql: index.where }, 'condition'));
  const parts = index.parts.map(
    (part, at): IndexPart => ({
      ...part,
      ...(part.column ? { column: nameOf(part.column) } : { expression: (expressions[at] || undefined)?.sql }),
      ...(part.options && { options: needs.relocated(part.options) }),
    }),
  );
  const hasInclude = to.engine === 'postgres' && to.variant !== 'gaussdb' && to.version >= 1100;
  const include = hasInclude ? index.include?.filter((name) => copiedColumn(draft, name)).map(nameOf) : undefined;
  const renamed: IndexStructure = {
    ...index,
    isNeeded: undefined,
    parts,
    where: where ? where.sql : undefined,
    include: include?.length ? include : undefined,
    nullsAreEqual: to.engine === 'postgres' && to.version >= 1500 ? index.nullsAreEqual : undefined,
    parameters: keepsDialect(draft) && to.version >= from.version ? index.parameters : undefined,
  };
  const leftOut =
    whyLeftOut(draft, index) ?? [...expressions, where].map((one) => (one || undefined)?.leftOut).find(Boolean);
  if (leftOut) return { ...renamed, leftOut };
  if (to.engine === 'mysql') return indexIntoMysql(draft, renamed, index);
  return crossesEngines(draft) ? indexIntoPostgres(draft, renamed) : renamed;
}

/** Where rows are written by another key, or by none, the source's own is still unique. */
function formerKey({ source, table, copied }: Draft): IndexStructure[] {
  const isKept = source.primaryKey.every((name) => table.primaryKey.includes(copied.get(name)?.wanted.name ?? ''));
  if (isKept && (source.primaryKey.length === 0 || table.primaryKey.length <= source.primaryKey.length + 1)) return [];
  return [{ ...plainIndex(`${source.name}_key`, columnParts(source.primaryKey)), kind: 'unique' }];
}

/** A cascade that the log leaves out finds the children by these, and MySQL needs one for the column that it numbers. */
function lookups(draft: Draft, carried: IndexStructure[]): IndexStructure[] {
  const { source, table, definition, to } = draft;
  const cascading = (omitsCascades(definition) ? source.foreignKeys.filter(hasAction) : [])
    .map(({ columns }) => columns.map((name) => copiedColumn(draft, name)))
    .filter((columns) => columns.every((column) => column !== undefined));
  const group = groupColumnOf(draft).map(({ name }) => name);
  const numbered = to.engine === 'mysql' ? table.columns.filter(({ identity }) => identity) : [];
  const found: IndexStructure[] = [];
  const key = plainIndex('', columnParts(table.primaryKey));
  for (const names of [
    ...numbered.map(({ name }) => [name]),
    ...cascading.map((all) => [...group, ...all.map(({ wanted }) => wanted.name)]),
  ]) {
    if ([key, ...carried, ...found].some((index) => startsWith(index, names))) continue;
    const index = plainIndex(`${source.name}_${names.join('_')}_idx`, columnParts(names));
    found.push(to.engine === 'mysql' ? indexIntoMysql(draft, index, index) : index);
  }
  if (to.engine !== 'postgres') return found;
  const spelt = cascading
    .flat()
    .filter((column) => !column.mask && looseCollationOf(column.source.type) && column.wanted.type.kind === 'text');
  const folded = [...new Set(spelt)].map(({ wanted: { name } }) =>
    plainIndex(`${source.name}_${name}_folded`, [{ expression: foldedSql(quotedName(name, 'postgres')) }]),
  );
  return [...found, ...folded];
}

/** `from` and `place` are the table's or a partition's, at the source and at the target. */
export function namedIndexes(draft: Draft, indexes: IndexStructure[], from: string, place: ObjectName) {
  const shape = ({ kind, parts }: IndexStructure) => JSON.stringify([kind, parts.map(({ column }) => column)]);
  return indexes.map((index) => {
    const isHeld = (name: string) =>
      !!draft.actual?.indexes.some((one) => one.name === name && shape(one) !== shape(index));
    return { ...index, name: draft.names.give('index', index.name, from, place, !crossesEngines(draft), isHeld) };
  });
}

export const carriedIndexes = (draft: Draft, indexes: IndexStructure[]) =>
  indexes.map((index) => carriedIndex(draft, index));

/** What else the key has, where it is the source's. */
export function primaryKeyIndexOf(draft: Draft): TableStructure['primaryKeyIndex'] {
  const { source, table, copied, names } = draft;
  const isSame = source.primaryKey.map((name) => copied.get(name)?.wanted.name).join() === table.primaryKey.join();
  if (!source.primaryKeyIndex || !isSame || !keepsDialect(draft) || isBare(draft)) return undefined;
  const { name, include, deferral } = source.primaryKeyIndex;
  return {
    name:
      name === `${source.name}_pkey`
        ? fitted(`${table.name}_pkey`, 'postgres')
        : names.give('index', name, source.name, table, true),
    include: include?.flatMap((column) => copied.get(column)?.wanted.name ?? []),
    deferral,
  };
}

export function wantedIndexes(draft: Draft): IndexStructure[] {
  const { source, table, to } = draft;
  const seen = new Set<string>();
  // Two that differ only in an operator class or a prefix may be the same at the target.
  const carried = carriedIndexes(draft, [...formerKey(draft), ...source.indexes]).filter((index) => {
    const spelt = JSON.stringify({ ...index, name: '' });
    return !crossesEngines(draft) || (!seen.has(spelt) && seen.add(spelt));
  });
  const all = [...carried, ...lookups(draft, carried), ...suggestionsFor(draft, carried)];
  let made = 0;
  const counted = all.map((index) =>
    to.engine === 'mysql' && !index.leftOut && ++made > MOST_IN_MYSQL
      ? { ...index, leftOut: 'MySQL allows a table 64 indexes.' }
      : index,
  );
  return namedIndexes(draft, counted, source.name, table);
}
