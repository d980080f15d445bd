// The last step of a full sync. The tables have passed the watermark after their last page, so a row that still lacks
// its parent is taken out of the target and made dirty. From then on their foreign keys hold.

import { groupBy } from '../../general/collections.ts';
import { mapAll } from '../../general/concurrency.ts';
import type { RowChange } from '../../model/changes/change.ts';
import { readsLog } from '../../model/definition/definition.ts';
import { relationsOf } from '../../model/relations/relations.ts';
import { isBag } from '../../model/shaping/planned-table.ts';
import type { Delta } from '../../model/state/deltas.ts';
import { about } from '../../model/state/deltas.ts';
import { SETTLING } from '../../model/state/doubts.ts';
import { familiesIn, tableIn, tablesIn } from '../../model/state/lane.ts';
import type { Table } from '../../model/state/table.ts';
import type { TargetTransaction, Write } from '../../ports/target.ts';
import { assertRemoved } from '../../ports/target.ts';
import { prepare } from '../batch/prepare.ts';
import { OpenTables } from '../lane/open-tables.ts';
import type { LaneSession } from '../lane/session.ts';
import { afterSettling } from '../lane/settling.ts';
import { committedRows, databaseOf, fenceAround, inTransaction, openTables } from '../lane/target.ts';
import { HEALS_AFTER_SYNC, healJobs } from '../record/healing.ts';
import { commitWithIntent, recordOutcome } from '../record/intent.ts';
import { receiptBookFor, receiptFor } from '../record/receipts.ts';
import type { Entry, Judged } from '../rows/entries.ts';
import type { Mapper } from '../rows/mapping.ts';
import type { Row } from '../rows/row.ts';
import { valuesIn } from '../rows/row.ts';
import type { Verdicts } from '../rows/settle.ts';
import { onlyWritten } from '../rows/settle.ts';
import { lacksParent } from '../write/attempt.ts';
import type { Orphan } from './orphans.ts';
import { findOrphans, withDescendants } from './orphans.ts';

interface TakenOut {
  mapper: Mapper;
  rows: Row[];
  entries: Entry[];
  verdicts: Verdicts;
  counted: Delta[];
}

async function takenOut(
  session: LaneSession,
  tables: OpenTables,
  mapper: Mapper,
  orphans: Orphan[],
): Promise<TakenOut> {
  const table = tableIn(session, mapper.planned.id) as Table;
  // A row that is only kept as deleted must not come back.
  const live = orphans.filter(({ row }) => !mapper.isMarked(row));
  const shape = { columns: isBag(table.planned) ? mapper.sourceColumns : mapper.carried };
  // As an update, a row is given the dirty change that its key has already.
  const op = isBag(table.planned) ? 'insert' : 'update';
  const changes = live.map(({ row }): RowChange => ({ op, shape, values: valuesIn(row, shape.columns) }));
  const { entries, earlier, images } = await prepare(session, tables, { table, changes });
  const judged = entries.map(({ key, change, replaces }, at): Judged => {
    const dirty = earlier.get(key) as RowChange | undefined;
    if (dirty?.op === 'delete') return { key, change: dirty, replaces };
    const row = dirty?.op === 'update' ? images.overlay(dirty, change as RowChange) : (dirty ?? (change as RowChange));
    return {
      key,
      replaces,
      change: { op: 'insert', shape: row.shape, values: row.values },
      rejection: lacksParent((live[at] as Orphan).link),
    };
  });
  const written = -Math.min(judged.length, table.record.counters.written);
  return {
    mapper,
    rows: orphans.map(({ row }) => row),
    entries,
    // They count once the lane has no other reason to lack a parent.
    verdicts: { ...onlyWritten(table, 'full', 0), entries: judged, expectsOrphans: true },
    counted: about(table, { type: 'count', counts: { read: written, written } }),
  };
}

async function remove(transaction: TargetTransaction, { mapper, rows }: TakenOut): Promise<void> {
  const { table, planned, sourceColumns } = mapper;
  const by = isBag(planned) ? [...table.keyColumns, ...sourceColumns, ...mapper.markColumns] : table.keyColumns;
  const values = rows.map((row) => valuesIn(row, by));
  const writes = values.map((own, at): Write => ({ op: 'delete', key: String(at), columns: by, values: own }));
  const kept = isBag(planned)
    ? (await transaction.removeEqual(table, { by, values, columns: [] })).filter((row) => !row).length
    : (await transaction.apply(table, writes.reverse(), 'retry')).size;
  assertRemoved(table.description.name, rows.length, rows.length - kept);
}

async function takeOut(session: LaneSession, ending: Table[]): Promise<void> {
  const relatives = familiesIn(session, ending).flat();
  const tables = await OpenTables.open(await databaseOf(session), session, relatives, session.now);
  const orphans = await withDescendants(
    tables,
    await committedRows(session),
    await findOrphans(session, tables, ending),
  );
  const parts = await mapAll(
    groupBy(orphans, ({ mapper }) => mapper),
    ([mapper, own]) => takenOut(session, tables, mapper, own),
    1,
  );
  const progress = [...parts.flatMap(({ counted }) => counted), ...HEALS_AFTER_SYNC];
  const outcome = { verdicts: parts.map(({ verdicts }) => verdicts), taken: {}, progress };
  const written = tablesIn(
    session,
    parts.map(({ mapper }) => mapper.planned.id),
  );
  const book = await receiptBookFor(session, written);
  await inTransaction(session, fenceAround(session, written), async (transaction) => {
    for (const part of parts.toReversed()) await remove(transaction, part);
    const receipt = await receiptFor(
      session,
      transaction,
      parts.flatMap(({ entries }) => entries),
      book,
    );
    await commitWithIntent(session, transaction, { outcome, receipt });
  });
  await recordOutcome(session, outcome);
}

export async function endSync(session: LaneSession, ending: Table[]): Promise<void> {
  const { task } = session;
  const linked = ending.filter(({ planned }) => relationsOf(task, planned.id).fingerprint);
  const hasOrphans =
    linked.length > 0 && (await findOrphans(session, await openTables(session, linked), ending)).length > 0;
  const isLacking = hasOrphans || ending.some(({ record }) => record.expected > 0);
  const unsettled =
    isLacking && !readsLog(task.definition) ? ending.filter(({ record }) => !record.catchingUp?.hasSettled) : [];
  if (unsettled.length > 0)
    return session.save(
      unsettled.flatMap((table) => [
        ...about(table, { type: 'ahead', watermark: SETTLING }),
        ...afterSettling(session, table),
      ]),
    );
  // A child's parent may have come since it was set aside. A resync that reported now would call that child rejected.
  const unretried = ending.filter(({ record: { catchingUp } }) => catchingUp?.reports.length && !catchingUp.hasRetried);
  if (isLacking && unretried.length > 0)
    return session.save([
      ...healJobs(session),
      ...unretried.flatMap((table) => about(table, { type: 'retried-after-copy' })),
    ]);
  if (hasOrphans) return takeOut(session, ending);
  await session.save([
    ...ending.flatMap((table) => about(table, { type: 'caught-up' })),
    ...(isLacking ? HEALS_AFTER_SYNC : []),
  ]);
}
