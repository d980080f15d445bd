import { type Queryable, select } from '../pool.ts';

const LOCKS = `
  with recursive tree (root, oid) as (
    select root, root from unnest($1::oid[]) root union select root, inhrelid from pg_inherits join tree on inhparent = tree.oid)
  select root, bool_or(mode = 'AccessExclusiveLock') from pg_locks join tree on relation = tree.oid
  where database = (select oid from pg_database where datname = current_database())
    and mode in ('RowExclusiveLock', 'AccessExclusiveLock')
  group by root`;

/** By their oids, the tables that some transaction is writing or altering, or waits to. A read of a `locked` one would wait. */
export async function tablesInUse(db: Queryable, oids: string[]): Promise<Map<string, 'written' | 'locked'>> {
  const rows = await select(db, LOCKS, [oids]);
  return new Map(rows.map(([oid, isLocked]) => [oid as string, isLocked === 't' ? 'locked' : 'written']));
}
