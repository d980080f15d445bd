// Rowkeeper's own publications, which say which tables its slot carries. A new partition inherits no replica identity
// but a primary key, and publishing its updates would make them fail. So a partitioned table without a primary key is
// in a second publication, of inserts and truncates, and each of its partitions joins the first once it has been checked.

import { unique } from '../../../general/collections.ts';
import { SourceFailure } from '../../../model/failures.ts';
import type { Membership } from '../../../model/schema/catalogue.ts';
import { shared } from '../../../model/shared-problems.ts';
import type { DriverError } from '../../sql/faults.ts';
import { alterEach } from '../alter-each.ts';
import type { PostgresTable } from '../catalog.ts';
import { type PostgresPool, type Queryable, select } from '../pool.ts';
import { publishablePartitions } from './checks.ts';
import { hasFeature } from './features.ts';
import { oidOf, partitionsOf } from './partitions.ts';
import type { Publication } from './publication.ts';
import { outwait, WRITERS } from './publication.ts';

const CANCELLED = '57014';
/** The second is what one gets that has waited for the other to commit. */
const ALREADY_PUBLISHED = ['42710', '23505'];

/** For statements that wait for running transactions: the request that asked has under 30 seconds. */
export async function patiently(pool: PostgresPool, sql: string): Promise<void> {
  try {
    await pool.using((client) => client.query(`set local statement_timeout = '12s'; ${sql}`));
  } catch (error) {
    if ((error as DriverError).code !== CANCELLED) throw error;
    throw new SourceFailure(
      'network',
      'A long transaction at the source holds up the replication slot. Find it in pg_stat_activity, and try again when it has ended.',
    );
  }
}

const insertsOnly = (name: string) => `${name}_inserts`;

/** All that Rowkeeper makes for the slot of this name. */
const publicationNames = (name: string) => [name, insertsOnly(name)];

/** A slot cannot decode log from before a publication existed, so one that was made without the second stays so. */
async function publicationsOf(db: Queryable, name: string): Promise<string[]> {
  const sql = 'select pubname from pg_publication where pubname = any($1) order by 1';
  return (await select(db, sql, [publicationNames(name)])).flat() as string[];
}

/**
 * Rowkeeper writes a publication's comment whenever it sets the options. If their transactions differ, someone else
 * has altered it since. The comment counts the earlier times, so that setting the options again does not hide them.
 */
const PUBLICATION = `
  select p.oid, coalesce(substring(d.description from '[0-9]{1,9}$')::int, 0) + coalesce(not d.xmin = p.xmin, false)::int as alterations
  from pg_publication p left join pg_description d on (d.classoid, d.objoid) = ('pg_publication'::regclass, p.oid)
  where pubname = $1`;

const MEMBERS = `
  select prrelid, prrelid::regclass, p.oid, r.oid, alterations from (${PUBLICATION}) p join pg_publication_rel r on prpubid = p.oid`;

/** By the oids of its tables. */
async function membersOf(db: Queryable, name: string): Promise<Map<string, { sql: string; membership: Membership }>> {
  const rows = (await select(db, MEMBERS, [name])) as [string, string, string, string, string][];
  return new Map(
    rows.map(([oid, sql, publication, entry, count]) => [
      oid,
      { sql, membership: { publication, entry, alterations: Number(count) } },
    ]),
  );
}

const publishedTables = async (db: Queryable, name: string) => ({
  whole: await membersOf(db, name),
  byPartition: await membersOf(db, insertsOnly(name)),
});

/** From 18 on, publishing a table whose replica identity holds an unpublished column makes its updates fail. */
async function optionsFor(db: Queryable, isWhole: boolean): Promise<string> {
  const generated = (await hasFeature(db, 'generatedColumnsInLog')) ? ', publish_generated_columns = stored' : '';
  return `publish = 'insert, ${isWhole ? 'update, delete, ' : ''}truncate', publish_via_partition_root = true${generated}`;
}

async function settingOptions(db: Queryable, publication: string, isWhole: boolean): Promise<string> {
  const [[, alterations = 0] = []] = await select(db, PUBLICATION, [publication]);
  return `alter publication ${publication} set (${await optionsFor(db, isWhole)});
    comment on publication ${publication} is 'Kept by Rowkeeper. Times that others have altered it: ${alterations}'`;
}

/** Only while there is no slot. */
async function createPublications(pool: PostgresPool, name: string): Promise<void> {
  const existing = await publicationsOf(pool, name);
  for (const one of publicationNames(name).filter((one) => !existing.includes(one)))
    await patiently(pool, `create publication ${one} with (${await optionsFor(pool, one === name)})`);
}

/** Tables that inherit have replica identities of their own, which nobody has checked. */
const altering = (publication: string, verb: 'add' | 'drop', tables: string[]) =>
  tables.length > 0
    ? [`alter publication ${publication} ${verb} table ${unique(tables).map((sql) => `only ${sql}`)}`]
    : [];

/** Partitioned, and with no primary key to hand down. */
const BARE_ROOTS = `
  select oid, oid::regclass from pg_class c where oid = any($1::oid[]) and relkind = 'p'
    and not exists (select 1 from pg_index where indrelid = c.oid and indisprimary and indimmediate)`;

/** A table that has lost its primary key since it was published goes over to being published by partition. */
async function additions(
  pool: PostgresPool,
  name: string,
  tables: PostgresTable[],
  hasBoth: boolean,
): Promise<string[]> {
  const { whole, byPartition } = await publishedTables(pool, name);
  const added = tables.filter(({ oid }) => !whole.has(oid) && !byPartition.has(oid));
  const asked = hasBoth ? [...whole.keys(), ...added.map(({ oid }) => oid)] : [];
  const bare = new Map((await select(pool, BARE_ROOTS, [asked])) as [string, string][]);
  const partitions = await publishablePartitions(pool, [...bare.keys(), ...byPartition.keys()]);
  return [
    ...altering(insertsOnly(name), 'add', [...bare.values()]),
    ...altering(
      name,
      'drop',
      [...bare.keys()].flatMap((oid) => whole.get(oid)?.sql ?? []),
    ),
    ...altering(name, 'add', [
      ...added.flatMap(({ oid, sql }) => (bare.has(oid) ? [] : sql)),
      ...partitions.flatMap(({ oid, sql }) => (whole.has(oid) ? [] : sql)),
    ]),
  ];
}

/** Also publishes the partitions that have come to the tables which it has already. */
async function publish(pool: PostgresPool, name: string, tables: PostgresTable[]): Promise<void> {
  const publications = await publicationsOf(pool, name);
  // Of two looks that alter it at once, the second would fail with "tuple concurrently updated".
  const setOptions = [`select pg_advisory_xact_lock(hashtext('${name}'))`];
  for (const one of unique([name, ...publications])) setOptions.push(await settingOptions(pool, one, one === name));
  async function add(): Promise<void> {
    const added = await additions(pool, name, tables, publications.length > 1);
    if (added.length > 0) await patiently(pool, [...setOptions, ...added].join(';'));
  }
  // Two looks at once can both find a new table unpublished.
  await add().catch((error) => (ALREADY_PUBLISHED.includes(error.code) ? add() : Promise.reject(error)));
  // Stamps the publication with a transaction id that is newer than that of any writer which the addition missed.
  await patiently(pool, setOptions.join(';'));
}

async function unpublish(pool: PostgresPool, name: string, oids: string[]): Promise<void> {
  const { whole, byPartition } = await publishedTables(pool, name);
  const roots = oids.filter((oid) => byPartition.has(oid));
  const partitions = [...(await partitionsOf(pool, roots)).values()].flat().map(oidOf);
  const dropped = [
    ...altering(
      insertsOnly(name),
      'drop',
      roots.flatMap((oid) => byPartition.get(oid)?.sql ?? []),
    ),
    ...altering(
      name,
      'drop',
      [...oids, ...partitions].flatMap((oid) => whole.get(oid)?.sql ?? []),
    ),
  ];
  if (dropped.length > 0) await patiently(pool, dropped.join(';'));
}

/** Those that began writing before the publication was last stamped. */
const EARLIER_WRITERS = `${WRITERS} and age(own.transactionid) > (select age(xmin) from pg_publication where pubname = $2)`;

const MAY_CREATE = `
  select has_database_privilege(current_database(), 'CREATE') or exists (select 1 from pg_publication where pubname = $1),
    quote_ident(current_database()), quote_ident(current_user)`;

const NOT_OWNED = `
  select oid, oid::regclass, quote_ident(current_user) from pg_class where oid = any($1::oid[]) and not pg_has_role(relowner, 'USAGE')`;

export const ownPublication = (pool: PostgresPool, name: string): Publication => ({
  name,
  removalSql: `DROP PUBLICATION IF EXISTS ${publicationNames(name).join(', ')};`,
  names: () => publicationsOf(pool, name),
  create: () => createPublications(pool, name),
  add: (tables) => publish(pool, name, tables),
  remove: (oids) => unpublish(pool, name, oids),
  published: () => publishedTables(pool, name),
  outwaitWriters: ({ oid }, waitMs) => outwait(pool, EARLIER_WRITERS, [oid, name], waitMs),

  async problems() {
    const [[mayCreate, database, user] = []] = await select(pool, MAY_CREATE, [name]);
    return mayCreate === 'f'
      ? [
          `The source user cannot create a publication. Run: GRANT CREATE ON DATABASE ${database} TO ${user}; or name one in source.publication.`,
        ]
      : [];
  },

  async obstacles(tables) {
    const rows = await select(pool, NOT_OWNED, [tables.map(({ oid }) => oid)]);
    return new Map(
      rows.map(([oid, table, user]) => [
        oid as string,
        shared(
          { name: table as string },
          ({ named, sql, say }) =>
            `Only ${say('its', 'their')} owner can publish ${named}. Run: ${alterEach(sql, `OWNER TO ${user}`)} or grant ${user} the owner's role.`,
        ),
      ]),
    );
  },
});
