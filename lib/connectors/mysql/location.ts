// Which servers a MySQL server replicates, and which tables its views read.
import type { DriverError } from '../sql/faults.ts';
import type { MysqlTable } from './catalog.ts';
import { literal, type MysqlClient, select } from './pool.ts';

const ACCESS_DENIED = 1227;
const UNKNOWN_SYNTAX = 1064;

/** MariaDB has no UUID, and many servers keep the id 1, so its log's name counts too. */
const byLog = (id: unknown, file: unknown) => `${id} ${String(file).replace(/^.*[/\\]|\.\d+$/g, '')}`;

/** Undefined if the login may not ask. */
async function channelsOf(client: MysqlClient, isMariadb: boolean): Promise<Record<string, unknown>[] | undefined> {
  const ask = async (sql: string) => (await client.query(sql))[0] as Record<string, unknown>[];
  return ask(isMariadb ? 'show all slaves status' : 'show replica status')
    .catch((error: DriverError) => (error.errno === UNKNOWN_SYNTAX ? ask('show slave status') : Promise.reject(error)))
    .catch((error: DriverError) => (error.errno === ACCESS_DENIED ? undefined : Promise.reject(error)));
}

async function serversOf(client: MysqlClient, isMariadb: boolean) {
  const asked = ['server_uuid', 'server_id', 'log_bin_basename', 'read_only'];
  const own = Object.fromEntries(
    await select(client, `show global variables where variable_name in (${asked.map(literal)})`),
  );
  const channels = await channelsOf(client, isMariadb);
  const direct = (channels ?? []).map((one) =>
    String(one.Source_UUID ?? one.Master_UUID ?? byLog(one.Master_Server_Id, one.Master_Log_File)),
  );
  const aliases = isMariadb ? [byLog(own.server_id, own.log_bin_basename), `id ${own.server_id}`] : [own.server_uuid];
  // GTIDs name the servers further up a chain, and any login may read them. But a replica that was promoted keeps them.
  if (channels ? channels.length === 0 : own.read_only === 'OFF') return { aliases, upstreams: direct };
  const [[gtids] = []] = await select(client, `select @@global.${isMariadb ? 'gtid_slave_pos' : 'gtid_executed'}`);
  const origins = (gtids ?? '').split(/,\s*/).map((one) => (isMariadb ? `id ${one.split('-')[1]}` : one.slice(0, 36)));
  return { aliases, upstreams: [...direct, ...origins] };
}

/** The server keeps a view's definition with every table qualified and quoted. */
const QUALIFIED = /`((?:[^`]|``)+)`\.`((?:[^`]|``)+)`/g;

/** The view and all that it reads, through other views too. Aliases' columns are among them, and name no table. */
async function readBy(client: MysqlClient, view: MysqlTable): Promise<string[]> {
  const found = new Map([[view.name, [view.schema, view.table]]]);
  for (const [schema = '', table = ''] of found.values()) {
    const [[definition] = []] = await select(
      client,
      `select view_definition from information_schema.views where table_schema = ${literal(schema)} and table_name = ${literal(table)}`,
    );
    for (const [, ...quoted] of definition?.matchAll(QUALIFIED) ?? []) {
      const parts = quoted.map((part) => part.replaceAll('``', '`'));
      found.set(parts.join('.'), parts);
    }
  }
  return [...found.keys()];
}

/** Apart from `describeMysql`, which a writer calls for every batch. */
export async function withLocations<Table extends MysqlTable>(
  client: MysqlClient,
  tables: Map<string, Table>,
): Promise<Map<string, Table>> {
  const [first] = tables.values();
  if (!first) return tables;
  const servers = await serversOf(client, first.isMariadb);
  const located = new Map<string, Table>();
  for (const [asked, table] of tables) {
    const overlaps = table.engine === null ? await readBy(client, table) : [table.name];
    located.set(asked, { ...table, location: { ...table.location, ...servers, overlaps, reads: overlaps } });
  }
  return located;
}
