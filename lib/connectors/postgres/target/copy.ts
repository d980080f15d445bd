import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type { PoolClient } from 'pg';
import { from as copyFrom } from 'pg-copy-streams';
import { chunks } from '../../../general/collections.ts';
import { formatCopy } from '../../../model/values/copy-text.ts';
import type { Value } from '../../../model/values/image.ts';
import type { CopyRows } from '../../../ports/target.ts';

const COPY_BYTES = 5_000_000;
const MESSAGE_BYTES = 2 ** 18;
const PIECE_ROWS = 500;
const NEWLINE = 10;
/** The signature, no flags and no extension. */
const BINARY_HEADER = Buffer.from(`PGCOPY\n\xff\r\n${'\0'.repeat(9)}`, 'latin1');

const copyStatement = (target: string, isBinary?: boolean) =>
  `copy ${target} from stdin ${isBinary ? '(format binary)' : ''}`;

const send = (client: PoolClient, sql: string, pieces: Iterable<Buffer> | AsyncIterable<Buffer>) =>
  pipeline(Readable.from(pieces, { highWaterMark: 1 }), client.query(copyFrom(sql)));

/** The server waits for all of a message before it reads the first row of it. */
function* inMessages(data: Buffer) {
  for (let at = 0; at < data.length; at += MESSAGE_BYTES) yield data.subarray(at, at + MESSAGE_BYTES);
}

/**
 * Answers false, and leaves the transaction as it was, if anything fails. The savepoint goes in the same round trip, and
 * needs a name of its own: if it was never set, a rollback to an earlier one would undo the pages since.
 */
export function tryCopy(
  client: PoolClient,
  savepoint: string,
  target: string,
  { data, isBinary }: CopyRows,
  later?: AsyncIterable<Buffer>,
): Promise<boolean> {
  async function* pieces() {
    if (isBinary) yield BINARY_HEADER;
    yield* inMessages(data);
    for await (const more of later ?? []) yield* inMessages(more);
  }
  return send(client, `savepoint ${savepoint}; ${copyStatement(target, isBinary)}`, pieces()).then(
    () => true,
    () => client.query(`rollback to ${savepoint}`).then(() => false),
  );
}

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
  for (const piece of inPieces(data, limit)) await send(client, copyStatement(target), [piece]);
}

export const copyInto = (client: PoolClient, target: string, rows: Value[][], limit?: number) =>
  copyLines(client, target, formatCopy(rows), limit);

/** The server reads each piece while the next is being spelt. */
export async function streamInto(client: PoolClient, target: string, rows: Value[][]): Promise<void> {
  function* pieces() {
    for (const some of chunks(rows, PIECE_ROWS)) yield formatCopy(some);
  }
  await send(client, copyStatement(target), pieces());
}

export const STAGING = 'rowkeeper_staging';

/** Fills a temporary table of text columns c0, c1 and so on. */
export async function stage(client: PoolClient, width: number, rows: Value[][], limit?: number): Promise<void> {
  const columns = Array.from({ length: width }, (_, at) => `c${at} text`);
  await client.query(`create temporary table ${STAGING} (${columns})`);
  await copyInto(client, STAGING, rows, limit);
}
