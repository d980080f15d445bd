import { unique } from '../../../general/collections.ts';
import { TargetFailure } from '../../../model/failures.ts';
import { splitName } from '../../../model/schema/names.ts';
import type { TableOptions } from '../../../model/schema/target-table.ts';
import type { TableProblem } from '../../../model/shared-problems.ts';
import { shared, toldAlone } from '../../../model/shared-problems.ts';
import type { DescribedTable } from '../../../ports/target.ts';
import { type DatabaseTarget, missingTable, missingTableProblem } from '../../../ports/target.ts';
import { asTargetFailure, failingAs } from '../../sql/faults.ts';
import type { PostgresTable } from '../catalog.ts';
import { describePostgres } from '../catalog.ts';
import { withLocations } from '../location.ts';
import { type PostgresPool, select } from '../pool.ts';
import type { WriteMode } from './apply.ts';
import { findRows } from './find.ts';
import { BY_INDEX } from './plans.ts';
import { policyProblems } from './policies.ts';
import { readOnlyProblems, rights } from './rights.ts';
import { contextOf, openTable } from './table.ts';
import { begin, hasCommitted } from './transaction.ts';

const MISSING_PRIVILEGES = `
  select t.oid::regclass::text, array_to_string(array(
    select p from unnest(array['SELECT', 'INSERT', 'UPDATE', 'DELETE']) p where not has_table_privilege(t.oid, p)
  ), ', '), quote_ident(current_user)
  from (select unnest($1::oid[]) as oid) t`;

const CANNOT_CREATE = `
  select quote_ident(s.name), quote_ident(current_user), n.oid is null
  from (select coalesce(g, current_schema()::text, 'public') as name from unnest($1::text[]) g) s
    left join pg_namespace n on n.nspname = s.name
  where not case when n.oid is null then has_database_privilege(current_database(), 'CREATE')
    else has_schema_privilege(n.oid, 'CREATE') end`;

/** `aside` serves reads during a transaction. From the same pool, writers could each hold one connection and wait for another. */
export function postgresTarget(
  pool: PostgresPool,
  aside: PostgresPool,
  definition: WriteMode & { type: string },
): DatabaseTarget {
  const legacy = definition.type === 'gaussdb';
  const describe = (names: string[]) => pool.repeating((client) => describePostgres(client, names, { legacy, pool }));

  const hiddenRows = (tables: PostgresTable[]) =>
    policyProblems(
      pool,
      tables.filter(({ hasRowSecurity }) => hasRowSecurity).map(({ oid }) => oid),
    );

  async function openAll(names: string[]): Promise<Map<string, DescribedTable>> {
    const tables = await describe(names);
    const problems = await hiddenRows([...tables.values()]);
    const opener = (table: PostgresTable) => (options: TableOptions) => {
      const problem = problems.get(table.oid);
      if (problem) throw new TargetFailure('unavailable', toldAlone(problem));
      return openTable(aside, table, options, legacy);
    };
    return new Map([...tables].map(([name, description]) => [name, { description, open: opener(description) }]));
  }

  return failingAs(asTargetFailure, {
    kind: 'database',
    // Unlike a writer's own tables, these may be dropped meanwhile.
    describe: async (names) =>
      withLocations(pool, await pool.inSnapshot((client) => describePostgres(client, names, { legacy, pool }))),

    async problems(names, { willCreate }) {
      const tables = await describe(names);
      const missing = names.filter((name) => !tables.has(name));
      const privileges = await select(pool, MISSING_PRIVILEGES, [unique([...tables.values()].map(({ oid }) => oid))]);
      const problems: TableProblem[] = privileges
        .filter(([, lacking]) => lacking)
        .map(([table, lacking, user]) =>
          shared(
            { name: table as string },
            ({ named, sql, say }) =>
              `The target user lacks privileges on ${named}. Run: GRANT ${say(lacking as string, 'SELECT, INSERT, UPDATE, DELETE')} ON ${sql.join(', ')} TO ${user};`,
          ),
        );
      problems.push(...(await hiddenRows([...tables.values()])).values(), ...(await readOnlyProblems(pool)));
      if (!willCreate) return [...problems, ...missing.map(missingTableProblem)];
      const schemas = unique(missing.map((name) => splitName(name).schema ?? null));
      for (const [schema, user, isMissing] of await select(pool, CANNOT_CREATE, [schemas])) {
        const remedy =
          isMissing === 't'
            ? `CREATE SCHEMA ${schema} AUTHORIZATION ${user}`
            : `GRANT CREATE ON SCHEMA ${schema} TO ${user}`;
        problems.push(`The target user cannot create the missing tables. Run: ${remedy};`);
      }
      return problems;
    },

    async open(name, options) {
      const table = (await openAll([name])).get(name);
      if (!table) throw missingTable(name);
      return table.open(options);
    },
    openAll,
    rights: () => rights(pool),
    checksAreTriggers: true,
    begin: ({ asReplica, fence }) => begin([pool, aside], { ...definition, legacy }, asReplica, fence),
    hasCommitted: (id) => hasCommitted(pool, id),
    findCommitted: (table, lookup) =>
      aside.using(async (client) => {
        await client.query(`begin;set local ${BY_INDEX}`);
        const rows = await findRows(client, contextOf(table), lookup);
        await client.query('rollback');
        return rows;
      }),
  } satisfies DatabaseTarget);
}
