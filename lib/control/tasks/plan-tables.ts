// From a definition's entries to the tables of a plan, keeping what is settled about those that the task has already.

import { groupBy } from '../../general/collections.ts';
import type { Definition, TableDefinition } from '../../model/definition/definition.ts';
import { isDatabase, setsRowsAside } from '../../model/definition/definition.ts';
import type { TableEntry } from '../../model/definition/table-entry.ts';
import { hasRules, isPattern, withheldNames } from '../../model/definition/table-entry.ts';
import type { Candidate } from '../../model/definition/table-patterns.ts';
import {
  defaultTarget,
  inTargetCase,
  likelyName,
  matchPatterns,
  namesItsTarget,
  patternsOver,
  tableOf,
} from '../../model/definition/table-patterns.ts';
import type { Plan } from '../../model/relations/plan.ts';
import type { ListedTable } from '../../model/schema/names.ts';
import { findRelation, qualifiedName, splitName, unquotedName } from '../../model/schema/names.ts';
import type { PlannedTable, TableFacts } from '../../model/shaping/planned-table.ts';
import type { Services } from '../../ports/services.ts';

/**
 * Fills in the targets of the tables that are named. A table that has one of the usual targets keeps it. Defaults
 * that collide stay unsaid, or sending the definition back would be taken as asking for a group.
 */
export function withDefaultTargets(definition: Definition, old: Plan | undefined): Definition {
  const known = new Map(old?.tables.map((table) => [table.source, table]));
  function targetOf({ source, target }: TableEntry): string | undefined {
    if (target || isPattern(source)) return target;
    const kept = known.get(source)?.target;
    const bare = splitName(source).table;
    return kept === bare ? inTargetCase(definition, bare) : defaultTarget(definition, source);
  }
  const sharing = groupBy(definition.tables, (entry) => likelyName(targetOf(entry) ?? ''));
  const tables = definition.tables.map((entry) => {
    const target = targetOf(entry);
    const collides = sharing.get(likelyName(target ?? ''))?.length !== 1 && !known.get(entry.source)?.grouped;
    return target && !collides ? { ...entry, target } : entry;
  });
  return { ...definition, tables };
}

function factsFor(
  services: Services,
  definition: Definition,
  table: TableDefinition & Partial<TableFacts>,
  old?: PlannedTable,
): TableFacts {
  const cameLater = old ? old.cameLater : table.cameLater;
  const firstSync = Number(isDatabase(definition.source) && (definition.initialSync === 'full' || Boolean(cameLater)));
  const anew = { grouped: table.grouped ?? false, pattern: table.pattern, cameLater, hashDigits: undefined };
  if (!old) return { id: services.newId().slice(0, 12), sync: firstSync, ...anew };
  const {
    source,
    target,
    key,
    keyless,
    columns,
    excludeColumns,
    rename,
    mask,
    where,
    types,
    lowersNames,
    dirtyThreshold,
    foundIn,
    ...facts
  } = old;
  const kept = {
    ...facts,
    ...(target !== table.target && { dueTarget: undefined, nextTarget: undefined, memberName: undefined }),
    pattern: table.pattern,
    knownColumns: hasRules(table) ? old.knownColumns : undefined,
  };
  // A sync number that a table has passed asks for nothing.
  if (!isDatabase(definition.source) || (!firstSync && !old.resync)) return { ...kept, sync: 0, resync: undefined };
  if (target !== table.target) return { ...kept, ...anew, sync: old.sync + firstSync, resync: undefined };
  return { ...kept, sync: old.sync || firstSync };
}

/**
 * Tables that patterns took stay, also if the source has lost them: only a start or an `except` lets one go. So does one
 * whose own entry has gone, if a pattern meets it.
 */
function withOldMatches(listing: ListedTable[] | undefined, old: Plan | undefined): Candidate[] {
  const listed = new Set(listing?.map(qualifiedName));
  const unlisted = (old?.tables ?? []).filter(({ source, pattern }) =>
    pattern ? !listed.has(source) : !listing && splitName(source).schema,
  );
  const asCandidate = ({ source, pattern }: PlannedTable) => ({
    schema: '',
    ...splitName(source),
    visible: false,
    estimatedRows: 0,
    takenBy: pattern,
  });
  return [...(listing ?? []), ...unlisted.map(asCandidate)];
}

export interface PlannedTables extends Pick<Plan, 'tables' | 'resolvedPatterns'> {
  excepted: string[];
}

/** Without a listing of the source, patterns keep the tables that they have and take no more. */
export function planTables(
  services: Services,
  definition: Definition,
  old?: Plan,
  listing?: ListedTable[],
): PlannedTables {
  const known = new Map(old?.tables.map((table) => [table.source, table]));
  const { taken, excepted } = matchPatterns(definition.tables, withOldMatches(listing, old));
  const withholding = definition.tables.filter((entry) => isPattern(entry.source) && withheldNames(entry).length > 0);
  const departed = new Set(old?.departed?.map(({ source }) => source));
  // The entry of a dropped table stays, so that its rules hold for the next table of that name.
  const isAwaited = (source: string) =>
    departed.has(source) && !known.has(source) && !findRelation(listing ?? [], source);
  function namedTable(entry: TableEntry) {
    const isBare = withholding.length > 0 && !splitName(entry.source).schema;
    const foundIn = isBare
      ? (findRelation(listing ?? [], entry.source, true)?.schema ?? known.get(entry.source)?.foundIn)
      : undefined;
    const patterns = patternsOver(withholding, foundIn ? `${foundIn}.${entry.source}` : entry.source);
    const cameLater = departed.has(entry.source) || undefined;
    return { ...tableOf(definition, entry, entry.source, patterns), foundIn, cameLater };
  }
  const named = definition.tables.filter(({ source }) => !isPattern(source) && !isAwaited(source)).map(namedTable);
  const matched = [...taken].map(([source, entry]) => ({
    ...tableOf(definition, entry, source, patternsOver(withholding, source)),
    pattern: entry.source,
    // Also while it is the only member, since a table's key cannot change when the next one comes.
    grouped: namesItsTarget(entry) && setsRowsAside(definition),
    cameLater: old?.resolvedPatterns?.includes(entry.source) || undefined,
  }));
  // A stored plan may have the target `dot.ted` without quotes, and then its rows are in the schema `dot`.
  function withOldTarget(table: (typeof matched)[number]) {
    const target = known.get(table.source)?.target;
    return target === unquotedName(table.target) ? { ...table, target } : table;
  }
  function withUnrenamedTarget(table: TableDefinition) {
    const stored = known.get(table.source);
    return stored?.dueTarget === table.target ? { ...table, target: stored.target } : table;
  }
  const patterns = definition.tables.map(({ source }) => source).filter(isPattern);
  const resolved = patterns.filter((pattern) => listing ?? old?.resolvedPatterns?.includes(pattern));
  return {
    tables: [...named, ...matched.map(withOldTarget)].map(withUnrenamedTarget).map((table) => ({
      ...table,
      ...factsFor(services, definition, table, known.get(table.source)),
    })),
    resolvedPatterns: resolved.length > 0 ? resolved : undefined,
    excepted,
  };
}
