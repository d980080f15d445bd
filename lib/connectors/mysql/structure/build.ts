// An alteration that goes on at the server after the client has left. The server runs the statements that it was sent in
// one piece to their end, and their session holds a named lock for as long.

import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import mysql from 'mysql2/promise';
import { digest } from '../../../general/text.ts';
import type { Alteration } from '../../../model/structure/alterations.ts';
import type { Dialect, ObjectName } from '../../../model/structure/structure.ts';
import type { Build } from '../../../ports/structure.ts';
import type { DriverError } from '../../sql/faults.ts';
import { SILENCE_SECONDS } from '../../sql/pool.ts';
import { connectionOptions, literal, type MysqlPool } from '../pool.ts';
import { DONE, make, refusal } from './attempts.ts';
import { sqlName } from './names.ts';
import { remaining } from './remaining.ts';
import { prepareSession } from './session.ts';
import { statementsOf } from './statements.ts';
import { ask } from './views.ts';

const DENIED = 1142;

const FAILED_ALONE =
  'The build ended unfinished while the server ran it alone. Rows may break it, or the server lacked space or a lock, or was restarted. Run the statement to see why';

/**
 * The server keeps no trace of a statement that failed, so the next caller would begin it again, for ever. A build that
 * is left alone therefore gets an empty table, which its last statement drops. One that outlives its build tells of a failure.
 */
function markerOf(pool: MysqlPool, table: ObjectName, work: string) {
  const name = { schema: table.schema, name: `rowkeeper_build_${digest(table.name).slice(0, 12)}` };
  const drop = `drop table if exists ${sqlName(name)}`;
  const isDenied = (error: DriverError) => error.errno === DENIED && error.message.includes(name.name);
  return {
    drop,
    /** The login may not make or drop tables, and so does without. */
    isDenied,
    async put(): Promise<void> {
      try {
        await pool.execute(drop);
        await pool.execute(`create table ${sqlName(name)} (id int primary key) comment '${work}'`);
      } catch (error) {
        if (!isDenied(error as DriverError)) throw error;
      }
    },
    /** Removes any, and answers whether there was one of this work. */
    async take(): Promise<boolean> {
      const [found] = (await pool.using((client) => ask(client, [name], { fields: 'table_comment', view: 'tables' })))(
        name,
      );
      if (found) await pool.execute(drop);
      return found?.[0] === work;
    },
  };
}

async function running(pool: MysqlPool, lock: string, { variant }: Dialect): Promise<Build> {
  if (variant !== 'mariadb') return { kind: 'running' };
  const [[percent] = []] = await pool.select(
    `select progress from information_schema.processlist where id = is_used_lock(${lock})`,
  );
  return { kind: 'running', ...(Number(percent) > 0 && { share: Math.min(1, Number(percent) / 100) }) };
}

export async function build(
  pool: MysqlPool,
  alteration: Extract<Alteration, { table: unknown }>,
  dialect: Dialect,
  waitMs: number,
): Promise<Build> {
  const until = Date.now() + waitMs;
  const lock = literal(`rowkeeper_build_${digest(sqlName(alteration.table))}`);
  const marker = markerOf(pool, alteration.table, digest(JSON.stringify(alteration)));
  const look = () => pool.using((client) => remaining(client, alteration, dialect));
  const session = await mysql.createConnection({
    ...connectionOptions(await pool.address()),
    multipleStatements: true,
  });
  session.on('error', () => {});

  async function send(statements: string[]): Promise<Build> {
    let hasEnded = false;
    const ended = session
      .query([...statements, marker.drop].join(';\n'))
      .then(
        () => DONE,
        (error) => (marker.isDenied(error) ? DONE : Promise.reject(error)),
      )
      .finally(() => {
        hasEnded = true;
      });
    await Promise.race([ended, sleep(Math.max(0, until - Date.now()), undefined, { ref: false })]);
    if (hasEnded) return ended;
    await marker.put();
    const progress = await running(pool, lock, dialect);
    if (!hasEnded) return progress;
    await marker.take();
    return ended;
  }

  try {
    await prepareSession((sql) => session.query(sql));
    // A caller that falls silent must not keep the lock.
    await session.query(`set session wait_timeout = ${SILENCE_SECONDS}`);
    const [rows] = await session.query({
      sql: `select get_lock(${lock}, ${Math.floor(waitMs / 1000)})`,
      rowsAsArray: true,
    });
    if (Number(rows) !== 1) return await running(pool, lock, dialect);
    const hasFailed = (await marker.take()) && (await look());
    const outcome = hasFailed
      ? refusal(statementsOf(alteration, dialect), FAILED_ALONE)
      : await make(dialect, { look, send });
    // The server would let go only once it has seen the connection end, and the next build may come sooner.
    if (outcome.kind !== 'running') await session.query(`do release_lock(${lock})`);
    return outcome;
  } finally {
    // The driver's own destroy leaves the socket half open, which would keep this process alive until the build ends.
    const { stream } = (session as unknown as { connection: { stream: Socket } }).connection;
    session.destroy();
    stream.destroy();
  }
}
