// Empties tables, never by cascade.

import { groupBy, unique } from '../../../general/collections.ts';
import { TargetFailure } from '../../../model/failures.ts';
import { blockedBy } from '../../../ports/target.ts';
import type { MysqlColumn } from '../catalog.ts';
import type { MysqlForeignKey } from '../foreign-keys.ts';
import { foreignKeysIn } from '../foreign-keys.ts';
import type { MysqlClient } from '../pool.ts';
import { execute, literal, quote, select } from '../pool.ts';
import type { TableContext } from './context.ts';
import { assertRowsFault } from './rejections.ts';

const DELETE_ROWS = 50_000;

/** The condition for the rows that are the table's, or the group member's. */
const ownRows = ({ table, member, key }: TableContext, alias = table.sql) =>
  member ? `${alias}.${quote((key[0] as MysqlColumn).name)} = ${literal(member.value)}` : 'true';

const exists = async (client: MysqlClient, sql: string) => (await select(client, `${sql} limit 1`)).length > 0;

export const hasRows = (client: MysqlClient, context: TableContext) =>
  exists(client, `select 1 from ${context.table.sql} where ${ownRows(context)}`);

/** The keys to the tables, from any schema. */
async function keysTo(client: MysqlClient, contexts: TableContext[]): Promise<MysqlForeignKey[]> {
  const listed = (part: 'schema' | 'table') => unique(contexts.map(({ table }) => literal(table[part])));
  const schemas = await select(
    client,
    `select distinct table_schema from information_schema.key_column_usage
    where referenced_table_schema in (${listed('schema')}) and referenced_table_name in (${listed('table')})`,
  );
  return foreignKeysIn(client, schemas.flat() as string[]);
}

/** The tables, in any schema, that hold rows which refer to this one's, and are not among the rows of `emptied`. */
export async function referrers(
  client: MysqlClient,
  context: TableContext,
  emptied: TableContext[],
  keys?: MysqlForeignKey[],
): Promise<string[]> {
  const { table } = context;
  const names = new Set<string>();
  for (const { child, childSql, columns, parent, parentColumns } of keys ?? (await keysTo(client, [context]))) {
    if (parent !== table.name) continue;
    const going = emptied.filter((one) => one.table.name === child);
    if (going.some(({ member }) => !member)) continue;
    const matches = columns.map((name, at) => `r.${quote(name)} = ${table.sql}.${quote(parentColumns[at] as string)}`);
    const conditions = [...matches, ownRows(context), ...going.map((one) => `(${ownRows(one, 'r')}) is not true`)];
    if (await exists(client, `select 1 from ${childSql} r, ${table.sql} where ${conditions.join(' and ')}`))
      names.add(child);
  }
  return [...names];
}

/** By DELETE: TRUNCATE commits, needs the DROP privilege, and is refused for any table that a foreign key points to. */
export async function emptyTables(client: MysqlClient, contexts: TableContext[], asReplica: boolean): Promise<boolean> {
  const keys = groupBy(await keysTo(client, contexts), ({ parent }) => parent);
  for (const context of contexts) {
    const blockers = await referrers(client, context, contexts, keys.get(context.table.name) ?? []);
    if (blockers.length > 0) throw blockedBy(context.table.name, blockers);
  }
  // Their own rows may refer to each other in any order, and no others refer to them.
  if (!asReplica) await execute(client, 'set foreign_key_checks = 0');
  let room = DELETE_ROWS;
  for (const context of contexts) {
    const { table } = context;
    room -= await execute(client, `delete from ${table.sql} where ${ownRows(context)} limit ${room}`).catch(
      async (error) => {
        await assertRowsFault(client, error);
        throw new TargetFailure('blocked', `The target refuses to empty ${table.name} (${error.errno})`);
      },
    );
  }
  if (!asReplica) await execute(client, 'set foreign_key_checks = 1');
  return room > 0;
}
