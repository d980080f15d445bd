// Which database a connection leads to, and which of its tables share rows.

import { groupBy, unique } from '../../general/collections.ts';
import type { PostgresTable } from './catalog.ts';
import { type Queryable, select } from './pool.ts';

/** Old servers lack the function that names the cluster, and a query that mentions it fails if it has been revoked. */
const INSTANCE = `
  select extract(epoch from pg_postmaster_start_time()) || ' ' || current_database(), exists (
    select 1 from pg_proc where proname = 'pg_control_system' and has_function_privilege(oid, 'execute')),
    pg_is_in_recovery(), exists (select 1 from pg_class where relname = 'pg_subscription_rel')`;

/** A subscriber knows its publisher by the slot that it reads. */
const SLOTS = `select 'slot ' || slot_name from pg_replication_slots where database = current_database()`;
const SUBSCRIBED = `
  select nspname || '.' || relname, 'slot ' || subslotname from pg_subscription_rel join pg_subscription s on s.oid = srsubid
    join pg_class c on c.oid = srrelid join pg_namespace n on n.oid = relnamespace
  where subenabled`;

const DATABASE = `select system_identifier || ' ' || current_database() from pg_catalog.pg_control_system()`;

/** Down to all that a table or view holds, then up to all that hold one of those. Two partitions of one table never meet. */
const OVERLAPS = `
  with recursive holds (whole, part) as (
    select inhparent, inhrelid from pg_inherits
    union all
    select v.oid, d.refobjid from pg_class v join pg_rewrite r on r.ev_class = v.oid
      join pg_depend d on d.classid = 'pg_rewrite'::regclass and d.objid = r.oid and d.refclassid = 'pg_class'::regclass
    where v.relkind = 'v' and v.oid >= 16384 and d.refobjid <> v.oid
  ), below (asked, found) as (
    select oid, oid from pg_class where oid = any($1::oid[])
    union select asked, part from below join holds on whole = found
  ), above (asked, found) as (
    select asked, found from below
    union select asked, whole from above join holds on part = found
  )
  select asked, n.nspname || '.' || c.relname
  from above join pg_class c on c.oid = found join pg_namespace n on n.oid = c.relnamespace`;

/** Apart from `describePostgres`, which a writer calls for every batch. */
export async function withLocations<Table extends PostgresTable>(
  db: Queryable,
  tables: Map<string, Table>,
): Promise<Map<string, Table>> {
  if (tables.size === 0) return tables;
  const [[instance, mayNameCluster, isStandby, hasSubscriptions]] = (await select(db, INSTANCE)) as [
    [string, ...string[]],
  ];
  const database = mayNameCluster === 't' ? ((await select(db, DATABASE))[0]?.[0] ?? undefined) : undefined;
  const oids = unique([...tables.values()].map(({ oid }) => oid));
  const rows = groupBy((await select(db, OVERLAPS, [oids])) as [string, string][], ([oid]) => oid);
  const ofLogical = async (sql: string) =>
    hasSubscriptions === 't' ? ((await select(db, sql)) as [string, string][]) : [];
  const cluster = database ? [database] : [];
  const aliases = [...cluster, ...(await ofLogical(SLOTS)).flat()];
  const subscribed = groupBy(await ofLogical(SUBSCRIBED), ([name]) => name);
  return new Map(
    [...tables].map(([asked, table]) => {
      const overlaps = rows.get(table.oid)?.map(([, name]) => name) ?? [table.name];
      const slots = overlaps.flatMap((name) => subscribed.get(name) ?? []).map(([, slot]) => slot);
      const upstreams = [...(isStandby === 't' ? cluster : []), ...slots];
      return [asked, { ...table, location: { instance, database, overlaps, aliases, upstreams } }];
    }),
  );
}
