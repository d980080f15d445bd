import { SourceFailure } from '../../../../model/failures.ts';
import type { ChangeLog, LogPage, LogStart, ResumeToken } from '../../../../ports/change-log.ts';
import { asSourceFailure, atReader, failingAs } from '../../../sql/faults.ts';
import { type MysqlPool, select } from '../../pool.ts';
import { Contents } from './contents.ts';
import { Pager } from './pages.ts';
import type { StoredPlace } from './place.ts';
import { Place, readToken, tokenOf } from './place.ts';
import { hasReached } from './point.ts';
import {
  bytesBetween,
  describeServer,
  endOfCommitted,
  endOfLog,
  isReadOnly,
  logLost,
  Moved,
  resumePoint,
} from './server.ts';
import { EventStream } from './stream.ts';
import { Charsets } from './values/charsets.ts';

export const firstToken = (pool: MysqlPool): Promise<ResumeToken> =>
  pool.using(async (client) => tokenOf(await endOfCommitted(client, await describeServer(client))));

async function resumeAt(pool: MysqlPool, stored: StoredPlace) {
  const server = await pool.using(describeServer);
  try {
    const from = { ...stored, ...(await pool.using((client) => resumePoint(client, server, stored))) };
    return { server, from, stream: await EventStream.open(pool, server, from) };
  } catch (error) {
    // A reader may lack the log that its writer has.
    const isAtReader = server.identity !== stored.server && isReadOnly(server);
    throw isAtReader && error instanceof SourceFailure && error.kind === 'slot-lost' ? atReader() : error;
  }
}

/** The pool's open connections may lead elsewhere than a new one, and what they said would not hold for the stream. */
function resume(pool: MysqlPool, token: ResumeToken | undefined) {
  if (token === undefined)
    throw logLost('The task has no place in the binary log. Check that its source is the right one.');
  pool.renew();
  return resumeAt(pool, readToken(token));
}

export async function dumpProblems(pool: MysqlPool): Promise<string[]> {
  const token = await pool.using(async (client) => tokenOf(await endOfLog(client, await describeServer(client))));
  const failure = await demandLog(pool, token).catch(asSourceFailure);
  if (!(failure instanceof SourceFailure)) return failure ? Promise.reject(failure) : [];
  return [
    `The source does not send its binary log. ${failure.message} Give the database's own address, not a proxy's.`,
  ];
}

/** Fails if the server cannot go on from there. */
export async function demandLog(pool: MysqlPool, token: ResumeToken): Promise<void> {
  (await resume(pool, token)).stream.close();
}

/** Answers undefined if the promise is still open after that time. */
async function within<T>(milliseconds: number, promise: Promise<T>): Promise<T | undefined> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<undefined>((resolve) => {
    timer = setTimeout(() => resolve(undefined), milliseconds);
  });
  return Promise.race([promise, late]).finally(() => clearTimeout(timer));
}

/** Bytes that do not fit their description end in a RangeError, whose message holds no value. */
const asLogFailure = (error: unknown) =>
  error instanceof RangeError
    ? logLost(
        `The binary log holds an event that cannot be read: ${error.message}. Mend the table if it is named here.`,
      )
    : asSourceFailure(error);

export async function openBinlog(pool: MysqlPool, start: LogStart): Promise<ChangeLog> {
  const charsets = await Charsets.of(pool);
  const { server, from, stream } = await resume(pool, start.resumeFrom);
  const contents = new Contents(pool, server);
  const place = new Place(server, from, start.queuedThrough);
  const pages = new Pager({ pool, server, charsets, stream, contents, place, start }).pages();
  let coming: Promise<IteratorResult<LogPage, never>> | undefined;
  let acknowledged = tokenOf(from);

  const mayFail = failingAs(asLogFailure, {
    async read(waitMs: number) {
      coming ??= pages.next();
      const page = await within(waitMs, coming);
      if (page) coming = undefined;
      return page?.value ?? { changes: [] };
    },

    head: () =>
      pool.using(async (client) => {
        const now = await describeServer(client);
        if (now.identity !== server.identity) throw new Moved();
        // After a switchover the old server may stay up, and its idle log would pass for the source's.
        if (isReadOnly(now)) pool.renew();
        const end = await endOfLog(client, now);
        const [[seconds] = []] = await select(client, 'select unix_timestamp(now(3))');
        const lagBytes = await bytesBetween(client, readToken(acknowledged), end);
        return { token: tokenOf(end), sourceTime: Number(seconds) * 1000, lagBytes };
      }),
  });

  return {
    ...mayFail,
    acknowledge(token) {
      acknowledged = token;
    },
    hasReached: (token, head) => hasReached(readToken(token), readToken(head)),
    async close() {
      stream.close();
      contents.close();
    },
  };
}
