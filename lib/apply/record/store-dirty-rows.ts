// Writes a step's dirty rows, and removes those that it cleared. Safe to repeat.

import { mapAll } from '../../general/concurrency.ts';
import type { TableRecord } from '../../model/state/table.ts';
import { dirtyPartition, tablePrefix } from '../../model/state/table.ts';
import { blobsOf, serialize } from '../../model/stored/stored.ts';
import type { DirtyItem } from '../../store/dirty-rows.ts';
import { getDirtyItems, keyIn, writeDirtyItems } from '../../store/dirty-rows.ts';
import { ITEM_INLINE_BYTES, stowText } from '../../store/documents.ts';
import type { LaneSession } from '../lane/session.ts';
import type { NewDirtyRow, Settled, Verdicts } from '../rows/settle.ts';

/** A key can be as large as its row, and would then not fit the item either. */
const MOST_KEY_CHARACTERS = 2000;

type Content = Pick<DirtyItem, 'size' | 'body' | 'blob' | 'key'>;

async function stowChange({ services, task }: LaneSession, record: TableRecord, row: NewDirtyRow): Promise<Content> {
  const { change, sk, sequence, attempts } = row;
  const text = serialize(
    change.op === 'malformed'
      ? change
      : {
          op: change.op,
          shape: { ...change.shape, types: undefined },
          values: change.values,
          skipsActions: change.skipsActions,
        },
  );
  const name = `${tablePrefix(task, record.sk)}dirty/${sk}-${sequence}-${attempts}`;
  const body = await stowText(services, text, name, ITEM_INLINE_BYTES);
  const [blob] = blobsOf(body);
  if (!blob) return { size: text.length, body };
  const key = keyIn(change, row, record.keyColumns);
  return { size: text.length, body, blob, key: JSON.stringify(key).length <= MOST_KEY_CHARACTERS ? key : undefined };
}

/** Answers the objects that no row needs any more. */
export async function storeDirtyRows(
  session: LaneSession,
  record: TableRecord,
  { added, removed }: Settled,
  { isCorrected }: Verdicts,
): Promise<string[]> {
  const { services, task, now } = session;
  const pk = dirtyPartition(task, record);
  const replaced = new Set(added.map(({ sk }) => sk));
  const originals = isCorrected ? await getDirtyItems(services, task, record, [...replaced]) : [];
  const originalOf = new Map(originals.map((item) => [item.sk, item]));
  const put = await mapAll(added, async (row): Promise<DirtyItem> => {
    const { change: _, ...fields } = row;
    const original = originalOf.get(row.sk);
    if (!original) return { ...fields, pk, failedAt: now, ...(await stowChange(session, record, row)) };
    const { size, body, blob, key, code, message, waitsFor } = original;
    return {
      ...fields,
      pk,
      failedAt: now,
      size,
      body,
      blob,
      key,
      code,
      message,
      waitsFor,
      correctionError: row.message,
    };
  });
  await writeDirtyItems(
    services,
    put,
    removed.filter(({ sk }) => !replaced.has(sk)).map(({ sk }) => ({ pk, sk })),
  );
  const kept = new Set(put.map(({ blob }) => blob));
  return removed.flatMap(({ blob }) => (blob && !kept.has(blob) ? [blob] : []));
}
