import type { SourcedChange } from '../model/changes/change.ts';
import type { Task } from '../model/state/task.ts';
import { sortable } from '../model/stored/keys.ts';
import type { Services } from '../ports/services.ts';
import { type DecodedBody, decodeBody, NO_TABLE } from './decode.ts';
import type { Origin } from './enqueue.ts';
import { countSkipped, enqueue } from './enqueue.ts';

export interface FeedRecord {
  /** Rises through the feed, and compares as text. */
  position: string;
  /** Bytes where the record is not UTF-8. */
  body: string | Buffer;
}

function decodeRecord(task: Task, body: FeedRecord['body']): Omit<DecodedBody, 'accepted'> {
  if (typeof body === 'string')
    return decodeBody({ ...task.definition, tables: task.tables }, body, { keepUnreadable: true });
  const change = {
    op: 'malformed',
    raw: body.toString('base64'),
    message: 'The record is not UTF-8 text. It is kept as base64.',
  } as const;
  return { changes: [{ source: NO_TABLE, change }], skipped: new Map() };
}

/** Nothing is refused here, since nobody would hear it: what cannot be read becomes a dirty row. */
export async function ingestRecords(
  services: Services,
  task: Task,
  feed: Origin['feed'],
  records: FeedRecord[],
): Promise<void> {
  const changes: SourcedChange[] = [];
  const skipped = new Map<string, number>();
  for (const { position, body } of records) {
    const decoded = decodeRecord(task, body);
    for (const [name, count] of decoded.skipped) skipped.set(name, (skipped.get(name) ?? 0) + count);
    // Stored high-water marks depend on a record's changes being numbered for each table.
    const counts = new Map<string, number>();
    for (const { source, change } of decoded.changes) {
      const at = counts.get(source) ?? 0;
      counts.set(source, at + 1);
      changes.push({ source, change, position: `${position}.${sortable(at, 7)}` });
    }
  }
  await enqueue(services, task, changes, { feed });
  await countSkipped(services, task, skipped);
}
