import type { Value } from '../../model/values/image.ts';
import type { DirtyRow } from '../../store/dirty-rows.ts';

const REASONS = [
  'id',
  'table',
  'op',
  'cause',
  'column',
  'code',
  'message',
  'phase',
  'attempts',
  'failedAt',
  'raw',
] as const;

/** A row's own columns are prefixed, so that none can collide with the reasons or start a formula. */
export const headerOf = (columns: string[]) => [...REASONS, ...columns.map((name) => `row.${name}`)];

export function cellsOf(dirty: DirtyRow, columns: string[]): Value[] {
  const { row } = dirty;
  const reasons = REASONS.map((field) => (dirty as Record<string, unknown>)[field]).map((value) =>
    value == null ? null : String(value),
  );
  return [...reasons, ...columns.map((name) => (row && Object.hasOwn(row, name) ? (row[name] ?? null) : null))];
}

export interface FileFormat {
  contentType: string;
  /** `rows` can be read more than once. */
  write(rows: () => AsyncIterable<DirtyRow>, output: NodeJS.WritableStream): Promise<void>;
}

export async function columnsOf(rows: AsyncIterable<DirtyRow>): Promise<string[]> {
  const columns = new Set<string>();
  for await (const { row } of rows) for (const name of Object.keys(row ?? {})) columns.add(name);
  return [...columns];
}
