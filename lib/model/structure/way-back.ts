// The definition of the way back: a task from another's target to its source.

import { listed } from '../../general/text.ts';
import type { DatabaseSourceDefinition, Definition } from '../definition/definition.ts';
import {
  CONNECTION_FIELDS,
  definitionSchema,
  MAX_TABLES,
  nullsZeroDates,
  sourceSchema,
} from '../definition/definition.ts';
import type { TableEntry } from '../definition/table-entry.ts';
import { hasFilter, isPattern, MOST_EXCEPTIONS, masksOf } from '../definition/table-entry.ts';
import { matchPatterns } from '../definition/table-patterns.ts';
import { matchesTable } from '../definition/wildcards.ts';
import type { ListedTable } from '../schema/names.ts';
import { joinName, splitName } from '../schema/names.ts';
import { targetNameOf } from '../shaping/column-rules.ts';
import type { PlannedTable } from '../shaping/planned-table.ts';
import { asWritten, isBag } from '../shaping/planned-table.ts';
import { matchColumn } from '../values/column.ts';
import type { ObjectName, TableStructure } from './structure.ts';
import { tableIn } from './wanted-names.ts';
import type { Ends } from './wanted-structure.ts';

/** What the target has not been given, or has otherwise than the source, cannot be given back. */
export function inexactnessOf({ target, softDeleteColumn }: Definition, tables: PlannedTable[]): string[] {
  const having = (test: (table: PlannedTable) => unknown, what: string) => {
    const names = tables.filter(test).map(({ source }) => source);
    return names.length > 0 ? [`the task ${what} ${listed(names)}`] : [];
  };
  return [
    ...(target.type === 'gaussdb' ? ["Rowkeeper cannot read GaussDB's log"] : []),
    ...(softDeleteColumn ? ['the task only marks deleted rows (softDeleteColumn)'] : []),
    ...having((table) => masksOf(table).length > 0, 'masks columns of'),
    ...having((table) => table.columns ?? table.excludeColumns?.length, 'leaves out columns of'),
    ...having(hasFilter, 'filters the rows of'),
    ...having(({ grouped }) => grouped, 'writes as a group the tables'),
  ].map((why) => `There can be no way back, since ${why}.`);
}

const nameOf = ({ schema, name }: ObjectName) => joinName({ schema, table: name });

interface Pair {
  planned: PlannedTable;
  old: TableStructure;
  present: TableStructure;
}

function entryOf({ planned, old, present }: Pair): TableEntry {
  const presentName = (name: string) => matchColumn(present.columns, targetNameOf(planned, name))?.name;
  const oldNames = new Map(old.columns.map(({ name }) => [presentName(name), name]));
  const renames = [...oldNames].filter(([from, to]) => from && from.toLowerCase() !== to.toLowerCase());
  const own = present.columns.map(({ name }) => name).filter((name) => !oldNames.has(name));
  const key = asWritten(planned).key?.flatMap((name) => presentName(name) ?? []) ?? [];
  const isPrimary = `${key.toSorted()}` === `${present.primaryKey.toSorted()}`;
  return {
    source: nameOf(present),
    target: nameOf(old),
    ...(isBag(planned) ? { keyless: true } : key.length > 0 && (planned.key || !isPrimary) && { key }),
    ...(renames.length > 0 && { rename: Object.fromEntries(renames) }),
    ...(own.length > 0 && { excludeColumns: own }),
    ...(planned.dirtyThreshold && { dirtyThreshold: planned.dirtyThreshold }),
  };
}

/** So that the tables which the application makes later join. Those that the target has of its own stay out. */
function patternsOf(pairs: Pair[], named: TableEntry[], listing: ListedTable[]): TableEntry[] {
  const reversed = pairs
    .filter(({ planned, old, present }) => planned.pattern && old.name.toLowerCase() === present.name.toLowerCase())
    .map(({ planned, old, present }) => ({
      source: joinName({ schema: present.schema, table: splitName(planned.pattern as string).table }),
      target: joinName({ schema: old.schema, table: '*' }),
    }))
    .filter(({ source }) => isPattern(source));
  const patterns = [...new Map(reversed.map((entry) => [entry.source, entry])).values()];
  const strangers = [...matchPatterns([...named, ...patterns], listing).taken.keys()];
  return patterns.map((entry) => {
    const except = strangers.filter((name) => matchesTable(entry.source, name));
    return except.length > 0 ? { ...entry, except } : entry;
  });
}

/** `listing` is the target's. */
export function reversedEntries({ definition, tables, source, target }: Ends, listing: ListedTable[]) {
  const pairs = tables.flatMap((planned): Pair[] => {
    const [old, present] = [tableIn(source, planned.source), tableIn(target, planned.target)];
    return old && present ? [{ planned, old, present }] : [];
  });
  const named = pairs.map(entryOf);
  const patterns = patternsOf(pairs, named, listing);
  const hasRoom =
    named.length + patterns.length <= MAX_TABLES &&
    patterns.every(({ except = [] }) => except.length <= MOST_EXCEPTIONS);
  const warnings = [
    ...named.flatMap(({ source, excludeColumns: own }) =>
      own ? `The way back leaves out ${listed(own)} of ${source}, which the old source lacks.` : [],
    ),
    ...(hasRoom ? [] : ['The way back names each of its tables, so one that is made later does not join it.']),
    ...(nullsZeroDates(definition) ? ['A zero date has become NULL, and goes back as NULL when its row changes.'] : []),
  ];
  return { entries: hasRoom ? [...named, ...patterns] : named, warnings };
}

function connectionOf(place: object) {
  return Object.fromEntries(Object.entries(place).filter(([name]) => CONNECTION_FIELDS.includes(name)));
}

export function reversedSource({ target }: Definition): DatabaseSourceDefinition {
  const changes = target.type === 'mysql' ? 'binlog' : 'logical';
  return sourceSchema.parse({ type: target.type, ...connectionOf(target), changes }) as DatabaseSourceDefinition;
}

/** `definition` has its secrets. A repair by schedule would delete at the old source, which is the last good copy. */
export function reversedDefinition(definition: Definition, name: string, tables: TableEntry[]): Definition {
  const {
    source,
    consistency,
    verify,
    maxLagSeconds,
    dirtyThreshold,
    onThreshold,
    retry,
    schemaChanges,
    logLevel,
    notify,
  } = definition;
  const ends = { source: reversedSource(definition), target: { type: source.type, ...connectionOf(source) } };
  return {
    ...definitionSchema.parse({ ...ends, tables, initialSync: 'none' }),
    ...{ name, consistency, maxLagSeconds, dirtyThreshold, onThreshold, retry, schemaChanges, logLevel, notify },
    verify: { ...verify, repair: false },
  };
}
