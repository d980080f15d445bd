import { chunks } from '../../../general/collections.ts';
import { withoutPadding } from '../../../model/values/values.ts';
import { canonicaliser } from '../../sql/keys.ts';
import type { MysqlColumn } from '../catalog.ts';
import { literal, type MysqlPool } from '../pool.ts';
import { literalOrNull } from '../values.ts';

const FIELDS_A_QUERY = 500;

/** An expression that is the same for values that the column calls equal. */
function canonicalExpression(column: MysqlColumn, text: string): string {
  const { type, collation } = column;
  if (collation) {
    const given = literal(/nopad|_0900_/.test(collation) && type.variant !== 'padded' ? text : withoutPadding(text));
    return `hex(weight_string(convert(${given} using ${collation.split('_')[0]}) collate ${collation}))`;
  }
  const given = literalOrNull(column, text);
  if (type.kind === 'float' || type.kind === 'bit') return `${given} + 0e0`;
  if (type.kind === 'time') return `cast(cast(${given} as time(${type.precision})) as time(6))`;
  return type.kind === 'other' ? given : `cast(cast(${given} as datetime(${type.precision ?? 0})) as datetime(6))`;
}

/** One text for each value, equal where the column would call the values equal. */
export async function canonicalTexts(pool: MysqlPool, column: MysqlColumn, texts: string[]): Promise<string[]> {
  const simple = canonicaliser(column.type);
  if (simple) return texts.map(simple);
  const all: string[] = [];
  for (const some of chunks(texts, FIELDS_A_QUERY)) {
    const rows = await pool.select(
      some.map((text, at) => `select ${at}, ${canonicalExpression(column, text)}`).join(' union all '),
    );
    const byPlace = new Map(rows.map(([at, canonical]) => [Number(at), canonical]));
    // Characters that the column's charset lacks all become "?", and must not make keys equal.
    const isLossy = (text: string) =>
      column.collation && !column.collation.startsWith('utf8mb4') && /[\u{10000}-\u{10FFFF}]/u.test(text);
    for (const [at, text] of some.entries()) all.push((isLossy(text) ? null : byPlace.get(at)) ?? `?${text}`);
  }
  return all;
}

/** The widest column of the same type. */
export const unsized = (column: MysqlColumn): MysqlColumn => ({
  ...column,
  type: { ...column.type, scale: undefined, precision: 6 },
});
