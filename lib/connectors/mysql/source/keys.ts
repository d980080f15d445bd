import type { TableDefinition } from '../../../model/definition/definition.ts';
import { matchColumn } from '../../../model/values/column.ts';
import type { MysqlColumn, MysqlTable } from '../catalog.ts';
import { quote } from '../pool.ts';

/** Two rows with one key would become one row at the target, and a row with NULL in its key could not be found again. */
export function unsafeKeyProblems(table: MysqlTable, { source, key = [] }: TableDefinition): string[] {
  const columns = key.flatMap((name) => matchColumn(table.columns, name) ?? []);
  if (key.length === 0 || columns.length < key.length) return [];
  const names = columns.map(({ name }) => name);
  const isUnique = table.uniqueIndexes.some(
    (index) => !index.hasExpression && index.columns.every((name) => names.includes(name)),
  );
  const otherwise = `or give the table another "key"`;
  const mayBeNull = ({ name }: MysqlColumn) =>
    `The key column "${name}" of ${source} can be NULL. Make it NOT NULL at the source, ${otherwise}.`;
  return [
    ...(isUnique
      ? []
      : [
          `The key (${names.join(', ')}) of ${source} is not unique at the source. Run ALTER TABLE ${table.sql} ADD UNIQUE (${names.map(quote).join(', ')}), ${otherwise}.`,
        ]),
    ...columns.filter(({ nullable }) => nullable).map(mayBeNull),
  ];
}
