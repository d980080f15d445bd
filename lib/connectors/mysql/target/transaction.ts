import { TargetFailure } from '../../../model/failures.ts';
import type { Value } from '../../../model/values/image.ts';
import type { Rejection } from '../../../model/values/rejection.ts';
import type { Fence, TargetTable, TargetTransaction, Write } from '../../../ports/target.ts';
import { keysHaveChanged } from '../../../ports/target.ts';
import { asTargetFailure, type DriverError, failingAs } from '../../sql/faults.ts';
import { locksOf } from '../../sql/fence.ts';
import { encodeWrites } from '../../sql/writes.ts';
import { haveNewKeys } from '../foreign-keys.ts';
import type { MysqlClient } from '../pool.ts';
import { execute, type MysqlPool, quote } from '../pool.ts';
import { literalEncoder, literalOrNull } from '../values.ts';
import { applyWrites } from './apply.ts';
import type { TableContext } from './context.ts';
import { keepingStamps } from './context.ts';
import { emptyTables } from './empty.ts';
import { findOrphans, findRows, findSpellings } from './find.ts';
import { assertRowsFault, rejectionFor } from './rejections.ts';
import { removeEqual } from './remove-equal.ts';
import { Search } from './search.ts';
import { contextOf } from './table.ts';

async function moveRow(
  client: MysqlClient,
  context: TableContext,
  from: Value[],
  write: Write,
): Promise<Rejection | undefined> {
  const rejections = new Map<number, Rejection>();
  const [encoded] = encodeWrites([write], (name) => literalEncoder(context.column(name)), rejections);
  if (!encoded) return rejections.get(0);
  const refusal = context.sourceKeys.refusalOf(write);
  if (refusal) return refusal;
  const assignments = encoded.columns.map((name, at) => `${quote(name)} = ${encoded.values[at] ?? 'null'}`);
  assignments.push(...keepingStamps(context, encoded.columns));
  const search = new Search(
    context,
    context.key.map(({ name }) => name),
  );
  const matches = search.matches(context.key.map((column, at) => literalOrNull(column, from[at])));
  return execute(client, `update ${search.table} set ${assignments} where ${matches}`).then(
    () => undefined,
    (error) => assertRowsFault(client, error).then(() => rejectionFor(context.table, error)),
  );
}

const WRONG_VALUE = 1231;

const lockNames = (fence: Fence | undefined) => locksOf(fence).map((lock) => `'rowkeeper ${lock}'`);

/** One statement, so one round trip. A lock that is not had gives NULL, which the setting refuses. */
async function open(client: MysqlClient, asReplica: boolean, fence: Fence | undefined): Promise<void> {
  const locks = lockNames(fence).map((name) => `get_lock(${name}, @@lock_wait_timeout)`);
  const isLocked = ['true', ...locks].join(' and ');
  await execute(client, `set autocommit = if(${isLocked}, 0, null), foreign_key_checks = ${Number(!asReplica)}`).catch(
    (error: DriverError) => {
      if (error.errno !== WRONG_VALUE) throw error;
      throw new TargetFailure('transient', 'Target: an earlier transaction of this table has not ended yet');
    },
  );
}

export async function begin(pool: MysqlPool, asReplica: boolean, fence: Fence | undefined): Promise<TargetTransaction> {
  const client = await pool.connect();
  const used = new Set<TargetTable>();
  function live(table: TargetTable) {
    used.add(table);
    return contextOf(table, asReplica);
  }
  let [isOpen, attempts] = [true, 0];
  const noting = (error: unknown) => {
    // This also rolls back. The server may be a former primary, so the connection is not used again.
    if (isOpen) client.destroy();
    isOpen = false;
    return asTargetFailure(error);
  };

  async function end(statement: string): Promise<void> {
    if (!isOpen) return;
    await execute(client, statement);
    isOpen = false;
    // By name, since MariaDB has release_all_locks only from 10.5.2.
    const releases = lockNames(fence).map((name) => `, @released = release_lock(${name})`);
    // These are the session's, so the connection goes back to the pool only without them. Nothing need wait for that.
    execute(client, `set autocommit = 1, foreign_key_checks = 1${releases.join('')}`).then(
      () => client.release(),
      () => client.destroy(),
    );
  }

  await open(client, asReplica, fence).catch((error) => Promise.reject(noting(error)));
  return failingAs(noting, {
    find: (table, lookup) => findRows(client, live(table), lookup),
    findOrphans: (child, parent, search) => findOrphans(client, live(child), live(parent), search),
    findSpellings: (table, column, texts) => findSpellings(client, live(table), column, texts),
    // MySQL defers no constraint.
    findClashes: async () => new Map(),
    apply: (table, writes, _phase, { way } = {}) => applyWrites(client, live(table), writes, way === 'at-once'),
    removeEqual: (table, lookup) => removeEqual(client, live(table), lookup),
    move: (table, from, write) => moveRow(client, live(table), from, write),
    empty: (tables) => emptyTables(client, tables.map(live), asReplica),
    async attempt(_checks, work) {
      const savepoint = `attempt_${++attempts}`;
      await execute(client, `savepoint ${savepoint}`);
      const isKept = await work();
      await execute(client, `${isKept ? 'release' : 'rollback to'} savepoint ${savepoint}`);
      return isKept;
    },
    id: async () => undefined,
    async commit() {
      const tables = asReplica && isOpen ? [...used].map((one) => contextOf(one).table) : [];
      if (await haveNewKeys(client, tables)) throw keysHaveChanged();
      await end('commit');
    },
    rollback: () => end('rollback').catch((error) => void noting(error)),
  } satisfies TargetTransaction);
}
