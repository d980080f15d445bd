import { setTimeout as sleep } from 'node:timers/promises';
import type { PoolClient } from 'pg';
import { TargetFailure } from '../../../model/failures.ts';
import { areSameBytes } from '../../../model/values/column.ts';
import type { Fence, TargetTable, TargetTransaction } from '../../../ports/target.ts';
import { keysHaveChanged } from '../../../ports/target.ts';
import type { DriverError } from '../../sql/faults.ts';
import { asTargetFailure, failingAs } from '../../sql/faults.ts';
import { locksOf } from '../../sql/fence.ts';
import { readsSameText } from '../encode.ts';
import { isRowsFault } from '../errors.ts';
import { keysVersionOf } from '../foreign-keys.ts';
import { type PostgresPool, quote, SETTINGS, select } from '../pool.ts';
import type { WriteMode } from './apply.ts';
import { BatchWriter } from './apply.ts';
import { writeBulk } from './bulk.ts';
import { findClashes } from './clashes.ts';
import { tryCopy } from './copy.ts';
import { emptyTables } from './empty.ts';
import { findOrphans, findRows, findSpellings, probeRows } from './find.ts';
import { moveRow } from './move.ts';
import { BY_INDEX, readingWhole } from './plans.ts';
import { removeEqual } from './remove-equal.ts';
import { AS_REPLICA, isDenied, lackOfReplicaRole } from './rights.ts';
import { contextOf } from './table.ts';
import { isKeyGuarded } from './whole.ts';

/** The ways in which a transaction is written to, once it is open. */
function writing(
  client: PoolClient,
  pool: PostgresPool,
  settings: WriteMode,
  asReplica: boolean,
  used: Set<TargetTable>,
) {
  function live(table: TargetTable) {
    used.add(table);
    return contextOf(table, asReplica);
  }
  let attempts = 0;
  return {
    find: (table, lookup) => findRows(client, live(table), lookup),
    findOrphans: (child, parent, search) =>
      readingWhole(client, () => findOrphans(client, live(child), live(parent), search)),
    findSpellings: (table, column, texts) => findSpellings(client, live(table), column, texts),
    findClashes: (table, writes) => findClashes(client, live(table), writes),
    apply: (table, writes, phase, { way } = {}) =>
      new BatchWriter(client, live(table), settings).apply(writes, phase, way),
    removeEqual: (table, lookup) => removeEqual(client, live(table), lookup),
    move: (table, from, write, children = []) =>
      moveRow(
        client,
        live(table),
        { from, write },
        children.map(({ table, writes }) => [live(table), writes]),
      ),
    empty: (tables) => emptyTables(client, tables.map(live)),
    async copyNew(table, names, rows, later) {
      const { types, isBinary } = rows;
      const context = live(table);
      // Nothing would judge these, and the rows are not read, so nobody could ask for their clashes.
      if (asReplica && context.table.defersClashes) return false;
      const readsAlike = names.every((name, at) => {
        const [to, from] = [context.column(name).type, types[at]];
        return from !== undefined && (isBinary ? areSameBytes : readsSameText)(to, from);
      });
      if (!pool.takesCopy || !readsAlike || !isKeyGuarded(context) || context.table.hasRules) return false;
      // Whatever went wrong, the exact path finds it again and names it.
      return tryCopy(client, `attempt_${++attempts}`, `${context.table.sql} (${names.map(quote)})`, rows, later);
    },
    writeBulk: (stages) =>
      writeBulk(
        client,
        stages.map((writes) =>
          writes.map((write) => ({ ...write, context: { ...live(write.table), isInBulk: true } })),
        ),
      ),
    probe: (probes) =>
      probeRows(
        client,
        probes.map((probe) => ({ ...probe, context: live(probe.table) })),
      ),
    async attempt(checks, work) {
      const savepoint = `attempt_${++attempts}`;
      const [loosen, tighten] =
        checks === 'deferred' ? [['set constraints all deferred'], ['set constraints all immediate']] : [[], []];
      await client.query([`savepoint ${savepoint}`, ...loosen].join(';'));
      const keep = () =>
        client.query([...tighten, `release ${savepoint}`].join(';')).then(
          () => true,
          (error) => (isRowsFault(error) ? false : Promise.reject(error)),
        );
      if ((await work()) && (await keep())) return true;
      await client.query(`rollback to ${savepoint}; release ${savepoint}`);
      return false;
    },
  } satisfies Partial<TargetTransaction>;
}

const DIVISION_BY_ZERO = '22012';

/** Goes with the COMMIT, and fails if a key has come since a table was described. The writes' locks keep later ones out. */
function demandSameKeys(tables: Set<TargetTable>): string[] {
  const known = [...tables]
    .map((one) => contextOf(one).table)
    .map(({ oid, keysVersion }) => `(${oid}::oid, ${keysVersion})`);
  const areSame = `bool_and(${keysVersionOf('known.relation')} = known.version)`;
  return known.length > 0 ? [`select 1 / ${areSame}::int from (values ${known}) known (relation, version)`] : [];
}

/** A change that is counted as written must outlast a crash or a failover, whatever the server's default is. */
const DURABLE = `select set_config('synchronous_commit', 'on', true) where current_setting('synchronous_commit') in ('off', 'local')`;

/**
 * After a crash, the id of a transaction that is not in the flushed log is given out again, and the newcomer's commit would
 * pass for ours. A later transaction that reaches the disk prevents that. A server with one session cannot run it.
 */
async function lastingId(client: PoolClient, aside: PostgresPool): Promise<string> {
  const [[id, kind] = []] = await select(
    client,
    'select txid_current(), (select backend_type from pg_stat_get_activity(pg_backend_pid()))',
  );
  if (kind !== 'standalone backend')
    await aside.using((other) => other.query(`${DURABLE};select pg_logical_emit_message(true, 'rowkeeper', ''::text)`));
  return id as string;
}

export async function begin(
  [pool, aside]: [PostgresPool, PostgresPool],
  settings: WriteMode & { legacy: boolean },
  asReplica: boolean,
  fence: Fence | undefined,
): Promise<TargetTransaction> {
  const client = await pool.connect();
  let [isOpen, isBroken] = [true, false];
  const noting = (error: unknown) => {
    // Its server may be a former primary, so the connection is not used again.
    isBroken = true;
    return asTargetFailure(error);
  };

  async function end(statement: string): Promise<void> {
    if (!isOpen) return;
    isOpen = false;
    try {
      if (!isBroken) await client.query(statement);
      client.release(isBroken);
    } catch (error) {
      client.release(true);
      const { code } = error as DriverError;
      if (asReplica && code === DIVISION_BY_ZERO) throw keysHaveChanged();
      // Its message could quote a row.
      throw isRowsFault(error as DriverError)
        ? new TargetFailure('unavailable', `Target: the commit failed (${code})`)
        : error;
    }
  }

  // Set again, since a pooler may hand out another session.
  const local = [
    ...SETTINGS,
    BY_INDEX,
    ...(settings.legacy ? [] : [`lock_timeout = '${pool.lockWaitSeconds}s'`, 'jit = off']),
  ].map((setting) => `set local ${setting}`);
  const rollback = () => end('rollback').catch(() => {});
  // Under a stricter default, a check of references would not see what was committed since the first statement.
  const opening = ['begin isolation level read committed', ...local, DURABLE, 'set constraints all immediate'];
  const locks = locksOf(fence).map((lock) => `select pg_advisory_xact_lock(${lock})`);
  await client.query([...opening, ...(asReplica ? [AS_REPLICA] : []), ...locks].join(';')).catch(async (error) => {
    await rollback();
    throw asReplica && isDenied(error) ? new TargetFailure('unavailable', await lackOfReplicaRole(pool)) : error;
  });

  const used = new Set<TargetTable>();
  return failingAs(noting, {
    ...writing(client, pool, settings, asReplica, used),
    id: async () => (settings.legacy ? undefined : lastingId(client, aside)),
    commit: () => end([...(asReplica ? demandSameKeys(used) : []), 'commit'].join(';')),
    rollback,
  } satisfies TargetTransaction);
}

const ID_IN_THE_FUTURE = '22023';

export async function hasCommitted(pool: PostgresPool, id: string): Promise<boolean> {
  // After a failover to a replica that never saw the transaction, its id is yet to be given out.
  const [[status] = []] = await select(pool, 'select txid_status($1)', [id]).catch((error: DriverError) =>
    error.code === ID_IN_THE_FUTURE ? [] : Promise.reject(error),
  );
  if (status !== 'in progress') return status === 'committed';
  // Its writer is dead or fenced off, but the server has not noticed. Ending it either way settles the question.
  await select(
    pool,
    `select pg_terminate_backend(pid) from pg_stat_activity
    where usename = current_user and backend_xid::text::bigint = $1::bigint % 4294967296`,
    [id],
  );
  await sleep(100);
  throw new TargetFailure('transient', 'Target: an earlier transaction of this table has not ended yet');
}
