import { type DatabaseTarget, missingTable } from '../../../ports/target.ts';
import type { DriverError } from '../../sql/faults.ts';
import { asTargetFailure, failingAs } from '../../sql/faults.ts';
import { describeMysql, type MysqlTable } from '../catalog.ts';
import { crossingsOf } from '../foreign-keys.ts';
import { withLocations } from '../location.ts';
import { execute, type MysqlPool, quote } from '../pool.ts';
import { findRows } from './find.ts';
import { contextOf, openTable } from './table.ts';
import { begin } from './transaction.ts';

const COMMAND_DENIED = [1142, 1143];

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

  async function problemsOf({ sql, name, engine, columns }: MysqlTable): Promise<string[]> {
    if (engine && /^(MyISAM|Aria|MEMORY|CSV|ARCHIVE)$/i.test(engine)) {
      return [
        `The target table ${name} uses ${engine}, which has no transactions. Run: ALTER TABLE ${sql} ENGINE = InnoDB;`,
      ];
    }
    const column = quote(columns.find(({ computed }) => !computed)?.name ?? '');
    try {
      await pool.select(
        `explain insert into ${sql} (${column}) select ${column} from ${sql} where false on duplicate key update ${sql}.${column} = values(${column})`,
      );
      await pool.select(`explain delete from ${sql} where false`);
      return [];
    } catch (error) {
      if (!COMMAND_DENIED.includes((error as { errno: number }).errno)) return [];
      const [[user] = []] = await pool.select('select current_user()');
      return [
        `The target user lacks privileges. Run: GRANT SELECT, INSERT, UPDATE, DELETE ON ${sql} TO '${user?.replace('@', "'@'")}';`,
      ];
    }
  }

  return failingAs(asTargetFailure, {
    kind: 'database',
    async describe(names) {
      const tables = await describe(names);
      return pool.using((client) => withLocations(client, tables));
    },

    async problems(names, { willCreate }) {
      const tables = await describe(names);
      const missing = willCreate ? [] : names.filter((name) => !tables.has(name));
      const found = await Promise.all([...tables.values()].map(problemsOf));
      return [...missing.map((name) => missingTable(name).message), ...found.flat(), ...(await readOnlyProblems(pool))];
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
