// Which of the target's counters go on from which of the source's.

import { getOrMake, groupBy, unique } from '../../general/collections.ts';
import { keptColumn } from '../shaping/column-rules.ts';
import type { PlannedTable } from '../shaping/planned-table.ts';
import type { ObjectName } from '../structure/structure.ts';
import { matchColumn } from '../values/column.ts';
import type { Counter, Counters } from './counter.ts';

/** A counter of the source's that nothing at the target goes on from. */
export interface Unmatched {
  counter: Counter;
  /** The target's columns that it would have to fill. */
  columns: string[];
  /** The target's schema in which it belongs. */
  schema: string;
}

export interface Counterparts {
  /** From a counter of the target's to those of the source's. */
  sourcesOf: Map<Counter, Set<Counter>>;
  unmatched: Unmatched[];
}

/** Those with that exact name, else those with the only name that differs just in case. */
function named<T extends { name: string }>(all: T[], name: string): T[] {
  const spellings = unique(all.map((one) => one.name)).map((name) => ({ name }));
  const found = matchColumn(spellings, name);
  return all.filter((one) => one.name === found?.name);
}

export function counterpartsOf(tables: PlannedTable[], source: Counters, target: Counters): Counterparts {
  const bySource = new Map(tables.map((table) => [table.source, table]));
  const filledIn = groupBy(
    target.counters.flatMap((counter) => counter.columns.map((column) => ({ ...column, counter }))),
    ({ table }) => table,
  );
  const sequencesIn = groupBy(
    target.counters.flatMap((counter) => (counter.sequence ? { ...counter.sequence, counter } : [])),
    ({ schema, name }) => `${schema}.${name.toLowerCase()}`,
  );
  const movedTo = new Map(
    [...groupBy(tables, (table) => source.schemas.get(table.source))].map(([schema, own]) => [
      schema,
      unique(own.flatMap((table) => target.schemas.get(table.target) ?? [])),
    ]),
  );

  /** An application may call it in the schema that it had, or in one that its tables have moved to. */
  const namesakesOf = ({ schema, name }: ObjectName) =>
    unique([schema, ...(movedTo.get(schema) ?? [])])
      .flatMap((one) => named(sequencesIn.get(`${one}.${name.toLowerCase()}`) ?? [], name))
      .map(({ counter }) => counter);

  /** The target's columns for those that it fills. One that is left out or masked does not hold its numbers. */
  const columnsFor = ({ columns }: Counter) =>
    columns.flatMap(({ table, name }) => {
      const planned = bySource.get(table);
      const kept = planned && keptColumn(planned, name);
      return planned && kept && !kept.mask ? [{ table: planned.target, name: kept.name }] : [];
    });

  const isRequired = ({ table, name }: { table: string; name: string }) =>
    target.required?.get(table)?.some((one) => one.toLowerCase() === name.toLowerCase());

  const sourcesOf = new Map<Counter, Set<Counter>>();
  const unmatched: Unmatched[] = [];
  for (const counter of source.counters) {
    const { sequence, use } = counter;
    // Where two tables have swapped names, `a_id_seq` belongs to another table at each end.
    const namesakes = (sequence ? namesakesOf(sequence) : []).filter((one) => use !== 'own' || one.use !== 'own');
    const columns = columnsFor(counter).map((column) => {
      const fillers = named(filledIn.get(column.table) ?? [], column.name).map(({ counter }) => counter);
      // A column may own one sequence and draw on another.
      const alike = fillers.filter((one) => sequence && one.sequence?.name === sequence.name);
      return { ...column, fillers: alike.length > 0 ? alike : fillers };
    });
    for (const one of [...namesakes, ...columns.flatMap(({ fillers }) => fillers)])
      getOrMake(sourcesOf, one, () => new Set()).add(counter);

    // A required column that only the source numbers is a blocking difference of the schema, which has its statement.
    const unfilled = columns.filter((one) => one.fillers.length === 0 && !(use === 'own' && isRequired(one)));
    const isCalledInTask = use === 'none' && movedTo.has(sequence?.schema);
    if (namesakes.length > 0 || (unfilled.length === 0 && !isCalledInTask)) continue;
    const schema = target.schemas.get(unfilled[0]?.table ?? '') ?? movedTo.get(sequence?.schema)?.[0];
    unmatched.push({
      counter,
      columns: unique(unfilled.map(({ table, name }) => `${table}.${name}`)),
      schema: schema ?? sequence?.schema ?? '',
    });
  }
  return { sourcesOf, unmatched };
}
