// What a cut-over does with the target's counters, and what it says of those that it cannot move.

import { groupBy, unique } from '../../general/collections.ts';
import { listed } from '../../general/text.ts';
import type { PlannedTable } from '../shaping/planned-table.ts';
import type { Counter, CounterMove, Counters, Position, RefusedMove } from './counter.ts';
import { counterpartsOf, type Unmatched } from './counterparts.ts';
import { type NextValue, nextValueOf } from './next-value.ts';

const titleOf = ({ sequence, sql }: Counter) => `${sequence ? 'sequence' : 'auto-increment counter of'} ${sql}`;
const positionsOf = (counters: Counter[]) => counters.flatMap(({ state }) => (state.kind === 'read' ? state : []));

/** One sentence for all that the same remedy mends, such as a grant on a schema. */
const byRemedy = (opening: string, faults: RefusedMove[]) =>
  [...groupBy(faults, ({ remedy }) => remedy)].map(([remedy, own]) => {
    const [first, ...others] = own.map(({ counter }) => counter) as [Counter, ...Counter[]];
    return `${opening} the ${titleOf(first)}${others.length > 0 ? ` and ${others.length} more` : ''}. ${remedy}`;
  });

export const refusalsOf = (refused: RefusedMove[]) => byRemedy('The target user cannot move', refused);

const unreadableAmong = (side: string, counters: Counter[]) =>
  byRemedy(
    `The ${side} user cannot read`,
    unique(counters).flatMap((counter) => (counter.state.kind === 'read' ? [] : { counter, ...counter.state })),
  );

function ofUnmatched({ counter, columns, schema }: Unmatched, { statements }: Counters): string {
  const { sequence, use, state } = counter;
  const lack = `The source's ${titleOf(counter)} has no counterpart at the target.`;
  const filled = listed(columns);
  if (sequence && use !== 'own' && statements && state.kind === 'read') {
    const asDefault = columns.length > 0 ? `Make one, and have it fill ${filled}. ` : '';
    return `${lack} ${asDefault}Run: ${statements.create({ schema, name: sequence.name }, state)};`;
  }
  if (columns.length > 0)
    return `${lack} Have the target number ${filled}: the task's schema differences have the statement, where there is one.`;
  return statements
    ? `${lack} Create a sequence of that name in ${schema}.`
    : `${lack} MySQL has no sequences. Have the application do without it, and drop it at the source.`;
}

function ofStuck(
  counter: Counter,
  own: Position,
  value: Exclude<NextValue, { kind: 'stays' | 'moves' }>,
  { statements }: Counters,
): string {
  const title = `The target's ${titleOf(counter)}`;
  if (value.kind === 'lapped')
    return `${title} cycles, and is either ahead of the source's or a round behind. If the application has not drawn on it there, run: ALTER SEQUENCE ${counter.sql} RESTART WITH ${value.next};`;
  const limit = (end?: bigint) => counter.sequence && statements?.limit(counter.sql, own, end);
  const namesOf = (columns: Counter['columns']) => listed(unique(columns.map(({ table, name }) => `${table}.${name}`)));
  if (value.kind === 'placeholder') {
    const remedy = limit(value.end);
    return `${title} would be used up by a row near the end of its range, in ${namesOf(counter.columns)}. ${remedy ? `To end its range before that row, run: ${remedy};` : 'Widen the column.'}`;
  }
  const usedUp = `${title} would be used up, since it ends at ${value.end}.`;
  if (value.columns.length === 0) return `${usedUp} Run: ${limit()};`;
  return `${usedUp} Widen ${namesOf(value.columns)} at the target${limit() ? `, and run: ${limit()};` : '.'}`;
}

export function planCounters(tables: PlannedTable[], source: Counters, target: Counters) {
  const { sourcesOf, unmatched } = counterpartsOf(tables, source, target);
  // Any other is the target's own, and has nothing to do with the copy.
  const concerned = target.counters.filter((counter) => counter.columns.length > 0 || sourcesOf.has(counter));
  const problems = [
    ...unmatched.map((one) => ofUnmatched(one, target)),
    ...unreadableAmong(
      'source',
      [...sourcesOf.values()].flatMap((own) => [...own]),
    ),
    ...unreadableAmong('target', concerned),
  ];
  const moves: CounterMove[] = [];
  for (const counter of concerned) {
    const { state, columns } = counter;
    const sources = [...(sourcesOf.get(counter) ?? [])];
    const positions = positionsOf(sources);
    if (state.kind !== 'read' || positions.length < sources.length) continue;
    const value = nextValueOf(state, columns, positions);
    if (value.kind === 'moves') moves.push({ counter, from: state, next: value.next });
    else if (value.kind !== 'stays') problems.push(ofStuck(counter, state, value, target));
  }
  return { moves, problems };
}
