// What a database has besides its tables and types.

import type {
  Dialect,
  ObjectName,
  OtherObject,
  SequenceStructure,
  Structure,
} from '../../../../model/structure/structure.ts';
import type { Queryable } from '../../pool.ts';
import { collationName, isUsersOwn, isUsersSchema, objects, SEQUENCE_OPTIONS } from './rows.ts';

/** The list of versions is slow to make, so a superuser is spared it. Amazon RDS has a role in a superuser's place. */
const INSTALLABLE = `case
  when exists (select 1 from pg_roles where rolname = current_user and rolsuper or rolname = 'rds_superuser' and pg_has_role(oid, 'usage'))
    then array(select name::text from pg_available_extensions)
  when has_database_privilege(current_database(), 'CREATE')
    then array(select distinct name::text from pg_available_extension_versions where trusted or not superuser) end`;

const dialectQuery = (asksInstallable: boolean) => `
  select current_setting('server_version_num')::int / 100 as version, coalesce(current_schema(), 'public') as "defaultSchema",
    array(select nspname::text from pg_namespace n where ${isUsersSchema('n')} or nspname = 'pg_catalog' order by 1) as schemas,
    array(select distinct ${collationName('c.oid')} from pg_collation c
      where c.collencoding in (-1, pg_char_to_encoding(getdatabaseencoding())) order by 1) as collations,
    array(select extname::text from pg_extension union select unnest(${asksInstallable ? INSTALLABLE : 'null::text[]'}) order by 1) as extensions`;

/** Under the login's own search path. */
export async function readDialect(db: Queryable, legacy: boolean, isTarget: boolean): Promise<Dialect> {
  const [row] = await objects<Omit<Dialect, 'engine'>>(db, dialectQuery(isTarget && !legacy));
  return { engine: 'postgres', ...(legacy && { variant: 'gaussdb' }), ...(row as Omit<Dialect, 'engine'>) };
}

const isNotRowkeepers = (relation: string) => `${relation}.relname !~* '^_?rowkeeper_'`;

const LEGACY_SEQUENCES = `(
  select sequence_schema, sequence_name, start_value as seqstart, increment as seqincrement, minimum_value as seqmin,
    maximum_value as seqmax, cycle_option = 'YES' as seqcycle from information_schema.sequences
  ) s on sequence_schema::text = n.nspname::text and sequence_name::text = c.relname::text`;

const sequencesQuery = (legacy: boolean) => `
  select n.nspname as schema, c.relname as name, ${SEQUENCE_OPTIONS}, ${legacy ? '' : 'format_type(s.seqtypid, null) as declaration,'}
    (select array[tn.nspname::text, t.relname::text, a.attname::text] from pg_depend d
      join pg_class t on t.oid = d.refobjid join pg_namespace tn on tn.oid = t.relnamespace
      join pg_attribute a on a.attrelid = t.oid and a.attnum = d.refobjsubid
      where d.classid = 'pg_class'::regclass and d.objid = c.oid and d.refclassid = 'pg_class'::regclass and d.deptype = 'a') as owner
  from pg_class c join pg_namespace n on n.oid = c.relnamespace join ${legacy ? LEGACY_SEQUENCES : 'pg_sequence s on s.seqrelid = c.oid'}
  where c.relkind = 'S' and ${isUsersOwn('pg_class', 'c.oid')} and ${isNotRowkeepers('c')} order by 1, 2`;

const EXTENSIONS = `
  select nspname as schema, extname as name from pg_extension e join pg_namespace n on n.oid = extnamespace order by 2`;

const RELATIONS = 'pg_class c join pg_namespace n on n.oid = c.relnamespace';
const IS_USERS_RELATION = `${isUsersOwn('pg_class', 'c.oid')} and ${isNotRowkeepers('c')}`;

const POLICIES = `union all
  select 'policy', n.nspname, polname, array[n.nspname || '.' || c.relname]
  from ${RELATIONS} join pg_policy on polrelid = c.oid where ${IS_USERS_RELATION}`;

/** A role's grants in one schema are one object, which has the role's name. */
const othersQuery = (legacy: boolean) => `
  select 'view' as kind, n.nspname as schema, c.relname as name, array(
    select distinct tn.nspname || '.' || t.relname
    from pg_rewrite r join pg_depend d on d.classid = 'pg_rewrite'::regclass and d.objid = r.oid and d.refclassid = 'pg_class'::regclass
      join pg_class t on t.oid = d.refobjid join pg_namespace tn on tn.oid = t.relnamespace
    where r.ev_class = c.oid and t.oid <> c.oid order by 1) as tables
  from ${RELATIONS} where c.relkind in ('v', 'm') and ${IS_USERS_RELATION}
  union all
  select distinct 'routine', n.nspname, p.proname, '{}'::text[]
  from pg_proc p join pg_namespace n on n.oid = p.pronamespace where ${isUsersOwn('pg_proc', 'p.oid')}
  union all
  select 'grant', nspname, case grantee when 0 then 'PUBLIC' else pg_get_userbyid(grantee) end, array_agg(distinct nspname || '.' || relname)
  from (
    select n.nspname, c.relname, c.relowner, (aclexplode(granted.acl)).grantee from ${RELATIONS} join (
      select oid, relacl as acl from pg_class where relacl is not null
      union all select attrelid, attacl from pg_attribute where attrelid = any($1::oid[]) and attacl is not null
    ) granted on granted.oid = c.oid where c.relkind in ('r', 'p') and ${IS_USERS_RELATION}
  ) grants where grantee <> relowner group by nspname, grantee
  ${legacy ? '' : POLICIES}
  order by 1, 2, 3`;

/** Grants of single columns are looked for only in the tables with these oids. */
export async function readRest(
  db: Queryable,
  oids: string[],
  legacy: boolean,
): Promise<Pick<Structure, 'sequences' | 'extensions' | 'others'>> {
  const sequences = await objects<SequenceStructure & { owner?: [string, string, string] }>(db, sequencesQuery(legacy));
  return {
    sequences: sequences.map(({ owner, ...sequence }) =>
      owner ? { ...sequence, ownedBy: { table: { schema: owner[0], name: owner[1] }, column: owner[2] } } : sequence,
    ),
    extensions: await objects<ObjectName>(db, EXTENSIONS),
    others: await objects<OtherObject>(db, othersQuery(legacy), oids),
  };
}
