import pg from 'pg';
import { WRITER_LOCK_SECONDS } from '../../model/state/stepping-aside.ts';
import type { Value } from '../../model/values/image.ts';
import type { Address } from '../sql/address.ts';
import { atReader, type DriverError, isCatalogRace } from '../sql/faults.ts';
import { type DriverPool, type Role, SILENCE_SECONDS, SqlPool } from '../sql/pool.ts';
import { CheckedSocket, CONNECT_MS } from '../sql/wrong-server.ts';

/** Values mean the same whatever the server's or the role's own settings are. */
export const SETTINGS = [
  "timezone = 'UTC'",
  "datestyle = 'ISO, YMD'",
  "intervalstyle = 'postgres'",
  "bytea_output = 'hex'",
  'extra_float_digits = 3',
  "lc_monetary = 'C'",
  'standard_conforming_strings = on',
];
/** The planner takes the catalogue queries for large ones, and would compile each for longer than a batch takes. */
const NO_COMPILING = { jit: 'off' };
const LIMITS: Record<Role, Record<string, string>> = {
  // With row_security off, a read that a policy would filter fails.
  // A source that is made read-only for a cut-over must still let Rowkeeper drop its publications.
  source: { ...NO_COMPILING, statement_timeout: '100s', row_security: 'off', default_transaction_read_only: 'off' },
  target: {
    ...NO_COMPILING,
    statement_timeout: '100s',
    idle_in_transaction_session_timeout: `${SILENCE_SECONDS}s`,
    // No timeout runs while the server waits for the rest of a statement or of a COPY.
    tcp_keepalives_idle: `${SILENCE_SECONDS / 2}`,
    tcp_keepalives_interval: `${SILENCE_SECONDS / 6}`,
    tcp_keepalives_count: '3',
    tcp_user_timeout: `${SILENCE_SECONDS}s`,
    // A frozen function cannot close its connections.
    idle_session_timeout: '2min',
  },
};
const asText = { getTypeParser: () => (text: string) => text } as pg.CustomTypesConfig;

export const quote = pg.escapeIdentifier;

export interface Queryable {
  query(config: pg.QueryArrayConfig): Promise<pg.QueryArrayResult>;
}

/** Rows as arrays of text. */
export const select = async (db: Queryable, text: string, values: unknown[] = []): Promise<Value[][]> =>
  (await db.query({ text, values, rowMode: 'array' })).rows;

/** Far quicker than the driver's own encoding: JSON escapes as an array literal does, control characters apart. */
export function arrayLiteral(values: Value[]): string {
  const json = JSON.stringify(values);
  if (!/\\[^"]/.test(json)) return `{${json.slice(1, -1)}}`;
  return `{${values.map((value) => (value === null ? 'NULL' : `"${value.replace(/["\\]/g, '\\$&')}"`))}}`;
}

const setAll = SETTINGS.map((setting) => `set ${setting}`).join(';');

/** Older servers and GaussDB lack some settings, so only those that the server has are set. */
export function setting(values: Record<string, string>, scope: 'transaction' | 'session'): string {
  const wanted = Object.entries(values).map(([name, value]) => `('${name}', '${value}')`);
  return `select set_config(name, wanted.value, ${scope === 'transaction'}) from pg_settings join (values ${wanted}) wanted (name, value) using (name)`;
}

function clientConfig({ parameters, password, token, ...address }: Address): pg.ClientConfig {
  return {
    ...address,
    password: token ?? (() => password),
    options: parameters.get('options') ?? undefined,
    application_name: parameters.get('application_name') ?? 'rowkeeper',
    stream: () => new CheckedSocket('PostgreSQL', address.port),
    connectionTimeoutMillis: CONNECT_MS,
    query_timeout: 110_000,
    keepAlive: true,
    keepAliveInitialDelayMillis: 10_000,
    types: asText,
  };
}

export class PostgresPool extends SqlPool<pg.PoolClient> implements Queryable {
  private readonly replicating = new Set<pg.Client>();

  /** Off for a server that speaks the protocol but has no COPY FROM STDIN. */
  get takesCopy(): boolean {
    return !/[?&]copy=off\b/.test(this.connection.url ?? '');
  }

  protected open(address: Address): DriverPool<pg.PoolClient> {
    const released = new WeakMap<pg.PoolClient, number>();
    const inUse = new Set<pg.PoolClient>();
    // Errors reach whoever is waiting for a query; the listeners only keep them from ending the process.
    const pool = new pg.Pool({ ...clientConfig(address), max: this.sizeAt(address), allowExitOnIdle: true })
      .on('error', () => {})
      .on('connect', (client) => client.on('error', () => {}))
      .on('acquire', (client) => inUse.add(client))
      .on('release', (_error, client) => {
        inUse.delete(client);
        released.set(client, Date.now());
      });
    return {
      take: () => pool.connect().then((client) => ({ client, session: client, restedSince: released.get(client) })),
      end: () => pool.end(),
      cut() {
        for (const client of inUse) client.connection.stream.destroy();
      },
    };
  }

  private async setUp(client: pg.ClientBase, settings: string): Promise<void> {
    const text = `${setAll};${settings};select pg_is_in_recovery()`;
    const results = (await client.query({ text, rowMode: 'array' })) as unknown as pg.QueryArrayResult[];
    if (this.needsWriter && results.at(-1)?.rows[0]?.[0] === 't') throw atReader();
  }

  protected prepare(client: pg.PoolClient): Promise<void> {
    // Otherwise only a writer's transactions bound their waits.
    const isHasty = this.lockWaitSeconds < WRITER_LOCK_SECONDS.alone;
    const limits = { ...LIMITS[this.role], ...(isHasty && { lock_timeout: `${this.lockWaitSeconds}s` }) };
    return this.setUp(client, setting(limits, 'session'));
  }

  protected ping(client: pg.PoolClient) {
    return client.query('select 1');
  }

  protected destroy(client: pg.PoolClient): void {
    client.release(true);
  }

  protected retire(client: pg.PoolClient): void {
    client.release(true);
  }

  protected isLoginRefused({ code }: DriverError): boolean {
    return code?.startsWith('28') ?? false;
  }

  /** For several queries of the catalog. Without one snapshot, a table that is dropped between them would seem to have lost its key. */
  inSnapshot<T>(work: (client: pg.PoolClient) => Promise<T>): Promise<T> {
    return this.repeating(async (client) => {
      await client.query('begin isolation level repeatable read read only; set local standard_conforming_strings = on');
      const result = await work(client);
      await client.query('commit');
      return result;
    });
  }

  query(config: pg.QueryArrayConfig): Promise<pg.QueryArrayResult> {
    return this.repeating((client) => client.query(config), isCatalogRace);
  }

  /** A connection in the replication protocol. The caller ends it. */
  async replicate(encoding = 'UTF8'): Promise<pg.Client> {
    const config = { ...clientConfig(await this.address()), replication: 'database', query_timeout: undefined };
    const client = new pg.Client(config).on('error', () => {}).on('end', () => this.replicating.delete(client));
    this.replicating.add(client);
    await client.connect();
    await this.setUp(client, `set client_encoding = ${pg.escapeLiteral(encoding)}`).catch((error) => {
      client.connection.stream.destroy();
      throw error;
    });
    return client;
  }

  override close(): Promise<void> {
    for (const client of this.replicating) client.connection.stream.destroy();
    return super.close();
  }
}
