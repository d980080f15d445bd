import type { Socket } from 'node:net';
import mysql from 'mysql2/promise';
import type { Value } from '../../model/values/image.ts';
import type { Address } from '../sql/address.ts';
import type { DriverError } from '../sql/faults.ts';
import { atReader } from '../sql/faults.ts';
import { type DriverPool, SILENCE_SECONDS, SqlPool } from '../sql/pool.ts';
import { CheckedSocket, CONNECT_MS } from '../sql/wrong-server.ts';
import { execute, select } from './queries.ts';

export { execute, select };

/** A server can hide a generated invisible primary key from its catalogue, though its rows and its log have it. */
const SHOW_GENERATED_KEYS = '/*!80030 , show_gipk_in_create_table_and_information_schema = ON */';
// A server's own sql_select_limit would cut results short without a word, and without quotes an expression's columns go unseen.
const SESSION = `set session time_zone = '+00:00', autocommit = 1,
  sql_select_limit = 18446744073709551615, sql_quote_show_create = 1 ${SHOW_GENERATED_KEYS}`;
// RDS's default mode cuts values silently. A zero in an auto-increment column is a value like any other.
const TARGET_MODE = 'STRICT_ALL_TABLES,NO_ZERO_DATE,NO_ZERO_IN_DATE,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION';
/** The driver closes idle connections only if it may keep fewer than all. Each would otherwise take a place at the server for good. */
const limitsOf = (size: number) => ({
  connectionLimit: size,
  maxIdle: Math.max(1, size - 1),
  idleTimeout: 10_000,
  gracefulEnd: true,
});
const KEEP_ALIVE_MS = 10_000;
const ACCESS_DENIED = 1045;

export const quote = (name: string) => mysql.escapeId(name, true);
export const literal = (text: Value) => mysql.escape(text);

export type MysqlClient = mysql.PoolConnection;

export function connectionOptions({ parameters, ssl, token, ...address }: Address): mysql.ConnectionOptions {
  return {
    ...address,
    ssl: ssl
      ? {
          ca: ssl.ca as string[],
          rejectUnauthorized: ssl.rejectUnauthorized ?? true,
          verifyIdentity: !!ssl.rejectUnauthorized,
        }
      : undefined,
    // Without TLS, MySQL 8's default login needs the server's key. TLS is off only on loopback, or where the URL says so.
    allowPublicKeyRetrieval: !ssl,
    // RDS asks for the token as it is.
    authPlugins: token && { mysql_clear_password: () => async () => Buffer.from(`${await token()}\0`) },
    charset: 'utf8mb4',
    connectTimeout: CONNECT_MS,
    enableKeepAlive: true,
    keepAliveInitialDelay: KEEP_ALIVE_MS,
  };
}

export class MysqlPool extends SqlPool<MysqlClient> {
  protected open(address: Address): DriverPool<MysqlClient> {
    const released = new WeakMap<object, number>();
    const sockets = new Set<Socket>();
    const stream = () => {
      const socket = new CheckedSocket('MySQL', address.port)
        .setNoDelay()
        .setKeepAlive(true, KEEP_ALIVE_MS)
        .connect(address.port ?? 3306, address.host);
      sockets.add(socket);
      return socket.once('close', () => sockets.delete(socket));
    };
    const pool = mysql.createPool({ ...connectionOptions(address), stream, ...limitsOf(this.sizeAt(address)) });
    return {
      async take() {
        const client = await pool.getConnection();
        const release = client.release.bind(client);
        // The pool's own event is not sent where the connection goes straight to a waiting caller.
        client.release = () => {
          released.set(client.connection, Date.now());
          release();
        };
        return { client, session: client.connection, restedSince: released.get(client.connection) };
      },
      end: () => pool.end(),
      cut() {
        for (const socket of sockets) socket.destroy();
      },
    };
  }

  protected async prepare(client: MysqlClient): Promise<void> {
    // MySQL has no limit for transactions alone, so this one also ends a session that rests in the pool.
    const asTarget = `sql_mode = '${TARGET_MODE}', wait_timeout = ${SILENCE_SECONDS}`;
    // In the target's mode, a source would turn the date 2024-00-00 into zeros on its way through a temporary table.
    const waits = `innodb_lock_wait_timeout = ${this.lockWaitSeconds}, lock_wait_timeout = ${this.lockWaitSeconds}`;
    await execute(client, `${SESSION}, ${waits}, ${this.role === 'target' ? asTarget : "sql_mode = ''"}`);
    // Gap locks would make writers of different keys wait for each other.
    await execute(client, 'set session transaction isolation level read committed');
    if (!this.needsWriter) return;
    // Another read-only server may be a replica that is followed on purpose, or the source itself during a cut-over.
    const isReader = `@@innodb_read_only${this.role === 'source' ? ' or @@read_only and not @@log_bin' : ''}`;
    if ((await select(client, `select 1 from dual where ${isReader}`)).length > 0) throw atReader();
  }

  protected ping(client: MysqlClient) {
    return client.ping();
  }

  protected destroy(client: MysqlClient): void {
    client.destroy();
  }

  protected retire(client: MysqlClient): void {
    client.end().catch(() => {});
  }

  protected isLoginRefused({ errno }: DriverError): boolean {
    return errno === ACCESS_DENIED;
  }

  select(sql: string): Promise<Value[][]> {
    return this.using((client) => select(client, sql));
  }

  execute(sql: string): Promise<number> {
    return this.using((client) => execute(client, sql));
  }
}
