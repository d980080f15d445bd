import { splitName } from '../../../model/schema/names.ts';
import type { SourceColumn } from '../../../model/schema/structure.ts';
import type { Alteration } from '../../../model/schema/target-table.ts';
import { type DatabaseTarget, missingTable } from '../../../ports/target.ts';
import { alterColumns } from '../../sql/alter.ts';
import { asTargetFailure, failingAs } from '../../sql/faults.ts';
import { describeMysql, type MysqlTable } from '../catalog.ts';
import { crossingsOf } from '../foreign-keys.ts';
import { withLocations } from '../location.ts';
import { type MysqlPool, quote } from '../pool.ts';
import { alterSql, declarer } from './alter.ts';
import { findRows } from './find.ts';
import { contextOf, openTable } from './table.ts';
import { begin } from './transaction.ts';

const COMMAND_DENIED = [1142, 1143];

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

  const sqlToAlter = (table: MysqlTable, alterations: Alteration[]) =>
    pool.using((client) => alterSql(client, table, alterations));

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
      return [...missing.map((name) => missingTable(name).message), ...found.flat()];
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

    async create(name, { columns, primaryKey, indexes = [] }) {
      const { schema, table } = splitName(name);
      const declare = await pool.using(declarer);
      const typed = (column: SourceColumn) =>
        `${quote(column.name)} ${declare(column, [primaryKey, ...indexes].flat().includes(column.name))}`;
      const plain = (column: SourceColumn) => `${typed(column)} ${column.nullable ? 'null' : 'not null'}`;
      const computed = ({ generated, ...column }: SourceColumn) =>
        generated
          ? `${typed(column)} as (${generated.expression}) ${generated.isStored ? 'stored' : 'virtual'}`
          : plain(column);
      const sql = `${schema ? `${quote(schema)}.` : ''}${quote(table)}`;
      const keyed = primaryKey.length > 0 ? [`primary key (${primaryKey.map(quote)})`] : [];
      const create = (parts: string[]) =>
        pool.execute(
          `create table if not exists ${sql} (${[...parts, ...keyed, ...indexes.map((names) => `key (${names.map(quote)})`)]}) character set utf8mb4`,
        );
      // MySQL and MariaDB each have functions that the other lacks. The source's own values come in any case.
      await create(columns.map(computed)).catch((error) =>
        columns.some(({ generated }) => generated) ? create(columns.map(plain)) : Promise.reject(error),
      );
    },

    async alter(name, change) {
      const table = await describeOne(name);
      if (!/^[^\0\u{10000}-\u{10FFFF}]{0,63}[^\0 ]$/u.test(change.kind === 'rename' ? change.to : change.column.name))
        return false;
      return alterColumns(table.columns, change, async (one) => pool.execute(await sqlToAlter(table, [one])));
    },

    sqlToAlter: async (name, alterations) => sqlToAlter(await describeOne(name), alterations),
  } satisfies DatabaseTarget);
}
