import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type { PoolClient } from 'pg';
import { from as copyFrom } from 'pg-copy-streams';
import type { Value } from '../../changes/change.ts';

const COPY_BYTES = 5_000_000;
const SPECIAL = /[\\\t\n\r]/;
const ESCAPES: Record<string, string> = { '\\': '\\\\', '\t': '\\t', '\n': '\\n', '\r': '\\r' };

function field(value: Value): string {
  if (value === null) return '\\N';
  return SPECIAL.test(value) ? value.replace(/[\\\t\n\r]/g, (character) => ESCAPES[character] as string) : value;
}

/** Sends the rows with as many COPY statements as `limit` asks for. */
export async function copyInto(client: PoolClient, target: string, rows: Value[][], limit = COPY_BYTES): Promise<void> {
  let lines = '';
  for (const row of rows) lines += `${row.map(field).join('\t')}\n`;
  const data = Buffer.from(lines);
  for (let start = 0; start < data.length; ) {
    const lastFitting = data.lastIndexOf(10, Math.min(start + limit, data.length) - 1);
    const end = (lastFitting >= start ? lastFitting : data.indexOf(10, start)) + 1;
    await pipeline(Readable.from([data.subarray(start, end)]), client.query(copyFrom(`copy ${target} from stdin`)));
    start = end;
  }
}

export const STAGING = 'rowkeeper_staging';

/** Fills a temporary table of text columns c0, c1 and so on. */
export async function stage(client: PoolClient, width: number, rows: Value[][], limit?: number): Promise<void> {
  const columns = Array.from({ length: width }, (_, at) => `c${at} text`);
  await client.query(`create temporary table ${STAGING} (${columns})`);
  await copyInto(client, STAGING, rows, limit);
}
