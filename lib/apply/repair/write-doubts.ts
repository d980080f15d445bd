// Writes the rows in doubt that differed from the source, now that their tables have passed the reading's watermark.

import { mapAll } from '../../general/concurrency.ts';
import { relationsOf } from '../../model/relations/relations.ts';
import { isBag } from '../../model/shaping/planned-table.ts';
import type { Delta } from '../../model/state/deltas.ts';
import { about, effected } from '../../model/state/deltas.ts';
import type { Age, Doubts, Reading } from '../../model/state/doubts.ts';
import { DOUBTS_WATCH, isAhead, olderOf } from '../../model/state/doubts.ts';
import { purged } from '../../model/state/effects.ts';
import { watchNamed } from '../../model/state/key-watch.ts';
import type { Table } from '../../model/state/table.ts';
import { blobsOf } from '../../model/stored/stored.ts';
import { dirtyAmong } from '../../store/dirty-keys.ts';
import { documentsOf } from '../../store/write-notes.ts';
import { writeRows } from '../batch/write-rows.ts';
import { doubtBag } from '../cascades/doubt.ts';
import { DoubtNotes, readNotes } from '../lane/doubt-notes.ts';
import type { LaneSession } from '../lane/session.ts';
import { committedRows, openTables } from '../lane/target.ts';
import type { Row } from '../rows/row.ts';
import { liveRows, rowOf, valuesIn } from '../rows/row.ts';
import type { Mended, Share } from './present-rows.ts';
import { mendAll, nextShares, partsOf } from './present-rows.ts';

const readingOf = ({ record }: Table) => record.reading as Reading;

/** Changes that came while the rows were in doubt have spread no fault, unless they went through one of them. */
async function laterDoubts(session: LaneSession, read: Table[], age: Age): Promise<Delta[]> {
  const doubting = session.tables.filter(({ record }) => record.doubts);
  const doubtsOf = ({ record }: Table) => record.doubts as Doubts;
  if (read.some((table) => readingOf(table).isMet))
    return doubting.flatMap((table) =>
      about(table, { type: 'doubts', doubts: { ...doubtsOf(table), ...olderOf(doubtsOf(table), age), isFirm: true } }),
    );
  const hasCause = (table: Table) =>
    table.record.doubts?.isFirm || isAhead(table) || (table.record.reading && !read.includes(table));
  if (session.tables.some(hasCause)) return [];
  const blobs = (await mapAll(doubting, (table) => readNotes(session, doubtsOf(table)))).flatMap(
    (notes) => notes.blobs,
  );
  return [
    ...doubting.flatMap((table) => about(table, { type: 'doubts', doubts: undefined })),
    ...effected(...purged({ blobs })),
  ];
}

async function endOfReading({ services }: LaneSession, table: Table): Promise<Delta[]> {
  const { request, names } = readingOf(table);
  const blobs = blobsOf(request, names, ...(await documentsOf(services, watchNamed(table.record, DOUBTS_WATCH))));
  return [
    ...about(
      table,
      { type: 'reading', reading: undefined },
      { type: 'watch-ended', operation: DOUBTS_WATCH.operation },
    ),
    ...effected(...purged({ blobs })),
  ];
}

/** A row that was dirty when it was read may have been written rightly since. Writing it again would fire its triggers. */
async function withoutIdle(session: LaneSession, mended: Mended): Promise<Mended> {
  const { table, changes } = mended;
  const updates = changes.filter(({ op }) => op === 'update');
  if (updates.length === 0) return mended;
  const mapper = (await openTables(session, [table])).mapperOf(table);
  if (mapper.table.description.triggers.length === 0) return mended;
  const { keyColumns, sourceColumns } = mapper;
  const wanted = updates.map((change) => rowOf(mapper, change, sourceColumns));
  const values = wanted.map((row) => valuesIn(row, keyColumns));
  const held = await liveRows(await committedRows(session), mapper, { by: keyColumns, values }, sourceColumns);
  const ids = await mapper.identify(values);
  const dirty = await dirtyAmong(session.services, session.task, table.record, ids);
  const isIdle = (row: Row, at: number) =>
    !dirty.has(ids[at] as string) &&
    held[at]?.some((own) => mapper.spell(own, Object.keys(row)) === mapper.spell(row, Object.keys(row)));
  const idle = new Set(updates.filter((_, at) => isIdle(wanted[at] as Row, at)));
  return { ...mended, changes: changes.filter((change) => !idle.has(change)) };
}

export async function writeDoubts(session: LaneSession, tables: Table[]): Promise<void> {
  const age = tables.map((table) => olderOf(readingOf(table))).reduce((one, other) => olderOf(one, other));
  const shares = await nextShares(
    session,
    tables.map((table) => ({ table, ...readingOf(table) })),
  );
  if (shares.length === 0)
    return session.save([
      ...(await laterDoubts(session, tables, age)),
      ...(await mapAll(tables, (table) => endOfReading(session, table))).flat(),
    ]);
  const mended = await mapAll(await mendAll(session, shares, DOUBTS_WATCH), (one) => withoutIdle(session, one), 1);
  const notes = new DoubtNotes(session, age);
  for (const [at, { table, changes, unsettled }] of mended.entries()) {
    const { id } = table.planned;
    for (const { key } of unsettled) notes.doubt(id, (shares[at] as Share).request.keyColumns, key, true);
    for (const child of changes.length > 0 ? session.tables.filter(({ planned }) => isBag(planned)) : [])
      for (const { name, parent } of relationsOf(session.task, child.planned.id).sourceKeys)
        if (parent === id) doubtBag(session.task, notes, { table: child, key: name }, true);
  }
  const progress = shares.flatMap(({ table, rows }) =>
    about(table, { type: 'reading-changed', fields: { done: readingOf(table).done + rows.length } }),
  );
  const parts = partsOf(mended);
  if (parts.length === 0) return session.save([...progress, ...(await notes.deltas())]);
  await writeRows(session, {
    parts,
    phase: 'retry',
    job: DOUBTS_WATCH.operation,
    progress,
    notes,
    expectsOrphans: () => true,
  });
}
