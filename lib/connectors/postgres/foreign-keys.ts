// The foreign keys and triggers of tables, those that are declared on their partitions included.

import { groupBy, sum } from '../../general/collections.ts';
import type { ForeignKey, KeyAction, Trigger } from '../../model/schema/foreign-keys.ts';
import type { Queryable } from './pool.ts';
import { quote, select } from './pool.ts';

export interface PostgresForeignKey extends ForeignKey {
  childSql: string;
}

const ACTIONS: Record<string, KeyAction> = { c: 'cascade', n: 'set-null', d: 'set-default' };

/** Each asked table with itself and its partitions. */
const trees = (legacy: boolean) => `
  select root, root as part from unnest($1::oid[]) root
  ${legacy ? '' : 'union select root, relid::oid from unnest($1::oid[]) root, pg_partition_tree(root)'}`;

const columnNames = (table: string, numbers: string) => `array_to_json(array(
  select a.attname from generate_series(1, 32) i, pg_attribute a
  where a.attrelid = ${table} and a.attnum = ${numbers}[i] order by i))`;

/** The asked table where the relation is in its tree, else the relation's own root. */
const owner = (relation: string, legacy: boolean) => `
  case when (tree.root, ${relation}) in (select * from tree) then tree.root
    else ${legacy ? relation : `coalesce(pg_partition_root(${relation})::oid, ${relation})`} end`;

const leaves = (relation: string, legacy: boolean) =>
  legacy ? '1' : `greatest(1, (select count(*) from pg_partition_tree(${relation}) where isleaf))`;

const foreignKeysQuery = (legacy: boolean) => `
  with tree as (${trees(legacy)}),
  own as (
    select distinct tree.root, k.oid, ${owner('k.conrelid', legacy)} as child, ${owner('k.confrelid', legacy)} as parent
    from tree join pg_constraint k on tree.part in (k.conrelid, k.confrelid)
    where k.contype = 'f' ${
      // A copy that a partition inherits counts only where that partition was asked for by itself.
      legacy ? '' : 'and (k.conparentid = 0 or tree.root in (k.conrelid, k.confrelid))'
    })
  select own.root, k.conname, cn.nspname, c.relname, pn.nspname || '.' || p.relname,
    ${columnNames('k.conrelid', 'k.conkey')}, ${columnNames('k.confrelid', 'k.confkey')},
    k.confdeltype, k.confupdtype, k.condeferrable, k.convalidated and k.confrelid = own.parent,
    ${leaves('k.conrelid', legacy)}, ${leaves('own.child', legacy)}, k.conrelid
  from own join pg_constraint k on k.oid = own.oid
    join pg_class c on c.oid = own.child join pg_namespace cn on cn.oid = c.relnamespace
    join pg_class p on p.oid = own.parent join pg_namespace pn on pn.oid = p.relnamespace
  order by k.conname`;

const triggersQuery = (legacy: boolean) => `
  select distinct root, tgname, tgenabled = 'A' from (${trees(legacy)}) tree join pg_trigger on tgrelid = part
  where not tgisinternal and tgenabled in ('O', 'A') order by 2`;

/** The rows are one key, as it is declared on each partition. */
function foreignKeyOf(rows: string[][]): PostgresForeignKey {
  const [, name = '', schema = '', table = '', parent = '', columns = '', parentColumns = '', ...rest] =
    rows[0] as string[];
  const [onDelete = '', onUpdate = '', deferrable, isWhole, , allLeaves] = rest;
  const leavesByRelation = new Map(rows.map((row) => [row[13], Number(row[11])]));
  return {
    name,
    child: `${schema}.${table}`,
    childSql: `${quote(schema)}.${quote(table)}`,
    columns: JSON.parse(columns),
    parent,
    parentColumns: JSON.parse(parentColumns),
    onDelete: ACTIONS[onDelete] ?? 'refuse',
    onUpdate: ACTIONS[onUpdate] ?? 'refuse',
    deferrable: deferrable === 't',
    isPartial: isWhole !== 't' || sum([...leavesByRelation.values()]) < Number(allLeaves),
  };
}

/** Answers them by a table's oid. Foreign keys are those from the table and those to it. */
export async function describeRelations(db: Queryable, oids: string[], legacy: boolean) {
  const byTable = async (sql: string) =>
    groupBy(oids.length > 0 ? ((await select(db, sql, [oids])) as string[][]) : [], ([oid]) => oid);
  const [keys, triggers] = [await byTable(foreignKeysQuery(legacy)), await byTable(triggersQuery(legacy))];
  return (oid: string) => ({
    foreignKeys: [...groupBy(keys.get(oid) ?? [], (row) => JSON.stringify(row.slice(2, 10))).values()].map(
      foreignKeyOf,
    ),
    triggers: (triggers.get(oid) ?? []).map(
      ([, name = '', always]): Trigger => ({ name, firesAlways: always === 't' }),
    ),
  });
}
