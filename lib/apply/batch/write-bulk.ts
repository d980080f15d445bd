// Bulk inserts that the target takes whole are never decoded. After a crash their keys are there already, so COPY fails
// and they are written again as upserts.

import { sum } from '../../general/collections.ts';
import { setsRowsAside } from '../../model/definition/definition.ts';
import { hasRules } from '../../model/definition/table-entry.ts';
import { isBag } from '../../model/shaping/planned-table.ts';
import type { Delta } from '../../model/state/deltas.ts';
import { about } from '../../model/state/deltas.ts';
import type { Table } from '../../model/state/table.ts';
import { openBulk } from '../../store/bulk-batches.ts';
import type { Input, Taken } from '../lane/backlog.ts';
import type { LaneSession } from '../lane/session.ts';
import { fenceAround, openTables, repeatably } from '../lane/target.ts';
import { storeOutcome } from '../record/outcome.ts';
import { onlyWritten } from '../rows/settle.ts';
import { blaming } from '../rows/trouble.ts';

/** After this long, no further message joins the transaction. */
const STEP_MS = 2000;

/** A dirty row or a verify's watch may be under any of the keys, and a bag would take the rows twice. */
const needsEachRow = ({ planned, record }: Table) =>
  record.counters.dirty > 0 || Boolean(record.watches?.length) || isBag(planned) || hasRules(planned);

/** Answers how many of the inputs it has committed, if any. */
async function copyInputs(session: LaneSession, table: Table, inputs: Input[]) {
  const tables = await openTables(session, [table]);
  const mapper = tables.mapperOf(table);
  // Writing those twice would not come to the same.
  if (tables.isLinked(mapper) || mapper.table.description.triggers.length > 0) return undefined;
  const endsAt = session.now + STEP_MS;
  return repeatably(session, fenceAround(session, [table]), async (transaction) => {
    let [copied, fetching] = [0, inputs[0]?.bulk?.()];
    while (fetching) {
      const { layout, lines } = openBulk(await fetching);
      fetching = session.now < endsAt ? inputs[copied + 1]?.bulk?.() : undefined;
      // If it is not waited for, the next step fetches it again.
      fetching?.catch(() => {});
      const columns = mapper.verbatimColumns(layout.shape);
      if (!columns || !(await transaction.copyNew?.(mapper.table, columns, { data: lines, types: layout.types })))
        break;
      copied++;
    }
    return copied > 0 ? { copied, keyColumns: mapper.keyColumns } : undefined;
  });
}

/** Answers false, having written nothing, if the first of the messages must be written row by row. */
export async function writeBulk(
  session: LaneSession,
  messages: Input[][],
  consume: (count: number, taken: Taken) => Promise<{ consumed: Delta[] }>,
): Promise<boolean> {
  const [table, ...others] = session.tables as [Table, ...Table[]];
  const inputs = messages.flat();
  if (!inputs[0]?.bulk || others.length > 0 || needsEachRow(table) || session.state.strikes > 0) return false;
  if (!setsRowsAside(session.task.definition)) return false;
  const { id } = table.planned;
  const done = await blaming([id], () => copyInputs(session, table, inputs));
  if (!done) return false;
  const count = sum(inputs.slice(0, done.copied).map(({ count }) => count));
  const { consumed } = await consume(done.copied, { [id]: { length: count, count } });
  const keyed = about(table, { type: 'keyed', keyColumns: done.keyColumns });
  await storeOutcome(session, [onlyWritten(table, 'incremental', count)], [...consumed, ...keyed]);
  return true;
}
