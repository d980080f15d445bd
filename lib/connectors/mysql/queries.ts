// Sends statements so that each value goes and comes whole, or the statement fails.
import type { Connection, Query, ResultSetHeader } from 'mysql2';
import type { PoolConnection } from 'mysql2/promise';
import type { Value } from '../../model/values/image.ts';
import { BEYOND_PACKET, fitsPacket, sendAhead } from './long-values.ts';

const QUERY_TIMEOUT_MS = 100_000;
/** In characters. It fits the smallest common max_allowed_packet, 1 MB, whatever they are. */
const SURELY_FITS = 300_000;
const BYTES = 'rowkeeper_bytes';
/**
 * The warnings by which a server says that it answered NULL, a cut text or too few rows. Others are about a statement's
 * form, or about a sought value that no row can have. In a target's strict mode, a write fails by itself.
 */
const LOSSES = [1256, 1260, BEYOND_PACKET, 1931, 3150];

/** A field that is read as base64. The server's own to_base64 answers NULL where its result passes max_allowed_packet. */
export const asBase64 = (expression: string) => `${expression} as ${BYTES}`;

interface Field {
  name: string;
  string(encoding: 'utf8'): Value;
  buffer(): Buffer | null;
}

/** Each field as the server's own text, with no conversion. */
const asText = {
  rowsAsArray: true,
  typeCast: (field: Field) =>
    field.name === BYTES ? (field.buffer()?.toString('base64') ?? null) : field.string('utf8'),
};

export const encodingOf = ({ name }: { name: string }): BufferEncoding => (name === BYTES ? 'base64' : 'utf8');

/** The driver's own, for which it has no types. */
export interface RowPacket {
  buffer: Buffer;
  offset: number;
  length(): number;
  reset(): void;
  skip(bytes: number): void;
  readLengthCodedNumber(): number | null;
  readLengthCodedString(encoding: 'utf8'): Value;
  readLengthCodedBuffer(): Buffer | null;
}

interface Packet {
  isEOF(): boolean;
  isError(): boolean;
  eofWarningCount(): number;
  clone(): RowPacket;
}

interface Command {
  /** What reads the next packet. */
  next: unknown;
  row: unknown;
  execute(packet: Packet | undefined, connection: unknown): boolean;
}

interface Takers {
  onEnd?(error: unknown, rows: unknown): void;
  /** Gets each row in place of the driver, which then reads none. */
  onPacket?(packet: RowPacket): void;
}

/** Starts a query of text rows. Once it has ended, `assertWhole` throws if the server warned of a loss. */
export function startQuery(client: PoolConnection, sql: string, { onEnd, onPacket }: Takers = {}) {
  const connection = client.connection as unknown as Connection;
  const query: Query = connection.query({ sql, timeout: QUERY_TIMEOUT_MS, ...asText }, onEnd);
  // The driver drops the count of warnings that ends a result. To ask for it would cost each query a round trip.
  const command = query as unknown as Command;
  const handle = command.execute.bind(command);
  let warnings = 0;
  command.execute = (packet, connection) => {
    if (packet?.isEOF()) warnings = packet.eofWarningCount();
    else if (packet && onPacket && command.next === command.row && !packet.isError()) {
      onPacket(packet.clone());
      return false;
    }
    return handle(packet, connection);
  };
  async function assertWhole(): Promise<void> {
    if (warnings === 0) return;
    const [rows] = await client.query({ sql: 'show warnings', timeout: QUERY_TIMEOUT_MS, ...asText });
    const [, code, message] = (rows as string[][]).find(([, code]) => LOSSES.includes(Number(code))) ?? [];
    if (code) throw Object.assign(new Error(`The server did not answer in full: ${message}`), { code });
  }
  return { query, assertWhole };
}

function rowsOf(client: PoolConnection, sql: string): Promise<Value[][]> {
  return new Promise((resolve, reject) => {
    const { assertWhole } = startQuery(client, sql, {
      onEnd: (error, rows) => (error ? reject(error) : resolve(assertWhole().then(() => rows as Value[][]))),
    });
  });
}

async function rowsChangedBy(client: PoolConnection, sql: string): Promise<number> {
  const [result] = await client.query<ResultSetHeader>({ sql, timeout: QUERY_TIMEOUT_MS });
  return result.affectedRows;
}

/** A session keeps the limit that it began with. */
const packetLimits = new WeakMap<object, number>();

async function fitted<T>(
  client: PoolConnection,
  sql: string,
  send: (client: PoolConnection, sql: string) => Promise<T>,
) {
  if (sql.length <= SURELY_FITS) return send(client, sql);
  const limit = packetLimits.get(client.connection) ?? Number(await rowsOf(client, 'select @@max_allowed_packet'));
  packetLimits.set(client.connection, limit);
  if (fitsPacket(sql, limit)) return send(client, sql);
  const { statement, release } = await sendAhead(sql, limit, (piece) => rowsChangedBy(client, piece));
  // If the connection is lost, the statement's own error tells of it.
  return send(client, statement).finally(() => rowsChangedBy(client, release).catch(() => {}));
}

export const select = (client: PoolConnection, sql: string) => fitted(client, sql, rowsOf);
export const execute = (client: PoolConnection, sql: string) => fitted(client, sql, rowsChangedBy);
