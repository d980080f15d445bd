import type { TableOptions } from '../../../model/schema/target-table.ts';
import type { Liveness } from '../../sql/last-states.ts';
import type { SourceKeys } from '../../sql/source-keys.ts';
import type { MysqlColumn, MysqlTable } from '../catalog.ts';
import { quote } from '../pool.ts';

export interface TableContext extends Liveness {
  table: MysqlTable;
  key: MysqlColumn[];
  untouched: Set<string>;
  /** The source's columns that any update would give the present time. */
  stamped: string[];
  member: TableOptions['member'];
  sourceKeys: SourceKeys;
  keyIsPrimary: boolean;
  /** ON DUPLICATE KEY fires on any unique index, so it is safe only where each of them implies the key. */
  keyIsOnlyUnique: boolean;
  isBag: boolean;
  column(name: string): MysqlColumn;
}

/** For an update that sets only `columns`, as a cascade does, which at the source leaves the time as it is. */
export const keepingStamps = ({ stamped }: TableContext, columns: string[]) =>
  stamped.filter((name) => !columns.includes(name)).map((name) => `${quote(name)} = ${quote(name)}`);

/** Whether an upsert that leaves the column out gives it its default. */
export const isResetByUpsert = ({ table, untouched, column }: TableContext, name: string) =>
  !column(name).autoIncrement && !untouched.has(name) && !table.primaryKey.includes(name);
