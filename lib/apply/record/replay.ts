import type { Table } from '../../model/state/table.ts';
import type { TargetTransaction, Write } from '../../ports/target.ts';
import { OpenTables } from '../lane/open-tables.ts';
import type { LaneSession } from '../lane/session.ts';
import { databaseOf, fenceAround, repeatably } from '../lane/target.ts';
import { collapse } from '../rows/collapse.ts';
import { writeOfEntry } from '../rows/entries.ts';
import { isRejection } from '../rows/mapping.ts';
import type { Verdicts } from '../rows/settle.ts';

/**
 * For an intent without a receipt, which only format 1 stored. If the target has the batch, each key's final state is
 * written again without conflict, where the steps between might meet later rows. If that fails, it has not, and the
 * steps are taken in order.
 */
export async function replay(session: LaneSession, { entries }: Verdicts): Promise<void> {
  const [table] = session.tables as [Table];
  const mapper = (await OpenTables.open(await databaseOf(session), session, [table], session.now)).mapperOf(table);
  const pending = entries.flatMap((entry) => {
    const write = writeOfEntry(mapper, entry);
    if (isRejection(write)) entry.rejection = write;
    return isRejection(write) ? [] : [{ entry, write }];
  });
  const fence = fenceAround(session, [table]);
  const writes = pending.map(({ write }) => write);
  const apply = (transaction: TargetTransaction, some: Write[]) => transaction.apply(mapper.table, some, 'retry');
  if (
    await repeatably(
      session,
      fence,
      async (transaction) => (await apply(transaction, collapse(writes))).size === 0 || undefined,
    )
  )
    return;
  const rejections = await repeatably(session, fence, (transaction) => apply(transaction, writes));
  for (const [at, { entry }] of pending.entries()) entry.rejection = rejections?.get(at);
}
