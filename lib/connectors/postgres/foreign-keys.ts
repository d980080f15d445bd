// The foreign keys of tables, those that are declared on their partitions included.

import { groupBy, sum, unique } from '../../general/collections.ts';
import type { ForeignKey, KeyAction } from '../../model/schema/foreign-keys.ts';
import type { Value } from '../../model/values/image.ts';
import { boundsOf, rowsByTable, trees } from './partition-trees.ts';
import type { Queryable } from './pool.ts';
import { quote } from './pool.ts';

/** How a key compares one of its columns with the one that it refers to. Types are as a cast spells them. */
export interface Comparison {
  parentType: string;
  childType: string;
  operator: string;
  /** The operator's own types. */
  left: string;
  right: string;
  /** The parent's, where the child's differs. */
  collation?: string;
  /** An index on the child's column can serve it. */
  suitsIndex: boolean;
}

export interface PostgresForeignKey extends ForeignKey {
  childSql: string;
  /** Parallel to `columns`. */
  comparisons: Comparison[];
  /** Conditions on the rows of each end, where the key joins only some of its partitions. */
  childBounds?: string;
  parentBounds?: string;
}

/** The condition that a child's value refers to a parent's, as PostgreSQL's own check spells it. */
export const refersTo = ({ operator, left, right, collation }: Comparison, child: string, parent: string) =>
  `${parent}::${left} operator(${operator}) ${child}::${right}${collation ? ` collate ${collation}` : ''}`;

/** Changes with any key from or to the table or its partitions, since a key has triggers at both its ends. */
export const keysVersionOf = (oid: string) => `(
  with recursive tree (part) as (select ${oid} union select inhrelid from pg_inherits join tree on inhparent = part)
  select coalesce(sum((select sum(oid::int8) from pg_trigger where tgrelid = part and tgisinternal)), 0) from tree)`;

export const ACTIONS: Record<string, KeyAction> = { c: 'cascade', n: 'set-null', d: 'set-default' };

/** The asked table where the relation is in its tree, else the relation's own root. */
const owner = (relation: string, legacy: boolean) =>
  legacy
    ? relation
    : `case when pg_partition_root(${relation}) is null then ${relation}
        when (tree.root, ${relation}) in (select * from tree) then tree.root else pg_partition_root(${relation})::oid end`;

const leaves = (relation: string, legacy: boolean) =>
  legacy ? '1' : `greatest(1, (select count(*) from pg_partition_tree(${relation}) where isleaf))`;

/** Read from the row as JSON, since older servers lack the field. */
export const newerField = (name: string) => `nullif(to_jsonb(k) -> '${name}', 'null')`;

/** A copy that a partition inherits counts only where the asked table has no part in the original. A valid key is enforced. */
const IS_OWN = `(k.convalidated or coalesce(${newerField('conenforced')}, 'true') = 'true') and (k.conparentid = 0 or not exists (
  select 1 from pg_constraint up, tree whole
  where up.oid = k.conparentid and whole.root = tree.root and whole.part in (up.conrelid, up.confrelid)))`;

export const NULLED_COLUMNS = `(select json_agg(attname order by attnum) from pg_attribute
  where k.confdeltype in ('n', 'd') and attrelid = k.conrelid and ${newerField('confdelsetcols')} @> to_jsonb(attnum))`;

const DEFAULTS = `case when 'd' in (k.confdeltype, k.confupdtype) then array_to_json(array(
  select coalesce(pg_get_expr(d.adbin, d.adrelid), t.typdefault, 'NULL') from generate_series(1, 32) i
    join pg_attribute a on (a.attrelid, a.attnum) = (k.conrelid, k.conkey[i]) join pg_type t on t.oid = a.atttypid
    left join pg_attrdef d on (d.adrelid, d.adnum) = (a.attrelid, a.attnum)
  order by i)) end`;

/** Undefined if one is an expression, whose value only the database can tell. */
function constantsOf(defaults: string[]): Value[] | undefined {
  const values = defaults.map((text) => {
    const [, plain, quoted] = text.match(/^(?:([\d.]+|true|false)|'((?:[^']|'')*)'::[\w ."]+)$/) ?? [];
    return text === 'NULL' ? null : (plain ?? quoted?.replaceAll("''", "'"));
  });
  return values.every((value) => value !== undefined) ? values : undefined;
}

/** An inherited copy can only be dropped with its original. */
const ORIGINAL = `(with recursive up as (
    select k.oid, k.conparentid union all select o.oid, o.conparentid from pg_constraint o, up where o.oid = up.conparentid)
  select oid from up where conparentid = 0)`;

const baseType = (type: string) => `case ${type}.typtype when 'd' then ${type}.typbasetype else ${type}.oid end`;

/** With its size only where that rounds: a cast to a text's size would cut it. */
const storedType = (column: string, type: string) => `format_type(${baseType(type)},
  case when ${type}.typcategory in ('N', 'D') then greatest(${column}.atttypmod, ${type}.typtypmod) else -1 end)`;

const PAIRS = `array_to_json(array(
  select array[ca.attname::text, pa.attname::text, ${storedType('ca', 'ct')}, ${storedType('pa', 'pt')},
    quote_ident(opn.nspname) || '.' || op.oprname, format_type(op.oprleft, -1), format_type(op.oprright, -1),
    (select quote_ident(nspname) || '.' || quote_ident(collname) from pg_collation l join pg_namespace n on n.oid = collnamespace
      where l.oid = pa.attcollation and l.oid <> ca.attcollation),
    (${baseType('ct')} in (op.oprright, ${baseType('pt')})
      or (${baseType('ct')}, op.oprright) = ('varchar'::regtype::oid, 'text'::regtype::oid))::text]
  from generate_subscripts(k.conkey, 1) i, pg_attribute ca, pg_type ct, pg_attribute pa, pg_type pt, pg_operator op, pg_namespace opn
  where (ca.attrelid, ca.attnum, ct.oid) = (k.conrelid, k.conkey[i], ca.atttypid)
    and (pa.attrelid, pa.attnum, pt.oid) = (k.confrelid, k.confkey[i], pa.atttypid)
    and op.oid = k.conpfeqop[i] and opn.oid = op.oprnamespace
  order by i))`;

/** It sorts by a row, which no index serves. For an index's order, the planner would pair each constraint with each key. */
const foreignKeysQuery = (legacy: boolean) => `
  with tree as (${trees(legacy)}),
  own as (
    select distinct tree.root, k.oid, ${legacy ? 'k.oid' : ORIGINAL} as original,
      ${owner('k.conrelid', legacy)} as child, ${owner('k.confrelid', legacy)} as parent
    from (select oid, unnest(array[conrelid, confrelid]) as part from pg_constraint where contype = 'f') ends
      join tree on tree.part = ends.part join pg_constraint k on k.oid = ends.oid
    where ${legacy ? 'true' : IS_OWN})
  select own.root, k.conname, k.conrelid, ${leaves('k.conrelid', legacy)}, ${boundsOf('k.conrelid', 'own.child', legacy)},
    (select 'ALTER TABLE ' || quote_ident(nspname) || '.' || quote_ident(relname) || ' DROP CONSTRAINT ' || quote_ident(conname) || ';'
      from pg_constraint o join pg_class r on r.oid = o.conrelid join pg_namespace n on n.oid = r.relnamespace
      where o.oid = own.original),
    cn.nspname, c.relname, pn.nspname || '.' || p.relname, ${PAIRS}, k.confdeltype, k.confupdtype, k.condeferrable,
    ${legacy ? 'null' : NULLED_COLUMNS}, ${boundsOf('k.confrelid', 'own.parent', legacy)}, ${leaves('own.child', legacy)}, ${DEFAULTS},
    k.confmatchtype
  from own join pg_constraint k on k.oid = own.oid
    join pg_class c on c.oid = own.child join pg_namespace cn on cn.oid = c.relnamespace
    join pg_class p on p.oid = own.parent join pg_namespace pn on pn.oid = p.relnamespace
  order by (k.conname, k.conrelid)`;

/** The fields before this one differ between the partitions that declare one key. */
const FIRST_SHARED = 6;

function comparisonOf(pair: string[]): Comparison {
  const [, , childType = '', parentType = '', operator = '', left = '', right = '', collation, isAlike] = pair;
  const suitsIndex = isAlike === 'true' && !collation;
  return { parentType, childType, operator, left, right, ...(collation && { collation }), suitsIndex };
}

/** The rows are one key, as it is declared on each partition. */
function foreignKeyOf(rows: string[][]): PostgresForeignKey {
  const [first = []] = rows;
  const [schema = '', table = '', parent = '', pairsJson = '', onDelete = '', onUpdate = '', ...rest] =
    first.slice(FIRST_SHARED);
  const [deferrable, nulled, parentBounds, allLeaves, defaults, match] = rest;
  const pairs: string[][] = JSON.parse(pairsJson);
  const leavesByRelation = new Map(rows.map(([, , relation, count]) => [relation, Number(count)]));
  const isOnSome = sum([...leavesByRelation.values()]) < Number(allLeaves);
  return {
    name: first[1] as string,
    child: `${schema}.${table}`,
    childSql: `${quote(schema)}.${quote(table)}`,
    columns: pairs.map(([own]) => own as string),
    parent,
    parentColumns: pairs.map(([, referred]) => referred as string),
    comparisons: pairs.map(comparisonOf),
    onDelete: ACTIONS[onDelete] ?? 'refuse',
    onUpdate: ACTIONS[onUpdate] ?? 'refuse',
    ...(nulled && { nulledColumns: JSON.parse(nulled) }),
    ...(defaults && { defaults: constantsOf(JSON.parse(defaults)) }),
    deferrable: deferrable === 't',
    ...(match === 'f' && { isMatchFull: true }),
    isPartial: isOnSome || Boolean(parentBounds),
    ...(isOnSome && { childBounds: unique(rows.map((row) => `(${row[4] ?? 'true'})`)).join(' or ') }),
    ...(parentBounds && { parentBounds }),
    dropSql: unique(rows.map((row) => row[5])).join(' '),
  };
}

/** Answers, by a table's oid, the keys from it and those to it. */
export async function describeForeignKeys(db: Queryable, oids: string[], legacy: boolean) {
  const rowsOf = await rowsByTable(db, foreignKeysQuery(legacy), oids);
  return (oid: string) =>
    [...groupBy(rowsOf(oid), (row) => JSON.stringify(row.slice(FIRST_SHARED))).values()].map(foreignKeyOf);
}
