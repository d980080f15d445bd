import { type DatabaseTarget, missingTable } from '../../../ports/target.ts';
import type { DriverError } from '../../sql/faults.ts';
import { asTargetFailure, failingAs } from '../../sql/faults.ts';
import { describeMysql, type MysqlTable } from '../catalog.ts';
import { crossingsOf } from '../foreign-keys.ts';
import { withLocations } from '../location.ts';
import { execute, type MysqlPool } from '../pool.ts';
import { findRows } from './find.ts';
import { tableProblems } from './problems.ts';
import { contextOf, openTable } from './table.ts';
import { begin } from './transaction.ts';

const READ_ONLY = 1290;

/** Some logins may write where the server is read-only, so it is tried. */
const readOnlyProblems = (pool: MysqlPool) =>
  pool
    .using(async (client) => {
      await execute(client, 'start transaction read write');
      await execute(client, 'rollback');
      return [];
    })
    .catch((error: DriverError) =>
      error.errno === READ_ONLY
        ? [
            'The target is read-only for its user. Switch read_only off, or give the user the right to write in spite of it.',
          ]
        : Promise.reject(error),
    );

/** `aside` serves reads during a transaction. From the same pool, writers could each hold one connection and wait for another. */
export function mysqlTarget(pool: MysqlPool, aside: MysqlPool): DatabaseTarget {
  /** A replica's delete is held back only by the keys that are described, so those from other schemas are too. */
  async function describe(names: string[]): Promise<Map<string, MysqlTable>> {
    const crossings = await crossingsOf(pool);
    return pool.using((client) => describeMysql(client, names, crossings));
  }

  async function describeOne(name: string): Promise<MysqlTable> {
    const table = (await describe([name])).get(name);
    if (!table) throw missingTable(name);
    return table;
  }

  return failingAs(asTargetFailure, {
    kind: 'database',
    async describe(names) {
      const tables = await describe(names);
      return pool.using((client) => withLocations(client, tables));
    },

    async problems(names, { willCreate }) {
      const tables = await describe(names);
      const missing = names.filter((name) => !tables.has(name));
      const found = await pool.using((client) => tableProblems(client, [...tables.values()], missing, willCreate));
      return [...found, ...(await readOnlyProblems(pool))];
    },

    open: async (name, options) => openTable(aside, await describeOne(name), options),
    openAll: async (names) =>
      new Map(
        [...(await describe(names))].map(([name, description]) => [
          name,
          { description, open: (options) => openTable(aside, description, options) },
        ]),
      ),
    rights: async () => ({ toSkipTriggers: 'MySQL has no way to skip a trigger.' }),
    checksAreTriggers: false,
    begin: ({ asReplica, fence }) => begin(pool, asReplica, fence),
    // Its transactions give no id to ask about.
    hasCommitted: async () => false,
    findCommitted: (table, lookup) => aside.using((client) => findRows(client, contextOf(table), lookup)),
  } satisfies DatabaseTarget);
}
