// One connection over which the server sends its binary log, as it would to a replica.

import { randomInt } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import type { Socket } from 'node:net';
import ZongJi, { type AnyBinlogEvent } from '@vlasky/zongji';
import { SourceFailure } from '../../../../model/failures.ts';
import type { DriverError } from '../../../sql/faults.ts';
import { connectionOptions, type MysqlPool } from '../../pool.ts';
import { eventsWithin } from './compressed.ts';
import { EventReader, isLeftToLibrary, type LogEvent } from './events.ts';
import type { Point } from './point.ts';
import { logLost, Moved, type Server } from './server.ts';

/** Past this, the socket is paused and the source waits. */
const BUFFER_BYTES = 2_000_000;
const SILENCE_MS = 40_000;
// Heartbeats show that an idle connection lives. The server must wait while a large transaction is read over another.
const SESSION = 'set @master_heartbeat_period = 1000000000, session net_write_timeout = 3600';
const CANNOT_SEND_LOG = 1236;
const EVENT_MARK = 0;

interface Packet {
  buffer: Buffer;
  offset: number;
  end: number;
}
type PacketHandler = (this: unknown, packet: Packet, connection: unknown) => unknown;

/** The library has no option for an event's bytes. It makes a class for each client, so this touches no other. */
function tapPackets(client: ZongJi, onEvent: (raw: Buffer, parse: () => void) => void): void {
  const { prototype } = (client as unknown as { BinlogClass: { prototype: { binlogData: PacketHandler } } })
    .BinlogClass;
  const handle = prototype.binlogData;
  prototype.binlogData = function (packet, connection) {
    if (packet.buffer[packet.offset] !== EVENT_MARK) return handle.call(this, packet, connection);
    onEvent(packet.buffer.subarray(packet.offset + 1, packet.end), () => handle.call(this, packet, connection));
    return prototype.binlogData;
  };
}

function explained(error: DriverError): Error {
  if (error.errno !== CANNOT_SEND_LOG) return error;
  const said = error.message.slice(0, 160);
  if (/same server_(uu)?id/.test(said)) return new SourceFailure('network', `Source: ${said}`);
  return logLost(
    `The binary log no longer has the changes that come next; it may have been purged. The source says: "${said}". Keep the log for longer.`,
  );
}

export class EventStream {
  private events: LogEvent[] = [];
  private bytes = 0;
  private failure: unknown;
  private senderId: number | undefined;
  private socket: Socket | undefined;
  private readonly news = new EventEmitter();

  private constructor(
    private readonly client: ZongJi,
    private readonly pool: MysqlPool,
  ) {}

  /** By GTID if the point has them. Resolves once the server has begun to send. */
  static async open(pool: MysqlPool, server: Server, { file, offset, gtids }: Point): Promise<EventStream> {
    const client = new ZongJi(connectionOptions(await pool.address()));
    const stream = new EventStream(client, pool);
    client.on('error', (error) => stream.fail(explained(error)));
    client.on('ready', () => stream.listen());
    // The server ends the connection of a replica whose id another one gives, so each connection has its own.
    const serverId = randomInt(2 ** 30, 2 ** 31);
    client.start({ serverId, ...(gtids === undefined ? { filename: file, position: offset } : { gtidSet: gtids }) });
    try {
      // The first event only names the file, and is sent before the server has looked at it.
      while (stream.events.length < 2) await stream.arrival();
      if (stream.senderId === Number(server.variables.server_id)) return stream;
      // After a failover the pool may still lead to the old server, and then the wrong one was checked.
      throw new Moved();
    } catch (error) {
      stream.close();
      throw error;
    }
  }

  private listen(): void {
    const { client } = this;
    const reader = new EventReader(client.useChecksum);
    let parsed: AnyBinlogEvent | undefined;
    this.socket = (client.connection as unknown as { stream: Socket }).stream;
    this.socket.on('close', () =>
      this.fail(new SourceFailure('network', 'Source: the binary log connection was closed')),
    );
    client.connection?.query(SESSION, (error) => error && this.fail(error));
    client.on('binlog', (event) => {
      parsed = event;
    });
    tapPackets(client, (raw, parse) => {
      try {
        this.senderId ??= raw.readUInt32LE(5);
        parsed = undefined;
        if (isLeftToLibrary(raw)) parse();
        if (!this.failure) this.add(reader.read(raw, parsed));
      } catch (error) {
        this.fail(error);
      }
    });
  }

  private add(event: LogEvent): void {
    this.events.push(event);
    this.bytes += event.size;
    if (this.isFull) this.socket?.pause();
    this.news.emit('news');
  }

  private fail(error: unknown): void {
    this.failure ??= error;
    this.news.emit('news');
  }

  private async arrival(): Promise<void> {
    if (this.failure) throw this.failure;
    const before = this.socket?.bytesRead;
    const timer = setTimeout(() => {
      // One large row may take longer than this to arrive.
      if (this.socket?.bytesRead !== before) this.news.emit('news');
      else this.fail(new SourceFailure('network', 'Source: the binary log connection has gone silent'));
    }, SILENCE_MS);
    this.socket?.resume();
    await once(this.news, 'news');
    clearTimeout(timer);
  }

  get isFull(): boolean {
    return this.bytes > BUFFER_BYTES;
  }

  /** All that has arrived, and at least one event. */
  async take(): Promise<LogEvent[]> {
    while (this.events.length === 0) await this.arrival();
    const { events } = this;
    [this.events, this.bytes] = [[], 0];
    this.socket?.resume();
    if (events.every(({ kind }) => kind !== 'compressed')) return events;
    const listed: LogEvent[][] = [];
    for (const event of events)
      listed.push(event.kind === 'compressed' ? await eventsWithin(this.pool, event) : [event]);
    return listed.flat();
  }

  close(): void {
    this.fail(new SourceFailure('network', 'Source: the binary log connection was closed'));
    this.client.stop();
    this.socket?.destroy();
  }
}
