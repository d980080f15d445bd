import type { Connection } from 'mysql2';
import type { Value } from '../../../model/values/image.ts';
import type { Audit, AuditedTable, Bound, RowScope } from '../../../ports/audit.ts';
import { type AuditDialect, keyedReading, RowBatch, type Side, scopeColumns, tableFailingAs } from '../../sql/audit.ts';
import { failingAs } from '../../sql/faults.ts';
import { PAGE_SIZE } from '../../sql/paging.ts';
import { describeMysql, type MysqlColumn, type MysqlTable } from '../catalog.ts';
import { literal, type MysqlPool } from '../pool.ts';
import { startQuery } from '../queries.ts';
import { readExpression } from '../values.ts';
import { advanceCounters } from './advance-counters.ts';
import { countersOf } from './counters.ts';
import { DIGESTS } from './digests.ts';
import { openWriters } from './open-writers.ts';
import { nextSlice } from './slices.ts';
import { equalsKey, keyLiteral, plain, storedAs } from './values.ts';

const BATCH_ROWS = 10_000;
const WRONG_VALUE = 1525;

/** An enum sorts by position but compares as text, so its position is what bounds it. */
const bound = (column: MysqlColumn) => (column.type.labels ? `${plain(column)} + 0` : readExpression(column));

/** Spelt out, since MySQL uses no index range for a row comparison. */
function compared(key: MysqlColumn[], sign: '<' | '>', lastSign: string, values: Bound): string {
  const literals = key.map((column, at) => (column.type.labels ? Number(values[at]) : keyLiteral(column, values[at])));
  const ways = key.map((_, deciding) => {
    const signOf = (at: number) => (at < deciding ? '=' : at === key.length - 1 ? lastSign : sign);
    const parts = key.slice(0, deciding + 1).map((column, at) => `${plain(column)} ${signOf(at)} ${literals[at]}`);
    return `(${parts.join(' and ')})`;
  });
  return `(${ways.join(' or ')})`;
}

function scopeOf(table: MysqlTable, scope: RowScope): string {
  const { group, deleted } = scopeColumns(table.columns, scope);
  const conditions = [
    group && `${plain(group)} = ${literal(scope.member?.value ?? '')}`,
    deleted && `coalesce(${plain(deleted)} + 0, 0) = 0`,
  ];
  return conditions.filter(Boolean).join(' and ') || 'true';
}

/** The server sends no more than is taken. */
async function* stream(pool: MysqlPool, sql: string): AsyncGenerator<Value[]> {
  const client = await pool.connect();
  const connection = client.connection as unknown as Connection;
  const { query, assertWhole } = startQuery(client, sql);
  const rows = query.stream({ highWaterMark: 4 });
  const fail = (error: Error) => rows.destroy(error);
  connection.once('error', fail);
  try {
    yield* rows;
    await assertWhole();
  } finally {
    connection.off('error', fail);
    if (rows.readableEnded) client.release();
    else client.destroy();
  }
}

async function collect(pool: MysqlPool, sql: string): Promise<RowBatch> {
  const batch = new RowBatch();
  for await (const row of stream(pool, sql)) batch.add(row);
  return batch;
}

async function* everyRow(pool: MysqlPool, sql: string): AsyncGenerator<Value[][]> {
  let batch = new RowBatch();
  for await (const row of stream(pool, sql)) {
    batch.add(row);
    if (batch.size < PAGE_SIZE && batch.rows.length < BATCH_ROWS) continue;
    yield batch.rows;
    batch = new RowBatch();
  }
  yield batch.rows;
}

export function mysqlAudit(pool: MysqlPool, side: Side): Audit {
  const describe = (names: string[]) => pool.using((client) => describeMysql(client, names));

  async function open(name: string, scope: RowScope): Promise<AuditedTable> {
    const table = (await describe([name])).get(name);
    if (!table) throw side.missing(name);
    const byName = new Map(table.columns.map((column) => [column.name, column]));
    const dialect: AuditDialect<MysqlColumn> = {
      from: `${table.sql} t`,
      scope: scopeOf(table, scope),
      column: (column) => byName.get(column) as MysqlColumn,
      plain,
      read: readExpression,
      decode: (_, rows) => rows,
      bound,
      beyond: (key, values) => compared(key, '>', '>', values),
      upTo: (key, values) => compared(key, '<', '<=', values),
      among([first, ...others], keys) {
        if (first && others.length === 0)
          return `${plain(first)} in (${keys.map(([value]) => keyLiteral(first, value))})`;
        return `(${keys.map((values) => equalsKey([first as MysqlColumn, ...others], values)).join(' or ')})`;
      },
      isKeysFault: (error) => (error as { errno?: number }).errno === WRONG_VALUE,
      collect: (sql) => collect(pool, sql),
      select: (sql) => pool.select(sql),
      digests: DIGESTS,
    };
    return tableFailingAs(side.convert, {
      columns: table.columns,
      primaryKey: table.primaryKey,
      hasHeirs: false,
      ...keyedReading(dialect),
      async slice(names, withheld, from) {
        const columns = names.map(dialect.column);
        const { condition, cursor } = await nextSlice(dialect, table, { columns, withheld }, from);
        const sql = `select ${columns.map(readExpression)} from ${dialect.from} where ${dialect.scope} and ${condition}`;
        return { batches: everyRow(pool, sql), cursor };
      },
      storedAs: (column, texts) => storedAs(pool, dialect.column(column), texts),
    });
  }

  return failingAs(side.convert, {
    open,
    openWriters: (names) => pool.using((client) => openWriters(client, names)),
    counters: (names) => pool.using((client) => countersOf(client, side, names)),
    advance: (moves) => advanceCounters(pool, side, moves),
  } satisfies Audit);
}
