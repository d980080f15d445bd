// What a MySQL source's catalogue says beyond what a target needs: how columns get their values, and partitions.

import { groupBy, unique } from '../../../general/collections.ts';
import { columnsOf } from '../../../model/expressions/columns.ts';
import type { CatalogueColumn, Partition } from '../../../model/schema/catalogue.ts';
import type { MysqlTable } from '../catalog.ts';
import { unescaped } from '../expressions.ts';
import { literal, type MysqlClient, quote, select } from '../pool.ts';

/** By the table's qualified name. */
async function factsOf(client: MysqlClient, tables: MysqlTable[], fields: string, view: string, condition: string) {
  if (tables.length === 0) return new Map<string, string[][]>();
  const rows = await select(
    client,
    `select concat(table_schema, '.', table_name), ${fields} from information_schema.${view}
      where table_schema in (${unique(tables.map(({ schema }) => literal(schema)))})
        and table_name in (${unique(tables.map(({ table }) => literal(table)))}) and ${condition}`,
  );
  return groupBy(rows as string[][], ([name]) => name as string);
}

/** Answers a function from each of the tables to its columns. */
export async function sourceColumns(client: MysqlClient, tables: MysqlTable[]) {
  // MariaDB shows a default of NULL as the word.
  const filled = "(generation_expression <> '' or column_default <> 'NULL')";
  const facts = await factsOf(client, tables, 'column_name, generation_expression, extra', 'columns', filled);
  return (table: MysqlTable): CatalogueColumn[] =>
    table.columns.map(({ name, type, nullable, collation }) => {
      const fact = facts.get(table.name)?.find(([, column]) => column === name);
      const [, , shown, extra = ''] = fact ?? [];
      const expression = shown && !table.isMariadb ? unescaped(shown) : shown;
      const generated = expression
        ? {
            engine: 'mysql' as const,
            expression,
            inputs: columnsOf(expression, 'mysql'),
            isStored: !/virtual/i.test(extra),
          }
        : undefined;
      const sortsByBytes = /^(utf8|ascii)\w*_bin$/.test(collation ?? '') || undefined;
      return { name, type, nullable, generated, sortsByBytes, fillsOldRows: !nullable || fact !== undefined };
    });
}

/** A partition has no id of its own, so its id is what a query would name it by. */
export async function sourcePartitions(client: MysqlClient, tables: MysqlTable[]) {
  const facts = await factsOf(client, tables, 'partition_name', 'partitions', 'partition_name is not null');
  return ({ name, sql }: MysqlTable): Partition[] =>
    unique((facts.get(name) ?? []).map(([, partition = '']) => partition)).map((partition) => ({
      id: `${sql} partition (${quote(partition)})`,
      name: partition,
    }));
}
