import type { ColumnType } from './column.ts';
import type { Value } from './image.ts';

/** Turns PostgreSQL's output into Rowkeeper's text, where the two differ. */
export function postgresReader({ kind, variant }: ColumnType): ((text: string) => Value) | undefined {
  if (variant === 'money') return (text) => text.replace(/[$,]/g, '');
  if (kind === 'binary') return (text) => Buffer.from(text.slice(2), 'hex').toString('base64');
  if (kind === 'boolean') return (text) => String(text === 't');
  return undefined;
}

export function readPostgresRows(types: ColumnType[], rows: Value[][]): Value[][] {
  for (const [at, type] of types.entries()) {
    const read = postgresReader(type);
    if (read) for (const row of rows) if (row[at] != null) row[at] = read(row[at]);
  }
  return rows;
}
