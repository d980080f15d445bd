// What the catalog's queries share.

import { FIRST_USER_OID } from '../../catalog.ts';
import { type Queryable, select } from '../../pool.ts';

/** Rows as objects, without their null fields. */
export async function objects<Row>(db: Queryable, sql: string, ...values: unknown[]): Promise<Row[]> {
  const rows = await select(db, `select row_to_json(found) from (${sql}) found`, values);
  return rows.map(([json]) => {
    const fields = Object.entries(JSON.parse(json as string));
    return Object.fromEntries(fields.filter(([, value]) => value !== null)) as Row;
  });
}

/** Within a transaction. All that is not built in is then printed with its schema, so that any two databases print alike. */
export async function withoutSearchPath<T>(db: Queryable, read: () => Promise<T>): Promise<T> {
  await select(db, "set local search_path = ''");
  const result = await read();
  await select(db, 'set local search_path to default');
  return result;
}

export const isUsersSchema = (namespace: string) =>
  `${namespace}.nspname !~ '^pg_' and (${namespace}.oid >= ${FIRST_USER_OID} or ${namespace}.nspname = 'public')`;

/** Neither built in, nor an extension's, nor a part of something else. Its schema is called `n`. */
export const isUsersOwn = (catalog: string, oid: string) => `${oid} >= ${FIRST_USER_OID} and ${isUsersSchema('n')}
  and not exists (select 1 from pg_depend part where part.classid = '${catalog}'::regclass and part.objid = ${oid}
    and part.objsubid = 0 and part.deptype in ('e', 'i'))`;

/** See `ColumnStructure.collation`. */
export const collationName = (oid: string) => `(
  select case when ln.nspname = 'pg_catalog' then l.collname::text
    else '"' || replace(ln.nspname, '"', '""') || '"."' || replace(l.collname, '"', '""') || '"' end
  from pg_collation l join pg_namespace ln on ln.oid = l.collnamespace where l.oid = ${oid})`;

/** Of a row of `pg_sequence` that is called `s`. */
export const SEQUENCE_OPTIONS = `s.seqstart::text as start, s.seqincrement::text as increment, s.seqmin::text as min,
  s.seqmax::text as max, s.seqcycle as cycles`;
