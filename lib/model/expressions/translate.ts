import type { ColumnType } from '../values/column.ts';
import type { SqlDialect } from './dialect.ts';

export interface TypeAtBothEnds {
  from: ColumnType;
  to: ColumnType;
}

export interface TranslationContext {
  /** Those that the target has. An expression that names another is not translated. */
  columns: { from: { name: string; type: ColumnType; nullable?: boolean }; to: { name: string; type: ColumnType } }[];
  /** The type of the column that it fills. A check or an index's `where` is a `condition`. Missing for an index's part. */
  result?: TypeAtBothEnds | 'condition';
}

/**
 * The same meaning in the target's dialect and names, or undefined. For MySQL, whatever is no literal and no
 * `CURRENT_TIMESTAMP` has the brackets that a default needs.
 */
export function translate(
  _sql: string,
  _from: SqlDialect,
  _to: SqlDialect,
  _context: TranslationContext,
): string | undefined {
  return undefined;
}
