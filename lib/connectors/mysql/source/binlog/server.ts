// What a server says about its binary log.
import { SourceFailure } from '../../../../model/failures.ts';
import { type MysqlClient, select } from '../../pool.ts';
import { fileNumber, includesGtids, type Point } from './point.ts';

const VARIABLES = `'version', 'server_id', 'server_uuid', 'hostname', 'read_only', 'gtid_mode', 'lower_case_table_names',
  'log_bin', 'binlog_format', 'binlog_row_image', 'binlog_row_metadata', 'binlog_row_value_options',
  'binlog_transaction_compression', 'log_slave_updates', 'log_replica_updates', 'binlog_expire_logs_seconds',
  'expire_logs_days', 'innodb_native_foreign_keys', 'basedir'`;
const POINT_TRIES = 50;

export interface Server {
  identity: string;
  isMariadb: boolean;
  /** As 80402 for 8.4.2. */
  version: number;
  /** Global values. One that the server lacks is missing. */
  variables: Record<string, string | undefined>;
}

export const logLost = (why: string) =>
  new SourceFailure('slot-lost', `${why} Then resync the tables, and start the task.`);

/** The log goes on at the new one, by GTID. */
export class Moved extends SourceFailure {
  constructor() {
    super('network', 'Source: another server has begun to answer at its address');
  }
}

export const isReadOnly = ({ variables }: Server) => variables.read_only !== 'OFF';

export async function describeServer(client: MysqlClient): Promise<Server> {
  const variables = Object.fromEntries(
    await select(client, `show global variables where variable_name in (${VARIABLES})`),
  );
  const [major, minor, patch] = variables.version.match(/\d+/g).map(Number);
  return {
    identity: variables.server_uuid ?? `${variables.hostname}/${variables.server_id}`,
    isMariadb: /mariadb/i.test(variables.version),
    version: major * 10_000 + minor * 100 + patch,
    variables,
  };
}

export async function logStatus(client: MysqlClient, { isMariadb, version }: Server) {
  const [row] = await select(client, !isMariadb && version >= 80_200 ? 'show binary log status' : 'show master status');
  if (!row) throw logLost('The source no longer keeps a binary log. Switch log_bin on.');
  const [file, offset, onlyDatabases, ignoredDatabases, gtids = ''] = row as string[];
  const listed = (names = '') => names.split(',').filter(Boolean);
  return {
    file: file as string,
    offset: Number(offset),
    gtids: gtids.replace(/\s/g, ''),
    onlyDatabases: listed(onlyDatabases),
    ignoredDatabases: listed(ignoredDatabases),
  };
}

export async function endOfLog(client: MysqlClient, server: Server): Promise<Point> {
  const { file, offset, gtids } = await logStatus(client, server);
  const point = { server: server.identity, file, offset };
  if (server.isMariadb) return { ...point, gtids: (await select(client, 'select @@gtid_binlog_pos'))[0]?.[0] ?? '' };
  return server.variables.gtid_mode === 'ON' ? { ...point, gtids } : point;
}

/**
 * A point before which every transaction is visible to a query. MariaDB's log runs ahead of its tables while a commit
 * waits for a replica, and a full sync that began then would see the transaction no more than the reader would.
 */
export async function endOfCommitted(client: MysqlClient, server: Server): Promise<Point> {
  if (!server.isMariadb) return endOfLog(client, server);
  for (let tries = 0; tries < POINT_TRIES; tries++) {
    const status = Object.fromEntries(await select(client, "show session status like 'binlog_snapshot_%'"));
    const [file, offset] = [status.Binlog_snapshot_file, Number(status.Binlog_snapshot_position)];
    const point = { server: server.identity, file, offset };
    const [[gtids, latest] = []] = await select(
      client,
      `select ${tries === 0 ? `binlog_gtid_pos(${client.escape(file)}, ${offset})` : 'null'}, @@gtid_binlog_pos`,
    );
    if (gtids != null) return { ...point, gtids };
    // That function answers NULL once the file holds a row larger than max_allowed_packet, so it is asked only once.
    // The latest GTIDs are the point's if nothing has been logged since.
    const end = await logStatus(client, server);
    if (end.file === file && end.offset === offset) return { ...point, gtids: latest ?? '' };
  }
  throw new SourceFailure(
    'network',
    'Source: MariaDB cannot tell its place in a log that holds a row larger than max_allowed_packet. Run FLUSH BINARY LOGS.',
  );
}

export async function logFiles(client: MysqlClient): Promise<{ file: string; size: number }[]> {
  return (await select(client, 'show binary logs')).map(([file, size]) => ({
    file: file as string,
    size: Number(size),
  }));
}

export async function bytesBetween(client: MysqlClient, from: Point, to: Point): Promise<number> {
  if (from.server !== to.server) return 0;
  const files = from.file === to.file ? [] : await logFiles(client);
  const whole = files.filter(({ file }) => fileNumber(file) >= fileNumber(from.file) && file !== to.file);
  return Math.max(0, whole.reduce((sum, { size }) => sum + size, to.offset) - from.offset);
}

/** Where to ask this server to go on from. That it still has the log from there, only asking tells. */
export async function resumePoint(client: MysqlClient, server: Server, from: Point): Promise<Point> {
  const end = await endOfLog(client, server);
  const gtids = end.gtids === undefined ? undefined : from.gtids;
  if (from.server === end.server) return { ...from, gtids };
  if (gtids === undefined)
    throw logLost(
      'Another server answers at the address of the source, and without GTIDs the place in its log is unknown. Set gtid_mode = ON, so that the next failover loses nothing.',
    );
  if (includesGtids(end.gtids ?? '', gtids)) return { ...from, gtids };
  const behind = 'The server that now answers at the address of the source lacks transactions that have been read';
  // It would send what it has and say nothing, and the target would keep rows that the source does not have.
  if (!isReadOnly(server)) throw logLost(`${behind}. Recover them there if they are needed.`);
  throw new SourceFailure('network', `${behind}. It is read-only, so it may still be catching up.`);
}
