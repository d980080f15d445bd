// The catalog holds characters of up to three bytes, and shows any other as `?`. It also garbles or cuts binary defaults.
// The tables themselves have the true ones.

import { unique } from '../../../general/collections.ts';
import { asMysql } from '../../../model/structure/mysql-types.ts';
import type { ColumnStructure, Dialect, TableStructure } from '../../../model/structure/structure.ts';
import type { DriverError } from '../../sql/faults.ts';
import { unlessUnreadable } from '../definitions.ts';
import { textLiteral } from '../expressions.ts';
import { execute, type MysqlClient, quote } from '../pool.ts';
import { isLiteral, takesOnlyExpressions } from './clauses.ts';
import { sqlName } from './names.ts';
import { type Row, rowsOf } from './views.ts';

interface Place {
  table: TableStructure;
  column: ColumnStructure;
}

const SEARCH_MS = 5000;
const NEWEST_ROWS = 100_000;
const [NOT_ALLOWED, TIMED_OUT] = [[1044, 1142, 1290, 1792], 3024];

const mayBeLost = ({ collation = '' }: ColumnStructure, text: string) =>
  text.includes('?') && /^(utf8mb4|utf16|utf32|gb18030)/.test(collation);

/** One row of NULLs with the column's type and default, also where the table is empty. */
const emptyRow = ({ table, column }: Place) =>
  `(select t.${quote(column.name)} c from (select 1) one left join ${sqlName(table)} t on false limit 1) blank`;

function hasDoubtfulDefault({ column }: Place): boolean {
  const sql = column.default?.sql;
  if (!sql || !isLiteral(sql) || takesOnlyExpressions(column)) return false;
  return column.type.kind === 'binary' || mayBeLost(column, sql);
}

async function restoreDefaults(client: MysqlClient, places: Place[]): Promise<void> {
  if (places.length === 0) return;
  const queries = places.map((place, at) => {
    const value = place.column.type.kind === 'binary' ? 'default(c)' : 'convert(default(c) using utf8mb4)';
    return `select ${at}, hex(${value}) from ${emptyRow(place)}`;
  });
  for (const [at, hex] of (await rowsOf(client, queries.join(' union all ')).catch(unlessUnreadable)) ?? []) {
    const { column } = places[Number(at)] as Place;
    if (hex === undefined) continue;
    column.default = {
      sql: column.type.kind === 'binary' ? `x'${hex.toLowerCase()}'` : textLiteral(Buffer.from(hex, 'hex').toString()),
    };
  }
}

/** The number that stands for a label. */
const numberOf = ({ type }: ColumnStructure, at: number) =>
  type.variant === 'set' ? 1n << BigInt(at) : BigInt(at + 1);

/** The column of a recursive query keeps its first row's type, so a number that is put in it comes out as its label. */
function labelsByQuery(client: MysqlClient, place: Place, numbers: bigint[]): Promise<Row[]> {
  return rowsOf(
    client,
    `with recursive labels (n, c) as (select cast(0 as decimal(20)), c from ${emptyRow(place)} union all
        select given.n, given.n from labels, (${numbers.map((n) => `select ${n} n`).join(' union all ')}) given where labels.n = 0)
      select n, c from labels where n > 0`,
  );
}

async function labelsByTemporaryTable(client: MysqlClient, place: Place, numbers: bigint[]): Promise<Row[]> {
  const labels = sqlName({ schema: place.table.schema, name: 'rowkeeper_labels' });
  // A strict mode refuses labels that their collation takes for the same.
  await execute(client, "set @rowkeeper_mode = @@sql_mode, sql_mode = ''");
  await execute(
    client,
    `create temporary table ${labels} (n bigint unsigned primary key) select 0 n, c from ${emptyRow(place)}`,
  ).finally(() => execute(client, 'set sql_mode = @rowkeeper_mode'));
  try {
    await execute(client, `insert into ${labels} (n, c) values ${numbers.map((n) => `(${n}, ${n})`)}`);
    return await rowsOf(client, `select n, c from ${labels} where n > 0`);
  } finally {
    await execute(client, `drop temporary table ${labels}`);
  }
}

/** For a login to MySQL that may only read: the labels that the default or a row holds. */
async function labelsInUse(client: MysqlClient, place: Place, numbers: bigint[]): Promise<Row[]> {
  const { table, column } = place;
  const [name, isSet] = [quote(column.name), column.type.variant === 'set'];
  const held = isSet ? `${name} & (${numbers.join(' | ')})` : `${name} + 0 in (${numbers})`;
  const search = (rows: string, hint = '') =>
    rowsOf(
      client,
      `select ${hint} distinct cast(${name} as unsigned), ${name} from ${rows} where ${held} limit ${isSet ? NEWEST_ROWS : numbers.length}`,
    );
  const newestFirst =
    table.primaryKey.length > 0 ? `order by ${table.primaryKey.map((one) => `${quote(one)} desc`)}` : '';
  const found = await search(sqlName(table), `/*+ max_execution_time(${SEARCH_MS}) */`).catch((error: DriverError) =>
    error.errno === TIMED_OUT
      ? search(`(select ${name} from ${sqlName(table)} ${newestFirst} limit ${NEWEST_ROWS}) newest`)
      : Promise.reject(error),
  );
  if (column.default && isLiteral(column.default.sql))
    found.push(...(await rowsOf(client, `select cast(default(c) as unsigned), default(c) from ${emptyRow(place)}`)));
  if (!isSet) return found;
  const all = (column.type.labels ?? []).map((_, at) => numberOf(column, at));
  return found.flatMap(([bits = '0', members = '']) =>
    all.filter((bit) => BigInt(bits) & bit).map((bit, at) => [String(bit), members.split(',')[at]]),
  );
}

async function restoreLabels(client: MysqlClient, place: Place, { variant }: Dialect): Promise<void> {
  const { column } = place;
  const shown = column.type.labels ?? [];
  const numbers = shown.flatMap((label, at) => (mayBeLost(column, label) ? numberOf(column, at) : []));
  if (numbers.length === 0) return;
  const asking =
    variant === 'mariadb'
      ? labelsByQuery(client, place, numbers)
      : labelsByTemporaryTable(client, place, numbers).catch((error: DriverError) =>
          NOT_ALLOWED.includes(error.errno ?? 0) ? labelsInUse(client, place, numbers) : Promise.reject(error),
        );
  const found = new Map((await asking.catch(unlessUnreadable))?.map(([number, label]) => [number, label]));
  // Those that stay unknown may look alike, and no column can be made with a label twice.
  const labels = unique(shown.map((label, at) => found.get(String(numberOf(column, at))) ?? label));
  const kind = column.type.variant === 'set' ? 'set' : 'enum';
  Object.assign(
    column,
    asMysql(`${kind}(${labels.map((label) => textLiteral(label).replaceAll('\n', '\\n'))})`, column.collation),
  );
}

/** One query for all doubtful defaults, and a few for each column with a `?` in a label. */
export async function restoreTexts(client: MysqlClient, tables: TableStructure[], dialect: Dialect): Promise<void> {
  const places = tables.flatMap((table) => table.columns.map((column) => ({ table, column })));
  await restoreDefaults(client, places.filter(hasDoubtfulDefault));
  for (const place of places) await restoreLabels(client, place, dialect);
}
