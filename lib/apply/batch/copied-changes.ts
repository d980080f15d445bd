// After its copy, a bag takes exactly the transactions that its snapshot did not see.

import { memoized } from '../../general/collections.ts';
import type { Change, SourceTransaction } from '../../model/changes/change.ts';
import { isCounted } from '../../model/changes/change.ts';
import type { Delta } from '../../model/state/deltas.ts';
import { tableIn } from '../../model/state/lane.ts';
import { sourceOf } from '../../store/credentials.ts';
import type { LaneSession } from '../lane/session.ts';
import type { Choice } from './choice.ts';

/** Answers whether a change is in a table's copy already, as only a bag's can be known to be, or will be in its next. */
async function copiedTest(session: LaneSession): Promise<(table: string, change: Change) => boolean> {
  const source = await sourceOf(session.services, session.task);
  const testOf = memoized((id: string) => {
    const mark = tableIn(session, id)?.record.snapshot;
    return memoized((transaction: SourceTransaction) => Boolean(mark && source?.snapshotSaw?.(mark, transaction)));
  });
  return (table, { transaction }) =>
    Boolean(tableIn(session, table)?.record.outdated?.isWhole) ||
    (transaction !== undefined && testOf(table)(transaction));
}

/** Leaves out what the bags' copies have already. The deltas count that as written. */
export async function withoutCopied(session: LaneSession, choice: Choice): Promise<{ rest: Choice; counted: Delta[] }> {
  if (!session.tables.some(({ record }) => record.snapshot || record.outdated?.isWhole))
    return { rest: choice, counted: [] };
  const wasCopied = await copiedTest(session);
  const rest: Choice = { ...choice, changes: [], tables: [] };
  const counts = new Map<string, number>();
  for (const [at, change] of choice.changes.entries()) {
    const table = choice.tables[at] as string;
    if (isCounted(change) && wasCopied(table, change)) counts.set(table, (counts.get(table) ?? 0) + 1);
    else {
      rest.changes.push(change);
      rest.tables.push(table);
    }
  }
  return {
    rest,
    counted: [...counts].map(([table, count]) => ({ type: 'count', table, counts: { read: count, written: count } })),
  };
}
