// What the engines' pools share: opening late, reading a rotated secret again, and handing out only live connections.

import { setTimeout as sleep } from 'node:timers/promises';
import { WRITER_LOCK_SECONDS } from '../../model/state/stepping-aside.ts';
import type { Logins } from './address.ts';
import { type Address, type Connection, resolveAddress } from './address.ts';
import { type DriverError, mayBeOvertaken } from './faults.ts';

export type Role = 'source' | 'target';

/**
 * A target ends a session that is silent for this long inside a transaction. Otherwise a connection that died before
 * its COMMIT would keep its locks, and the next attempt would wait for them.
 */
export const SILENCE_SECONDS = 30;

/** A connection that has rested for longer is not tried. Lambda drops idle ones, and tells neither end. */
const LONGEST_REST_MS = 20_000;
/** After a longer rest it must answer a ping. A writer tries again by itself, so it is spared one between batches. */
const UNCHECKED_REST_MS: Record<Role, number> = { source: 0, target: 1000 };
const PING_MS = 3000;
/** A former primary that stays up would otherwise answer a busy connection for ever, with rows that age. */
const LONGEST_LIFE_MS: Record<Role, number> = { source: 60_000, target: Number.POSITIVE_INFINITY };
const READ_TRIES = 5;

/** One engine's own pool. */
export interface DriverPool<Client> {
  /** `restedSince` is when the connection was last released; a new one has none. `session` is the same at each take of it. */
  take(): Promise<{ client: Client; session: object; restedSince: number | undefined }>;
  /** Waits for the connections that are in use. */
  end(): Promise<void>;
  /** Closes their sockets. */
  cut(): void;
}

export abstract class SqlPool<Client extends { release(): void }> {
  private pool: Promise<DriverPool<Client>> | undefined;
  private isClosed = false;
  private readonly openedAt = new WeakMap<object, number>();
  private renewedAt = 0;

  constructor(
    protected readonly connection: Connection,
    private readonly logins: Logins,
    protected readonly role: Role,
    readonly lockWaitSeconds = WRITER_LOCK_SECONDS.alone,
    private readonly usualSize = 4,
  ) {}

  protected sizeAt({ parameters }: Address): number {
    return Number(parameters.get('pool_size')) || this.usualSize;
  }

  protected abstract open(address: Address): DriverPool<Client>;
  /** Sets up a new connection's session. */
  protected abstract prepare(client: Client): Promise<unknown>;
  protected abstract ping(client: Client): Promise<unknown>;
  protected abstract destroy(client: Client): void;
  /** Ends one that is sound. */
  protected abstract retire(client: Client): void;
  protected abstract isLoginRefused(error: DriverError): boolean;

  /** Read anew at each call. */
  async address(): Promise<Address> {
    if (this.isClosed) throw new Error('The connection pool is closed');
    return resolveAddress(this.connection, this.logins);
  }

  private async take() {
    this.pool ??= this.address().then((address) => this.open(address));
    const opening = this.pool;
    try {
      return await (await opening).take();
    } catch (error) {
      // The address is read again next time, since its secret may have been rotated.
      if (this.connection.secretArn && this.pool === opening) this.endPool().catch(() => {});
      throw error;
    }
  }

  private async isAlive(client: Client, restedMs: number): Promise<boolean> {
    if (restedMs > LONGEST_REST_MS) return false;
    if (restedMs < UNCHECKED_REST_MS[this.role]) return true;
    const answered = this.ping(client).then(
      () => true,
      () => false,
    );
    return Promise.race([answered, sleep(PING_MS, false, { ref: false })]);
  }

  /** The caller releases the client, and has it destroyed if it failed. */
  async connect(): Promise<Client> {
    const { client, session, restedSince } = await this.take().catch((error: DriverError) => {
      if (this.connection.secretArn && this.isLoginRefused(error)) return this.take();
      throw error;
    });
    if (restedSince === undefined) {
      this.openedAt.set(session, performance.now());
      await this.destroyingOnFailure(client, () => this.prepare(client));
      return client;
    }
    const oldest = Math.max(this.renewedAt, performance.now() - LONGEST_LIFE_MS[this.role]);
    if ((this.openedAt.get(session) ?? 0) < oldest) this.retire(client);
    else if (await this.isAlive(client, Date.now() - restedSince)) return client;
    else this.destroy(client);
    return this.connect();
  }

  /** For when the address may lead to another server by now. No connection that is open is handed out again. */
  renew(): void {
    this.renewedAt = performance.now();
  }

  /** A reader lags, so its rows would be written over newer ones, and it has no log to follow. */
  protected get needsWriter(): boolean {
    const { changes = 'push' } = this.connection;
    return this.role === 'target' || changes !== 'push';
  }

  private async destroyingOnFailure<T>(client: Client, work: (client: Client) => Promise<T>): Promise<T> {
    try {
      return await work(client);
    } catch (error) {
      this.destroy(client);
      throw error;
    }
  }

  async using<T>(work: (client: Client) => Promise<T>): Promise<T> {
    const client = await this.connect();
    const result = await this.destroyingOnFailure(client, work);
    client.release();
    return result;
  }

  /** For work that describes what it names, and leaves nothing behind if it fails. It begins again when a migration overtakes it. */
  async repeating<T>(work: (client: Client) => Promise<T>, isOvertaken = mayBeOvertaken): Promise<T> {
    for (let tries = 1; ; tries++) {
      try {
        return await this.using(work);
      } catch (error) {
        if (tries === READ_TRIES || !(error instanceof Error && isOvertaken(error))) throw error;
      }
    }
  }

  private async endPool(): Promise<void> {
    const { pool } = this;
    this.pool = undefined;
    await (await pool)?.end();
  }

  /** For good. A transaction that is still open is rolled back by its server. */
  async close(): Promise<void> {
    this.isClosed = true;
    const { pool } = this;
    this.endPool().catch(() => {});
    (await pool)?.cut();
  }
}
