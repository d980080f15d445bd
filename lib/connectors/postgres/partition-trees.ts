// What a partition declares by itself holds for rows of its root too, so the catalogue is read for whole trees.
import { groupBy } from '../../general/collections.ts';
import { type Queryable, select } from './pool.ts';

/** Each asked table, as `root`, with itself and its partitions, as `part`. */
export const trees = (legacy: boolean) => `
  select root, root as part from unnest($1::oid[]) root
  ${legacy ? '' : 'union select root, relid::oid from unnest($1::oid[]) root, pg_partition_tree(root)'}`;

/** The condition that a row of `root` lies in `part`, or null if all do. */
export const boundsOf = (part: string, root: string, legacy: boolean) =>
  legacy ? 'null' : `case when ${part} <> ${root} then pg_get_partition_constraintdef(${part}) end`;

/** A table's rows within such bounds. They are read through the root, since a login may lack rights to a partition. */
export const within = (table: string, bounds: string | undefined) =>
  bounds ? `(select * from ${table} where ${bounds})` : table;

/** Runs a query whose first field is an asked table's oid, and answers its rows by that. */
export async function rowsByTable(db: Queryable, sql: string, oids: string[]) {
  const byOid = groupBy(oids.length > 0 ? ((await select(db, sql, [oids])) as string[][]) : [], ([oid]) => oid);
  return (oid: string) => byOid.get(oid) ?? [];
}
