// The one walker of cascades: from deletes and key changes to the rows that foreign keys' actions reach. It writes nothing.

import { groupBy } from '../../general/collections.ts';
import type { ForeignKey, KeyAction } from '../../model/schema/foreign-keys.ts';
import type { Image } from '../../model/values/image.ts';
import type { Row } from '../rows/row.ts';
import { differ, rowFrom, valuesIn } from '../rows/row.ts';
import type { KnownRow, KnownRows, RowIndex } from './known-rows.ts';

export interface WalkedTable<Edge> {
  rows: KnownRows;
  /** The keys that refer to it. */
  edges: Edge[];
}

/** A foreign key, by the target's column names. */
export interface KeyEdge<Child>
  extends RowIndex,
    Pick<ForeignKey, 'parentColumns' | 'onDelete' | 'onUpdate' | 'nulledColumns' | 'defaults'> {
  child: Child;
}

/** A row that is deleted, or that gets the values of `after`. */
export interface RowEvent {
  row: Row;
  after?: Row;
}

export interface Reached<Table> extends RowEvent {
  table: Table;
  image?: Image;
  /** The place, among the events that were walked, of the one that reached it first. */
  root: number;
}

/** A default that is an expression counts as no action, since only the database knows its value. */
export function actionOf(edge: KeyEdge<unknown>, { row, after }: RowEvent): KeyAction | undefined {
  const action = after ? edge.onUpdate : edge.onDelete;
  if (valuesIn(row, edge.parentColumns).includes(null) || (after && !differ(row, after, edge.parentColumns)))
    return undefined;
  return action === 'refuse' || (action === 'set-default' && !edge.defaults) ? undefined : action;
}

function afterAction(edge: KeyEdge<unknown>, event: RowEvent, child: Row): Row | undefined {
  const action = actionOf(edge, event);
  if (action === 'cascade')
    return event.after && { ...child, ...rowFrom(edge.columns, valuesIn(event.after, edge.parentColumns)) };
  const given = rowFrom(edge.columns, (action === 'set-default' && edge.defaults) || []);
  const columns = (!event.after && edge.nulledColumns) || edge.columns;
  return { ...child, ...rowFrom(columns, valuesIn(given, columns)) };
}

type Walkable<Edge> = KeyEdge<WalkedTable<Edge>>;

/** Reads, a level at a time, what walking these events one by one will need. Each walk would otherwise ask for itself. */
export async function readAhead<Edge extends Walkable<Edge>>(edges: Edge[], events: RowEvent[]): Promise<void> {
  const seen = new Set<KnownRow>();
  const levels = [{ edges, events }];
  for (const level of levels) {
    for (const edge of level.edges) {
      const acting = level.events.filter((event) => actionOf(edge, event));
      const found = await edge.child.rows.having(
        edge,
        acting.map(({ row }) => valuesIn(row, edge.parentColumns)),
      );
      const next = acting.flatMap((event, at) =>
        (found[at] ?? [])
          .filter((known) => seen.size < seen.add(known).size)
          .map(({ row = {} }) => ({ row, after: afterAction(edge, event, row) })),
      );
      if (next.length > 0) levels.push({ edges: edge.child.edges, events: next });
    }
  }
}

/**
 * The events happen at once, so two keys may be swapped. Answers each row that they reach once, nearest first, with all
 * that became of it. `follows` is asked of each key that an event would act through.
 */
export async function walk<Edge extends Walkable<Edge>>(
  edges: Edge[],
  events: RowEvent[],
  follows: (edge: Edge, event: RowEvent) => boolean = () => true,
): Promise<Reached<Edge['child']>[]> {
  type Step = Reached<Edge['child']>;
  const all = new Map<KnownRow, Step>();
  let level = new Map([[edges, events.map((event, root) => ({ ...event, root }))]]);
  while (level.size > 0) {
    const steps = new Map<KnownRow, Step>();
    for (const [own, happened] of level) {
      for (const edge of own) {
        const { child: table } = edge;
        const acting = happened.filter((event) => actionOf(edge, event) && follows(edge, event));
        if (acting.length === 0) continue;
        const found = await table.rows.having(
          edge,
          acting.map(({ row }) => valuesIn(row, edge.parentColumns)),
        );
        const hits = acting.flatMap((event, at) =>
          (found[at] ?? []).map((known) => {
            const row = known.row as Row;
            return {
              known,
              step: { table, row, after: afterAction(edge, event, row), image: known.image, root: event.root },
            };
          }),
        );
        const kept = hits.filter(({ step }) => step.after);
        const ids = await table.rows.source.identify(kept.map(({ step }) => step.after as Row));
        for (const { known, step } of hits) {
          if (known.row) table.rows.remove(known.id, known);
          for (const some of [steps, all]) some.set(known, { ...(some.get(known) ?? step), after: step.after });
        }
        for (const [at, { known, step }] of kept.entries())
          table.rows.add(Object.assign(known, { id: ids[at], row: step.after }));
      }
    }
    level = groupBy(steps.values(), ({ table }) => table.edges);
  }
  return [...all.values()];
}
