// One table's changes in bulk are stored as a line that describes them, and then their own lines.

import type { Bulk, ChangeForm } from '../model/changes/bulk.ts';
import { RUN, readBulk } from '../model/changes/bulk.ts';
import type { Change } from '../model/changes/change.ts';
import { deserialize } from '../model/migrations/migrations.ts';
import { serialize } from '../model/stored/stored.ts';

interface BulkHead {
  forms: ChangeForm[];
  /** As base64. */
  runs: string;
}

export const headOfBulk = ({ forms, runs }: Omit<Bulk, 'lines'>) =>
  Buffer.from(
    `${serialize({ forms, runs: Buffer.from(runs.buffer, runs.byteOffset, runs.byteLength).toString('base64') } satisfies BulkHead)}\n`,
  );

export function openBulk(body: Buffer): Bulk {
  const start = body.indexOf('\n') + 1;
  const head = deserialize<BulkHead>(body.toString('utf8', 0, start), 'bulk');
  // Copied, since a small buffer may begin where no number can.
  const runs = new Uint32Array(new Uint8Array(Buffer.from(head.runs, 'base64')).buffer);
  return { forms: head.forms, runs, lines: body.subarray(start) };
}

export function unpackBulk(body: Buffer) {
  const bulk = openBulk(body);
  const [changes, positions, indexes]: [Change[], string[], number[]] = [[], [], []];
  readBulk(bulk, (change, position, at, row) => {
    changes.push(change);
    positions.push(position);
    indexes.push((bulk.runs[at + RUN.index] as number) + row);
  });
  return { changes, positions, indexes };
}
