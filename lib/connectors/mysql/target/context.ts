import type { TableOptions } from '../../../model/schema/target-table.ts';
import { canonicalNumber } from '../../../model/values/numbers.ts';
import type { Liveness } from '../../sql/last-states.ts';
import type { SourceKeys } from '../../sql/source-keys.ts';
import type { MysqlColumn, MysqlTable } from '../catalog.ts';
import { quote } from '../pool.ts';

export interface TableContext extends Liveness {
  table: MysqlTable;
  key: MysqlColumn[];
  untouched: Set<string>;
  member: TableOptions['member'];
  sourceKeys: SourceKeys;
  keyIsPrimary: boolean;
  /** ON DUPLICATE KEY fires on any unique index, so it is safe only where each of them implies the key. */
  keyIsOnlyUnique: boolean;
  isBag: boolean;
  column(name: string): MysqlColumn;
}

/** Whether an upsert that leaves the column out gives it its default. */
export const isResetByUpsert = ({ table, untouched, column }: TableContext, name: string) =>
  !column(name).autoIncrement && !untouched.has(name) && !table.primaryKey.includes(name);

/** The condition that a column has the value of `literal`. A reference is compared by the column's collation alone. */
export function hasValue(
  { sourceKeys, column }: TableContext,
  name: string,
  literal: string,
  isReference = false,
): string {
  const { kind, scale, precision } = column(name).type;
  // A key is compared as it would be stored, which for numbers and times means rounded.
  if (kind === 'decimal' && literal.includes('.')) return `${quote(name)} = ${canonicalNumber(literal, scale)}`;
  if (kind.startsWith('timestamp') && literal.includes('.'))
    return `${quote(name)} = cast(${literal} as datetime(${precision}))`;
  if (isReference || !sourceKeys.matchedExactly.has(name)) return `${quote(name)} = ${literal}`;
  return `${quote(name)} = ${literal} and cast(convert(${quote(name)} using utf8mb4) as binary) = cast(${literal} as binary)`;
}
