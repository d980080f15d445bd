import { unique } from '../../../../general/collections.ts';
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

/** By their names in `Dependencies`, each after those that it needs. */
export async function readTypes(db: Queryable, dependencies: Dependencies): Promise<Map<string, TypeStructure>> {
  const rows = new Map((await objects<Row>(db, TYPES)).map((row) => [`pg_type ${row.oid}`, row]));
  const order = unique(
    [...rows.keys()].flatMap((key) => [...dependencies.neededBy(key).map(({ needed }) => needed), key]),
  );
  return new Map(
    order.flatMap((key) => {
      const row = rows.get(key);
      return row ? [[key, typeOf(row, dependencies)]] : [];
    }),
  );
}
