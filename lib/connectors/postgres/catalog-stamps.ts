// Tells in one cheap query whether a table's description could have changed. Any change of a catalog row gives it a new xmin.

import type { Queryable } from './pool.ts';
import { select } from './pool.ts';

const versions = (catalog: string, condition: string) => `array(select xmin from ${catalog} where ${condition})::text`;

/** Whatever a description can name besides tables. Temporary tables come and go with the batches, and count for nothing. */
const SHARED = `(select md5(concat(current_setting('search_path'),
  ${versions('pg_namespace', "nspname !~ '^pg_'")},
  ${versions('pg_type', "oid >= 16384 and typnamespace in (select oid from pg_namespace where nspname !~ '^pg_')")},
  ${['pg_enum', 'pg_proc', 'pg_operator', 'pg_collation'].map((catalog) => versions(catalog, 'oid >= 16384'))})))`;

/** The asked tables, and those at the other ends of their foreign keys. A key has triggers at both its ends. */
const STAMPS = `
  select c.oid, array_to_string(array(select tgconstrrelid from pg_trigger where tgrelid = c.oid and tgconstrrelid <> 0), ' '),
    md5(concat(${SHARED}, c.xmin, ${versions('pg_attribute', 'attrelid = c.oid and attnum > 0')},
      ${versions('pg_attrdef', 'adrelid = c.oid')}, ${versions('pg_constraint', 'conrelid = c.oid')},
      ${versions('pg_trigger', 'tgrelid = c.oid')},
      array(select (xmin, indisvalid, (select xmin from pg_class where oid = indexrelid)) from pg_index where indrelid = c.oid)::text))
  from pg_class c
  where c.oid = any($1::oid[] || array(select tgconstrrelid from pg_trigger where tgrelid = any($1::oid[])))
    and c.relkind = 'r' and not c.relispartition`;

/** Answers by a table's oid. A view has none, and neither has a table that partitions bear on, at either end of a key. */
export async function readStamps(db: Queryable, oids: string[]): Promise<(oid: string) => string | undefined> {
  const rows = (await select(db, STAMPS, [oids])) as [string, string, string][];
  const byOid = new Map(rows.map(([oid, joined, stamp]) => [oid, { joined: joined ? joined.split(' ') : [], stamp }]));
  return (oid) => {
    const stamps = [oid, ...new Set(byOid.get(oid)?.joined)].map((one) => byOid.get(one)?.stamp);
    return stamps.includes(undefined) ? undefined : stamps.join();
  };
}
