import pg from 'pg';
import { chunks, unique } from '../../../general/collections.ts';
import type { Value } from '../../../model/values/image.ts';
import { readPostgresRows } from '../../../model/values/postgres-output.ts';
import type { DriverError } from '../../sql/faults.ts';
import type { PostgresColumn } from '../catalog.ts';
import { encodeOrNull } from '../encode.ts';
import { isRowsFault } from '../errors.ts';
import { arrayLiteral, type PostgresPool, quote, select } from '../pool.ts';

export const plain = ({ name }: PostgresColumn) => `t.${quote(name)}`;

/** A cast to a length would cut a value that the column refuses. */
function castOf({ type, cast, sized }: PostgresColumn): string {
  const { kind } = type.element ?? type;
  return kind === 'text' || kind === 'bit' ? cast : sized;
}

/** A subquery `v` of the keys as they would be stored, in the columns c0, c1 and so on, with their place in `n`. */
export function keysTable(key: PostgresColumn[], keys: Value[][]): string {
  const fields = key.map((column, at) => {
    const literal = pg.escapeLiteral(arrayLiteral(keys.map((values) => encodeOrNull(column, values[at]))));
    return `unnest(${literal}::text[])::${castOf(column)} as c${at}`;
  });
  return `(select ${fields}, generate_series(0, ${keys.length - 1}) as n) v`;
}

async function cast(pool: PostgresPool, column: PostgresColumn, texts: string[]): Promise<string[]> {
  const literal = arrayLiteral(texts.map((text) => encodeOrNull(column, text)));
  const rows = await pool.using((client) =>
    select(client, `select unnest($1::text[])::${castOf(column)}`, [literal]).catch((error: DriverError) =>
      isRowsFault(error) ? undefined : Promise.reject(error),
    ),
  );
  if (rows) return readPostgresRows([column.type], rows).map(([stored], at) => stored ?? (texts[at] as string));
  if (texts.length === 1) return texts;
  const stored: string[][] = [];
  for (const some of chunks(texts, Math.ceil(texts.length / 8))) stored.push(await cast(pool, column, some));
  return stored.flat();
}

export async function storedAs(pool: PostgresPool, column: PostgresColumn, texts: string[]): Promise<string[]> {
  if (column.type.kind === 'text' || column.type.kind === 'integer' || texts.length === 0) return texts;
  const distinct = unique(texts);
  const stored = await cast(pool, column, distinct);
  const byText = new Map(distinct.map((text, at) => [text, stored[at] as string]));
  return texts.map((text) => byText.get(text) as string);
}
