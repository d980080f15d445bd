// A driver reads whatever answers as its own protocol. PostgreSQL's takes MySQL's greeting for a login, or throws
// where nothing can catch it. So a server's first bytes are looked at before the driver gets them.
import { Socket } from 'node:net';

type Engine = 'PostgreSQL' | 'MySQL';

export const CONNECT_MS = 10_000;
/** Just before the driver gives up, since it does not say whether anything had accepted the connection. */
const SILENT_MS = CONNECT_MS - 200;

const USUAL_PORTS: Record<Engine, number> = { PostgreSQL: 5432, MySQL: 3306 };
const MYSQL_VERSION = 10;
const MYSQL_ERROR = 0xff;

/** A packet's length in three bytes and its number, then the protocol's version or an error. */
const isMysql = (bytes: Buffer) =>
  bytes.length > 4 &&
  bytes[3] === 0 &&
  (bytes[4] === MYSQL_VERSION || (bytes[4] === MYSQL_ERROR && bytes.length === bytes.readUIntLE(0, 3) + 4));

/** Whether it takes TLS, an error in either of its formats, or a short message that begins a login. */
const isPostgres = (bytes: Buffer) => /^(E|[SNRv](\0|$))/.test(bytes.toString('latin1', 0, 2));

function strangeness(engine: Engine, bytes: Buffer): string | undefined {
  const stranger = `does not speak ${engine}'s protocol`;
  if (engine === 'MySQL') return bytes.length <= 4 || isMysql(bytes) ? undefined : stranger;
  if (isMysql(bytes)) return 'is MySQL or MariaDB, not PostgreSQL';
  return isPostgres(bytes) ? undefined : stranger;
}

const SILENCE: Record<Engine, string> = {
  PostgreSQL: 'accepts a connection but is silent until the timeout, so it is overloaded or is not PostgreSQL',
  MySQL:
    'accepts a connection but sends no greeting until the timeout, so it is overloaded or is another kind, such as PostgreSQL',
};

/** Fails with the likely cause where its server is not `engine`. */
export class CheckedSocket extends Socket {
  private isAnswered = false;

  constructor(
    private readonly engine: Engine,
    private readonly port = USUAL_PORTS[engine],
  ) {
    super();
    const timer = setTimeout(() => {
      if (!this.isAnswered && !this.connecting) this.refuse(SILENCE[engine]);
    }, SILENT_MS).unref();
    this.once('close', () => clearTimeout(timer));
  }

  /** The code is SQL's for a connection that cannot be made. A running task waits, as for any outage. */
  private refuse(why: string): void {
    const remedy = `Check the port (${this.engine}'s is usually ${USUAL_PORTS[this.engine]}), the host and the "type"`;
    this.destroy(Object.assign(new Error(`the server at port ${this.port} ${why}. ${remedy}`), { code: '08001' }));
  }

  override push(bytes: Buffer | null): boolean {
    const why = bytes && !this.isAnswered && strangeness(this.engine, bytes);
    this.isAnswered = true;
    if (!why) return super.push(bytes);
    this.refuse(why);
    return false;
  }
}
