// What only a table's own definition tells. The catalogue's views differ between the servers, and escape expressions.
import type { MysqlTable } from './catalog.ts';
import { definitionOf } from './definitions.ts';
import { type MysqlClient, quote } from './pool.ts';

export interface MysqlCheck {
  name: string;
  expression: string;
  columns: string[];
}

/** One line for each column, index and constraint. */
export async function definitionLines(client: MysqlClient, { sql }: Pick<MysqlTable, 'sql'>): Promise<string[]> {
  return (await definitionOf(client, sql)).split('\n').map((line) => line.trim().replace(/,$/, ''));
}

/** MariaDB keeps a column's check on the column's line, and names it after the column. */
export async function checksOf(client: MysqlClient, table: Pick<MysqlTable, 'sql' | 'columns'>): Promise<MysqlCheck[]> {
  return (await definitionLines(client, table)).flatMap((line) => {
    const [, name, expression] = line.match(/^(?:CONSTRAINT )?`((?:[^`]|``)+)`.* CHECK (\(.*\))$/) ?? [];
    if (!name || !expression) return [];
    const columns = table.columns.map((column) => column.name).filter((one) => expression.includes(quote(one)));
    return [{ name: name.replaceAll('``', '`'), expression, columns }];
  });
}
