// Empties tables, never by cascade.

import pg, { type PoolClient } from 'pg';
import { chunks } from '../../../general/collections.ts';
import { listed } from '../../../general/text.ts';
import { TargetFailure } from '../../../model/failures.ts';
import { blockedBy } from '../../../ports/target.ts';
import type { DriverError } from '../../sql/faults.ts';
import { refersToItself } from '../../sql/last-states.ts';
import type { PostgresColumn } from '../catalog.ts';
import { isRowsFault } from '../errors.ts';
import { refersTo } from '../foreign-keys.ts';
import { within } from '../partition-trees.ts';
import type { Queryable } from '../pool.ts';
import { quote, select } from '../pool.ts';
import { readingWhole } from './plans.ts';
import type { TableContext } from './statements.ts';

const DELETE_ROWS = 100_000;
const TABLES_A_QUERY = 100;

/** The condition for the rows that are the table's, or the group member's. */
const ownRows = ({ member, key }: TableContext, alias = 't') =>
  member ? `${alias}.${quote((key[0] as PostgresColumn).name)} = ${pg.escapeLiteral(member.value)}` : 'true';

const exists = async (db: Queryable, sql: string) => (await select(db, `${sql} limit 1`)).length > 0;

const anyRow = (context: TableContext) => `select 1 from ${context.table.sql} t where ${ownRows(context)}`;

export const hasRows = (db: Queryable, context: TableContext) => exists(db, anyRow(context));

async function withRows(db: Queryable, contexts: TableContext[]): Promise<TableContext[]> {
  const filled: TableContext[] = [];
  for (const some of chunks(contexts, TABLES_A_QUERY)) {
    const [answers = []] = await select(db, `select ${some.map((context) => `exists (${anyRow(context)})`)}`);
    filled.push(...some.filter((_, at) => answers[at] === 't'));
  }
  return filled;
}

/** The keys to the table whose children may outlast `emptied`. */
const keysFromElsewhere = ({ table }: TableContext, emptied: TableContext[]) =>
  table.foreignKeys.filter(
    ({ child, parent }) => parent === table.name && !emptied.some((one) => one.table.name === child && !one.member),
  );

/** The tables that hold rows which refer to this one's, and are not among the rows of `emptied`. */
export async function referrers(db: Queryable, context: TableContext, emptied: TableContext[]): Promise<string[]> {
  const names = new Set<string>();
  for (const key of keysFromElsewhere(context, emptied)) {
    const matches = key.comparisons.map((comparison, at) =>
      refersTo(comparison, `r.${quote(key.columns[at] as string)}`, `t.${quote(key.parentColumns[at] as string)}`),
    );
    const stays = emptied
      .filter(({ table }) => table.name === key.child)
      .map((one) => `(${ownRows(one, 'r')}) is not true`);
    const sql = `select 1 from ${within(key.childSql, key.childBounds)} r, ${within(context.table.sql, key.parentBounds)} t
      where ${[...matches, ownRows(context), ...stays].join(' and ')}`;
    if (await exists(db, sql)) names.add(key.child);
  }
  return [...names];
}

/** TRUNCATE needs its own privilege, and is refused for a view or a table that another's foreign key points to. */
async function truncate(client: PoolClient, contexts: TableContext[]): Promise<boolean> {
  try {
    await client.query(`savepoint truncating; truncate ${contexts.map(({ table }) => table.sql)}; release truncating`);
    return true;
  } catch (error) {
    if (!/^(0A000|42501|42809|55006|P0)/.test((error as DriverError).code ?? '')) throw error;
    await client.query('rollback to truncating; release truncating');
    return false;
  }
}

async function deleteRows(client: PoolClient, contexts: TableContext[]): Promise<boolean> {
  const [first] = contexts as [TableContext];
  const { table, legacy } = first;
  if (contexts.length === 1 && !refersToItself(table) && table.relationKind === 'r' && !legacy) {
    const some = `select ctid from ${table.sql} t where ${ownRows(first)} limit ${DELETE_ROWS}`;
    const { rowCount } = await client.query(
      `delete from ${table.sql} t where ${ownRows(first)} and ctid = any(array(${some}))`,
    );
    return (rowCount ?? 0) < DELETE_ROWS;
  }
  // Foreign keys are judged when a statement ends, so rows that refer to each other must go in one.
  const deletes = contexts.map((one, at) => `d${at} as (delete from ${one.table.sql} t where ${ownRows(one)})`);
  await client.query(
    contexts.length > 1 ? `with ${deletes} select 1` : `delete from ${table.sql} t where ${ownRows(first)}`,
  );
  return true;
}

export async function emptyTables(client: PoolClient, contexts: TableContext[]): Promise<boolean> {
  const filled = await withRows(client, contexts);
  if (filled.length === 0) return true;
  const names = contexts.map(({ table }) => table.name);
  for (const context of filled.filter((one) => keysFromElsewhere(one, contexts).length > 0)) {
    // No key guards a replica's delete, so a child that someone added after the search would lose its parent.
    if (context.asReplica) await client.query(`lock table ${context.table.sql} in exclusive mode`);
    const blockers = await readingWhole(client, () => referrers(client, context, contexts));
    if (blockers.length > 0) throw blockedBy(context.table.name, blockers);
  }
  if (contexts.every(({ member }) => !member) && (await truncate(client, contexts))) return true;
  return deleteRows(client, filled).catch((error) => {
    throw isRowsFault(error)
      ? new TargetFailure('blocked', `The target refuses to empty ${listed(names)} (${error.code})`)
      : error;
  });
}
