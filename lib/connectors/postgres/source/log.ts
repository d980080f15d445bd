import { setTimeout as sleep } from 'node:timers/promises';
import { SourceFailure } from '../../../model/failures.ts';
import type { ChangeLog, LogStart } from '../../../ports/change-log.ts';
import { asSourceFailure, failingAs } from '../../sql/faults.ts';
import { describePostgres } from '../catalog.ts';
import { type PostgresPool, select } from '../pool.ts';
import { Decoder } from './decoder.ts';
import { ServerEncoding } from './encoding.ts';
import { publicationsOf } from './publication.ts';
import { demandSlot, IN_USE } from './slot.ts';
import { ReplicationStream } from './stream.ts';
import { continueHistory, lsnOf, sortableLsn, tokenOf } from './timeline.ts';

const SILENCE_MS = 40_000;
const SLOT_DROP_MS = 200;

/** The source sends only what it has flushed, so an idle one's reader reaches this. */
const FLUSHED = 'pg_current_wal_flush_lsn()';
/** A commit that did not wait for the disk may lie past the flushed end. An empty message of our own lies past it too. */
const PAST_EVERY_COMMIT = `case when pg_current_wal_insert_lsn() <= ${FLUSHED} then ${FLUSHED}
  else pg_logical_emit_message(true, 'rowkeeper', ''::text) end`;

/** The table may have another name by now, or have given its name to another. */
async function describeByOid(pool: PostgresPool, oid: number) {
  const [[name] = []] = await select(
    pool,
    "select nspname || '.' || relname from pg_class c join pg_namespace n on n.oid = relnamespace where c.oid = $1",
    [oid],
  );
  return name ? (await describePostgres(pool, [name])).get(name) : undefined;
}

export async function openLog(pool: PostgresPool, slot: string, start: LogStart): Promise<ChangeLog | undefined> {
  await demandSlot(pool, slot);
  const [publications, encoding] = [await publicationsOf(pool, slot), await ServerEncoding.of(pool)];
  const client = await pool.replicate(encoding?.name);
  const stream = new ReplicationStream(client);
  const { timeline, readTo } = await continueHistory(client, start).catch((error) => {
    stream.close();
    throw error;
  });
  await stream.start(
    `START_REPLICATION SLOT ${slot} LOGICAL 0/0 (proto_version '1', publication_names '${publications}')`,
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
    ({ oid }) => describeByOid(pool, oid),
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
      return decoder.decode(frames);
    },

    async head(precision) {
      const lagBytes = await demandSlot(pool, slot);
      const [[lsn, time] = []] = await select(
        pool,
        `select ${precision === 'exact' ? PAST_EVERY_COMMIT : FLUSHED}, extract(epoch from clock_timestamp()) * 1000`,
      );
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
