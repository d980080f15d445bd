import { LRUCache } from 'lru-cache';
import { getOrMake, groupBy, unique } from '../../general/collections.ts';
import { columnsOf } from '../../model/expressions/columns.ts';
import type { Relation } from '../../model/schema/names.ts';
import { candidateNames, findRelation, splitName } from '../../model/schema/names.ts';
import type { TableDescription } from '../../model/schema/target-table.ts';
import type { TargetColumn } from '../../model/values/column.ts';
import type { Index } from '../sql/indexes.ts';
import { readStamps } from './catalog-stamps.ts';
import { type Deferrable, describeDeferrables } from './deferrables.ts';
import type { PostgresForeignKey } from './foreign-keys.ts';
import { describeForeignKeys, keysVersionOf } from './foreign-keys.ts';
import { describeIndexes } from './indexes.ts';
import { type PostgresPool, type Queryable, quote, select } from './pool.ts';
import { describeTriggers } from './triggers.ts';
import { postgresType } from './types.ts';

export interface PostgresColumn extends TargetColumn {
  number: number;
  /** The base type without its size: an explicit cast to a size would cut values silently. */
  cast: string;
  /** The base type with its size. */
  sized: string;
  typeName: string;
  /** Takes its default from a sequence. */
  serial: boolean;
  alwaysIdentity: boolean;
  /** Set where the collation calls different texts equal. */
  looseCollation: string | null;
}

export interface PostgresConstraint {
  /** `u` is any unique index but the primary key's. */
  kind: 'p' | 'u' | 'f' | 'c' | 'x';
  name: string;
  columns: string[];
  deferrable: boolean;
  /** A check's condition. A unique index has one only if it is partial or on an expression. */
  expression: string | null;
}

export interface PostgresTable extends TableDescription, Relation {
  oid: string;
  sql: string;
  relationKind: string;
  foreignKeys: PostgresForeignKey[];
  hasRules: boolean;
  hasRowSecurity: boolean;
  columns: PostgresColumn[];
  constraints: PostgresConstraint[];
  deferrables: Deferrable[];
  /** For each table that holds its rows: itself, or its partitions. A view has none. */
  indexes: Index[][];
  /** Locking a row takes the right to update it. */
  mayLock: boolean;
  /** From `keysVersionOf`, read before `foreignKeys`. */
  keysVersion: string;
}

export const FIRST_USER_OID = 16384;

const relationsQuery = (legacy: boolean) => `
  select c.oid, n.nspname, c.relname, pg_table_is_visible(c.oid), c.relkind, c.relhasrules,
    c.relhastriggers or c.relkind = 'p',
    pg_postmaster_start_time() || current_database() || c.oid,
    ${
      legacy
        ? 'null'
        : `(select rn.nspname || '.' || r.relname from pg_class r join pg_namespace rn on rn.oid = r.relnamespace
      where c.relispartition and r.oid = pg_partition_root(c.oid))`
    }, ${legacy ? 'false' : 'c.relrowsecurity'}, has_any_column_privilege(c.oid, 'UPDATE'),
    case when c.relhastriggers or c.relkind = 'p' then ${keysVersionOf('c.oid')} else 0 end
  from pg_class c join pg_namespace n on n.oid = c.relnamespace
  where (lower(c.relname) in (select unnest($1::text[])) or c.relname::text in (select unnest($2::text[])))
    and c.relkind in ('r', 'p', 'v', 'f')`;

/** A column's type is looked for through up to two domains. */
const columnsQuery = (legacy: boolean) => `
  select a.attrelid, a.attnum, a.attname, a.attnotnull, b.typname, b.typtype, b.oid,
    quote_ident(bn.nspname) || '.' || quote_ident(b.typname),
    greatest(a.atttypmod, t.typtypmod, d.typtypmod), format_type(b.oid, greatest(a.atttypmod, t.typtypmod, d.typtypmod)),
    (select pg_get_expr(adbin, adrelid) like 'nextval(%' from pg_attrdef where adrelid = a.attrelid and adnum = a.attnum),
    case when b.typtype = 'e' then array_to_json(array(select enumlabel from pg_enum where enumtypid = b.oid order by enumsortorder)) end,
    ${
      legacy
        ? 'null, null, null'
        : `a.attidentity, a.attgenerated,
    (select oid::regcollation::text from pg_collation where oid = a.attcollation and not collisdeterministic)`
    }, ''::text is null
  from pg_attribute a
    join pg_type t on t.oid = a.atttypid
    join pg_type d on d.oid = case t.typtype when 'd' then t.typbasetype else t.oid end
    join pg_type b on b.oid = case d.typtype when 'd' then d.typbasetype else d.oid end
    join pg_namespace bn on bn.oid = b.typnamespace
  where a.attrelid = any($1::oid[]) and a.attnum > 0 and not a.attisdropped order by a.attnum`;

const CONSTRAINTS = `
  select k.conrelid, k.contype::text, k.conname, array_to_string(k.conkey, ' '), k.condeferrable,
    pg_get_expr(k.conbin, k.conrelid), null, false
  from pg_constraint k where k.conrelid = any($1::oid[]) and k.contype in ('p', 'f', 'c', 'x')
  union all
  select i.indrelid, 'u', c.relname, array_to_string(i.indkey, ' '), not i.indimmediate,
    coalesce(pg_get_expr(i.indpred, i.indrelid), pg_get_expr(i.indexprs, i.indrelid)),
    pg_get_expr(i.indexprs, i.indrelid), pg_get_indexdef(i.indexrelid) like '%) NULLS NOT DISTINCT%'
  from pg_index i join pg_class c on c.oid = i.indexrelid
  where i.indrelid = any($1::oid[]) and i.indisunique and not i.indisprimary`;

function columnOf(row: string[], legacy: boolean): PostgresColumn {
  const [, number, name = '', notNull, typeName = '', typeKind, typeOid, cast = '', modifier, sized = ''] = row;
  const [fromSequence, labels, identity, generated, looseCollation = null, emptyIsNull] = row.slice(10);
  // A type of the user's own cannot be declared in another database.
  const type = postgresType(typeName, Number(modifier), Number(typeOid) < FIRST_USER_OID ? sized : undefined);
  if (legacy && type.native) type.native.isFork = true;
  if (emptyIsNull === 't') type.emptyIsNull = true;
  return {
    name,
    number: Number(number),
    type: typeKind === 'e' ? { kind: 'text' } : { ...type, ...(looseCollation && { collation: looseCollation }) },
    nullable: notNull === 'f',
    computed: Boolean(generated),
    ...(labels && { labels: JSON.parse(labels) }),
    cast,
    sized,
    typeName,
    serial: fromSequence === 't' || Boolean(identity),
    alwaysIdentity: identity === 'a',
    looseCollation,
  };
}

export interface CatalogOptions {
  /** Keeps to what PostgreSQL 9.2 has. */
  legacy?: boolean;
  anySchema?: boolean;
}

/** The relations that the names mean. It waits for no table's lock. */
export async function findRelations(
  db: Queryable,
  names: string[],
  { legacy = false, anySchema = false }: CatalogOptions,
) {
  const rowsOf = async (sql: string, ...values: unknown[]) => (await select(db, sql, values)) as string[][];
  const exact = names.flatMap((name) => [name, splitName(name).table]);
  const relations = (await rowsOf(relationsQuery(legacy), candidateNames(names), exact)).map(
    ([
      oid = '',
      schema = '',
      table = '',
      visible,
      relationKind = '',
      rules,
      triggers,
      identity,
      root,
      rowSecurity,
      mayLock,
      keysVersion = '0',
    ]) => ({
      keysVersion,
      mayLock: mayLock === 't',
      hasRowSecurity: rowSecurity === 't',
      root: root ?? undefined,
      identity,
      oid,
      schema,
      table,
      visible: visible === 't',
      relationKind,
      hasRules: rules === 't',
      // Foreign keys, at both their ends, and deferrable constraints are triggers to PostgreSQL.
      mayHaveRelations: triggers === 't',
    }),
  );
  const byName = groupBy(relations, ({ table }) => table.toLowerCase());
  return names.flatMap((name) => {
    const alike = unique(candidateNames([name])).flatMap((candidate) => byName.get(candidate) ?? []);
    const relation = findRelation(alike, name, anySchema);
    return relation ? [{ name, relation }] : [];
  });
}

type Found = Awaited<ReturnType<typeof findRelations>>;

async function withColumns(db: Queryable, found: Found, legacy: boolean) {
  const oids = found.map(({ relation }) => relation.oid);
  const columnRows = groupBy((await select(db, columnsQuery(legacy), [oids])) as string[][], ([oid]) => oid);
  return found.map((one) => ({
    ...one,
    columns: (columnRows.get(one.relation.oid) ?? []).map((row) => columnOf(row, legacy)),
  }));
}

/** The relations that the names mean, each with its columns. */
export const findTables = async (db: Queryable, names: string[], { legacy = false, anySchema }: CatalogOptions) =>
  withColumns(db, await findRelations(db, names, { legacy, anySchema }), legacy);

async function describeFound(db: Queryable, relations: Found, legacy: boolean): Promise<Map<string, PostgresTable>> {
  if (relations.length === 0) return new Map();
  const found = await withColumns(db, relations, legacy);
  const oids = found.map(({ relation }) => relation.oid);
  const constraintRows = groupBy((await select(db, CONSTRAINTS, [oids])) as string[][], ([oid]) => oid);

  const related = unique(found.filter(({ relation }) => relation.mayHaveRelations).map(({ relation }) => relation.oid));
  const foreignKeysOf = await describeForeignKeys(db, related, legacy);
  const triggersOf = await describeTriggers(db, related, legacy);
  const deferrablesOf = await describeDeferrables(db, related, legacy);
  const indexesOf = await describeIndexes(db, unique(oids), legacy);
  return new Map(
    found.map(({ name, relation, columns }) => {
      const named = (number: string) => columns.find((column) => column.number === Number(number))?.name ?? [];
      const constraints = (constraintRows.get(relation.oid) ?? []).map(
        ([, kind, name = '', numbers, deferrable, expression = null]) => ({
          expression,
          kind: kind as PostgresConstraint['kind'],
          name,
          columns: (numbers ?? '').split(' ').flatMap(named),
          deferrable: deferrable === 't',
        }),
      );
      const uniques = (constraintRows.get(relation.oid) ?? [])
        .filter(([, kind]) => kind === 'u')
        .map(([, , name = '', numbers = '', , anyExpression, expressions, countsNulls]) => ({
          name,
          columns: [...numbers.split(' ').flatMap(named), ...columnsOf(expressions ?? '', 'postgres')],
          countsNulls: countsNulls === 't',
          isPlain: !anyExpression,
        }));
      const [foreignKeys, deferrables] = [foreignKeysOf(relation.oid), deferrablesOf(relation.oid)];
      const table: PostgresTable = {
        ...relation,
        name: `${relation.schema}.${relation.table}`,
        sql: `${quote(relation.schema)}.${quote(relation.table)}`,
        columns,
        constraints,
        uniques,
        primaryKey: constraints.find(({ kind }) => kind === 'p')?.columns ?? [],
        foreignKeys,
        deferrables,
        triggers: triggersOf(relation.oid),
        indexes: indexesOf(relation.oid),
        defersClashes: deferrables.length > 0,
        canDefer: deferrables.length > 0 || foreignKeys.some(({ deferrable }) => deferrable),
      };
      return [name, table];
    }),
  );
}

const MOST_KEPT = 5000;
/** The server spells expressions from caches of its own, which learn of a commit a moment after a stamp can show it. */
const KEPT_MS = 30_000;

const kept = new WeakMap<PostgresPool, LRUCache<string, { stamp: string; table: PostgresTable }>>();

/**
 * A few queries for any number of tables. With the `pool` that `db` is from, it takes two where the catalog has not
 * changed, and answers the same objects as before.
 */
export async function describePostgres(
  db: Queryable,
  names: string[],
  { legacy = false, anySchema, pool }: CatalogOptions & { pool?: PostgresPool } = {},
): Promise<Map<string, PostgresTable>> {
  const found = await findRelations(db, names, { legacy, anySchema });
  if (!pool || legacy || found.length === 0) return describeFound(db, found, legacy);
  const known = getOrMake(kept, pool, () => new LRUCache({ max: MOST_KEPT, ttl: KEPT_MS }));
  // Read first. Otherwise a table that is altered meanwhile would keep its old description under the new stamp.
  const stampOf = await readStamps(db, unique(found.map(({ relation }) => relation.oid)));
  const looked = found.map((one) => {
    const [own, last] = [stampOf(one.relation.oid), known.get(one.relation.oid)];
    const stamp = own && `${own} ${JSON.stringify(one.relation)}`;
    return { ...one, stamp, table: last?.stamp === stamp ? last?.table : undefined };
  });
  const changed = looked.filter(({ table }) => !table);
  const fresh = await describeFound(db, changed, legacy);
  for (const { name, relation, stamp } of changed)
    if (stamp) known.set(relation.oid, { stamp, table: fresh.get(name) as PostgresTable });
  return new Map(looked.map(({ name, table }) => [name, table ?? (fresh.get(name) as PostgresTable)]));
}
