import type { ListedTable } from '../../../model/schema/names.ts';
import { type Queryable, select } from '../pool.ts';

/** An extension's own tables, such as PostGIS's spatial_ref_sys, come with the extension. */
const TABLES = `
  select n.nspname, c.relname, pg_table_is_visible(c.oid), greatest(c.reltuples, 0)::bigint,
    (select rn.nspname || '.' || r.relname from pg_class r join pg_namespace rn on rn.oid = r.relnamespace
      where c.relispartition and r.oid = pg_partition_root(c.oid))
  from pg_class c join pg_namespace n on n.oid = c.relnamespace
  where c.relkind in ('r', 'p') and n.nspname !~ '^pg_' and n.nspname <> 'information_schema'
    and not exists (select 1 from pg_depend d where d.classid = 'pg_class'::regclass and d.objid = c.oid and d.deptype = 'e')
  order by 1, 2`;

export async function listTables(db: Queryable): Promise<ListedTable[]> {
  return (await select(db, TABLES)).map(([schema, table, visible, rows, root]) => ({
    schema: schema as string,
    table: table as string,
    visible: visible === 't',
    estimatedRows: Number(rows),
    root: root ?? undefined,
  }));
}
