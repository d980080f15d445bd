import type { TableDefinition } from '../../../model/definition/definition.ts';
import type { TableProblem } from '../../../model/shared-problems.ts';
import { shared } from '../../../model/shared-problems.ts';
import type { Source } from '../../../ports/source.ts';
import { asSourceFailure, failingAs } from '../../sql/faults.ts';
import {
  columnsNamed,
  cutRange,
  FULL_FIRST_PAGE,
  keyProblems,
  missingSourceProblem,
  missingSourceTable,
} from '../../sql/paging.ts';
import { describeMysql, type MysqlColumn, type MysqlTable } from '../catalog.ts';
import { withLocations } from '../location.ts';
import type { MysqlClient, MysqlPool } from '../pool.ts';
import { currentUser, granting, placesOf } from '../rights.ts';
import { canonicalTexts } from '../target/identify.ts';
import { sourceColumns, sourcePartitions } from './catalogue.ts';
import { unsafeKeyProblems } from './keys.ts';
import { listTables } from './listing.ts';
import { keyAt, readPage, readReferring, readRows } from './reading.ts';

/** By their names. One that the user has no right to looks like one that is missing. */
async function unseenProblems(client: MysqlClient, names: string[]): Promise<Map<string, TableProblem>> {
  const user = await currentUser(client);
  return new Map(
    (await placesOf(client, names)).map((place) => [
      place.name,
      shared(place, (all) => {
        const grant = granting('SELECT', place.schema, user, all);
        return `${missingSourceProblem(place.name).tell(all)} If ${all.say('it exists', 'they exist')}, run: ${grant}`;
      }),
    ]),
  );
}

/** `obstacleOf` tells why a table's changes cannot be followed. */
export function mysqlSource(
  pool: MysqlPool,
  obstacleOf?: (table: MysqlTable) => string | undefined,
): Source & Required<Pick<Source, 'catalogue'>> {
  const describe = (tables: TableDefinition[]) =>
    pool.using((client) =>
      describeMysql(
        client,
        tables.map(({ source }) => source),
      ),
    );

  const seenAhead = new Map<TableDefinition, MysqlTable | undefined>();

  async function describeOne(table: TableDefinition) {
    const described = seenAhead.get(table) ?? (await describe([table])).get(table.source);
    if (!described) throw missingSourceTable(table.source);
    return described;
  }

  return failingAs(asSourceFailure, {
    async inspect(tables) {
      const described = await describe(tables);
      const names = tables.map(({ source }) => source).filter((source) => !described.has(source));
      const unseen = names.length > 0 ? await pool.using((client) => unseenProblems(client, names)) : undefined;
      const problemsOf = (table: TableDefinition, found = described.get(table.source)) =>
        found
          ? [...keyProblems(found, table), ...unsafeKeyProblems(found, table)]
          : [unseen?.get(table.source) as TableProblem];
      const tableProblems = new Map(tables.map((table) => [table.source, problemsOf(table)]));
      const columnsOf = await pool.using((client) => sourceColumns(client, [...described.values()]));
      const located = await pool.using((client) => withLocations(client, described));
      const structures = [...located].map(([source, table]) => {
        const { name, primaryKey, location, foreignKeys, triggers, collation } = table;
        return [
          source,
          { name, columns: columnsOf(table), primaryKey, location, foreignKeys, triggers, collation },
        ] as const;
      });
      return { structures: new Map(structures), problems: [], tableProblems };
    },

    async catalogue(tables) {
      const described = await describe(tables);
      const columnsOf = await pool.using((client) => sourceColumns(client, [...described.values()]));
      const partitionsOf = await pool.using((client) => sourcePartitions(client, [...described.values()]));
      const entries = tables.flatMap((table) => {
        const found = described.get(table.source);
        if (!found) return [];
        const [keyProblem] = unsafeKeyProblems(found, table);
        const entry = {
          primaryKey: found.primaryKey,
          keyProblem,
          obstacle: obstacleOf?.(found),
          columns: columnsOf(found),
          partitions: partitionsOf(found),
        };
        return [[table.source, entry] as const];
      });
      return { tables: new Map(entries), notices: entries.flatMap(([, { keyProblem }]) => keyProblem ?? []) };
    },

    broughtRows: async ({ id }) => (await pool.select(`select 1 from ${id} limit 1`)).length > 0,

    listTables: () => listTables(pool),

    // Its changes are pushed, so there is nothing to keep at the source.
    capture: async () => undefined,
    async release() {},

    ping: async () => void (await pool.select('select 1')),

    async lookAhead(tables) {
      const described = await describe(tables);
      for (const table of tables) seenAhead.set(table, described.get(table.source));
      return [];
    },

    estimateRows: async (table) => (await describeOne(table)).estimatedRows,

    readPage: async (table, cursor) =>
      readPage(pool, await describeOne(table), table, cursor ?? (seenAhead.has(table) ? FULL_FIRST_PAGE : null)),

    cutRange: (table, cursor, rows) =>
      cutRange(cursor, rows, async (range, offset) => keyAt(pool, await describeOne(table), table, range, offset)),

    readRows: async (table, keyColumns, keys) => readRows(pool, await describeOne(table), table, keyColumns, keys),

    async identify(table, name, texts) {
      const [column] = columnsNamed(await describeOne(table), table.source, [name]) as [MysqlColumn];
      return canonicalTexts(pool, column, texts);
    },

    readReferring: async (table, columns, values) =>
      readReferring(pool, await describeOne(table), table, columns, values),
  } satisfies Source);
}
