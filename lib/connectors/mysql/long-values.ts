// A statement must fit max_allowed_packet, and a literal can be twice as long as its value. So the long literals of a
// statement that would not fit go ahead of it, in pieces, into variables.

/** Longer than any key's literal: unlike a literal, a variable does not take on the collation of a column that it is compared with. */
const LONG_LITERAL = 8192;
/** The server's own number for a value past the limit. */
export const BEYOND_PACKET = 1301;
const ESCAPES: Record<string, number> = { 0: 0, b: 8, t: 9, n: 10, r: 13, Z: 26 };
const BACKSLASH = 92;

/** Sent as it is, the server would close the connection, which looks like an outage. */
function beyondPacket(limit: number): Error {
  const message = `The value is larger than the server's max_allowed_packet of ${limit} bytes. Raise that, then retry.`;
  return Object.assign(new Error(message), { errno: BEYOND_PACKET, sqlState: 'HY000' });
}

function unescaped(escaped: string): Buffer {
  const bytes = Buffer.from(escaped);
  let length = 0;
  for (let at = 0; at < bytes.length; at++) {
    const isEscape = bytes[at] === BACKSLASH;
    const byte = bytes[isEscape ? ++at : at] as number;
    bytes[length++] = isEscape ? (ESCAPES[String.fromCharCode(byte)] ?? byte) : byte;
  }
  return bytes.subarray(0, length);
}

/** Where the text between each literal's quotes starts and ends. A name may hold a quote too. */
function* literalsIn(sql: string): Generator<[number, number]> {
  for (let at = 0; at < sql.length; at++) {
    const mark = sql[at];
    if (mark !== "'" && mark !== '`') continue;
    const start = ++at;
    while (at < sql.length && sql[at] !== mark) at += mark === "'" && sql[at] === '\\' ? 2 : 1;
    if (mark === "'") yield [start, at];
  }
}

function* assignments(variable: string, bytes: Buffer, isText: boolean, limit: number): Generator<string> {
  const step = Math.floor(limit / 4);
  for (let at = 0; at < bytes.length; at += step) {
    const piece = `x'${bytes.toString('hex', at, at + step)}'`;
    yield `set ${variable} = ${at === 0 ? piece : `concat(${variable}, ${piece})`}`;
  }
  if (isText) yield `set ${variable} = convert(${variable} using utf8mb4)`;
}

export const fitsPacket = (sql: string, limit: number) => Buffer.byteLength(sql) + 16 < limit;

/** Sends the long values by `send`. Answers the statement that uses them, and the one that frees their memory. */
export async function sendAhead(sql: string, limit: number, send: (sql: string) => Promise<unknown>) {
  const values = new Map<string, { variable: string; bytes: Buffer; isText: boolean }>();
  let [statement, copied] = ['', 0];
  for (const [start, end] of literalsIn(sql)) {
    if (end - start < LONG_LITERAL) continue;
    const isText = sql[start - 2] !== 'x';
    const [from, text] = [start - (isText ? 1 : 2), sql.slice(start, end)];
    const value = values.get(sql.slice(from, end)) ?? {
      variable: `@rowkeeper_value_${values.size}`,
      bytes: isText ? unescaped(text) : Buffer.from(text, 'hex'),
      isText,
    };
    if (value.bytes.length > limit) throw beyondPacket(limit);
    values.set(sql.slice(from, end), value);
    statement += sql.slice(copied, from) + value.variable;
    copied = end + 1;
  }
  statement += sql.slice(copied);
  if (!fitsPacket(statement, limit)) throw beyondPacket(limit);
  for (const { variable, bytes, isText } of values.values())
    for (const assignment of assignments(variable, bytes, isText, limit)) await send(assignment);
  return { statement, release: `set ${[...values.values()].map(({ variable }) => `${variable} = null`)}` };
}
