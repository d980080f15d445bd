// From a definition's entries, which only select, to tables.

import { groupBy, unique } from '../../general/collections.ts';
import type { ListedTable, NameParts } from '../schema/names.ts';
import { candidateNames, findRelation, joinName, qualifiedName, splitName, unquotedName } from '../schema/names.ts';
import type { Definition, TableDefinition } from './definition.ts';
import { isDatabase, lowersNames } from './definition.ts';
import { isPattern, masksOf, type Rules, type TableEntry } from './table-entry.ts';
import { matchesTable } from './wildcards.ts';

type Ends = Pick<Definition, 'source' | 'target'>;

export const inTargetCase = (ends: Ends, name: string) => (lowersNames(ends) ? name.toLowerCase() : name);

/** Quotes matter only where a table may be created, since an existing one is found under either reading of a dot. */
function targetNamed({ source, target }: Ends, parts: NameParts): string {
  const name = joinName(parts);
  return isDatabase(source) && target.type !== 'hive' ? name : unquotedName(name);
}

/** The source without its schema, but from PostgreSQL to PostgreSQL a schema other than `public` is kept. */
export function defaultTarget(ends: Ends, name: string): string {
  const { schema = 'public', table } = splitName(inTargetCase(ends, name));
  const keepsSchema =
    ends.source.type === 'postgres' && ends.target.type === 'postgres' && schema.toLowerCase() !== 'public';
  return targetNamed(ends, { schema: keepsSchema ? schema : undefined, table });
}

function targetOf(ends: Ends, { target }: TableEntry, source: string): string {
  if (target === undefined) return defaultTarget(ends, source);
  if (!isPattern(target)) return target;
  const filled = (part: string) => part.split('*').join(inTargetCase(ends, splitName(source).table));
  const { schema, table } = splitName(target);
  return targetNamed(ends, { schema: schema && filled(schema), table: filled(table) });
}

const isExcepted = ({ except = [] }: TableEntry, name: string) => except.some((pattern) => matchesTable(pattern, name));

/** The patterns that hold for a table. While its schema is not known, it may be in any. */
export const patternsOver = (entries: TableEntry[], name: string) =>
  entries.filter((entry) => {
    const source = splitName(name).schema ? entry.source : joinName({ table: splitName(entry.source).table });
    return isPattern(entry.source) && matchesTable(source, name) && !isExcepted(entry, name);
  });

/** Each column gets the mask or the exclusion of the first of these entries that has one for it. */
function withholdingOf([own, ...others]: [TableEntry, ...TableEntry[]]): Pick<Rules, 'mask' | 'excludeColumns'> {
  let { mask, excludeColumns } = own;
  for (const other of others) {
    const ruled = new Set([...Object.keys(mask ?? {}), ...(excludeColumns ?? [])].map((name) => name.toLowerCase()));
    const isNew = (name: string) => !ruled.has(name.toLowerCase());
    const [masks, excluded] = [
      masksOf(other).filter(([name]) => isNew(name)),
      other.excludeColumns?.filter(isNew) ?? [],
    ];
    if (masks.length > 0) mask = { ...mask, ...Object.fromEntries(masks) };
    if (excluded.length > 0) excludeColumns = [...(excludeColumns ?? []), ...excluded];
  }
  return { ...(mask && { mask }), ...(excludeColumns && { excludeColumns }) };
}

/** The entry, for one of the tables that it selects, with what `patterns` withhold of that table. */
export function tableOf(ends: Ends, given: TableEntry, source: string, patterns: TableEntry[]): TableDefinition {
  const { except: _, ...entry } = given;
  const target = targetOf(ends, entry, source);
  return {
    ...entry,
    ...withholdingOf([entry, ...patterns]),
    source,
    target,
    ...(lowersNames(ends) && { lowersNames: true }),
  };
}

/** Its `target` is one table, so the tables that have it are meant to be a group. */
export const namesItsTarget = ({ target }: TableEntry) => target !== undefined && !isPattern(target);

export const hasPatterns = ({ tables }: Pick<Definition, 'tables'>) => tables.some(({ source }) => isPattern(source));

/** Rowkeeper keeps these in a target, which may be another task's source. */
const isRowkeepers = ({ table }: ListedTable) => /^_?rowkeeper_/i.test(table);

/** `takenBy` is the pattern that took a table earlier, perhaps for the name of one of its partitions. */
export type Candidate = ListedTable & { takenBy?: string };

export interface Matches {
  /** With the first entry that takes each. */
  taken: Map<string, TableEntry>;
  excepted: string[];
}

/** The tables that the patterns take. A partition stands for its root, and an entry that names a table overrides them. */
export function matchPatterns(entries: TableEntry[], listing: Candidate[]): Matches {
  const byTable = groupBy(listing, ({ table }) => table.toLowerCase());
  const named = new Set(
    entries.flatMap(({ source }) => {
      const alike = unique(candidateNames([source])).flatMap((name) => byTable.get(name) ?? []);
      const found = isPattern(source) ? undefined : findRelation(alike, source, true);
      return found ? [qualifiedName(found)] : [];
    }),
  );
  const wholes = groupBy(listing, (listed) => listed.root ?? qualifiedName(listed));
  const patterns = entries.filter(({ source }) => isPattern(source));
  const matches: Matches = { taken: new Map(), excepted: [] };
  for (const [name, parts] of wholes) {
    if (named.has(name) || parts.some(isRowkeepers)) continue;
    const meeting = patterns.filter(({ source }) =>
      parts.some((part) => part.takenBy === source || meets(source, part)),
    );
    const taking = meeting.find((entry) => !isExcepted(entry, name));
    if (taking) matches.taken.set(name, taking);
    else if (meeting.length > 0) matches.excepted.push(name);
  }
  return matches;
}

export const meets = (pattern: string, listed: ListedTable) =>
  matchesTable(pattern, qualifiedName(listed)) && !(listed.isElsewhere && !splitName(pattern).schema);

/** Equal for two spellings of one table's name, as far as can be told without its database. */
export const likelyName = (target: string) =>
  unquotedName(target)
    .toLowerCase()
    .replace(/^public\./, '');
