// The replication protocol's stream: messages in, and the reader's place out.
import type { Duplex } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type pg from 'pg';
import type { DriverError } from '../../sql/faults.ts';
import { Framing, HEADER_BYTES, messageEnd } from './framing.ts';
import { POSTGRES_EPOCH_MS } from './pgoutput.ts';

/** As the log sends it, with its old values. A larger change would not fit in the reader's memory. */
export const MOST_CHANGE_BYTES = 64 * 2 ** 20;
/** Past this, the socket is paused and the source waits, so a transaction of any size fits. */
const BUFFER_BYTES = 2_000_000;
/** The source sends each change alone. While they flow, they are left to gather in the socket, which spares both ends. */
const REST = { afterBytes: 8192, ms: 10 };
/** Node reads no more at once, so a chunk of this size has not emptied the socket. */
const FULL_CHUNK_BYTES = 65_536;
const TAKEN_BYTES = 500_000;
const PING_MS = 5000;
const [STATUS, STREAMING, ERROR, DONE] = Buffer.from('rWEC');

type Connection = pg.Connection & { query(text: string): void; sendCopyFromChunk(chunk: Buffer): void };

function statusUpdate(flushedLsn: string): Buffer {
  const message = Buffer.alloc(34);
  message[0] = STATUS as number;
  for (const at of [1, 9, 17]) message.write(flushedLsn, at, 'hex');
  message.writeBigInt64BE(BigInt(Date.now() - POSTGRES_EPOCH_MS) * 1000n, 25);
  // Asks for a reply, which shows that the connection lives.
  message[33] = 1;
  return message;
}

function errorOf(body: Buffer): DriverError {
  const fields = body.toString().split('\0');
  const field = (letter: string) => fields.find((text) => text.startsWith(letter))?.slice(1);
  return Object.assign(new Error(field('M')), { code: field('C') });
}

const terminated = () => new Error('Connection terminated by the source');

/** Takes over the socket of a client that has logged in. */
export class ReplicationStream {
  failure: DriverError | undefined;
  heardAt = Date.now();
  private isStreaming = false;
  private received: Buffer[] = [];
  private buffered = 0;
  private sinceRest = 0;
  private isResting = false;
  private flushedLsn = '';
  private wake: (() => void) | undefined;
  private pinger: NodeJS.Timeout | undefined;
  private readonly connection: Connection;
  private readonly socket: Duplex;

  constructor(client: pg.Client) {
    this.connection = client.connection as Connection;
    this.socket = client.connection.stream;
  }

  /** Resolves once it streams or has failed. */
  async start(command: string, waitMs: number): Promise<void> {
    const framing = new Framing(MOST_CHANGE_BYTES);
    this.socket
      .removeAllListeners('data')
      .on('data', (chunk: Buffer) => {
        this.receive(framing.cut(chunk));
        this.restIfDue(chunk.length);
      })
      .on('error', (error) => this.fail(error))
      .on('close', () => this.fail(terminated()));
    this.connection.query(command);
    const timer = setTimeout(() => this.fail(new Error('timeout while replication was starting')), waitMs);
    while (!this.isStreaming && !this.failure) await this.news(waitMs);
    clearTimeout(timer);
    this.pinger = setInterval(() => this.report(), PING_MS).unref();
  }

  private receive(buffers: Buffer[]): void {
    this.heardAt = Date.now();
    for (const bytes of buffers) {
      for (let at = 0; at < bytes.length; at = messageEnd(bytes, at)) {
        const type = bytes[at];
        if (type === STREAMING) this.isStreaming = true;
        else if (type === DONE) this.fail(terminated());
        else if (type === ERROR) this.fail(errorOf(bytes.subarray(at + HEADER_BYTES, messageEnd(bytes, at))));
      }
      this.received.push(bytes);
      this.buffered += bytes.length;
    }
    this.regulate();
    if (buffers.length > 0) this.wake?.();
  }

  private regulate(): void {
    if (this.isResting || this.buffered > BUFFER_BYTES) this.socket.pause();
    else this.socket.resume();
  }

  private restIfDue(chunkBytes: number): void {
    this.sinceRest += chunkBytes;
    if (this.sinceRest < REST.afterBytes || chunkBytes >= FULL_CHUNK_BYTES) return;
    [this.isResting, this.sinceRest] = [true, 0];
    this.regulate();
    setTimeout(() => {
      this.isResting = false;
      this.regulate();
    }, REST.ms);
  }

  private fail(error: DriverError): void {
    this.failure ??= error;
    this.wake?.();
  }

  private news(waitMs: number): Promise<void> {
    return new Promise((resolve) => {
      const timer = setTimeout(() => this.wake?.(), waitMs);
      this.wake = () => {
        this.wake = undefined;
        clearTimeout(timer);
        resolve();
      };
    });
  }

  /** Buffers of whole messages. Waits up to `waitMs` for the first. */
  async take(waitMs: number): Promise<Buffer[]> {
    // A backlog is handed out in small parts, so that the answers to the calls that queue it are not kept waiting.
    await (this.received.length === 0 && !this.failure ? this.news(waitMs) : nextTurn());
    const taken: Buffer[] = [];
    const left = this.buffered - TAKEN_BYTES;
    while (this.received.length > 0 && this.buffered > left) {
      taken.push(this.received.shift() as Buffer);
      this.buffered -= (taken.at(-1) as Buffer).length;
    }
    // A socket that was paused could hear nothing.
    if (taken.length > 0) this.heardAt = Date.now();
    this.regulate();
    return taken;
  }

  get hasMore(): boolean {
    return this.buffered > 0;
  }

  report(): void {
    if (!this.failure) this.connection.sendCopyFromChunk(statusUpdate(this.flushedLsn));
  }

  acknowledge(lsn: string): void {
    // Each report is answered, and each answer acknowledged, which must not go on for ever.
    if (lsn === this.flushedLsn) return;
    this.flushedLsn = lsn;
    this.report();
  }

  close(): void {
    clearInterval(this.pinger);
    this.socket.end(() => this.socket.destroy());
  }
}
