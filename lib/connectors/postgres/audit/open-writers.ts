import pg from 'pg';
import { groupBy, unique } from '../../../general/collections.ts';
import { findRelations } from '../catalog.ts';
import { type PostgresPool, select } from '../pool.ts';

/**
 * A write keeps its table's lock until its transaction ends, and gives that an id. TRUNCATE and ALTER TABLE take the
 * strongest lock; so does autovacuum, which runs as no user, when it shortens a table. Any login sees all of this.
 */
const WRITERS = `
  with recursive tree (root, oid) as (
    select oid, oid from unnest($1::oid[]) as asked (oid)
    union select root, inhrelid from pg_inherits join tree on inhparent = tree.oid),
  locks as materialized (select * from pg_locks where granted)
  select distinct held.pid, prepared.gid, tree.root
  from locks held join tree on tree.oid = held.relation
    join locks id on id.virtualtransaction = held.virtualtransaction and id.pid is not distinct from held.pid
      and id.locktype = 'transactionid' and id.mode = 'ExclusiveLock'
    left join pg_prepared_xacts prepared on prepared.transaction = id.transactionid
  where held.locktype = 'relation' and held.mode in ('RowExclusiveLock', 'AccessExclusiveLock')
    and held.database = (select oid from pg_database where datname = current_database())
    and not exists (select 1 from pg_stat_activity a where a.pid = held.pid and a.usesysid is null)
    and (held.pid is not null or prepared.gid is not null)
  order by 1, 2, 3`;

function sentence(pid: string | null, gid: string | null, tables: string): string {
  if (pid)
    return `Session ${pid} has written ${tables} in a transaction that is still open. Let it finish, or run: SELECT pg_terminate_backend(${pid});`;
  const name = pg.escapeLiteral(gid ?? '').trim();
  return `The prepared transaction ${name} has written ${tables}. Run: COMMIT PREPARED ${name}; or ROLLBACK PREPARED ${name};`;
}

export async function openWriters(pool: PostgresPool, names: string[], anySchema: boolean): Promise<string[]> {
  if (String(await select(pool, 'select pg_is_in_recovery()')) === 't')
    return ["A standby does not see its primary's open transactions. Give the task the primary's address."];
  // Not their columns: printing a default would wait for an open TRUNCATE.
  const found = await findRelations(pool, names, { anySchema });
  const nameOf = new Map(found.map(({ relation: { oid, schema, table } }) => [oid, `${schema}.${table}`]));
  const rows = await select(pool, WRITERS, [[...nameOf.keys()]]);
  return [...groupBy(rows, ([pid, gid]) => pid ?? `prepared ${gid}`).values()].map((own) => {
    const [pid = null, gid = null] = own[0] ?? [];
    return sentence(pid, gid, unique(own.map(([, , oid]) => nameOf.get(oid ?? ''))).join(', '));
  });
}
