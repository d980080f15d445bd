// What a target should have: the source's structure, shaped by the task's rules and translated for the target.

import { groupBy, unique } from '../../general/collections.ts';
import { splitName } from '../schema/names.ts';
import { extensionOfType } from './chosen-types.ts';
import { fitToMysql } from './mysql-fit.ts';
import type { ObjectName, OtherObject, SequenceStructure, TableStructure } from './structure.ts';
import { qualified } from './structure.ts';
import { wantedChecks } from './wanted-checks.ts';
import { addColumns, type Member } from './wanted-columns.ts';
import { addDefaults, fittedComment } from './wanted-defaults.ts';
import { BARE, crossesEngines, type Draft, isBare, type Move } from './wanted-draft.ts';
import { carriedForeignKeys, type ParentOf, widenToParents } from './wanted-foreign-keys.ts';
import { primaryKeyIndexOf, wantedIndexes } from './wanted-indexes.ts';
import { Names, placeOf, tableIn, tableNameProblems } from './wanted-names.ts';
import { carriedSql, mentionsIn, Needs, ownCollation, textsOf } from './wanted-needs.ts';
import { partitionsOf, wantedPartitioning } from './wanted-partitions.ts';
import { Sequences } from './wanted-sequences.ts';
import type { Ends, WantedStructure } from './wanted-structure.ts';

/** Finds one by its qualified name at the source. One that was not read is known only as the definition spells it. */
function memberFinder(members: Member[], { source: { dialect } }: Ends): (name: string) => Member | undefined {
  const spelt = ({ planned, source }: Member) => {
    const { schema = planned.foundIn ?? dialect.defaultSchema, table } = splitName(planned.source);
    return source ? qualified(source) : `${schema}.${table}`.toLowerCase();
  };
  const byName = new Map(members.map((member) => [spelt(member), member]));
  return (name) => {
    const alike = byName.get(name.toLowerCase());
    return byName.get(name) ?? (alike?.source ? undefined : alike);
  };
}

function draftOf(move: Move, { target, outgrown = {} }: Ends, name: string, members: Member[]): Draft[] {
  const { planned, source } = members.find((member) => member.source) ?? {};
  if (!planned || !source) return [];
  const place = placeOf(name, target);
  const table: TableStructure = {
    ...place,
    columns: [],
    primaryKey: [],
    indexes: [],
    checks: [],
    foreignKeys: [],
    comment: isBare(move) ? undefined : fittedComment(source.comment, 'table', move.to),
    collation: move.to.engine === 'mysql' ? move.to.collations.find((name) => name === source.collation) : undefined,
    triggers: source.triggers,
    needs: [],
  };
  const problems = tableNameProblems(planned.source, place, move.to);
  const draft: Draft = { ...move, planned, source, actual: tableIn(target, name), table, copied: new Map(), problems };
  addColumns(draft, members, target, Object.hasOwn(outgrown, name) ? (outgrown[name] ?? []) : []);
  if (move.to.engine === 'mysql') fitToMysql(draft);
  return [draft];
}

/** Only what the wanted parts name is needed: a withheld column's type is not. */
function addNeeds(draft: Draft, { source: { extensions } }: Ends, sequences: Sequences): void {
  const { table, source, needs, copied, to } = draft;
  if (to.engine !== 'postgres') return;
  const owners = [table, ...partitionsOf(table.partitioning)];
  const indexes = owners.flatMap((owner) => owner.indexes ?? []).filter(({ leftOut }) => !leftOut);
  const { types, namesExtension } = needs.of([
    ...table.columns.flatMap((one) => [
      one.declaration,
      ...ownCollation(one),
      ...carriedSql(one.default),
      ...carriedSql(one.generated),
    ]),
    ...indexes.flatMap(({ parts, where = '' }) => [
      where,
      ...parts.flatMap(({ expression = '', options = '' }) => [expression, options]),
    ]),
    ...owners
      .flatMap((owner) => owner.checks ?? [])
      .flatMap(({ condition, leftOut }) => (leftOut ? [] : condition.sql)),
  ]);
  for (const type of types) for (const text of textsOf(type)) sequences.movedIn(draft, text);
  // An index may need an extension's operator class without naming it.
  const mayNeedAny = !crossesEngines(draft) && (namesExtension || indexes.some(({ method }) => method !== 'btree'));
  const ofSource = extensions
    .map(({ name }) => name)
    .filter((name) => mayNeedAny && source.needs.includes(name) && needs.has(name));
  const ofChosen = [...copied.values()]
    .flatMap(({ isChosen, wanted }) => (isChosen ? mentionsIn(wanted.declaration) : []))
    .flatMap(({ name }) => extensionOfType(name, to) ?? []);
  table.needs = unique([...table.needs, ...types.map(qualified), ...ofSource, ...ofChosen]);
}

/** An application may call a sequence that no table needs. */
function looseSequences(move: Move, { source }: Ends, drafts: Draft[], sequences: Sequences): SequenceStructure[] {
  const schemas = new Set(drafts.map((draft) => draft.source.schema));
  const needed = new Set(Object.values(source.tables).flatMap(({ needs }) => needs));
  const leftOut = isBare(move)
    ? BARE
    : move.to.engine === 'mysql' || crossesEngines(move)
      ? 'Sequences are carried only within PostgreSQL.'
      : undefined;
  return source.sequences
    .filter(
      (one) =>
        !one.ownedBy && schemas.has(one.schema) && !needed.has(qualified(one)) && !sequences.wanted.has(qualified(one)),
    )
    .map((one) => (leftOut ? { ...one, leftOut } : one));
}

export function wantedStructure(ends: Ends): WantedStructure {
  const { definition, source, target } = ends;
  const needs = new Needs(source, target);
  const members = ends.tables.map((planned): Member => {
    const table = tableIn(source, planned.source);
    return { planned, source: table && needs.withDomainsInlined(table) };
  });
  const byTarget = groupBy(members, ({ planned }) => planned.target);
  const findMember = memberFinder(members, ends);
  const move: Move = {
    definition,
    from: source.dialect,
    to: target.dialect,
    names: new Names(
      target,
      [...byTarget.keys()].map((name) => placeOf(name, target)),
    ),
    needs,
    memberOf: (name) => findMember(qualified(name)),
  };
  const drafts = [...byTarget].flatMap(([name, group]) => draftOf(move, ends, name, group));
  const tables = new Map(drafts.map(({ planned, table }) => [planned.target, table]));
  const parentOf: ParentOf = ({ parent }) => {
    const { planned } = move.memberOf(parent) ?? {};
    return (
      planned && {
        planned,
        place: placeOf(planned.target, target),
        table: tables.get(planned.target) ?? tableIn(target, planned.target),
      }
    );
  };

  // Each step needs the one before it of the other tables too.
  const sequences = new Sequences(source, target);
  for (const draft of drafts) {
    widenToParents(draft, parentOf);
    if (move.to.engine === 'postgres' && !isBare(move) && !draft.planned.grouped) sequences.moveOwn(draft);
  }
  for (const draft of drafts) {
    addDefaults(draft, sequences);
    draft.table.primaryKeyIndex = primaryKeyIndexOf(draft);
    draft.table.indexes = wantedIndexes(draft);
    draft.table.checks = wantedChecks(draft);
  }
  for (const draft of drafts) {
    const { table, source: original } = draft;
    table.foreignKeys = carriedForeignKeys(draft, original.foreignKeys, original.name, table, parentOf);
    table.partitioning = wantedPartitioning(draft, parentOf);
    addNeeds(draft, ends, sequences);
  }

  const needed = new Set(drafts.flatMap(({ table }) => table.needs));
  const extensionAt = (name: string): ObjectName =>
    [...target.extensions, ...(crossesEngines(move) ? [] : source.extensions)].find((one) => one.name === name) ?? {
      schema: move.to.defaultSchema,
      name,
    };
  const movedOther = (other: OtherObject): OtherObject[] => {
    const read = other.tables.flatMap((name) => findMember(name)?.planned.target ?? []);
    if (read.length === 0 && other.tables.length > 0) return [];
    const schema = other.schema === move.from.defaultSchema ? move.to.defaultSchema : other.schema;
    return [{ ...other, schema, tables: unique(read.map((name) => qualified(placeOf(name, target)))) }];
  };
  const extensions = unique([...target.extensions.map(({ name }) => name), ...move.to.extensions]);
  return {
    dialect: move.to,
    tables: Object.fromEntries(tables),
    types: source.types.filter((type) => needed.has(qualified(type))).map((type) => move.needs.carried(type)),
    sequences: [...sequences.wanted.values(), ...looseSequences(move, ends, drafts, sequences)],
    extensions: extensions.filter((name) => needed.has(name)).map(extensionAt),
    others: source.others.flatMap(movedOther),
    problems: Object.fromEntries(
      drafts.flatMap(({ planned, problems }) => (problems.length > 0 ? [[planned.target, unique(problems)]] : [])),
    ),
  };
}
