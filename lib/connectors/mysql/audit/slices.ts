// Cuts a table without a key into shares that short queries can read. InnoDB shows no row's place, so the cuts follow
// an index. Without one, each query reads the whole table and sends the rows whose checksum falls to it.

import { matchColumn } from '../../../model/values/column.ts';
import type { Bound } from '../../../ports/audit.ts';
import type { AuditDialect } from '../../sql/audit.ts';
import type { MysqlColumn, MysqlTable } from '../catalog.ts';
import { literal } from '../pool.ts';
import { readExpression } from '../values.ts';

const ROWS = { byIndex: 20_000, byChecksum: 200_000 };
const BYTES_BY_CHECKSUM = 256_000_000;
/** Their texts name one place in an index. */
const ORDERED = ['integer', 'decimal', 'date', 'timestamp', 'timestamptz', 'text', 'binary', 'uuid'];

type Place = { column: string; after?: Bound } | { share: number; shares: number };

interface Cut {
  condition: string;
  cursor: string | null;
}

const ofTable = ({ schema, table }: MysqlTable) =>
  `table_schema = ${literal(schema)} and table_name = ${literal(table)}`;

async function firstPlace(dialect: AuditDialect<MysqlColumn>, table: MysqlTable, withheld: string[]): Promise<Place> {
  const { from, scope, select } = dialect;
  const [[rows] = []] = await select(
    `select count(*) from (select 1 from ${from} where ${scope} limit ${ROWS.byIndex}) few`,
  );
  if (Number(rows) < ROWS.byIndex) return { share: 0, shares: 1 };
  const leading = await select(`select column_name from information_schema.statistics where ${ofTable(table)}
    and seq_in_index = 1 and sub_part is null order by non_unique, cardinality desc`);
  const hidden = withheld.map((name) => ({ name }));
  for (const [name] of leading) {
    if (!name || matchColumn(hidden, name) || !table.indexes.some(({ columns }) => columns[0] === name)) continue;
    const column = dialect.column(name);
    if (ORDERED.includes(column.type.kind) && (await isSelective(dialect, column))) return { column: name };
  }
  const [[all] = []] = await select(`select count(*) from ${from} where ${scope}`);
  const [[bytes] = []] = await select(`select data_length from information_schema.tables where ${ofTable(table)}`);
  return { share: 0, shares: Math.ceil(Math.max(Number(all) / ROWS.byChecksum, Number(bytes) / BYTES_BY_CHECKSUM, 1)) };
}

/** Rows with one value fall to one query, so a flag, or a column that is mostly NULL, would leave the table uncut. */
async function isSelective({ from, plain, select }: AuditDialect<MysqlColumn>, column: MysqlColumn): Promise<boolean> {
  const [[values] = []] = await select(`select count(distinct c) from
    (select ${plain(column)} as c from ${from} order by ${plain(column)} limit ${ROWS.byChecksum}) sample`);
  return Number(values) >= ROWS.byChecksum / ROWS.byIndex;
}

async function cutByIndex(dialect: AuditDialect<MysqlColumn>, name: string, after: Bound | undefined): Promise<Cut> {
  const { from, plain, bound, beyond, upTo, select } = dialect;
  const column = dialect.column(name);
  const rest = after ? beyond([column], after) : `${plain(column)} is not null`;
  const [last] = await select(`select ${bound(column)} from ${from} where ${rest}
    order by ${plain(column)} limit 1 offset ${ROWS.byIndex - 1}`);
  const range = last ? `${rest} and ${upTo([column], last)}` : rest;
  return {
    condition: after ? range : `(${plain(column)} is null or ${range})`,
    cursor: last ? JSON.stringify({ column: name, after: last }) : null,
  };
}

export async function nextSlice(
  dialect: AuditDialect<MysqlColumn>,
  table: MysqlTable,
  { columns, withheld }: { columns: MysqlColumn[]; withheld: string[] },
  cursor: string | null,
): Promise<Cut> {
  const place: Place = cursor ? JSON.parse(cursor) : await firstPlace(dialect, table, withheld);
  if ('column' in place) return cutByIndex(dialect, place.column, place.after);
  const { share, shares } = place;
  const checksum = `crc32(concat_ws(',', ${columns.map((column) => `crc32(${readExpression(column)})`)}))`;
  return {
    condition: shares > 1 ? `${checksum} % ${shares} = ${share}` : 'true',
    cursor: share + 1 < shares ? JSON.stringify({ share: share + 1, shares }) : null,
  };
}
