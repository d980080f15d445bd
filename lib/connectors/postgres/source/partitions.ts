// The log says nothing when a partition is attached, detached, truncated or dropped.

import { groupBy } from '../../../general/collections.ts';
import type { Partition } from '../../../model/schema/catalogue.ts';
import { type PostgresPool, type Queryable, select } from '../pool.ts';
import { probe } from './probe.ts';

/** pg_partition_tree would wait for any table that is being altered. */
const LEAVES = `
  with recursive tree (root, oid, attachments) as (
    select root, root, '' from unnest($1::oid[]) root
    union all
    select root, inhrelid, attachments || ':' || i.xmin from tree join pg_inherits i on inhparent = tree.oid)
  select root, c.oid || attachments, c.oid::regclass, c.relfilenode, c.xmin
  from tree join pg_class c using (oid) where c.relispartition and c.relkind <> 'p' and c.oid <> root order by c.oid`;

/** By the oid of their partitioned table. An id is the partition's oid and the transactions that attached it, top down. */
export async function partitionsOf(db: Queryable, oids: string[]): Promise<Map<string, Partition[]>> {
  const rows = groupBy((await select(db, LEAVES, [oids])) as string[][], ([root = '']) => root);
  return new Map(
    [...rows].map(([root, own]) => [
      root,
      own.map(([, id = '', name = '', storage, storedBy]) => ({
        identity: oidOf({ id }),
        id,
        name,
        storage,
        storedBy,
      })),
    ]),
  );
}

export const oidOf = ({ id }: Pick<Partition, 'id'>) => id.split(':')[0] as string;

/** Also by a transaction that is still open. A vacuum can give the space back, but leaves the count. */
export async function hasHeldRows(pool: PostgresPool, partition: Partition): Promise<boolean> {
  const oid = oidOf(partition);
  return (await probe(pool, `select pg_relation_size(${oid}) + pg_stat_get_tuples_inserted(${oid}) > 0`)) !== 'no';
}

/** Of a partition that was made in its place, the log lacks only rows that the same transaction gave it first. */
export async function broughtRows(pool: PostgresPool, { id, name }: Partition): Promise<boolean> {
  const [oid, ...attachments] = id.split(':');
  const own = `'${attachments.at(-1)}'::xid`;
  const wasMadeInPlace = [
    `(select xmin = ${own} from pg_type where typrelid = ${oid})`,
    // One that was filled while unlogged got new storage when it was made logged.
    `(select relfilenode = oid from pg_class where oid = ${oid})`,
    ...attachments.map((xid) => `age('${xid}'::xid) >= age(${own})`),
  ].join(' and ');
  return (
    (await probe(pool, `select exists (select 1 from ${name} where xmin = ${own} or not (${wasMadeInPlace}))`)) !== 'no'
  );
}

/** Every transaction before this one has ended. */
export async function oldestRunning(db: Queryable): Promise<string> {
  const [[xid] = []] = await select(db, 'select txid_snapshot_xmin(txid_current_snapshot()) % 4294967296');
  return xid as string;
}

/** VACUUM FULL and CLUSTER keep each row's transaction, so a row from before the last look shows that nothing truncated it. */
export async function keptRows(pool: PostgresPool, partition: Partition, mark: string): Promise<boolean> {
  const [oid, { name }] = [oidOf(partition), partition];
  // From 14 on, a truncate leaves the count of rows unknown.
  const wasNeverUsed = `select reltuples = 0 and pg_stat_get_tuples_inserted(oid) = 0
    and current_setting('server_version_num')::int >= 140000 from pg_class where oid = ${oid}`;
  const hasOldRow = `exists (select 1 from ${name} where age(xmin) > age('${Number(mark)}'::xid))`;
  return (await probe(pool, `select (${wasNeverUsed}) or ${hasOldRow}`)) === 'yes';
}

/** Transaction ids wrap around. */
const isLater = (xid: string | undefined, than: string) => ((Number(xid) - Number(than)) | 0) > 0;

/** A table's first storage has its oid, so any other means a truncate or a rewrite. */
export async function mayHaveLostRows(pool: PostgresPool, partition: Partition, xid: string): Promise<boolean> {
  const [oid, ...attachments] = partition.id.split(':');
  if (attachments.some((attachment) => isLater(attachment, xid))) return true;
  if (partition.storage === oid || isLater(xid, partition.storedBy ?? xid)) return false;
  // What the transaction itself wrote may have come after its own truncate.
  return partition.storedBy === xid || !(await keptRows(pool, partition, String((Number(xid) + 1) >>> 0)));
}
