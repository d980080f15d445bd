// A table without a key is copied from one snapshot, and then needs exactly the transactions that it did not see.

import { to as copyTo } from 'pg-copy-streams';
import type { SourceTransaction } from '../../../model/changes/change.ts';
import { parseCopy } from '../../../model/values/copy-text.ts';
import { shapeOf } from '../../../model/values/hints.ts';
import { readPostgresRows } from '../../../model/values/postgres-output.ts';
import type { PageTaker } from '../../../ports/source.ts';
import { givingWay } from '../../sql/giving-way.ts';
import { PAGE_SIZE } from '../../sql/paging.ts';
import type { PostgresColumn } from '../catalog.ts';
import { type PostgresPool, quote, select } from '../pool.ts';

const NEWLINE = 10;

/** The log's end is asked for after the snapshot is taken, so every commit that the snapshot sees lies before it. */
const MARK = `select txid_current_snapshot() || '@' || (pg_current_wal_insert_lsn() - '0/0'), pg_backend_pid()`;
const WAITERS = 'select 1 from pg_locks where not granted and $1 = any(pg_blocking_pids(pid))';

async function* wholeLines(stream: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let parts: Buffer[] = [];
  let size = 0;
  for await (const part of stream) {
    size += part.length;
    const end = size >= PAGE_SIZE ? part.lastIndexOf(NEWLINE) + 1 : 0;
    parts.push(end > 0 ? part.subarray(0, end) : part);
    if (end === 0) continue;
    yield Buffer.concat(parts);
    [parts, size] = [[part.subarray(end)], part.length - end];
  }
  if (size > 0) yield Buffer.concat(parts);
}

export function readSnapshot(
  pool: PostgresPool,
  from: string,
  columns: PostgresColumn[],
  onPage: PageTaker,
): Promise<string> {
  const [shape, types] = [shapeOf(columns), columns.map(({ type }) => type)];
  return pool.using(async (client) => {
    // The lock comes before the snapshot: to an older one, a table that was truncated or rewritten since looks empty.
    await client.query(`begin isolation level repeatable read read only; lock table ${from} in access share mode`);
    const [[mark, pid] = []] = await select(client, MARK);
    await client.query('set local statement_timeout = 0');
    const holder = {
      isInTheWay: async () => (await select(pool, WAITERS, [pid])).length > 0,
      cut: () => client.connection.stream.destroy(),
    };
    await givingWay(holder, async () => {
      const copy = client.query(
        copyTo(`copy (select ${columns.map(({ name }) => quote(name))} from ${from}) to stdout`),
      );
      for await (const lines of wholeLines(copy.on('error', () => {})))
        await onPage(shape, readPostgresRows(types, parseCopy(lines)));
      await client.query('commit');
    });
    return mark as string;
  });
}

export function snapshotSaw(mark: string, { id }: SourceTransaction): boolean {
  const [snapshot = '', logEnd = '0'] = mark.split('@');
  const [shortXid = '', committedAt = ''] = id.split('@');
  if (BigInt(committedAt) > BigInt(logEnd)) return false;
  const [, xmax = '', running = ''] = snapshot.split(':');
  // The log has only the lower 32 bits of an id, and these wrap round.
  const xid = BigInt(xmax) + BigInt.asIntN(32, BigInt(shortXid) - BigInt(xmax));
  return xid < BigInt(xmax) && !running.split(',').includes(String(xid));
}
