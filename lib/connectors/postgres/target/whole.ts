// Writes runs with as few statements as possible, expecting every row to be accepted.
import type { PoolClient } from 'pg';
import type { DriverError } from '../../sql/faults.ts';
import type { Run } from '../../sql/runs.ts';
import { isAboutData, mayBeRowsFault } from '../errors.ts';
import { arrayLiteral, quote } from '../pool.ts';
import { copyInto, STAGING, stage, streamInto } from './copy.ts';
import { MISSING_ROW_STATE } from './rejections.ts';
import { canConflict, isKeyPrimary, planOfWrites, statementsFor, type TableContext } from './statements.ts';

/** The first statement is short, so that the server starts early. Each later one is encoded within the one before. */
const FIRST_ROWS = 1000;
const GROWTH = 4;
const LEAST_COPIED_ROWS = 100;
const BATCHES_WITHOUT_COPY = 50;
const UNIQUE_VIOLATION = '23505';

export const idOf = ({ database }: PoolClient, { table }: TableContext) => `${database} ${table.oid}`;

/** Rows can then be added without looking for them: one that is not new is refused, and a bag's are all new. */
export const isKeyGuarded = (context: TableContext) => context.isBag || isKeyPrimary(context);

async function runStatements(client: PoolClient, statements: string[], values: Buffer[]): Promise<void> {
  for (const sql of statements) {
    const { rows: missing } = await client.query(sql, values);
    if (missing.length > 0)
      throw Object.assign(new Error('a row to update is missing'), { code: MISSING_ROW_STATE, severity: 'ERROR' });
  }
}

async function byStatements(client: PoolClient, context: TableContext, run: Run): Promise<void> {
  // One row needs no join, so it is found by index also where a trigger leaves the planner its choice.
  const field = (array: string) => (run.writes.length === 1 ? `(${array})[1]` : `unnest(${array})`);
  const rows = `select ${run.columns.map((_, at) => `${field(`$${at + 1}::text::text[]`)} as c${at}`)}`;
  const statements = statementsFor(context, run)(rows);
  let previous: Promise<void> | undefined;
  for (let start = 0, size = FIRST_ROWS; start < run.writes.length; start += size, size *= GROWTH) {
    const writes = run.writes.slice(start, start + size);
    const values = run.columns.map((_, at) =>
      Buffer.from(arrayLiteral(writes.map((write) => write.values[at] ?? null))),
    );
    await previous;
    previous = runStatements(client, statements, values);
  }
  await previous;
}

async function byCopy(client: PoolClient, context: TableContext, run: Run, areNew: boolean): Promise<void> {
  const rows = run.writes.map(({ values }) => values);
  if (areNew && isKeyGuarded(context))
    return copyInto(client, `${context.table.sql} (${run.columns.map(quote)})`, rows);
  await stage(client, run.columns.length, rows);
  await runStatements(client, statementsFor(context, run)(`select * from ${STAGING}`), []);
  await client.query(`drop table ${STAGING}`);
}

/** Throws if the statements fail even with no row to write. */
export async function tryWithoutRows(client: PoolClient, context: TableContext, run: Run): Promise<void> {
  const noRows = `select ${run.columns.map((_, at) => `unnest('{}'::text[]) as c${at}`)}`;
  await client.query('savepoint no_rows');
  await runStatements(client, statementsFor(context, run)(noRows), []);
  await client.query('rollback to no_rows; release no_rows');
}

async function tryEach(client: PoolClient, context: TableContext, runs: Run[], write: (run: Run) => Promise<void>) {
  const { enter, leave } = planOfWrites(context, runs);
  await client.query(`savepoint whole;${enter}`);
  try {
    for (const run of runs) await write(run);
    // Each savepoint that is left holds a lock, and a transaction of related tables makes thousands.
    await client.query(`${leave};release whole`);
    return undefined;
  } catch (error) {
    if (!mayBeRowsFault(error as DriverError)) throw error;
    await client.query('rollback to whole; release whole');
    return error as DriverError;
  }
}

/** Answers the error if any row was refused, in which case nothing was written. */
export const tryByCopy = (client: PoolClient, context: TableContext, runs: Run[], { areNew = false } = {}) =>
  tryEach(client, context, runs, (run) => byCopy(client, context, run, areNew));

/** By table, how many more batches go without COPY, since one of its inserts met a row that was there already. */
const overwriting = new Map<string, number>();

function mayCopyInserts(client: PoolClient, context: TableContext): boolean {
  const { takesCopy, isBag, table } = context;
  const left = overwriting.get(idOf(client, context)) ?? 0;
  if (left > 0) overwriting.set(idOf(client, context), left - 1);
  return left === 0 && takesCopy && (isBag || canConflict(context)) && !table.hasRules && !table.hasRowSecurity;
}

/** The same. A source's inserts are nearly always new rows, which COPY adds in half the time that an upsert takes. */
export async function tryWhole(
  client: PoolClient,
  context: TableContext,
  runs: Run[],
): Promise<DriverError | undefined> {
  const areInserts = ({ op, writes }: Run) => op === 'upsert' && writes.length >= LEAST_COPIED_ROWS;
  const upsert = (run: Run) => byStatements(client, context, run);
  if (!runs.some(areInserts) || !mayCopyInserts(client, context)) return tryEach(client, context, runs, upsert);
  const copy = ({ columns, writes }: Run) =>
    streamInto(
      client,
      `${context.table.sql} (${columns.map(quote)})`,
      writes.map(({ values }) => values),
    );
  const failure = await tryEach(client, context, runs, (run) => (areInserts(run) ? copy(run) : upsert(run)));
  if (!failure || (failure.code !== UNIQUE_VIOLATION && isAboutData(failure.code ?? ''))) return failure;
  const second = await tryEach(client, context, runs, upsert);
  if (!second) overwriting.set(idOf(client, context), BATCHES_WITHOUT_COPY);
  return second;
}
