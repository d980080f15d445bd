// What the copies of many tables need to know of them, in a few queries.

import type { TableDefinition } from '../../../model/definition/definition.ts';
import { findRelations } from '../catalog.ts';
import { type PostgresPool, select } from '../pool.ts';
import { type DescribedTable, describeSourceTables } from './described.ts';

/** The tables that some transaction is writing or altering, or waits to, and whether a read would have to wait. */
const LOCKS = `
  with recursive tree (root, oid) as (
    select root, root from unnest($1::oid[]) root union select root, inhrelid from pg_inherits join tree on inhparent = tree.oid)
  select root, bool_or(mode = 'AccessExclusiveLock') from pg_locks join tree on relation = tree.oid
  where database = (select oid from pg_database where datname = current_database())
    and mode in ('RowExclusiveLock', 'AccessExclusiveLock')
  group by root`;

export interface SeenAhead {
  described: DescribedTable;
  hasNoWriter: boolean;
}

/** A locked table is not described, since that can wait for its lock too. */
export async function lookAhead(pool: PostgresPool, tables: TableDefinition[], isLogged: boolean) {
  const names = tables.map(({ source }) => source);
  const found = await findRelations(pool, names, { anySchema: true });
  const oids = found.map(({ relation }) => relation.oid);
  const inUse = new Map((await select(pool, LOCKS, [oids])) as [string, string][]);
  const unwritten = new Set(oids.filter((oid) => !inUse.has(oid)));
  const locked = new Set(found.flatMap(({ name, relation }) => (inUse.get(relation.oid) === 't' ? name : [])));
  const free = tables.filter(({ source }) => !locked.has(source));
  const all = await describeSourceTables(pool, free, isLogged);
  const seen = free.flatMap((table): [TableDefinition, SeenAhead][] => {
    const described = all.get(table.source);
    return described ? [[table, { described, hasNoWriter: unwritten.has(described.oid) }]] : [];
  });
  return { seen, locked: [...locked] };
}
