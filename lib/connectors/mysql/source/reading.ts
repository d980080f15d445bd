// Reads a table's rows: a page in key order, or those with given keys.

import { chunks, once } from '../../../general/collections.ts';
import type { TableDefinition } from '../../../model/definition/definition.ts';
import { SourceFailure } from '../../../model/failures.ts';
import { matchColumn } from '../../../model/values/column.ts';
import { shapeOf } from '../../../model/values/hints.ts';
import type { Image, Value } from '../../../model/values/image.ts';
import { inOwnSpelling } from '../../../model/values/uuids.ts';
import type { SourcePage } from '../../../ports/source.ts';
import type { Cursor } from '../../sql/paging.ts';
import { columnsNamed, copiedColumns, cursorAfter, pagingKey, readCursor } from '../../sql/paging.ts';
import type { MysqlColumn, MysqlTable } from '../catalog.ts';
import { type MysqlPool, quote } from '../pool.ts';
import { literalOrNull, readExpression } from '../values.ts';
import { type RowPage, rowPages } from './row-pages.ts';

const KEYS_A_QUERY = 100;
/** A PostgreSQL column of the same kind reads MySQL's text of these as the same value, or refuses it, as it does a zero date. */
const SPELT_AS_IN_POSTGRES = [
  'integer',
  'decimal',
  'float',
  'text',
  'json',
  'uuid',
  'date',
  'timestamp',
  'timestamptz',
];

/** An enum sorts by position but compares as text, so its position is what is paged by. */
const pagedBy = (column: MysqlColumn) => (column.type.labels ? `${quote(column.name)} + 0` : readExpression(column));
const boundOf = (column: MysqlColumn, value: Value | undefined) =>
  column.type.labels ? String(Number(value)) : literalOrNull(column, value);

/** Spelt out, since MySQL uses no index range for a row comparison. */
function compared(key: MysqlColumn[], values: Value[], strict: string, final: string): string {
  const compare = (at: number, sign: string) =>
    `${quote((key[at] as MysqlColumn).name)} ${sign} ${boundOf(key[at] as MysqlColumn, values[at])}`;
  return key
    .map(
      (_, last) =>
        `(${key
          .slice(0, last + 1)
          .map((_, at) => compare(at, at < last ? '=' : last === key.length - 1 ? final : strict))
          .join(' and ')})`,
    )
    .join(' or ');
}

function inOrder(described: MysqlTable, key: MysqlColumn[], { after, upTo }: Cursor): string {
  const bounds = [after ? compared(key, after, '>', '>') : 'true', upTo ? compared(key, upTo, '<', '<=') : 'true'];
  return `from ${described.sql} t where (${bounds.join(') and (')}) order by ${key.map(({ name }) => `t.${quote(name)}`)}`;
}

export async function keyAt(
  pool: MysqlPool,
  described: MysqlTable,
  table: TableDefinition,
  range: Cursor,
  offset: number,
) {
  const key = pagingKey(described, table);
  return (
    await pool.select(`select ${key.map(pagedBy)} ${inOrder(described, key, range)} limit 1 offset ${offset}`)
  )[0];
}

export async function readPage(
  pool: MysqlPool,
  described: MysqlTable,
  table: TableDefinition,
  cursor: string | null,
): Promise<SourcePage> {
  const [columns, key] = [copiedColumns(described.columns, table), pagingKey(described, table)];
  const range = readCursor(cursor);
  const { limit, upTo } = range;
  const sql = `select ${[...columns.map(readExpression), ...key.map(pagedBy)]} ${inOrder(described, key, range)} limit ${limit}`;
  const { rows, isLast } = await pool.using(async (client) => {
    const pages = rowPages(client, sql);
    return (await pages.next().finally(() => pages.return(undefined))).value as RowPage;
  });
  const types = columns.map(({ type }) => type);
  const lines = once(() => rows.lines(columns.length));
  const verbatim = {
    types,
    get data() {
      return lines();
    },
  };
  return {
    shape: shapeOf(columns),
    count: rows.count,
    rows: () => rows.values(columns.length),
    verbatim: types.every(({ kind }) => SPELT_AS_IN_POSTGRES.includes(kind)) ? verbatim : undefined,
    cursor:
      isLast && rows.count < limit
        ? null
        : cursorAfter(rows.lastValues().slice(columns.length), rows.count, rows.size, upTo),
  };
}

const matching = (columns: MysqlColumn[], wanted: Value[]) =>
  columns.map((column, at) => `${quote(column.name)} = ${literalOrNull(column, wanted[at])}`).join(' and ');

export async function readRows(
  pool: MysqlPool,
  described: MysqlTable,
  table: TableDefinition,
  keyColumns: string[],
  keys: Value[][],
): Promise<(Image | undefined)[]> {
  const [columns, key] = [copiedColumns(described.columns, table), columnsNamed(described, table.source, keyColumns)];
  const shape = shapeOf(columns);
  const lookups = inOwnSpelling(key, keys).map(
    (wanted, place) =>
      `(select ${columns.map(readExpression)}, ${place} from ${described.sql} where ${matching(key, wanted)} limit 1)`,
  );
  const found = new Map<number, Image>();
  for (let first = 0; first < lookups.length; first += KEYS_A_QUERY) {
    const rows = await pool.select(lookups.slice(first, first + KEYS_A_QUERY).join(' union all '));
    for (const values of rows) found.set(Number(values.pop()), { shape, values });
  }
  return keys.map((_, place) => found.get(place));
}

export async function readReferring(
  pool: MysqlPool,
  described: MysqlTable,
  table: TableDefinition,
  names: string[],
  wanted: Value[][],
): Promise<Image[]> {
  const columns = copiedColumns(described.columns, table);
  const shape = shapeOf(columns);
  const gone = names.find((name) => !matchColumn(described.columns, name));
  if (gone) throw new SourceFailure('altered', `The source table ${table.source} has no column "${gone}" any more.`);
  const by = columnsNamed(described, table.source, names);
  const pages: Value[][][] = [];
  for (const some of chunks(inOwnSpelling(by, wanted), KEYS_A_QUERY)) {
    const matches = some.map((values) => `(${matching(by, values)})`).join(' or ');
    pages.push(await pool.select(`select ${columns.map(readExpression)} from ${described.sql} where ${matches}`));
  }
  return pages.flat().map((values) => ({ shape, values }));
}
