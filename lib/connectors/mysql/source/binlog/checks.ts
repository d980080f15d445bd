// What following a binary log needs of the server, of the user and of each table.

import { chunks, unique } from '../../../../general/collections.ts';
import { hasAction } from '../../../../model/schema/foreign-keys.ts';
import type { Subjects, TableProblem } from '../../../../model/shared-problems.ts';
import { shared } from '../../../../model/shared-problems.ts';
import type { DriverError } from '../../../sql/faults.ts';
import { describeMysql, type MysqlTable } from '../../catalog.ts';
import { type MysqlClient, quote, select } from '../../pool.ts';
import { currentUser, DATABASE_DENIED, granting, ifAllowed, placesOf } from '../../rights.ts';
import { logStatus, type Server } from './server.ts';

const OLDEST = { mysql: 80_000, mariadb: 100_500 };
const TABLES_A_STATEMENT = 200;
const DAY_SECONDS = 86_400;
const SETTINGS = {
  binlog_format: 'ROW',
  binlog_row_image: 'FULL',
  binlog_row_metadata: 'FULL',
  binlog_row_value_options: '',
  binlog_transaction_compression: 'OFF',
};
export const UNLOGGED_ENGINES = /^(federated|mrg_myisam|connect|spider)$/i;

function settingProblems({ variables, isMariadb }: Server): string[] {
  return Object.entries(SETTINGS).flatMap(([name, wanted]) => {
    const found = variables[name] ?? wanted;
    if (found === wanted) return [];
    const statement = `SET ${isMariadb ? 'GLOBAL' : 'PERSIST'} ${name} = '${wanted}'`;
    return [
      `The source's ${name} is ${found}. Run ${statement}${isMariadb ? ' and put that in its option file' : ''}, or on RDS and Aurora set ${name} in the parameter group. Sessions that are open may keep the old value until they reconnect.`,
    ];
  });
}

async function mayReadLog(client: MysqlClient): Promise<boolean> {
  const grants = (await select(client, 'show grants')).flat();
  return grants.some((grant) => /\b(ALL PRIVILEGES|REPLICATION (SLAVE|REPLICA))(,.*)? ON \*\.\* TO/.test(grant ?? ''));
}

async function isReplica(client: MysqlClient, { isMariadb, version }: Server): Promise<boolean> {
  if (isMariadb) return (await select(client, "show global status like 'Slaves_running'"))[0]?.[1] !== '0';
  const channels = await ifAllowed(select(client, version >= 80_022 ? 'show replica status' : 'show slave status'));
  return Boolean(channels?.length);
}

export async function serverProblems(client: MysqlClient, server: Server, tables: MysqlTable[]): Promise<string[]> {
  const { variables, isMariadb, version } = server;
  if (version < OLDEST[isMariadb ? 'mariadb' : 'mysql'])
    return [
      `The source is version ${variables.version}. Reading its binary log takes MySQL 8.0 or MariaDB 10.5; for an older one, set "changes" to "push".`,
    ];
  const problems = settingProblems(server);
  if (variables.log_bin !== 'ON')
    return [
      'The source keeps no binary log. Put log_bin in its option file and restart it. On RDS, turn on automated backups; on Aurora, set binlog_format = ROW in the cluster parameter group and reboot the writer.',
      ...problems,
    ];
  if ((variables.log_replica_updates ?? variables.log_slave_updates) === 'OFF' && (await isReplica(client, server)))
    problems.push(
      'The source is a replica that does not log what it applies. Put log_slave_updates = ON in its option file and restart it, or follow its primary.',
    );
  const status = await ifAllowed(logStatus(client, server));
  if (!status || !(await mayReadLog(client)))
    problems.push(
      `The user may not read the binary log. Run GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO ${await currentUser(client)}.`,
    );
  const { onlyDatabases = [], ignoredDatabases = [] } = status ?? {};
  for (const schema of new Set(tables.map((table) => table.schema))) {
    if (onlyDatabases.length > 0 ? !onlyDatabases.includes(schema) : ignoredDatabases.includes(schema))
      problems.push(
        `The binary log leaves out the database ${schema}. Change binlog_do_db or binlog_ignore_db in the source's option file, and restart it.`,
      );
  }
  return problems;
}

/** Why the log does not tell of its rows as they are. */
export function obstacleOf({ name, engine, isVersioned }: MysqlTable): string | undefined {
  if (engine === null || UNLOGGED_ENGINES.test(engine))
    return `${name} has no rows of its own, so the binary log has none of its changes. Follow the tables behind it.`;
  if (!isVersioned) return undefined;
  return `${name} is system-versioned, so the binary log mixes its rows with their history. Drop its versioning, or leave it out of the task.`;
}

/** A parent that the user cannot see hides its own foreign keys, and so the cascades that pass through it. */
export async function hiddenParentProblems(client: MysqlClient, tables: MysqlTable[]): Promise<TableProblem[]> {
  const [known, hidden] = [new Set(tables.map(({ name }) => name)), [] as string[]];
  for (let children = tables; children.length > 0; ) {
    const keys = children.flatMap(({ name, foreignKeys }) =>
      foreignKeys.filter((key) => key.child === name && hasAction(key)),
    );
    const parents = unique(keys.map(({ parent }) => parent)).filter((name) => !known.has(name));
    const described = await describeMysql(client, parents);
    for (const name of parents) {
      known.add(name);
      if (!described.has(name)) hidden.push(name);
    }
    children = [...described.values()];
  }
  const user = await currentUser(client);
  return (await placesOf(client, hidden)).map((place) =>
    shared(
      place,
      (all) =>
        `Changes of ${all.named} cascade to the task's tables, and the user cannot see what cascades to ${all.say('it', 'them')}. Run: ${granting('SELECT', place.schema, user, all)}`,
    ),
  );
}

/** Asks to lock a table that is not there, so that no writer is held up. The privilege is checked first. */
const mayLock = (client: MysqlClient, { schema }: MysqlTable) =>
  select(client, `lock tables ${quote(schema)}.rowkeeper_no_such_table read`).then(
    () => select(client, 'unlock tables'),
    ({ errno }: DriverError) => errno !== DATABASE_DENIED,
  );

/** Those of which the user may not read every column. A statement asks for many at once. */
export async function unreadableAmong(client: MysqlClient, tables: MysqlTable[]): Promise<MysqlTable[]> {
  const mayRead = (some: MysqlTable[]) =>
    ifAllowed(
      select(client, some.map(({ sql }) => `select 1 from (select * from ${sql} limit 0) t`).join(' union all ')),
    );
  const unreadable: MysqlTable[] = [];
  for (const some of chunks(tables, TABLES_A_STATEMENT))
    if (!(await mayRead(some))) for (const table of some) if (!(await mayRead([table]))) unreadable.push(table);
  return unreadable;
}

export async function loggedTableProblems(
  client: MysqlClient,
  server: Server,
  table: MysqlTable,
  { isBag, isReadable }: { isBag: boolean; isReadable: boolean },
): Promise<TableProblem[]> {
  const { schema, engine, columns } = table;
  const obstacle = obstacleOf(table);
  if (obstacle) return [obstacle];
  const problems: TableProblem[] = [];
  const add = (tell: (tables: Subjects, subject: string) => string) =>
    problems.push(shared(table, (all) => tell(all, `${all.named} ${all.say('has', 'have')}`)));
  const altering = ({ sql }: Subjects, action: string) => sql.map((one) => `ALTER TABLE ${one} ${action};`).join(' ');
  if (columns.some(({ declaration }) => declaration.includes('mariadb-5.3')))
    add(
      (all, has) =>
        `${has} times in an old format, which the binary log does not describe. Run: ${altering(all, 'FORCE')}`,
    );
  // The log has every column, so those that the full sync cannot see would be filled in for changed rows only.
  if (!isReadable) {
    const user = await currentUser(client);
    add((all) => `The user may not read all of ${all.named}. Run: ${granting('SELECT', schema, user, all)}`);
  }
  if (isBag && engine !== 'InnoDB')
    add(
      (all, has) =>
        `${has} no key, so ${all.say('it', 'each')} is copied from a snapshot. Run: ${altering(all, 'ENGINE = InnoDB')} or add a key.`,
    );
  else if (isBag && !server.isMariadb && !(await mayLock(client, table))) {
    const user = await currentUser(client);
    add(
      (all, has) =>
        `${has} no key, so ${all.say('it', 'each')} is locked for a moment when its copy begins. Run: GRANT LOCK TABLES ON ${quote(schema)}.* TO ${user};`,
    );
  }
  return problems;
}

const shortRetention = (seconds: number, mend: string) =>
  seconds < DAY_SECONDS
    ? [
        `The retention of the source's binary log is ${Math.round(seconds / 60)} minutes. An outage longer than that loses changes, and takes a resync. Run ${mend}.`,
      ]
    : [];

/** Without a value, RDS purges a file as soon as it can. */
async function rdsRetentionNotices(client: MysqlClient): Promise<string[]> {
  const mend = "CALL mysql.rds_set_configuration('binlog retention hours', 72)";
  const [settings = []] = (await ifAllowed(select(client, 'call mysql.rds_show_configuration'))) ?? [];
  const hours = (settings as unknown as string[][]).find(([name]) => name === 'binlog retention hours');
  if (hours) return shortRetention(Number(hours[1]) * 3600, mend);
  return [
    `The retention of the source's binary log cannot be read, and by default RDS keeps none. Any outage then takes a resync. Run ${mend}, and GRANT EXECUTE ON PROCEDURE mysql.rds_show_configuration TO ${await currentUser(client)}.`,
  ];
}

export async function retentionNotices(client: MysqlClient, { variables }: Server): Promise<string[]> {
  if (variables.basedir?.startsWith('/rdsdbbin')) return rdsRetentionNotices(client);
  const { binlog_expire_logs_seconds: exact, expire_logs_days: days } = variables;
  const seconds = Number(exact) || Number(days) * DAY_SECONDS;
  const setting = exact === undefined ? 'expire_logs_days = 3' : `binlog_expire_logs_seconds = ${3 * DAY_SECONDS}`;
  return seconds > 0 ? shortRetention(seconds, `SET GLOBAL ${setting}`) : [];
}
