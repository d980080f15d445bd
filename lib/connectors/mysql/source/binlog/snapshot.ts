// A table without a key is copied from one snapshot, and then needs exactly the transactions that it did not see.
import type { Socket } from 'node:net';
import mysql from 'mysql2/promise';
import type { SourceTransaction } from '../../../../model/changes/change.ts';
import type { TableDefinition } from '../../../../model/definition/definition.ts';
import { shapeOf } from '../../../../model/values/hints.ts';
import type { PageTaker } from '../../../../ports/source.ts';
import type { DriverError } from '../../../sql/faults.ts';
import { givingWay } from '../../../sql/giving-way.ts';
import { copiedColumns, missingSourceTable } from '../../../sql/paging.ts';
import { describeMysql, type MysqlTable } from '../../catalog.ts';
import { connectionOptions, execute, type MysqlClient, type MysqlPool } from '../../pool.ts';
import { readExpression } from '../../values.ts';
import { rowPages } from '../row-pages.ts';
import { readToken, tokenOf } from './place.ts';
import { liesBefore } from './point.ts';
import { describeServer, endOfCommitted } from './server.ts';

/** The application's writes queue behind a lock that waits, so it gives up soon and is tried again later. */
const LOCK_WAIT_SECONDS = 1;
/** The server lets go of the lock after this long, if Rowkeeper has fallen silent. */
const LOCK_HOLD_SECONDS = 5;
const [LOCK_TIMED_OUT, TABLE_IS_NEWER] = [1205, 1412];

/** Over a connection of its own: snapshots that each waited for a second one from the pool could hold them all. */
async function whileLocked<T>(pool: MysqlPool, table: MysqlTable, work: () => Promise<T>): Promise<T> {
  const locker = await mysql.createConnection(connectionOptions(await pool.address()));
  try {
    await locker.query(`set session lock_wait_timeout = ${LOCK_WAIT_SECONDS}, wait_timeout = ${LOCK_HOLD_SECONDS}`);
    await locker.query(`lock tables ${table.sql} read`);
    const result = await work();
    // Fails if the lock was let go meanwhile.
    await locker.query('unlock tables');
    return result;
  } finally {
    locker.destroy();
  }
}

/** Answers where in the log the snapshot stands, as far as this table goes. */
async function beginSnapshot(pool: MysqlPool, client: MysqlClient, table: MysqlTable): Promise<string> {
  const server = await describeServer(client);
  async function begin(): Promise<string> {
    await execute(client, 'set transaction isolation level repeatable read');
    await execute(client, 'start transaction with consistent snapshot, read only');
    return tokenOf(await endOfCommitted(client, server));
  }
  // MySQL does not tell a snapshot's place. While the table is locked, no transaction that writes it is under way.
  return server.isMariadb ? begin() : whileLocked(pool, table, begin);
}

/** Other sessions are hidden from most users, but a read queues behind one that waits to alter the table. */
const isAwaited = (pool: MysqlPool, { sql }: MysqlTable) =>
  pool
    .select(`/*M! set statement lock_wait_timeout = ${LOCK_WAIT_SECONDS} for */
      select /*+ set_var(lock_wait_timeout = ${LOCK_WAIT_SECONDS}) */ 1 from ${sql} limit 0`)
    .then(
      () => false,
      ({ errno }: DriverError) => errno === LOCK_TIMED_OUT,
    );

export function readSnapshot(pool: MysqlPool, table: TableDefinition, onPage: PageTaker): Promise<string | undefined> {
  return pool
    .using(async (client) => {
      const described = (await describeMysql(client, [table.source])).get(table.source);
      if (!described) throw missingSourceTable(table.source);
      const columns = copiedColumns(described.columns, table);
      const shape = shapeOf(columns);
      const mark = await beginSnapshot(pool, client, described);
      const holder = {
        isInTheWay: () => isAwaited(pool, described),
        cut: () => (client.connection as unknown as { stream: Socket }).stream.destroy(),
      };
      await givingWay(holder, async () => {
        for await (const { rows } of rowPages(client, `select ${columns.map(readExpression)} from ${described.sql}`))
          if (rows.count > 0) await onPage(shape, rows.values());
        await execute(client, 'commit');
      });
      return mark;
    })
    .catch((error: DriverError) => {
      if (error.errno === LOCK_TIMED_OUT || error.errno === TABLE_IS_NEWER) return undefined;
      throw error;
    });
}

export const snapshotSaw = (mark: string, { id }: SourceTransaction) => liesBefore(id, readToken(mark));
