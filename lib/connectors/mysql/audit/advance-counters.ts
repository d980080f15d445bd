import { mapAll } from '../../../general/concurrency.ts';
import type { CounterMove, RefusedMove } from '../../../model/counters/counter.ts';
import { endOf, isWithin } from '../../../model/counters/counter.ts';
import type { Side } from '../../sql/audit.ts';
import type { DriverError } from '../../sql/faults.ts';
import { LOCK_WAIT_SECONDS, stillInUse } from '../../sql/sequences.ts';
import { execute, type MysqlClient, type MysqlPool, select } from '../pool.ts';
import { currentUser, deniedAmong } from '../rights.ts';
import { TABLES_A_QUERY } from './counters.ts';

const LOCK_TIMED_OUT = 1205;
const SESSIONS = 4;

/** SETVAL never moves back. It takes a value of an earlier round for a step back, so it is told the present round. */
async function setValues(client: MysqlClient, moves: CounterMove[]): Promise<void> {
  const rounds = moves.map(({ counter }) => `(select cycle_count from ${counter.sql})`);
  const [round = []] = await select(client, `select ${rounds}`);
  const calls = moves.map(({ counter, from, next }, at) => {
    const value = isWithin(from, next) ? `${next}, 0` : `${endOf(from)}, 1`;
    return `setval(${counter.sql}, ${value}, ${round[at]})`;
  });
  await select(client, `select ${calls}`);
}

/** Each takes a statement of its own. Rows move a counter as they arrive, so only one that has a gap at its end comes here. */
async function alterTables(client: MysqlClient, side: Side, moves: CounterMove[]): Promise<CounterMove[]> {
  // In a strict mode, a table that has a zero date as a default cannot be altered.
  await execute(
    client,
    `set @rowkeeper_mode = @@sql_mode, @rowkeeper_wait = @@lock_wait_timeout,
      sql_mode = 'ALLOW_INVALID_DATES,NO_AUTO_VALUE_ON_ZERO', lock_wait_timeout = ${LOCK_WAIT_SECONDS}`,
  );
  const denied = await deniedAmong(moves, 1, async (some) => {
    for (const { counter, next } of some)
      await execute(client, `alter table ${counter.sql} auto_increment = ${next}`).catch((error: DriverError) => {
        throw error.errno === LOCK_TIMED_OUT ? side.refused(stillInUse(counter.sql)) : error;
      });
  });
  await execute(client, 'set sql_mode = @rowkeeper_mode, lock_wait_timeout = @rowkeeper_wait');
  return denied;
}

export async function advanceCounters(pool: MysqlPool, side: Side, moves: CounterMove[]): Promise<RefusedMove[]> {
  const ofSequences = moves.filter(({ counter }) => counter.sequence);
  const ofTables = moves.filter(({ counter }) => !counter.sequence);
  const shares = Array.from({ length: Math.min(SESSIONS, ofTables.length) }, (_, share) =>
    ofTables.filter((_, at) => at % SESSIONS === share),
  );
  const denied = [
    ...(await pool.using((client) => deniedAmong(ofSequences, TABLES_A_QUERY, (some) => setValues(client, some)))),
    ...(await mapAll(shares, (share) => pool.using((client) => alterTables(client, side, share)))).flat(),
  ];
  const user = denied.length > 0 && (await pool.using(currentUser));
  return denied.map(({ counter }) => ({
    counter,
    remedy: `Run: GRANT ${counter.sequence ? 'INSERT' : 'ALTER'} ON ${counter.sql} TO ${user};`,
  }));
}
