import { chunks } from '../../../general/collections.ts';
import { BEYOND_ASCII } from '../../../model/values/collations.ts';
import type { Value } from '../../../model/values/image.ts';
import type { Lookup, OrphanSearch } from '../../../ports/target.ts';
import type { DriverError } from '../../sql/faults.ts';
import { fromOrphans } from '../../sql/orphans.ts';
import { isOfReferences } from '../../sql/references.ts';
import { foldsOf } from '../../sql/spellings.ts';
import type { MysqlClient } from '../pool.ts';
import { literal, quote, select } from '../pool.ts';
import { literalOrNull, readExpression } from '../values.ts';
import type { TableContext } from './context.ts';
import { assertRowsFault } from './rejections.ts';
import { placesIn, Search, SOUGHT_A_STATEMENT } from './search.ts';

/** Its fields are the lookup's columns, and the places of the values that a row has. */
function lookupSql(
  context: TableContext,
  search: Search,
  { columns, waits, locks }: Lookup,
  sought: string[][],
): string {
  // A read-only server refuses the first, so a replica that lags cannot deny a commit that it has yet to see.
  const lock = waits ? 'for update' : locks ? 'lock in share mode' : '';
  if (columns.length === 0 && search.index && !search.findsOneAtMost) {
    const first = (literals: string[], place: number) =>
      `(select ${place} from ${search.table} where ${search.matches(literals)} limit 1 ${lock})`;
    return sought.map(first).join(' union all ');
  }
  const { from, places } = search.rowsWith(sought);
  return `select ${[...columns.map((name) => readExpression(context.column(name))), places]} from ${from} ${lock}`;
}

/** See `TargetTransaction.find`. A locking read waits for whoever is writing a row, and sees what they commit. */
export async function findRows(client: MysqlClient, context: TableContext, lookup: Lookup): Promise<Value[][][]> {
  const search = new Search(context, lookup.by, isOfReferences(lookup));
  const columns = lookup.by.map(context.column);
  const all = lookup.values.map((values) => ({
    literals: columns.map((column, at) => literalOrNull(column, values[at])),
    rows: [] as Value[][],
  }));
  const sought = all.filter(({ literals }) => !literals.includes('null'));

  async function findSome(some: typeof sought): Promise<void> {
    try {
      const sql = lookupSql(
        context,
        search,
        lookup,
        some.map(({ literals }) => literals),
      );
      for (const row of await select(client, sql)) for (const at of placesIn(row.pop())) some[at]?.rows.push([...row]);
    } catch (error) {
      await assertRowsFault(client, error as DriverError);
      // Values that the table cannot read match no row.
      if (some.length > 1) for (const one of some) await findSome([one]);
    }
  }
  for (const some of chunks(sought, SOUGHT_A_STATEMENT)) await findSome(some);
  return all.map(({ rows }) => rows);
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
