import { chunks } from '../../general/collections.ts';
import { splitName } from '../../model/schema/names.ts';
import type { Subjects } from '../../model/shared-problems.ts';
import type { DriverError } from '../sql/faults.ts';
import { type MysqlClient, quote, select } from './pool.ts';

export const DATABASE_DENIED = 1044;
const DENIED = [DATABASE_DENIED, 1142, 1143, 1227, 1370];

/** Answers undefined if the user may not do that. */
export const ifAllowed = <T>(work: Promise<T>) =>
  work.catch((error: DriverError) => (DENIED.includes(error.errno ?? 0) ? undefined : Promise.reject(error)));

/** Does the work for many items at once, and one by one where that is denied. Answers the items that are denied. */
export async function deniedAmong<T>(items: T[], atOnce: number, work: (some: T[]) => Promise<unknown>): Promise<T[]> {
  const denied: T[] = [];
  for (const some of chunks(items, atOnce)) {
    if (await ifAllowed(work(some).then(() => true))) continue;
    denied.push(...(some.length > 1 ? await deniedAmong(some, 1, work) : some));
  }
  return denied;
}

/** As a GRANT names it. */
export async function currentUser(client: MysqlClient): Promise<string> {
  const [[user] = []] = await select(client, 'select current_user()');
  const at = (user as string).lastIndexOf('@');
  return `${client.escape(user?.slice(0, at))}@${client.escape(user?.slice(at + 1))}`;
}

/** A GRANT names one table, so that for several is on their whole database. */
export const granting = (privileges: string, schema: string, user: string, { sql, say }: Subjects) =>
  `GRANT ${privileges} ON ${say(sql[0] as string, `${quote(schema)}.*`)} TO ${user};`;

/** For tables that cannot be described. The catalogue hides those to which the user has no right. */
export async function placesOf(client: MysqlClient, names: string[]) {
  const [[database] = []] = await select(client, 'select database()');
  return names.map((name) => {
    const { schema = database ?? '', table } = splitName(name);
    return { name, schema, sql: `${quote(schema)}.${quote(table)}` };
  });
}
