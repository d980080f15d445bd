import { setTimeout as sleep } from 'node:timers/promises';
import { SourceFailure } from '../../../model/failures.ts';
import type { ChangeLog, LogStart } from '../../../ports/change-log.ts';
import { asSourceFailure, failingAs } from '../../sql/faults.ts';
import { describePostgres } from '../catalog.ts';
import { type PostgresPool, quote, select } from '../pool.ts';
import { Decoder } from './decoder.ts';
import { ServerEncoding } from './encoding.ts';
import { outwait } from './publication.ts';
import type { Slot } from './slot.ts';
import { demandSlot, IN_USE } from './slot.ts';
import { ReplicationStream } from './stream.ts';
import { continueHistory, lsnOf, sortableLsn, tokenOf } from './timeline.ts';

const SILENCE_MS = 40_000;
const SLOT_DROP_MS = 200;

/** The source sends only what it has flushed, so an idle one's reader reaches this. */
const FLUSHED = 'pg_current_wal_flush_lsn()';
/**
 * A commit that did not wait for the disk may lie past the flushed end. An empty message of our own flushes it. The LSN that
 * this answers is not used, since on Aurora the log never reaches that.
 */
const FLUSH = `set local synchronous_commit = local;
  select pg_logical_emit_message(true, 'rowkeeper', ''::text) where pg_current_wal_insert_lsn() > ${FLUSHED}`;

const bytesOf = (name: string) => `pg_size_bytes(current_setting('${name}'))`;
/**
 * The source writes a transaction that outgrows this memory to disk and reads it back change by change, which nearly
 * doubles its work. Where nobody has chosen an amount, the session gets what a server of that size can spare.
 */
const DECODING_MEMORY = `select set_config(name, spare::text, false) from pg_settings,
  least(256 * 1024, ${bytesOf('shared_buffers')} / 1024, ${bytesOf('effective_cache_size')} / 1024 / 16) spare
  where name = 'logical_decoding_work_mem' and source = 'default' and spare > setting::bigint`;

/** A commit is sent a moment before queries see it. The catalog would still have the primary key that it has replaced. */
async function outwaitCommits(pool: PostgresPool, xids: number[]): Promise<void> {
  const running =
    "select 1 from pg_locks where locktype = 'transactionid' and granted and transactionid::text = any($1)";
  if (!(await outwait(pool, running, [xids.map(String)], SILENCE_MS)))
    throw new SourceFailure(
      'network',
      'Source: a commit has been logged and does not end. It may be waiting for a standby.',
    );
}

/** A table may have another name by now, or have given its name to another. */
const describeByOids = (pool: PostgresPool, oids: number[]) =>
  pool.inSnapshot(async (client) => {
    const named = await select(
      client,
      "select c.oid, nspname || '.' || relname from pg_class c join pg_namespace n on n.oid = relnamespace where c.oid = any($1)",
      [oids],
    );
    const tables = await describePostgres(
      client,
      named.map(([, name]) => name as string),
    );
    return new Map(
      named.flatMap(([oid, name]) => {
        const table = tables.get(name as string);
        return table ? [[Number(oid), table] as const] : [];
      }),
    );
  });

export async function openLog(pool: PostgresPool, slot: Slot, start: LogStart): Promise<ChangeLog | undefined> {
  await demandSlot(pool, slot);
  const [publications, encoding] = [await slot.publication.names(), await ServerEncoding.of(pool)];
  const client = await pool.replicate(encoding?.name);
  const stream = new ReplicationStream(client);
  const { timeline, readTo } = await client
    .query(DECODING_MEMORY)
    .then(() => continueHistory(client, start))
    .catch((error) => {
      stream.close();
      throw error;
    });
  await stream.start(
    `START_REPLICATION SLOT ${slot.name} LOGICAL 0/0 (proto_version '1', publication_names '${`${publications.map(quote)}`.replaceAll("'", "''")}')`,
    SILENCE_MS,
  );
  if (stream.failure) {
    stream.close();
    if (stream.failure.code === IN_USE) return undefined;
    throw stream.failure;
  }
  // The reply tells where an idle source stands.
  stream.report();
  const decoder = new Decoder(
    (oids, xids) => outwaitCommits(pool, xids).then(() => describeByOids(pool, oids)),
    { ...start, resumeFrom: readTo },
    timeline,
    encoding,
  );

  const calls = failingAs(asSourceFailure, {
    async read(waitMs) {
      const frames = await stream.take(waitMs);
      if (frames.length === 0 && stream.failure) {
        // Tells a slot that was dropped from a connection that was lost.
        await sleep(SLOT_DROP_MS).then(() => demandSlot(pool, slot));
        throw stream.failure;
      }
      if (Date.now() - stream.heardAt > SILENCE_MS)
        throw new SourceFailure('network', 'Source: the replication connection has gone silent');
      return { ...(await decoder.decode(frames)), hasMore: stream.hasMore };
    },

    async head(precision) {
      const lagBytes = await demandSlot(pool, slot);
      if (precision === 'exact') await select(pool, FLUSH);
      const [[lsn, time] = []] = await select(pool, `select ${FLUSHED}, extract(epoch from clock_timestamp()) * 1000`);
      return { token: tokenOf(sortableLsn(lsn as string), timeline), sourceTime: Math.round(Number(time)), lagBytes };
    },

    close: async () => stream.close(),
  } satisfies Omit<ChangeLog, 'acknowledge' | 'hasReached'>);

  return {
    ...calls,
    acknowledge: (token) => stream.acknowledge(lsnOf(token)),
    hasReached: (token, head) => lsnOf(token) >= lsnOf(head),
  };
}

/** A proxy such as RDS Proxy lets the SQL that makes a slot through, and then nobody could read that slot. */
export async function replicationProblems(pool: PostgresPool, { name }: Slot): Promise<string[]> {
  // Its reader proves the way, and may have the server's last place for one.
  if ((await select(pool, 'select 1 from pg_replication_slots where slot_name = $1 and active', [name])).length > 0)
    return [];
  try {
    const client = await pool.replicate();
    await select(client, 'IDENTIFY_SYSTEM').finally(() => client.end());
    return [];
  } catch (error) {
    const failure = asSourceFailure(error);
    if (!(failure instanceof SourceFailure)) throw failure;
    return [
      `The source takes no replication connection. ${failure.message} Give the database's own address, not a proxy's or a pooler's, and check max_wal_senders.`,
    ];
  }
}
