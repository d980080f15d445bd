import type { Batch } from '../changes/batch.ts';
import { type DecodedBody, decodeBody, NO_TABLE } from '../changes/decode.ts';
import { countSkipped, enqueue, type Origin } from '../changes/enqueue.ts';
import { getOrMake } from '../collections.ts';
import { sortable } from '../keys.ts';
import type { Services } from '../services.ts';
import type { Task } from '../task/record.ts';

export interface FeedRecord {
  /** Rises through the feed, and compares as text. */
  position: string;
  /** Bytes where the record is not UTF-8. */
  body: string | Buffer;
}

function decodeRecord(task: Task, body: FeedRecord['body']): Omit<DecodedBody, 'accepted'> {
  if (typeof body === 'string') return decodeBody(task.definition, body, { keepUnreadable: true });
  const change = {
    op: 'malformed',
    raw: body.toString('base64'),
    message: 'The record is not UTF-8 text. It is kept as base64.',
  } as const;
  return { changes: new Map([[NO_TABLE, [change]]]), skipped: new Map() };
}

/** Nothing is refused here, since nobody would hear it: what cannot be read becomes a dirty row. */
export async function ingestRecords(
  services: Services,
  task: Task,
  feed: Origin['feed'],
  records: FeedRecord[],
): Promise<void> {
  const batches = new Map<string, Required<Batch>>();
  const skipped = new Map<string, number>();
  for (const { position, body } of records) {
    const decoded = decodeRecord(task, body);
    for (const [name, count] of decoded.skipped) skipped.set(name, (skipped.get(name) ?? 0) + count);
    for (const [source, changes] of decoded.changes) {
      const batch = getOrMake(batches, source, () => ({ changes: [], positions: [] }));
      for (const [at, change] of changes.entries()) {
        batch.changes.push(change);
        batch.positions.push(`${position}.${sortable(at, 7)}`);
      }
    }
  }
  await enqueue(services, task, batches, { feed });
  await countSkipped(services, task, skipped);
}
