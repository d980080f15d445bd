// Scratch database servers on loopback, from Debian's packages, for the tests and the benchmarks.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { promisify } from 'node:util';
import mysql from 'mysql2/promise';
import pRetry from 'p-retry';
import pg from 'pg';

const run = promisify(execFile);
const isRoot = process.getuid?.() === 0;
const PATIENTLY = { retries: 300, factor: 1, minTimeout: 100 };

export interface ScratchDatabase {
  type: 'postgres' | 'mysql';
  url: string;
  run(sql: string): Promise<unknown>;
  /** Each row as its values' text, joined by "|". */
  rows(sql: string): Promise<string[]>;
}

export interface Server {
  port: number;
  database(ddl?: string): Promise<ScratchDatabase>;
  stop(): Promise<void>;
}

export async function freePort(): Promise<number> {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

const joined = (rows: unknown[][]) => rows.map((row) => row.map((value) => value ?? 'NULL').join('|'));

export function postgresTool(name: string): string {
  const root = '/usr/lib/postgresql';
  if (!existsSync(root)) throw new Error("This needs Debian's package postgresql");
  return path.join(root, readdirSync(root).sort().at(-1) ?? '', 'bin', name);
}

function lifetime(
  directory: string,
  child: ReturnType<typeof spawn>,
  signal: NodeJS.Signals,
  clients: { end(): Promise<void> }[],
) {
  const kill = () => child.kill(signal);
  process.once('exit', kill);
  return async () => {
    await Promise.allSettled(clients.map((client) => client.end()));
    process.off('exit', kill);
    kill();
    await once(child, 'exit');
    rmSync(directory, { recursive: true, force: true });
  };
}

/** Roles other than `postgres` must give a password. Its time zone is not UTC, so that a reliance on that shows. */
export async function startPostgres(settings: string[] = []): Promise<Server> {
  const [directory, port] = [mkdtempSync(path.join(tmpdir(), 'rowkeeper-postgres-')), await freePort()];
  const id = async (flag: string) => Number((await run('id', [flag, 'postgres'])).stdout);
  const owner = isRoot ? { uid: await id('-u'), gid: await id('-g') } : undefined;
  if (owner) chownSync(directory, owner.uid, owner.gid);
  const options = { ...owner, cwd: directory };
  await run(
    postgresTool('initdb'),
    ['-D', 'data', '-U', 'postgres', '-E', 'UTF8', '--no-locale', '--no-sync'],
    options,
  );
  await run(
    'sh',
    [
      '-c',
      "printf 'host all postgres 127.0.0.1/32 trust\\nhost all all 127.0.0.1/32 scram-sha-256\\n' > data/pg_hba.conf",
    ],
    options,
  );
  const all = [
    'listen_addresses=127.0.0.1',
    'unix_socket_directories=',
    'wal_level=logical',
    'max_replication_slots=50',
    'max_wal_senders=50',
    'max_connections=400',
    'timezone=Asia/Shanghai',
    ...settings,
  ];
  const child = spawn(
    postgresTool('postgres'),
    ['-D', 'data', '-p', String(port), ...all.flatMap((one) => ['-c', one])],
    { ...options, stdio: 'ignore' },
  );
  const clients: pg.Client[] = [];
  async function connect(database: string): Promise<pg.Client> {
    const types = { getTypeParser: () => String } as unknown as pg.CustomTypesConfig;
    const client = new pg.Client({
      host: '127.0.0.1',
      port,
      user: 'postgres',
      database,
      types,
      options: '-c timezone=UTC',
    });
    await client.on('error', () => {}).connect();
    clients.push(client);
    return client;
  }
  const admin = await pRetry(() => connect('postgres'), PATIENTLY);
  let count = 0;
  return {
    port,
    stop: lifetime(directory, child, 'SIGQUIT', clients),
    async database(ddl = '') {
      const name = `db${++count}`;
      await admin.query(`create database ${name}`);
      const client = await connect(name);
      await client.query(ddl);
      return {
        type: 'postgres',
        url: `postgres://postgres@127.0.0.1:${port}/${name}`,
        run: (sql) => client.query(sql),
        rows: async (text) => joined((await client.query({ text, rowMode: 'array' })).rows),
      };
    },
  };
}

/** Not strict, as on RDS. */
export async function startMariadb(): Promise<Server> {
  const [directory, port] = [mkdtempSync(path.join(tmpdir(), 'rowkeeper-mariadb-')), await freePort()];
  const common = [
    '--no-defaults',
    `--datadir=${directory}/data`,
    `--tmpdir=${directory}`,
    ...(isRoot ? ['--user=root'] : []),
  ];
  await run('mariadb-install-db', [...common, '--auth-root-authentication-method=normal', '--skip-test-db']);
  const own = [
    `--port=${port}`,
    '--bind-address=127.0.0.1',
    `--socket=${directory}/socket`,
    '--sql-mode=',
    '--default-time-zone=+08:00',
  ];
  const child = spawn('/usr/sbin/mariadbd', [...common, ...own], { stdio: 'ignore' });
  const clients: mysql.Connection[] = [];
  const connect = () =>
    mysql.createConnection({
      host: '127.0.0.1',
      port,
      user: 'root',
      charset: 'utf8mb4',
      multipleStatements: true,
      rowsAsArray: true,
      typeCast: (field) => field.string('utf8'),
    });
  clients.push(await pRetry(connect, PATIENTLY));
  return {
    port,
    stop: lifetime(directory, child, 'SIGKILL', clients),
    async database(ddl = '') {
      const client = await connect();
      const name = `db${clients.push(client)}`;
      await client.query(
        `set time_zone = '+00:00'; create database ${name} character set utf8mb4; use ${name}; ${ddl}`,
      );
      return {
        type: 'mysql',
        url: `mysql://root@127.0.0.1:${port}/${name}`,
        run: (sql) => client.query(sql),
        rows: async (sql) => joined((await client.query(sql))[0] as unknown[][]),
      };
    },
  };
}
