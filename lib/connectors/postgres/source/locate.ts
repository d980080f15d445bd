// What has become of tables that no longer have their names. Every login sees all of pg_class, whatever its grants.

import type { SoughtTable } from '../../../ports/source.ts';
import { type Queryable, select } from '../pool.ts';

/** Old servers lack the functions that name the cluster, and a query that mentions one fails if it has been revoked. */
const DATABASE = `
  select oid, extract(epoch from pg_postmaster_start_time()), (select count(*) from pg_proc
    where proname in ('pg_control_system', 'pg_control_checkpoint') and has_function_privilege(oid, 'execute'))
  from pg_database where datname = current_database()`;

/** A backup that is restored to an earlier time keeps the cluster's id, and begins another timeline. */
const CLUSTER = `
  select system_identifier || ' ' || timeline_id from pg_catalog.pg_control_system(), pg_catalog.pg_control_checkpoint()`;

const NAMES = `
  select c.oid, nspname || '.' || relname from pg_class c join pg_namespace n on n.oid = relnamespace
  where c.oid = any($1::oid[])`;

/** As `CatalogueEntry.database`. */
export async function databaseMark(db: Queryable): Promise<string> {
  const [[oid, startedAt, functions] = []] = await select(db, DATABASE);
  return `${functions === '2' ? await select(db, CLUSTER) : startedAt} ${oid}`;
}

export async function locateTables(db: Queryable, tables: SoughtTable[]): Promise<Map<string, string | null>> {
  const mark = await databaseMark(db);
  const own = tables.filter(({ identity, database }) => identity && database === mark);
  const names = new Map((await select(db, NAMES, [own.map(({ identity }) => identity)])) as [string, string][]);
  return new Map(own.map(({ id, identity }) => [id, names.get(identity as string) ?? null]));
}
