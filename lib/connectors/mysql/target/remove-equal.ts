// Removes rows by their values. MySQL has no address of a row, and a DELETE with LIMIT 1 would read the table once for
// each. So one statement takes many, and a variable for each counts down the copies that are still wanted.
import { chunks, chunksByWeight, groupBy, sum } from '../../../general/collections.ts';
import type { Value } from '../../../model/values/image.ts';
import type { Lookup } from '../../../ports/target.ts';
import { assertRemoved } from '../../../ports/target.ts';
import type { DriverError } from '../../sql/faults.ts';
import { labelled } from '../audit/values.ts';
import type { MysqlColumn } from '../catalog.ts';
import { withDoubles } from '../json.ts';
import { BEYOND_PACKET } from '../long-values.ts';
import { execute, literal, type MysqlClient, quote, select } from '../pool.ts';
import { literalOrNull, readExpression } from '../values.ts';
import type { TableContext } from './context.ts';
import { STATEMENT_SIZE } from './trials.ts';

const ROWS_A_STATEMENT = 2000;
const FIELDS_A_QUERY = 500;
const LONGEST_INDEXED = 100;

/** The value as the column stores it. */
function stored({ type, declaration }: MysqlColumn, value: string): string {
  const { kind, precision = 0, scale = 0 } = type;
  if (kind === 'integer') return `${value} + 0`;
  // In a sum, MySQL reads a literal of 64 bits as signed.
  if (kind === 'bit') return `cast(${value} as unsigned)`;
  if (kind === 'decimal') return `cast(${value} as decimal(65, ${scale}))`;
  if (kind === 'float') {
    const decimals = declaration.match(/,(\d+)\)/)?.[1];
    return decimals ? `cast(${value} as decimal(65, ${decimals}))` : `${value} + 0e0`;
  }
  if (kind === 'date') return `cast(${value} as date)`;
  if (kind.startsWith('time')) return `cast(${value} as ${kind === 'time' ? 'time' : 'datetime'}(${precision}))`;
  if (kind === 'binary') return `sha2(${value}, 256)`;
  if (/^(uuid|inet[46])$/.test(declaration)) return `cast(${value} as ${declaration})`;
  // By its bytes, since a collation calls different texts equal.
  const text = declaration === 'json' ? `if(json_valid(${value}), cast(${value} as json), null)` : value;
  return `sha2(convert(${text} using utf8mb4), 256)`;
}

const joined = (cells: string[]) => `cast(concat_ws(',', ${cells}) as binary)`;

const spellingOfRow = (columns: MysqlColumn[]) =>
  joined(columns.map((column) => `ifnull(concat(${stored(column, quote(column.name))}), '-')`));

/** A value that the column cannot read is left out, so that its row equals none. */
function spellingOfValues(columns: MysqlColumn[], values: Value[]): string {
  return joined(
    columns.map((column, at) => {
      const [value, { labels }] = [values[at], column.type];
      if (value == null) return "'-'";
      return stored(column, literalOrNull(column, labels ? labelled(column, labels, value) : value));
    }),
  );
}

/** A row that the server cannot be sent was never written, and equals none. */
async function spelt(client: MysqlClient, fields: string[]): Promise<string[]> {
  try {
    return (await select(client, `select ${fields.map((field, at) => `${field} as c${at}`)}`))[0] as string[];
  } catch (error) {
    if ((error as DriverError).errno !== BEYOND_PACKET) throw error;
    if (fields.length === 1) return ['none'];
    const spellings: string[] = [];
    for (const field of fields) spellings.push(...(await spelt(client, [field])));
    return spellings;
  }
}

/** Conditions that an index can serve, and that spare most rows their spelling. */
function narrowing(columns: MysqlColumn[], rows: Value[][]): string[] {
  return columns.flatMap((column, at) => {
    const { kind, labels } = column.type;
    const isText = kind === 'text' && !labels && column.collation?.startsWith('utf8mb4');
    const values = [...new Set(rows.map((row) => row[at]))];
    if (!isText && !/^(integer|date|timestamp)/.test(kind)) return [];
    if (values.some((value) => value == null || value.length > LONGEST_INDEXED)) return [];
    const literals = values.map((value) => literalOrNull(column, value));
    return [`${quote(column.name)} in (${isText ? literals : literals.map((one) => stored(column, one))})`];
  });
}

/** Sets the counters, and answers the end of a statement that takes one row for each of the spellings. */
async function counting(client: MysqlClient, columns: MysqlColumn[], spellings: string[], also: string[]) {
  const wanted = [...groupBy(spellings, (spelling) => literal(spelling))];
  await execute(client, `set ${wanted.map(([, copies], at) => `@rowkeeper_${at} = ${copies.length}`)}`);
  const own = spellingOfRow(columns);
  const cases = wanted.map(([spelling], at) => `when ${spelling} then @rowkeeper_${at} := @rowkeeper_${at} - 1`);
  const isWanted = `if(${own} in (${wanted.map(([spelling]) => spelling)}), case ${own} ${cases.join(' ')} end, -1) >= 0`;
  return `where ${[...also, isWanted].join(' and ')} limit ${spellings.length}`;
}

async function removeSome(client: MysqlClient, context: TableContext, { by, values, columns }: Lookup) {
  const { table } = context;
  const [sought, others] = [by.map(context.column), columns.map(context.column)];
  const spellings: string[] = [];
  const fields = values.map((row) => spellingOfValues(sought, row));
  for (const some of chunksByWeight(fields, STATEMENT_SIZE, ({ length }) => length))
    for (const query of chunks(some, FIELDS_A_QUERY)) spellings.push(...(await spelt(client, query)));
  const [narrow, all] = [narrowing(sought, values), [...sought, ...others]];
  const read = [spellingOfRow(sought), spellingOfRow(all), ...others.map(readExpression)];
  const found = await select(
    client,
    `select ${read} from ${table.sql} ${await counting(client, sought, spellings, narrow)} for update`,
  );
  if (found.length > 0) {
    // By all columns, so that the rows which go are those that were read.
    const chosen = found.map(([, whole]) => whole as string);
    const where = await counting(client, all, chosen, narrow);
    assertRemoved(table.name, found.length, await execute(client, `delete from ${table.sql} ${where}`));
  }
  const bySpelling = groupBy(found.toReversed(), ([spelling]) => spelling);
  return spellings.map((spelling) => bySpelling.get(spelling)?.pop()?.slice(2));
}

async function removeAll(client: MysqlClient, context: TableContext, lookup: Lookup): Promise<(Value[] | undefined)[]> {
  const removed: (Value[] | undefined)[] = [];
  const weigh = (row: Value[]) =>
    Math.max(STATEMENT_SIZE / ROWS_A_STATEMENT, sum(row.map((value) => Math.min(value?.length ?? 0, LONGEST_INDEXED))));
  for (const values of chunksByWeight(lookup.values, STATEMENT_SIZE, weigh))
    removed.push(...(await removeSome(client, context, { ...lookup, values })));
  return removed;
}

/** See `TargetTransaction.removeEqual`. */
export async function removeEqual(client: MysqlClient, context: TableContext, lookup: Lookup) {
  const removed = await removeAll(client, context, lookup);
  // A row that was loaded from a dump holds the same JSON numbers in another spelling.
  const isJson = lookup.by.map((name) => context.column(name).type.kind === 'json');
  const respelt = lookup.values.flatMap((row, place) => {
    const values = removed[place] ? row : row.map((value, at) => (value && isJson[at] ? withDoubles(value) : value));
    return values.some((value, at) => value !== row[at]) ? [{ place, values }] : [];
  });
  const late = await removeAll(client, context, { ...lookup, values: respelt.map(({ values }) => values) });
  for (const [at, { place }] of respelt.entries()) removed[place] = late[at];
  return removed;
}
