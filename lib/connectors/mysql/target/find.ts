import { chunks } from '../../../general/collections.ts';
import type { Value } from '../../../model/values/image.ts';
import type { Lookup, OrphanSearch } from '../../../ports/target.ts';
import type { DriverError } from '../../sql/faults.ts';
import { fromOrphans } from '../../sql/orphans.ts';
import { isOfReferences } from '../../sql/references.ts';
import { BEYOND_ASCII, foldsOf } from '../../sql/spellings.ts';
import type { MysqlClient } from '../pool.ts';
import { literal, quote, select } from '../pool.ts';
import { literalOrNull, readExpression } from '../values.ts';
import type { TableContext } from './context.ts';
import { hasValue } from './context.ts';
import { assertRowsFault } from './rejections.ts';

const SOUGHT_A_QUERY = 200;

/** See `TargetTransaction.find`. With `waits`, a transaction that is still writing one of the rows ends first. */
export async function findRows(client: MysqlClient, context: TableContext, lookup: Lookup): Promise<Value[][][]> {
  const { by, values, columns, waits, locks } = lookup;
  const fields = columns.map((name) => readExpression(context.column(name)));
  const found: Value[][][] = values.map(() => []);
  const queries = values.map((sought, place) => {
    const matches = by.map((name, at) =>
      hasValue(context, name, literalOrNull(context.column(name), sought[at]), isOfReferences(lookup)),
    );
    return `(select ${[...fields, place]} from ${context.table.sql} where ${matches.join(' and ')}${columns.length === 0 ? ' limit 1' : ''}${waits || locks ? ' lock in share mode' : ''})`;
  });

  async function findSome(some: string[]): Promise<void> {
    try {
      for (const row of await select(client, some.join(' union all '))) found[Number(row.pop())]?.push(row);
    } catch (error) {
      await assertRowsFault(client, error as DriverError);
      // Values that the table cannot read match no row.
      if (some.length > 1) for (const one of some) await findSome([one]);
    }
  }
  for (const some of chunks(queries, SOUGHT_A_QUERY)) await findSome(some);
  return found;
}

export function findOrphans(client: MysqlClient, child: TableContext, parent: TableContext, search: OrphanSearch) {
  const fields = search.columns.map((name) => readExpression(child.column(name)));
  return select(client, `select ${fields} ${fromOrphans(child.table.sql, parent.table.sql, search, quote)}`);
}

export async function findSpellings(client: MysqlClient, { table }: TableContext, column: string, texts: string[]) {
  const [folds, text] = [foldsOf(texts), `convert(${quote(column)} using utf8mb4) collate utf8mb4_bin`];
  const folded = `if(${text} regexp '${BEYOND_ASCII}', '', lower(rtrim(${text})))`;
  const mayBeEqual = folds ? `${folded} in (${folds.map(literal)})` : `${text} is not null`;
  const sql = `select distinct ${text}, length(${text}) from ${table.sql} where ${mayBeEqual}`;
  return (await select(client, sql)).map(([spelling]) => spelling as string);
}
