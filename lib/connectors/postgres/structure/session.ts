// Runs statements that hold text from another database's catalog. The extended protocol takes only one in a message.

import type pg from 'pg';
import type { Refusal } from '../../../ports/structure.ts';
import type { DriverError } from '../../sql/faults.ts';
import { setting } from '../pool.ts';
import { withPortableLiterals } from '../sql-text.ts';
import { WOULD_CUT } from './spell/conversions.ts';

const LOCK_WAIT_MS = '3000';
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Whoever waits for an exclusive lock holds up all who come after. The second name is GaussDB's. */
export const waitBriefly = (legacy: boolean) =>
  legacy
    ? setting({ lock_timeout: LOCK_WAIT_MS, lockwait_timeout: LOCK_WAIT_MS }, 'transaction')
    : `set local lock_timeout = ${LOCK_WAIT_MS}`;

export const printed = (sql: string) => `${withPortableLiterals(sql)};`;

type Failure = DriverError & { sql?: string };

export async function run(client: pg.PoolClient, sql: string): Promise<string[][]> {
  const query = { text: withPortableLiterals(sql), rowMode: 'array' as const, queryMode: 'extended' };
  const result = await client.query(query).catch((error: Failure) => {
    throw Object.assign(error, { sql });
  });
  return result.rows;
}

export async function runAll(client: pg.PoolClient, statements: string[]): Promise<void> {
  for (const sql of statements) await run(client, sql);
}

/**
 * Sends all the statements at once, with one Sync after the last. The server then says nothing until it has run them or
 * one has failed, so it does not notice if the client has left.
 */
export function runUnattended(client: pg.PoolClient, statements: string[]): Promise<void> {
  return new Promise((resolve, reject) => {
    let done = 0;
    const pipeline = {
      query_timeout: LONGEST_TIMER_MS,
      callback: (error?: Failure) => (error ? reject(Object.assign(error, { sql: statements[done] })) : resolve()),
      submit(connection: pg.Connection) {
        connection.stream.cork();
        for (const sql of statements) {
          connection.parse({ name: '', text: withPortableLiterals(sql), types: [] }, true);
          connection.bind({}, true);
          connection.execute({}, true);
        }
        connection.sync();
        connection.stream.uncork();
      },
      handleDataRow() {},
      handleCommandComplete: () => done++,
      handleError: (error: Failure) => pipeline.callback(error),
      handleReadyForQuery: () => pipeline.callback(),
    };
    client.query(pipeline);
  });
}

/** An error about data quotes the value, and one from the user's own routine may. Others keep values to their detail. */
function withoutValues({ code = '', message, routine }: Failure): string {
  if (routine === 'exec_stmt_raise' || code.startsWith('P0')) return `a routine refused a value (${code})`;
  if (message.includes(`"${WOULD_CUT}`)) return 'the new type would cut or round a value';
  return code.startsWith('22') ? message.replace(/".*"/s, '"…"').replace(/: .*/s, '') : message;
}

/** Throws the error again if it is the connection's or the server's, and not the statement's. */
export function refusalOf(error: unknown, otherwise: string): Refusal {
  const failure = error as Failure;
  const { code = '', severity, sql = otherwise } = failure;
  if (!severity || /^(08|25|57P)/.test(code)) throw error;
  return {
    kind: 'refused',
    sql: printed(sql),
    message: withoutValues(failure),
    isLocked: code === '55P03' || code === '40P01',
  };
}
