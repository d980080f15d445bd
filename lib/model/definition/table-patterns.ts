// From a definition's entries, which only select, to tables.

import { groupBy, unique } from '../../general/collections.ts';
import type { ListedTable } from '../schema/names.ts';
import { candidateNames, findRelation, qualifiedName, splitName } from '../schema/names.ts';
import type { Definition, TableDefinition } from './definition.ts';
import { isPattern, type TableEntry } from './table-entry.ts';

/** `*` stands for any text, and case does not count. */
function matchesText(pattern: string, text: string): boolean {
  const [first = '', ...parts] = pattern.toLowerCase().split('*');
  const [name, last] = [text.toLowerCase(), parts.pop()];
  if (last === undefined) return name === first;
  let from = first.length;
  for (const part of parts) {
    const at = name.indexOf(part, from);
    if (at === -1) return false;
    from = at + part.length;
  }
  return name.startsWith(first) && name.endsWith(last) && from <= name.length - last.length;
}

/** Whether `schema.table` meets a pattern. One without a schema is met in any. */
export function matchesTable(pattern: string, qualified: string): boolean {
  const [wanted, { schema = '', table }] = [splitName(pattern), splitName(qualified)];
  return matchesText(wanted.schema ?? '*', schema) && matchesText(wanted.table, table);
}

type Ends = Pick<Definition, 'source' | 'target'>;

/** The source without its schema, but from PostgreSQL to PostgreSQL a schema other than `public` is kept. */
export function defaultTarget({ source, target }: Ends, name: string): string {
  const { schema = 'public', table } = splitName(name);
  return source.type === 'postgres' && target.type === 'postgres' && schema.toLowerCase() !== 'public' ? name : table;
}

/** The entry, for one of the tables that it selects. */
export function tableOf(ends: Ends, { except: _, ...entry }: TableEntry, source = entry.source): TableDefinition {
  const target = entry.target?.split('*').join(splitName(source).table) ?? defaultTarget(ends, source);
  return { ...entry, source, target };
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
    const taking = meeting.find(({ except }) => !except?.some((pattern) => matchesTable(pattern, name)));
    if (taking) matches.taken.set(name, taking);
    else if (meeting.length > 0) matches.excepted.push(name);
  }
  return matches;
}

export const meets = (pattern: string, listed: ListedTable) =>
  matchesTable(pattern, qualifiedName(listed)) && !(listed.isElsewhere && !splitName(pattern).schema);

/** Equal for two spellings of one table's name, as far as can be told without its database. */
export const likelyName = (target: string) => target.toLowerCase().replace(/^public\./, '');

export const leftAloneNotice = ({ source, reason }: { source: string; reason: string }) =>
  `${source} is new at the source, and is not followed. ${reason}`;
