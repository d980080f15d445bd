import { listed } from '../../general/text.ts';
import { TargetFailure } from '../failures.ts';
import type { TargetColumn } from '../values/column.ts';
import { matchColumn } from '../values/column.ts';
import type { TableDescription, TableOptions } from './target-table.ts';

export function keyColumnsOf<Column extends TargetColumn>(
  table: TableDescription & { columns: Column[] },
  { key, member, isBag }: Pick<TableOptions, 'key' | 'member' | 'isBag'>,
): Column[] {
  const names = isBag ? [] : (key ?? table.primaryKey);
  if (names.length === 0 && !isBag) {
    throw new TargetFailure(
      'unavailable',
      `The target table ${table.name} has no primary key. Add one, name its key columns in the table's "key", or set "keyless".`,
    );
  }
  const wanted = member ? [member.column, ...names] : names;
  const columns = wanted.map((name) => matchColumn<Column>(table.columns, name));
  const missing = wanted.filter((_, at) => !columns[at]);
  if (missing.length > 0) {
    throw new TargetFailure(
      'unavailable',
      `The target table ${table.name} lacks the key column ${listed(missing)}. Add it.`,
    );
  }
  return [...new Set(columns as Column[])];
}
