// The log holds text in each column's own character set. The server's tables differ from the standard ones (its
// latin1 has five more characters than Windows-1252), so the server says what the bytes mean, as it does in a full sync.
import { isAscii } from 'node:buffer';
import { getOrMake } from '../../../../../general/collections.ts';
import type { Value } from '../../../../../model/values/image.ts';
import type { MysqlPool } from '../../../pool.ts';

const NOT_LIKE_ASCII = /^(swe7|ucs2|utf16|utf32)/;
const MOST_VALUES = 1000;
const MOST_BYTES = 1_000_000;

/** Text that only the server can read. */
export interface Undecoded {
  charset: string;
  bytes: Buffer;
}

export type TextDecoder = (bytes: Buffer) => string | Undecoded;

export interface Charset {
  name: string;
  /** The most bytes that a character takes. */
  width: number;
}

function* inQueries(texts: Undecoded[]): Generator<Undecoded[]> {
  for (let start = 0, end = 0; start < texts.length; start = end) {
    for (let size = 0; end < texts.length && end - start < MOST_VALUES && size < MOST_BYTES; end++)
      size += texts[end]?.bytes.length ?? 0;
    yield texts.slice(start, end);
  }
}

export class Charsets {
  private readonly alphabets = new Map<string, Promise<string[]>>();

  private constructor(
    private readonly pool: MysqlPool,
    private readonly byCollation: Map<number, Charset>,
  ) {}

  static async of(pool: MysqlPool): Promise<Charsets> {
    const [applicable] = await pool.select(
      `select 1 from information_schema.columns where table_schema = 'information_schema'
        and table_name = 'COLLATION_CHARACTER_SET_APPLICABILITY' and column_name = 'ID'`,
    );
    // From MariaDB 10.10, a collation that serves several character sets has its numbers only there.
    const collations = applicable ? 'collation_character_set_applicability' : 'collations';
    const rows = await pool.select(`select c.id, character_set_name, s.maxlen
      from information_schema.${collations} c join information_schema.character_sets s using (character_set_name)`);
    return new Charsets(
      pool,
      new Map(rows.map(([id, name, width]) => [Number(id), { name: name as string, width: Number(width) }])),
    );
  }

  named(collation: number): Charset {
    const charset = this.byCollation.get(collation);
    if (!charset) throw new RangeError(`The server has no collation ${collation}`);
    return charset;
  }

  async decoder({ name, width }: Charset): Promise<TextDecoder> {
    if (name.startsWith('utf8')) return (bytes) => bytes.toString();
    const everyByte = () => Array.from({ length: 256 }, (_, byte) => ({ charset: name, bytes: Buffer.of(byte) }));
    const alphabet = width === 1 && (await getOrMake(this.alphabets, name, () => this.decode(everyByte())));
    const decode: TextDecoder = alphabet
      ? (bytes) => bytes.toString('latin1').replace(/./gs, (byte) => alphabet[byte.charCodeAt(0)] as string)
      : (bytes) => ({ charset: name, bytes });
    return NOT_LIKE_ASCII.test(name) ? decode : (bytes) => (isAscii(bytes) ? bytes.toString('latin1') : decode(bytes));
  }

  /** Answers the texts in order, in as few queries as their size allows. */
  async decode(texts: Undecoded[]): Promise<string[]> {
    const converted = ({ charset, bytes }: Undecoded) =>
      `convert(convert(from_base64('${bytes.toString('base64')}') using ${charset}) using utf8mb4) as t`;
    const decoded: Value[] = [];
    for (const some of inQueries(texts))
      decoded.push(...(await this.pool.select(`select ${some.map(converted)}`)).flat());
    // A byte that is no character of its set is read as a question mark.
    return decoded.map((text) => text ?? '?');
  }
}
