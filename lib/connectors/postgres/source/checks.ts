// What must hold before Rowkeeper reads a source, each with the SQL or setting that mends it.

import { groupBy } from '../../../general/collections.ts';
import type { TableProblem } from '../../../model/shared-problems.ts';
import { shared } from '../../../model/shared-problems.ts';
import { matchColumn } from '../../../model/values/column.ts';
import type { Value } from '../../../model/values/image.ts';
import { alterEach } from '../alter-each.ts';
import type { PostgresTable } from '../catalog.ts';
import { type Queryable, select } from '../pool.ts';

const SERVER = `
  select current_setting('wal_level'), quote_ident(current_user),
    rolsuper or rolreplication or exists (select 1 from pg_roles r where r.rolname = 'rds_replication' and pg_has_role(r.oid, 'member')),
    (select count(*) from pg_replication_slots where slot_name <> $1) < current_setting('max_replication_slots')::int,
    current_setting('server_version_num')::int >= 130000,
    current_setting('synchronous_standby_names') ~* '[*]|\\mrowkeeper\\M'
  from pg_roles where rolname = current_user`;

const ACCESS = `
  select oid, oid::regclass::text, quote_ident(current_user), relnamespace::regnamespace::text,
    has_table_privilege(oid, 'SELECT'), has_schema_privilege(relnamespace, 'USAGE'),
    relpersistence = 'p' and relkind in ('r', 'p'), row_security_active(oid)
  from pg_class where oid = any($1::oid[])`;

/**
 * One row for each table or partition: its replica identity, the columns of the index behind it, a virtual column if
 * it has one, and whether it is a partition that the log leaves out. pg_partition_tree would wait for any table that is being altered.
 */
const IDENTITIES = `
  with recursive tree (root, oid) as (
    select root, root from unnest($1::oid[]) root
    union all
    select root, inhrelid from tree join pg_inherits on inhparent = tree.oid join pg_class c on c.oid = inhrelid and relispartition)
  select root, c.oid::regclass::text, c.relreplident, array_to_json(array(
    select a.attname from pg_index i join pg_attribute a on a.attrelid = i.indrelid and a.attnum = any(i.indkey)
    where i.indrelid = c.oid and i.indimmediate and case c.relreplident when 'd' then i.indisprimary when 'i' then i.indisreplident end)),
    (select min(attname::text) from pg_attribute where attrelid = c.oid and attgenerated = 'v' and not attisdropped), c.relkind,
    c.oid <> root and (c.relkind = 'f' or c.relkind = 'r' and c.relpersistence <> 'p'), c.oid
  from tree join pg_class c using (oid) order by c.oid`;

export async function serverProblems(db: Queryable, slot: string): Promise<string[]> {
  const [[walLevel, user, mayReplicate, hasFreeSlot, isRecent, awaitsReader] = []] = await select(db, SERVER, [slot]);
  return [
    isRecent === 'f' && 'Logical replication needs PostgreSQL 13 or later at the source.',
    walLevel !== 'logical' &&
      `The source's wal_level is ${walLevel}. Run: ALTER SYSTEM SET wal_level = logical; (on RDS, set rds.logical_replication = 1) and restart it.`,
    mayReplicate === 'f' &&
      `The source user may not replicate. Run: ALTER ROLE ${user} REPLICATION; (on RDS: GRANT rds_replication TO ${user};)`,
    hasFreeSlot === 'f' &&
      'The source has no free replication slot. Raise max_replication_slots, or drop a slot that is not used.',
    awaitsReader === 't' &&
      "The source's synchronous_standby_names would take Rowkeeper for a standby, so the application's commits would wait for it. List the standbys there by name.",
  ].filter((problem) => problem !== false);
}

/** By the table's oid. */
type TableProblems = Map<string, TableProblem[]>;

export async function accessProblems(
  db: Queryable,
  tables: PostgresTable[],
  publishes: boolean,
): Promise<TableProblems> {
  const rows = await select(db, ACCESS, [tables.map(({ oid }) => oid)]);
  function problemsOf([, name, user, schema, mayRead, mayUse, isLogged, isFiltered]: Value[]) {
    const table = { name: name as string };
    return [
      mayUse === 'f' && `The source user cannot use a schema. Run: GRANT USAGE ON SCHEMA ${schema} TO ${user};`,
      mayRead === 'f' &&
        shared(
          table,
          ({ named, sql }) =>
            `The source user cannot read ${named}. Run: GRANT SELECT ON ${sql.join(', ')} TO ${user};`,
        ),
      isFiltered === 't' &&
        shared(
          table,
          ({ named }) => `Row-level security would hide rows of ${named}. Run: ALTER ROLE ${user} BYPASSRLS;`,
        ),
      publishes &&
        isLogged === 'f' &&
        shared(table, ({ named, sql, say }) => {
          const why = say('is a view, or is not logged, so it has', 'are views, or are not logged, so they have');
          return `${named} ${why} no changes to read. For ${say('a table', 'tables')}, run: ${alterEach(sql, 'SET LOGGED')}`;
        }),
    ].filter((problem) => problem !== false);
  }
  return new Map(rows.map((row) => [row[0] as string, problemsOf(row)]));
}

interface IdentityProblem {
  problem: TableProblem;
  /** While the table is published, the application's own updates and deletes of it fail, or the log leaves them out. */
  isHarmful: boolean;
}

function identityProblemOf(
  [, name, identity, json, virtual, kind, isUnlogged]: Value[],
  key: string[],
): IdentityProblem[] {
  const table = { name: name as string };
  if (isUnlogged === 't') {
    const problem =
      kind === 'f'
        ? `The partition ${name} is a foreign table, so its changes are not logged here. Detach it.`
        : shared(
            table,
            ({ named, sql, say }) =>
              `${say(`The partition ${named} is not logged, so it has`, `${named} are partitions that are not logged, so they have`)} no changes to read. Run: ${alterEach(sql, 'SET LOGGED')}`,
          );
    return [{ problem, isHarmful: true }];
  }
  const holdsRows = kind === 'r';
  if (identity === 'f') {
    const problem = `The replica identity of ${name} holds the virtual column "${virtual}", which cannot be published. Make that column stored or, if the table has a primary key, run: ALTER TABLE ${name} REPLICA IDENTITY DEFAULT;`;
    return virtual && holdsRows ? [{ problem, isHarmful: true }] : [];
  }
  const columns = (JSON.parse(json as string) as string[]).map((column) => ({ name: column }));
  if (key.length > 0 && key.every((column) => matchColumn(columns, column))) return [];
  const why = key.length > 0 ? 'does not cover its key' : 'must be the whole row, since it has no key';
  const problem = shared(
    table,
    ({ named, sql, say }) =>
      `The replica identity of ${named} ${say(why, 'does not tell their rows apart')}. Run: ${alterEach(sql, 'REPLICA IDENTITY FULL')}`,
  );
  return [{ problem, isHarmful: holdsRows && columns.length === 0 }];
}

/** By the table's oid. */
export async function identityProblems(
  db: Queryable,
  tables: { table: PostgresTable; key: string[] }[],
): Promise<Map<string, IdentityProblem[]>> {
  const rows = groupBy(await select(db, IDENTITIES, [tables.map(({ table }) => table.oid)]), ([root]) => root);
  return new Map(
    tables.map(({ table: { oid }, key }) => [oid, (rows.get(oid) ?? []).flatMap((row) => identityProblemOf(row, key))]),
  );
}

/** Those that hold rows, and that publishing would not harm. */
export async function publishablePartitions(db: Queryable, roots: string[]): Promise<{ oid: string; sql: string }[]> {
  return (await select(db, IDENTITIES, [roots]))
    .filter((row) => row[5] === 'r' && !identityProblemOf(row, []).some(({ isHarmful }) => isHarmful))
    .map((row) => ({ oid: row.at(-1) as string, sql: row[1] as string }));
}
