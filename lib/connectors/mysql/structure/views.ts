// Asks a view of information_schema about many tables at once.

import { groupBy, unique } from '../../../general/collections.ts';
import type { ObjectName } from '../../../model/structure/structure.ts';
import { literal, type MysqlClient, select } from '../pool.ts';
import { sqlName } from './names.ts';

/** A field that is NULL is undefined. */
export type Row = (string | undefined)[];

export const rowsOf = async (client: MysqlClient, sql: string): Promise<Row[]> =>
  (await select(client, sql)).map((row) => row.map((field) => field ?? undefined));

export interface Question {
  fields: string;
  view: string;
  /** Follows the condition on the tables. */
  rest?: string;
  /** The view's columns for a table's schema and name. */
  by?: [string, string];
}

/** Answers a function from each of the tables to its rows. */
export async function ask(
  client: MysqlClient,
  tables: ObjectName[],
  { fields, view, rest = '', by = ['table_schema', 'table_name'] }: Question,
): Promise<(table: ObjectName) => Row[]> {
  if (tables.length === 0) return () => [];
  const rows = await rowsOf(
    client,
    `select ${by}, ${fields} from information_schema.${view}
      where ${by[0]} in (${unique(tables.map(({ schema }) => literal(schema)))})
        and ${by[1]} in (${unique(tables.map(({ name }) => literal(name)))}) ${rest}`,
  );
  const byTable = groupBy(rows, ([schema = '', name = '']) => sqlName({ schema, name }));
  return (table) => (byTable.get(sqlName(table)) ?? []).map((row) => row.slice(2));
}
