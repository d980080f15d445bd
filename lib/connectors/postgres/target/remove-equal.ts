// Removes rows by their values. All are looked for in one join, so the table is read once at most.

import type { PoolClient } from 'pg';
import { groupBy } from '../../../general/collections.ts';
import type { ColumnKind } from '../../../model/values/column.ts';
import type { Value } from '../../../model/values/image.ts';
import { readPostgresRows } from '../../../model/values/postgres-output.ts';
import type { Lookup } from '../../../ports/target.ts';
import { assertRemoved } from '../../../ports/target.ts';
import type { DriverError } from '../../sql/faults.ts';
import type { PostgresColumn } from '../catalog.ts';
import { encodeOrNull } from '../encode.ts';
import { mayBeRowsFault } from '../errors.ts';
import { arrayLiteral, quote, select } from '../pool.ts';
import { spellEach } from './identify.ts';
import { accessBy } from './plans.ts';
import type { TableContext } from './statements.ts';
import { hasAnyValue, keyCast } from './statements.ts';

/** These are compared by their own `=` too, which lets an index find the rows. */
const INDEXABLE: ColumnKind[] = ['integer', 'uuid', 'date', 'timestamp', 'timestamptz'];

/** As text, since some types have no `=`, and others call different values equal. */
function spelling({ type }: PostgresColumn, value: string): string {
  const text = `${value}::text collate "C"`;
  return type.kind === 'decimal' ? `regexp_replace(${text}, '\\.0*$|(\\.\\d*[1-9])0+$', '\\1')` : text;
}

function stored(column: PostgresColumn, text: string): string {
  const { element } = column.type;
  const isRounded = element?.kind === 'decimal' || element?.kind.startsWith('time');
  return `${text}::${isRounded ? column.sized : keyCast(column)}`;
}

/** Answers each row's place among the sought, its table and its address there, and then its `columns`. */
function searchQuery({ table }: TableContext, sought: PostgresColumn[], cells: Value[][], columns: string[]) {
  const fields = sought.map((_, at) => `unnest($${at + 1}::text[]) as c${at}`);
  const given = sought.map((column, at) => spelling(column, stored(column, `c${at}`)));
  const own = sought.map((column) => spelling(column, `t.${quote(column.name)}`));
  const indexed = sought.flatMap((column, at) => {
    const isPlain = INDEXABLE.includes(column.type.kind) || ['text', 'varchar'].includes(column.typeName);
    return isPlain && !cells[at]?.includes(null) ? [{ column, at }] : [];
  });
  const matches = indexed.map(({ column, at }) => `t.${quote(column.name)} = ${stored(column, `v.c${at}`)}`);
  const { plan, narrowedBy } = accessBy(
    table,
    indexed.map(({ column }) => column.name),
  );
  const narrowing = indexed
    .filter(({ column }) => column.name === narrowedBy)
    .map(({ column, at }) => hasAnyValue(column, `v.c${at}`, 'select * from v'));
  const kept = columns.map((name) => `t.${quote(name)}`);
  const sql = `with v as (
      select ${[`array[${given}] as spelt`, 'array_agg(n order by n) as places', ...indexed.map(({ at }) => `min(c${at}) as c${at}`)]}
      from (select ${fields}, unnest($${sought.length + 1}::int[]) as n) given group by 1)
    select * from (
      select ${['v.places[row_number() over (partition by v.places[1])] as rowkeeper_place', 't.tableoid', 't.ctid', ...kept]}
      from ${table.sql} t join v on ${[`array[${own}] = v.spelt`, ...matches, ...narrowing].join(' and ')}) found
    where rowkeeper_place is not null`;
  return { sql, plan };
}

/** See `TargetTransaction.removeEqual`. */
export async function removeEqual(
  client: PoolClient,
  context: TableContext,
  { by, values, columns }: Lookup,
): Promise<(Value[] | undefined)[]> {
  const sought = by.map(context.column);
  const encoded = sought.map((column, at) => values.map((row) => encodeOrNull(column, row[at])));

  /** A value that the column cannot read matches no row, and must not pass for NULL. */
  async function search(read: Value[][]): Promise<Value[][]> {
    const places = [...values.keys()].filter((row) =>
      read.every((texts, at) => texts[row] !== null || values[row]?.[at] === null),
    );
    const cells = encoded.map((texts) => places.map((row) => texts[row] ?? null));
    const { sql, plan } = searchQuery(context, sought, cells, columns);
    await client.query(`savepoint searching;${plan.enter}`);
    const rows = await select(client, sql, [...cells.map(arrayLiteral), `{${places}}`]);
    await client.query(`${plan.leave};release searching`);
    return rows;
  }

  const found = await search(encoded).catch(async (error: DriverError) => {
    if (!mayBeRowsFault(error)) throw error;
    await client.query('rollback to searching; release searching');
    const read: Value[][] = [];
    for (const [at, column] of sought.entries()) read.push(await spellEach(client, column, encoded[at] as Value[]));
    return search(read);
  });

  for (const [oid, rows] of groupBy(found, ([, table]) => table)) {
    const { rowCount } = await client.query(
      `delete from ${context.table.sql} where tableoid = $1 and ctid = any($2::tid[])`,
      [oid, arrayLiteral(rows.map(([, , address = null]) => address))],
    );
    assertRemoved(context.table.name, rows.length, rowCount ?? 0);
  }
  const rows = readPostgresRows(
    columns.map((name) => context.column(name).type),
    found.map((row) => row.slice(3)),
  );
  const byPlace = new Map(found.map(([place], at) => [Number(place), rows[at]]));
  return values.map((_, place) => byPlace.get(place));
}
