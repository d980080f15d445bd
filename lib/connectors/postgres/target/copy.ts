import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type { PoolClient } from 'pg';
import { from as copyFrom } from 'pg-copy-streams';
import { chunks } from '../../../general/collections.ts';
import { formatCopy } from '../../../model/values/copy-text.ts';
import type { Value } from '../../../model/values/image.ts';

const COPY_BYTES = 5_000_000;
const PIECE_ROWS = 500;
const NEWLINE = 10;

const copyFromAll = (client: PoolClient, target: string, pieces: Iterable<Buffer>, options = '') =>
  pipeline(Readable.from(pieces, { highWaterMark: 1 }), client.query(copyFrom(`copy ${target} from stdin ${options}`)));

export const copyBinary = (client: PoolClient, target: string, data: Buffer) =>
  copyFromAll(client, target, [data], '(format binary)');

/** Cuts between lines. One that is longer than the limit stands alone. */
export function inPieces(data: Buffer, limit: number): Buffer[] {
  const pieces: Buffer[] = [];
  for (let start = 0; start < data.length; ) {
    const lastFitting = data.lastIndexOf(NEWLINE, Math.min(start + limit, data.length) - 1);
    const end = (lastFitting >= start ? lastFitting : data.indexOf(NEWLINE, start)) + 1;
    pieces.push(data.subarray(start, end));
    start = end;
  }
  return pieces;
}

/** Sends the lines with as many COPY statements as `limit` asks for. */
export async function copyLines(client: PoolClient, target: string, data: Buffer, limit = COPY_BYTES): Promise<void> {
  for (const piece of inPieces(data, limit)) await copyFromAll(client, target, [piece]);
}

export const copyInto = (client: PoolClient, target: string, rows: Value[][], limit?: number) =>
  copyLines(client, target, formatCopy(rows), limit);

/** The server reads each piece while the next is being spelt. */
export async function streamInto(client: PoolClient, target: string, rows: Value[][]): Promise<void> {
  function* pieces() {
    for (const some of chunks(rows, PIECE_ROWS)) yield formatCopy(some);
  }
  await copyFromAll(client, target, pieces());
}

export const STAGING = 'rowkeeper_staging';

/** Fills a temporary table of text columns c0, c1 and so on. */
export async function stage(client: PoolClient, width: number, rows: Value[][], limit?: number): Promise<void> {
  const columns = Array.from({ length: width }, (_, at) => `c${at} text`);
  await client.query(`create temporary table ${STAGING} (${columns})`);
  await copyInto(client, STAGING, rows, limit);
}
