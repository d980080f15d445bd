import type { PoolClient } from 'pg';
import { unique } from '../../../general/collections.ts';
import type { Value } from '../../../model/values/image.ts';
import { withoutPadding } from '../../../model/values/values.ts';
import type { DriverError } from '../../sql/faults.ts';
import { canonicaliser } from '../../sql/keys.ts';
import type { PostgresColumn } from '../catalog.ts';
import { encodeOrNull } from '../encode.ts';
import { INTERRUPTION, mayBeRowsFault } from '../errors.ts';
import { arrayLiteral, type PostgresPool, select } from '../pool.ts';
import { keyCast } from './statements.ts';

type Fold = (text: string) => string;

/** PostgreSQL has no sort keys to show, so it is asked which differences the collation ignores. */
async function collationFold(pool: PostgresPool, collation: string): Promise<Fold> {
  const [ignored = []] = await select(pool, `select 'a' = 'A' collate ${collation}, 'a' = 'á' collate ${collation}`);
  return (text) => {
    const plain = ignored[1] === 't' ? text.normalize('NFD').replace(/[\u0300-\u036f]/g, '') : text.normalize('NFD');
    return ignored[0] === 't' ? plain.toUpperCase().toLowerCase() : plain;
  };
}

/** Each text as the column would print it, or null where it cannot read it. The client is inside a transaction. */
export async function spellEach(client: PoolClient, column: PostgresColumn, texts: Value[]): Promise<Value[]> {
  await select(client, "select set_config('rowkeeper.data', $1, true) is null", [arrayLiteral(texts)]);
  await client.query(`do $rk$ declare given text; spelt text[] := '{}'; begin
    foreach given in array current_setting('rowkeeper.data')::text[] loop
      begin given := given::${keyCast(column)}::text;
      exception when others then if sqlstate ~ '${INTERRUPTION}' then raise; end if; given := null; end;
      spelt := array_append(spelt, given);
    end loop;
    perform set_config('rowkeeper.data', spelt::text, true);
  end $rk$`);
  return (await select(client, "select unnest(current_setting('rowkeeper.data')::text[])")).flat();
}

/** The same, in one statement if the column can read them all. */
async function respell(pool: PostgresPool, column: PostgresColumn, texts: Value[]): Promise<Value[]> {
  const encoded = texts.map((text) => encodeOrNull(column, text));
  return pool.using(async (client) => {
    try {
      return (
        await select(client, `select unnest($1::text[])::${keyCast(column)}::text`, [arrayLiteral(encoded)])
      ).flat();
    } catch (error) {
      if (!mayBeRowsFault(error as DriverError)) throw error;
    }
    await client.query('begin');
    const spelt = await spellEach(client, column, encoded);
    await client.query('rollback');
    return spelt;
  });
}

/** The widest column of the same type. */
export const unsized = (column: PostgresColumn): PostgresColumn => ({
  ...column,
  sized: column.cast,
  type: { ...column.type, scale: undefined },
});

/** One text for each value, equal where the column would call the values equal. */
export async function canonicalTexts(pool: PostgresPool, column: PostgresColumn, texts: string[]): Promise<string[]> {
  const simple = canonicaliser(column.type);
  if (simple) return texts.map(simple);
  if (column.type.kind === 'text') {
    let folded = column.typeName === 'bpchar' ? texts.map(withoutPadding) : texts;
    if (column.typeName === 'citext') folded = folded.map((text) => text.toLowerCase());
    return column.looseCollation ? folded.map(await collationFold(pool, column.looseCollation)) : folded;
  }
  const distinct = unique(texts);
  const spelt = await respell(pool, column, distinct);
  const byText = new Map(distinct.map((text, at) => [text, spelt[at] ?? text]));
  return texts.map((text) => byText.get(text) as string);
}
