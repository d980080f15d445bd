import pg from 'pg';
import { parseCopy } from '../../../model/values/copy-text.ts';
import { shapeOf } from '../../../model/values/hints.ts';
import type { Value } from '../../../model/values/image.ts';
import { readPostgresRows } from '../../../model/values/postgres-output.ts';
import type { BinaryTest, SourcePage, UnreadPage } from '../../../ports/source.ts';
import type { Cursor } from '../../sql/paging.ts';
import { cursorAfter, readCursor } from '../../sql/paging.ts';
import type { PostgresColumn } from '../catalog.ts';
import { type PostgresPool, quote, select } from '../pool.ts';
import { firstRows } from './first-rows.ts';

/** The binary format's header comes with its first row, and its trailer, which a reader can do without, alone. */
const [HEADER_BYTES, TRAILER_BYTES] = [19, 2];

export interface Paged {
  from: string;
  columns: PostgresColumn[];
  key: PostgresColumn[];
}

/** With stale statistics the planner takes a range for a few rows, and would read and sort all of it for each page. */
const BY_INDEX = 'set local enable_sort = off';

function inOrder({ from, key }: Paged, columns: PostgresColumn[], { after, upTo }: Cursor): string {
  const order = key.map(({ name }) => `t.${quote(name)}`);
  const compared = (sign: string, bound?: Value[]) =>
    bound
      ? `(${order}) ${sign} (${key.map(({ cast }, at) => `${pg.escapeLiteral(bound[at] ?? '')}::${cast}`)})`
      : 'true';
  return `select ${columns.map(({ name }) => quote(name))} from ${from} t
    where ${compared('>', after)} and ${compared('<=', upTo)} order by ${order}`;
}

export async function keyAt(pool: PostgresPool, table: Paged, range: Cursor, offset: number) {
  const sql = `${BY_INDEX}; copy (${inOrder(table, table.key, range)} limit 1 offset ${offset}) to stdout`;
  return parseCopy((await firstRows(pool, sql)).data)[0];
}

function queryFor(table: Paged, cursor: string | null) {
  const { columns, key } = table;
  const range = readCursor(cursor);
  const fetched = [...columns, ...key.filter((column) => !columns.includes(column))];
  return {
    ...range,
    sql: `${BY_INDEX}; copy (${inOrder(table, fetched, range)} limit ${range.limit}) to stdout`,
    keyPlaces: key.map((column) => fetched.indexOf(column)),
    hasOnlyColumns: fetched.length === columns.length,
    types: columns.map(({ type }) => type),
  };
}

/** A page stays in COPY's format until someone needs its values, which a PostgreSQL target mostly does not. */
export async function readPage(pool: PostgresPool, table: Paged, cursor: string | null): Promise<SourcePage> {
  const { columns } = table;
  const { sql, limit, upTo, keyPlaces, hasOnlyColumns, types } = queryFor(table, cursor);
  const { data, count, lastAt, isCut } = await firstRows(pool, sql);
  const [last = []] = parseCopy(data.subarray(lastAt));
  const lastKey = keyPlaces.map((at) => last[at] ?? null);
  const withoutKey = (row: Value[]) => (hasOnlyColumns ? row : row.slice(0, columns.length));
  return {
    shape: shapeOf(columns),
    count,
    rows: () => readPostgresRows(types, parseCopy(data).map(withoutKey)),
    verbatim: hasOnlyColumns ? { data, types } : undefined,
    cursor: isCut || count === limit ? cursorAfter(lastKey, count, data.length, upTo) : null,
  };
}

function binaryFields(row: Buffer): (Buffer | null)[] {
  let end = 2;
  return Array.from({ length: row.readInt16BE() }, () => {
    const [start, length] = [end + 4, row.readInt32BE(end)];
    end = start + Math.max(0, length);
    return length < 0 ? null : row.subarray(start, end);
  });
}

export async function readBinaryPage(
  pool: PostgresPool,
  table: Paged,
  cursor: string,
  isTaken: BinaryTest,
): Promise<UnreadPage | undefined> {
  const { sql, limit, after, upTo, keyPlaces, hasOnlyColumns, types } = queryFor(table, cursor);
  const shape = shapeOf(table.columns);
  // Only `readPage` waits for the transactions that a table's first page must not pass.
  if (!after || !hasOnlyColumns || !isTaken(shape, types)) return undefined;
  let isFirst = true;
  const { data, count, lastAt, isCut, release } = await firstRows(pool, `${sql} (format binary)`, ({ length }) => {
    const rowBytes = isFirst ? length - HEADER_BYTES : length;
    isFirst = false;
    return rowBytes > TRAILER_BYTES;
  });
  const verbatim = { data: data.subarray(HEADER_BYTES), types, isBinary: true };
  const page = { shape, count, verbatim, cursor: null, release };
  if (!isCut && count < limit) return page;
  // The driver sends a buffer as a binary value, so the server spells the key.
  const fields = binaryFields(data.subarray(lastAt || HEADER_BYTES));
  const [lastKey = []] = await select(
    pool,
    `select ${table.key.map(({ cast }, at) => `$${at + 1}::${cast}`)}`,
    keyPlaces.map((at) => fields[at]),
  );
  return { ...page, cursor: cursorAfter(lastKey, count, data.length, upTo) };
}
