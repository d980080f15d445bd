// Tables as SHOW CREATE TABLE prints them.

import type { SqlDialect } from '../../model/expressions/dialect.ts';
import type { Value } from '../../model/values/image.ts';
import type { DriverError } from '../sql/faults.ts';
import { type MysqlClient, select } from './pool.ts';

const NO_SUCH_TABLE = 1146;
/** The login has rights to some columns only, or the table has just been dropped. */
export const UNREADABLE = [1142, 1143, NO_SUCH_TABLE];

export const unlessGone = (error: DriverError) => (error.errno === NO_SUCH_TABLE ? undefined : Promise.reject(error));

export const unlessUnreadable = (error: DriverError) =>
  UNREADABLE.includes(error.errno ?? 0) ? undefined : Promise.reject(error);

export async function definitionOf(client: MysqlClient, table: string): Promise<string> {
  const [[, definition] = []] = await select(client, `show create table ${table}`);
  return definition ?? '';
}

/** By the tables' quoted names, without those that are unreadable. MariaDB answers for all in one query. */
export async function definitionsOf(client: MysqlClient, tables: string[], { variant }: Pick<SqlDialect, 'variant'>) {
  const definitions: (Value | undefined)[] = [];
  if (variant === 'mariadb' && tables.length > 0) {
    const results = await select(
      client,
      `begin not atomic declare continue handler for ${UNREADABLE} select null, null;
        ${tables.map((table) => `show create table ${table};`).join('')} end`,
    );
    for (const rows of results.slice(0, tables.length) as unknown as Value[][][]) definitions.push(rows[0]?.[1]);
  } else for (const table of tables) definitions.push(await definitionOf(client, table).catch(unlessUnreadable));
  return new Map(tables.flatMap((table, at) => (definitions[at] ? [[table, definitions[at]] as const] : [])));
}
