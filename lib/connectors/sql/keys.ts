import type { ColumnType } from '../../model/values/column.ts';
import type { Value } from '../../model/values/image.ts';
import { canonicalNumber } from '../../model/values/numbers.ts';

/** For the kinds whose equality needs no database. */
export function canonicaliser({ kind, scale }: ColumnType): ((text: string) => string) | undefined {
  if (kind === 'integer') return (text) => canonicalNumber(text === 'true' ? '1' : text === 'false' ? '0' : text);
  if (kind === 'decimal') return (text) => canonicalNumber(text, scale);
  if (kind === 'binary') return (text) => text.replace(/[=\r\n]/g, '');
  if (kind !== 'uuid') return undefined;
  return (text) => (/^\{?([0-9a-f]{4}-?){8}\}?$/i.test(text) ? text.toLowerCase().replace(/[-{}]/g, '') : text);
}

/** One text a key, from each key column's canonical texts. */
export async function identifyKeys<Column>(
  key: Column[],
  keys: Value[][],
  canonical: (column: Column, texts: string[]) => Promise<string[]>,
): Promise<string[]> {
  const columns: string[][] = [];
  for (const [at, column] of key.entries())
    columns.push(
      await canonical(
        column,
        keys.map((values) => values[at] as string),
      ),
    );
  return columns.length === 1
    ? (columns[0] as string[])
    : keys.map((_, row) => JSON.stringify(columns.map((column) => column[row])));
}
