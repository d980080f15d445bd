// A key that only the target has still acts on tables that no task writes. With the keys off, Rowkeeper makes its action.

import { groupBy } from '../../general/collections.ts';
import type { RowChange } from '../../model/changes/change.ts';
import { hasAction } from '../../model/schema/foreign-keys.ts';
import { writableColumns } from '../../model/schema/target-table.ts';
import type { Rejection } from '../../model/values/rejection.ts';
import type { TargetTable, TargetTransaction, Write } from '../../ports/target.ts';
import type { OldKey } from '../../store/dirty-rows.ts';
import type { TargetEdge, TargetNode } from '../cascades/target-keys.ts';
import { targetEdges } from '../cascades/target-keys.ts';
import type { Reached, RowEvent } from '../cascades/walk.ts';
import { walk } from '../cascades/walk.ts';
import type { Link, OpenTables } from '../lane/open-tables.ts';
import type { Entry } from '../rows/entries.ts';
import type { Mapper } from '../rows/mapping.ts';
import type { Row } from '../rows/row.ts';
import { differ, rowFrom, rowsByKey, valuesIn } from '../rows/row.ts';
import type { Attempt, Writing } from './attempt.ts';
import { hasChildren } from './attempt.ts';
import type { Claim, RowsBefore } from './references.ts';
import { withoutParents } from './references.ts';

/** One row through a batch, under whichever keys it has. */
interface Lineage {
  origin: OldKey;
  steps: Entry[];
  /** Its delete was dirty, and another row has moved to its key since. The steps are those of that key. */
  isDisplaced?: true;
}

const KEY_TAKEN: Rejection = { cause: 'unique', column: null, code: null, message: 'Another row has its new key.' };

const isOutside = ({ child }: Link) => child.members.length === 0;

export const actsOutside = (tables: OpenTables, mapper: Mapper) =>
  !mapper.marksDeletes && tables.linksOf(mapper.table).to.filter(hasAction).some(isOutside);

/** The rows that were there before the batch. One whose key change is dirty still has its children under the old key. */
export function lineagesOf({ vacating }: Writing, { planned }: Mapper, entries: Entry[]): Lineage[] {
  const all: Lineage[] = [];
  const holders = new Map<string, Lineage | undefined>();
  const displaced = new Map<string, Lineage>();
  let moving: Lineage | undefined;
  for (const entry of entries) {
    const { key, keyValues, change, movedFrom, movesTo, replaces } = entry;
    if (!keyValues) continue;
    if (!holders.has(key)) {
      const earlier = replaces?.find(({ origin }) => origin)?.origin;
      const standing = vacating.get(planned.id)?.has(key) ? undefined : { key, keyValues };
      const origin = movedFrom ? undefined : (earlier ?? standing);
      holders.set(key, origin && all[all.push({ origin, steps: [] }) - 1]);
      if (replaces && standing && origin?.key !== key)
        displaced.set(key, { origin: standing, steps: [], isDisplaced: true });
    }
    displaced.get(key)?.steps.push(entry);
    const lineage = movedFrom ? moving : holders.get(key);
    lineage?.steps.push(entry);
    moving = movesTo && lineage;
    holders.set(key, change.op === 'delete' ? undefined : lineage);
    // If it has to wait, its retry must not take it for a delete, and the children with it.
    if (movesTo) entry.change = { ...(change as RowChange), skipsActions: true };
  }
  return [...all, ...displaced.values()];
}

/** Rows that take each other's keys or unique values fit in no order, so all are deleted before any is inserted again. */
async function rewriteReached(transaction: TargetTransaction, table: TargetTable, events: RowEvent[]) {
  const columns = writableColumns(table.description);
  const keys = events.map(({ row }) => valuesIn(row, table.keyColumns));
  const rows = await rowsByKey(transaction, table, keys, columns);
  const removals = keys.map(
    (values, at): Write => ({ op: 'delete', key: String(at), columns: table.keyColumns, values }),
  );
  const kept = await transaction.apply(table, removals, 'retry');
  if (kept.size > 0) return kept;
  const moved = events.map(({ after }, at) => ({ ...rows[at], ...after }));
  // An upsert would overwrite a row that has the new key and does not move.
  const taken = await rowsByKey(
    transaction,
    table,
    moved.map((row) => valuesIn(row, table.keyColumns)),
    [],
  );
  if (taken.some(Boolean)) return new Map(taken.flatMap((row, at) => (row ? [[at, KEY_TAKEN]] : [])));
  const inserts = moved.map(
    (row, at): Write => ({ op: 'upsert', key: String(at), columns, values: valuesIn(row, columns) }),
  );
  return transaction.apply(table, inserts, 'retry');
}

/** Makes what an action does to these rows. Answers the refusals, by the place of the event that reached the row. */
export async function writeReached(
  { transaction, asReplica }: Writing,
  reached: Reached<TargetNode>[],
): Promise<Map<number, Rejection>> {
  const refusals = new Map<number, Rejection>();
  for (const [{ side, columns }, own] of groupBy(reached, ({ table }) => table)) {
    const table = side.rows();
    const { keyColumns } = table;
    const refuse = ({ root }: Reached<TargetNode>, { message }: Rejection) =>
      refusals.set(root, {
        cause: 'foreign-key',
        column: null,
        code: null,
        message: `A row of ${side.name} cannot follow this change: ${message}`,
      });
    const writeOf = ({ row, after }: RowEvent, at: number): Write =>
      after
        ? { op: side.isBag() ? 'upsert' : 'mark', key: String(at), columns, values: valuesIn(after, columns) }
        : { op: 'delete', key: String(at), columns: keyColumns, values: valuesIn(row, keyColumns) };
    if (side.isBag())
      await transaction.removeEqual(table, {
        by: columns,
        values: own.map(({ row }) => valuesIn(row, columns)),
        columns: [],
      });
    const moves = ({ row, after }: RowEvent) => after !== undefined && differ(row, after, keyColumns);
    const plain = own.filter((one) => (side.isBag() ? one.after : !moves(one)));
    const clashing: Reached<TargetNode>[] = [];
    const putOff = (one: Reached<TargetNode>, rejection: Rejection) =>
      asReplica && rejection.cause === 'unique' && !side.isBag() ? clashing.push(one) : refuse(one, rejection);
    for (const [at, rejection] of plain.length > 0 ? await transaction.apply(table, plain.map(writeOf), 'retry') : [])
      putOff(plain[at] as Reached<TargetNode>, rejection);
    for (const one of own.filter(moves)) {
      const rejection = await transaction.move(table, valuesIn(one.row, keyColumns), writeOf(one, 0));
      if (rejection) putOff(one, rejection);
    }
    for (const [at, rejection] of clashing.length > 0 ? await rewriteReached(transaction, table, clashing) : [])
      refuse(clashing[at] as Reached<TargetNode>, rejection);
  }
  return refusals;
}

/** The row after each of its changes, undefined once it is deleted. */
function statesOf(row: Row, steps: Entry[]): (Row | undefined)[] {
  let last = row;
  return steps.flatMap(({ write, movesTo }) => {
    if (!write || movesTo) return [];
    last = { ...last, ...rowFrom(write.columns, write.values) };
    return [write.op === 'delete' ? undefined : last];
  });
}

/** Children follow a row to its last state. But those that a key change has set to NULL are not there for a later delete. */
function asFeltBy(edge: TargetEdge, { row, states }: { row: Row; states: (Row | undefined)[] }): RowEvent {
  const parting =
    edge.onUpdate.startsWith('set-') && states.find((state) => state && differ(row, state, edge.parentColumns));
  return { row, after: parting || states.at(-1) };
}

/** After the table's own writes. Adds to `offenders` the entries whose action is refused, and answers what is left to check. */
export async function actOutside(
  attempt: Attempt,
  mapper: Mapper,
  lineages: Lineage[],
  before: RowsBefore,
  offenders: Map<Entry, Rejection>,
): Promise<[Link, Claim[]][]> {
  const { tables, transaction, rejections } = attempt;
  const events = lineages.flatMap(({ origin, steps, isDisplaced }) => {
    const [row, entry] = [before.get(origin.key), steps.at(-1) as Entry];
    const isRejected = rejections.has(entry);
    if (isDisplaced) return row && entry.write && !isRejected ? { entry, row, states: [undefined] } : [];
    entry.origin = isRejected && origin.key !== entry.key ? { ...origin, isDeletedApart: true } : undefined;
    if (!row || !entry.write || isRejected || (entry.given as RowChange).skipsActions || entry.movesTo) return [];
    return { entry, row, states: statesOf(row, steps) };
  });
  const isActedOn = (link: Link) => isOutside(link) && !attempt.othersTargets.has(link.child.name);
  // By their latest values, since a row that two keys reach is written once.
  const latest = new Map<Row, Reached<TargetNode>>();
  for (const edge of targetEdges(tables, transaction, mapper.table, isActedOn)) {
    for (const one of await walk(
      [edge],
      events.map((event) => asFeltBy(edge, event)),
    )) {
      const first = latest.get(one.row) ?? one;
      latest.delete(one.row);
      latest.set(one.after ?? one.row, { ...first, after: one.after });
    }
  }
  const reached = [...latest.values()];
  const entryOf = (root: number) => events[root]?.entry as Entry;
  for (const [root, rejection] of await writeReached(attempt, reached)) offenders.set(entryOf(root), rejection);
  const left: [Link, Claim[]][] = [];
  for (const [side, own] of groupBy(reached, ({ table }) => table.side)) {
    const { from, to } = tables.linksOf(side.rows());
    const claims = (version: 'row' | 'after', columns: string[]) =>
      own
        .map((one) => ({ entry: entryOf(one.root), values: valuesIn(one[version] ?? {}, columns) }))
        .filter(({ values }) => !values.includes(null));
    for (const link of to) left.push([link, claims('row', link.parentColumns)]);
    // The parent that a default names may not be there.
    for (const link of from.filter(({ defaults }) => defaults))
      for (const { entry } of await withoutParents(attempt, link, claims('after', link.columns)))
        offenders.set(entry, hasChildren(link));
  }
  return left;
}
