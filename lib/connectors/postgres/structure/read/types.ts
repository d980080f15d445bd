import type { ObjectName, TypeStructure } from '../../../../model/structure/structure.ts';
import type { Queryable } from '../../pool.ts';
import type { Dependencies } from './dependencies.ts';
import { collationName, isUsersOwn, objects } from './rows.ts';

interface Row extends ObjectName {
  oid: string;
  labels: string[];
  definition?: string;
  declaration?: string;
  collation?: string;
  nullable: boolean;
  default?: string;
  checks: { oid: string; name: string; sql: string; valid: boolean }[];
}

const collating = (oid: string, usual: string) => `coalesce((
  select ' COLLATE ' || quote_ident(nspname) || '.' || quote_ident(collname)
  from pg_collation l join pg_namespace ln on ln.oid = collnamespace where l.oid = ${oid} and l.oid <> ${usual}), '')`;

const COMPOSITE = `'(' || array_to_string(array(
  select quote_ident(attname) || ' ' || format_type(atttypid, atttypmod) || ${collating('attcollation', 'f.typcollation')}
  from pg_attribute join pg_type f on f.oid = atttypid
  where attrelid = t.typrelid and attnum > 0 and not attisdropped order by attnum), ', ') || ')'`;

/** A function of the user's own is not carried, and the one for differences only makes an index faster. */
const RANGE = `(
  select 'RANGE (SUBTYPE = ' || format_type(rngsubtype, null)
    || replace(${collating('rngcollation', 'f.typcollation')}, ' COLLATE ', ', COLLATION = ')
    || case when opcdefault then '' else ', SUBTYPE_OPCLASS = ' || quote_ident(nspname) || '.' || quote_ident(opcname) end
    || coalesce((select ', SUBTYPE_DIFF = ' || quote_ident(proname) from pg_proc p join pg_namespace pn on pn.oid = pronamespace
      where p.oid = rngsubdiff and pn.nspname = 'pg_catalog'), '') || ')'
  from pg_range join pg_type f on f.oid = rngsubtype join pg_opclass o on o.oid = rngsubopc
    join pg_namespace opn on opn.oid = opcnamespace
  where rngtypid = t.oid)`;

const TYPES = `
  select t.oid::text, n.nspname as schema, t.typname as name,
    array(select enumlabel::text from pg_enum where enumtypid = t.oid order by enumsortorder) as labels,
    case t.typtype when 'c' then ${COMPOSITE} when 'r' then ${RANGE} end as definition,
    format_type(base.oid, t.typtypmod) as declaration, not t.typnotnull as nullable, pg_get_expr(t.typdefaultbin, 0) as default,
    case when t.typcollation <> base.typcollation then ${collationName('t.typcollation')} end as collation,
    array(select row_to_json(own) from (
      select k.oid::text, conname as name, pg_get_expr(conbin, 0) as sql, convalidated as valid
      from pg_constraint k where contypid = t.oid and contype = 'c' order by conname) own) as checks
  from pg_type t join pg_namespace n on n.oid = t.typnamespace left join pg_type base on base.oid = t.typbasetype
  where t.typtype in ('e', 'd', 'c', 'r') and ${isUsersOwn('pg_type', 't.oid')} order by 2, 3`;

function typeOf(row: Row, { routinesOf }: Dependencies): TypeStructure {
  const { schema, name, labels, definition, declaration, collation, nullable } = row;
  if (definition) return { schema, name, kind: 'other', definition };
  if (!declaration) return { schema, name, kind: 'enum', labels };
  return {
    schema,
    name,
    kind: 'domain',
    declaration,
    nullable,
    ...(collation && { collation }),
    ...(row.default && { default: { sql: row.default, ...routinesOf(`pg_type ${row.oid}`) } }),
    checks: row.checks.map(({ oid, name, sql, valid }) => ({
      name,
      condition: { sql, ...routinesOf(`pg_constraint ${oid}`) },
      ...(!valid && { isUnproven: true }),
    })),
  };
}

/** The field for the locale has had three names, so the row is read as JSON. */
const COLLATIONS = `
  select c.oid::text, n.nspname as schema, c.collname as name, '(' || concat_ws(', ',
    'PROVIDER = ' || case c.collprovider when 'i' then 'icu' when 'b' then 'builtin' else 'libc' end,
    case when c.collprovider = 'c' then 'LC_COLLATE = ' || quote_literal(c.collcollate) || ', LC_CTYPE = ' || quote_literal(c.collctype)
      else 'LOCALE = ' || quote_literal(coalesce(fields ->> 'colllocale', fields ->> 'colliculocale', c.collcollate)) end,
    'RULES = ' || quote_literal(fields ->> 'collicurules'),
    case when not c.collisdeterministic then 'DETERMINISTIC = false' end) || ')' as definition
  from pg_collation c join pg_namespace n on n.oid = c.collnamespace, to_jsonb(c) fields
  where ${isUsersOwn('pg_collation', 'c.oid')} order by 2, 3`;

/** By their names in `Dependencies`, each after those that it needs. */
export async function readTypes(db: Queryable, legacy: boolean, dependencies: Dependencies) {
  const found = new Map<string, TypeStructure>();
  const collations = legacy ? [] : await objects<ObjectName & { oid: string; definition: string }>(db, COLLATIONS);
  for (const { oid, ...collation } of collations)
    found.set(`pg_collation ${oid}`, { ...collation, kind: 'other', isCollation: true });
  for (const row of await objects<Row>(db, TYPES)) found.set(`pg_type ${row.oid}`, typeOf(row, dependencies));
  const order = [...found.keys()].flatMap((key) => [...dependencies.neededBy(key).map(({ needed }) => needed), key]);
  return new Map(order.filter((key) => found.has(key)).map((key) => [key, found.get(key) as TypeStructure]));
}
