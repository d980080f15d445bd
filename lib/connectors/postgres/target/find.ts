import type { PoolClient } from 'pg';
import { groupBy } from '../../../general/collections.ts';
import type { Value } from '../../../model/values/image.ts';
import type { Lookup, OrphanSearch } from '../../../ports/target.ts';
import type { DriverError } from '../../sql/faults.ts';
import { fromOrphans } from '../../sql/orphans.ts';
import { BEYOND_ASCII, foldsOf } from '../../sql/spellings.ts';
import { encodeOrNull } from '../encode.ts';
import { isRowsFault } from '../errors.ts';
import { arrayLiteral, quote, select } from '../pool.ts';
import { readPostgresRows } from '../types.ts';
import type { TableContext } from './statements.ts';
import { hasValue } from './statements.ts';
/** See `TargetTransaction.find`. The client is inside a transaction. */
export async function findRows(
  client: PoolClient,
  context: TableContext,
  { by, values, columns: names }: Lookup,
): Promise<Value[][][]> {
  const [sought, columns] = [by.map(context.column), names.map(context.column)];
  const fields = sought.map((_, at) => `unnest($${at + 1}::text[]) as c${at}`);
  const matches = sought.map((column, at) => hasValue(context, column, `v.c${at}`)).join(' and ');
  const sql = `select ${[...names.map((name) => `t.${quote(name)}`), 'v.n']}
    from (select ${fields}, generate_series(0, $${by.length + 1}::int) as n) v join ${context.table.sql} t on ${matches}`;

  async function findSome(some: Value[][]): Promise<Value[][][]> {
    const literals = sought.map((column, at) => arrayLiteral(some.map((one) => encodeOrNull(column, one[at]))));
    await client.query('savepoint reading');
    try {
      const rows = readPostgresRows(
        columns.map(({ type }) => type),
        await select(client, sql, [...literals, some.length - 1]),
      );
      await client.query('release reading');
      const byPlace = groupBy(rows, (row) => Number(row.pop()));
      return some.map((_, at) => byPlace.get(at) ?? []);
    } catch (error) {
      if (!isRowsFault(error as DriverError)) throw error;
      await client.query('rollback to reading; release reading');
      // Values that the table cannot read match no row.
      const half = some.length >> 1;
      return half === 0 ? [[]] : [...(await findSome(some.slice(0, half))), ...(await findSome(some.slice(half)))];
    }
  }
  return values.length > 0 ? findSome(values) : [];
}

export async function findOrphans(client: PoolClient, child: TableContext, parent: TableContext, search: OrphanSearch) {
  const sql = `select ${search.columns.map(quote)} ${fromOrphans(child.table.sql, parent.table.sql, search, quote)}`;
  const types = search.columns.map((name) => child.column(name).type);
  return readPostgresRows(types, await select(client, sql));
}

/** See `foldsOf`. An index on it spares `findSpellings` reading the table. */
export function folded(column: string): string {
  const text = `${quote(column)}::text collate "C"`;
  return `(case when ${text} ~ '${BEYOND_ASCII}' then '' else lower(rtrim(${text})) end)`;
}

export async function findSpellings(client: PoolClient, { table }: TableContext, column: string, texts: string[]) {
  const folds = foldsOf(texts);
  const mayBeEqual = folds ? `${folded(column)} = any($1::text[])` : `${quote(column)} is not null`;
  const sql = `select distinct ${quote(column)}::text collate "C" from ${table.sql} where ${mayBeEqual}`;
  return (await select(client, sql, folds ? [arrayLiteral(folds)] : [])).flat() as string[];
}
