// Where only the end of a batch counts, each key needs at most a delete and then one write.
import { getOrMake, groupBy, hasRepeatedKeys, memoized } from '../../general/collections.ts';
import { hasAction } from '../../model/schema/foreign-keys.ts';
import type { TableDescription } from '../../model/schema/target-table.ts';
import type { WriteOp } from '../../ports/target.ts';
import { type Run, runsByRound } from './runs.ts';
import type { EncodedWrite } from './writes.ts';

/** What a transaction has switched on, which decides whether one row's write can affect another's. */
export interface Liveness {
  /** Foreign keys neither judge nor act, and deferrable constraints are not judged. */
  asReplica: boolean;
  /** A trigger or a rule of the table would fire. */
  hasSideEffects: boolean;
  isOrdered: boolean;
}

export const refersToItself = ({ foreignKeys }: TableDescription) =>
  foreignKeys.some(({ child, parent }) => child === parent);

/** Whether nothing but the rows' last states would tell how the writes were made. */
export function onlyEndCounts(
  { table, isBag, asReplica, hasSideEffects }: Liveness & { table: TableDescription; isBag: boolean },
  writes: EncodedWrite[],
): boolean {
  if (hasSideEffects || isBag) return false;
  const acts = !asReplica && table.foreignKeys.some((key) => key.parent === table.name && hasAction(key));
  // A parent that is inserted after its child's delete, or changed and changed back, would set off other actions.
  return !acts || !(hasRepeatedKeys(writes) || writes.some(({ op }) => op === 'delete'));
}

/** Deletes and updates free the unique values that inserts may need. */
const ORDER: WriteOp[] = ['delete', 'mark', 'patch', 'merge', 'upsert'];

const inserts = (op: WriteOp) => op === 'upsert' || op === 'merge';

/** Answers one write with the effect of two, or undefined where that depends on whether the row exists. */
function combiner(isReset: (column: string) => boolean) {
  const lists = new Map<string, string[]>();
  const carrying = (isCarried: (column: string) => boolean) =>
    memoized((earlier: string[]) =>
      memoized((later: string[]) => {
        const carried = earlier.filter((name) => !later.includes(name) && isCarried(name));
        const all = [...later, ...carried];
        // Writes share a statement only if they share their list of columns, so one that is in use is preferred.
        const inUse = [later, earlier].find(
          (own) => own.length === all.length && all.every((name) => own.includes(name)),
        );
        const columns = inUse ?? getOrMake(lists, JSON.stringify(all.toSorted()), () => all);
        const sources = columns.map((name) => [later.indexOf(name), earlier.indexOf(name)] as const);
        return { columns, sources, carries: carried.length > 0 };
      }),
    );
  const [underUpsert, underUpdate] = [carrying((name) => !isReset(name)), carrying(() => true)];

  return (earlier: EncodedWrite, later: EncodedWrite): EncodedWrite | undefined => {
    const { columns, sources, carries } = (later.op === 'upsert' ? underUpsert : underUpdate)(earlier.columns)(
      later.columns,
    );
    if (carries && inserts(later.op) && !inserts(earlier.op)) return undefined;
    const op = ORDER.indexOf(earlier.op) > ORDER.indexOf(later.op) ? earlier.op : later.op;
    if (!carries) return op === later.op ? later : { ...later, op };
    const values = sources.map(([own, old]) => (own >= 0 ? later.values[own] : earlier.values[old]) ?? null);
    return { ...later, op, columns, values };
  };
}

function collapse(writes: EncodedWrite[], isReset: (column: string) => boolean): EncodedWrite[] {
  const combine = combiner(isReset);
  return [...groupBy(writes, ({ key }) => key).values()].flatMap((own) => {
    // The delete stays, so the new row keeps nothing of the old one, as it would not if the two came in two batches.
    const lastDelete = own.findLastIndex(({ op }) => op === 'delete');
    const kept: EncodedWrite[] = [];
    for (const write of own.slice(Math.max(lastDelete, 0))) {
      const earlier = kept.at(-1);
      const both = earlier && earlier.op !== 'delete' ? combine(earlier, write) : undefined;
      if (both) kept[kept.length - 1] = both;
      else kept.push(write);
    }
    return kept;
  });
}

/** The runs that leave each key as its writes would. `isReset` tells the columns that an upsert resets if it omits them. */
export function runsOfLastStates(writes: EncodedWrite[], isReset: (column: string) => boolean): Run[] {
  const byOp = groupBy(hasRepeatedKeys(writes) ? collapse(writes, isReset) : writes, ({ op }) => op);
  // What is left of a key is in this order already: a delete, an update, a write that may insert.
  return ORDER.flatMap((op) => runsByRound(byOp.get(op) ?? []));
}
