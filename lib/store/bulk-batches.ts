// A bulk insert is stored as a line that describes it, and then its own lines.

import type { BulkInsert, BulkLayout } from '../model/changes/bulk.ts';
import { positionIn } from '../model/changes/bulk.ts';
import type { Change } from '../model/changes/change.ts';
import { deserialize } from '../model/migrations/migrations.ts';
import { serialize } from '../model/stored/stored.ts';
import { parseCopy } from '../model/values/copy-text.ts';
import type { Value } from '../model/values/image.ts';

/** They share a layout, and each has the position of its first row. */
export type BulkBatch = (BulkInsert & { position: string })[];

interface BulkHead {
  layout: BulkLayout;
  stretches: Pick<BulkBatch[number], 'position' | 'count' | 'transaction'>[];
}

export function packBulk(bulk: BulkBatch): Buffer {
  const head: BulkHead = { layout: bulk[0]?.layout as BulkLayout, stretches: [] };
  for (const { position, count, transaction } of bulk) {
    const last = head.stretches.at(-1);
    if (last && positionIn(last.position, last.count) === position) last.count += count;
    else head.stretches.push({ position, count, transaction });
  }
  return Buffer.concat([Buffer.from(`${serialize(head)}\n`), ...bulk.map(({ lines }) => lines)]);
}

export function openBulk(body: Buffer): BulkHead & { lines: Buffer } {
  const start = body.indexOf('\n') + 1;
  return { ...deserialize<BulkHead>(body.toString('utf8', 0, start)), lines: body.subarray(start) };
}

export function unpackBulk(text: string) {
  const { layout, stretches, lines } = openBulk(Buffer.from(text));
  const rows = parseCopy(lines);
  const [changes, positions]: [Change[], string[]] = [[], []];
  for (const { position, count, transaction } of stretches) {
    for (let row = 0; row < count; row++) {
      changes.push({ op: 'insert', shape: layout.shape, values: rows[changes.length] as Value[], transaction });
      positions.push(positionIn(position, row));
    }
  }
  return { changes, positions };
}
