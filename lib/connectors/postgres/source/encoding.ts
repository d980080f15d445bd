// A server that cannot put one character into UTF-8 ends the whole stream of changes. So where that can happen, the
// log is read in the database's own encoding and translated here, and such a character costs only its row.
import { isUtf8 } from 'node:buffer';
import type { Change } from '../../../model/changes/change.ts';
import type { Image } from '../../../model/values/image.ts';
import type { DriverError } from '../../sql/faults.ts';
import { isUntranslatable } from '../../sql/faults.ts';
import { type Queryable, select } from '../pool.ts';

const ALWAYS_TRANSLATABLE = ['UTF8', 'LATIN1'];
const HIGH_BYTE = /[\x80-\xff]/g;
/** A character beyond ASCII in each of the multibyte encodings, which are all EUC. */
const EUC = /\x8f..|[\x80-\xff]./gs;
const EUC_TW = /\x8e...|[\x80-\xff]./gs;

/** It is given text that has a character for each byte. */
export class ServerEncoding {
  private readonly known = new Map<string, string | undefined>();
  private readonly character: RegExp;

  private constructor(
    private readonly db: Queryable,
    readonly name: string,
  ) {
    this.character = name === 'EUC_TW' ? EUC_TW : name.startsWith('EUC') ? EUC : HIGH_BYTE;
  }

  /** Undefined where the server's own translation cannot fail. */
  static async of(db: Queryable): Promise<ServerEncoding | undefined> {
    const [[name] = []] = await select(db, 'show server_encoding');
    return ALWAYS_TRANSLATABLE.includes(name as string) ? undefined : new ServerEncoding(db, name as string);
  }

  /** The server is asked, so that a character is the same from the log as from a copy. */
  private async learn(character: string): Promise<void> {
    const rows = await select(this.db, 'select convert_from($1, $2)', [
      Buffer.from(character, 'latin1'),
      this.name,
    ]).catch((error: DriverError) => (isUntranslatable(error) ? [] : Promise.reject(error)));
    this.known.set(character, rows[0]?.[0] ?? undefined);
  }

  /** Undefined if it has no spelling in UTF-8. */
  async translate(text: string): Promise<string | undefined> {
    const characters = text.match(this.character);
    if (!characters) return text;
    if (this.name === 'SQL_ASCII') {
      const bytes = Buffer.from(text, 'latin1');
      return isUtf8(bytes) ? bytes.toString() : undefined;
    }
    for (const character of new Set(characters)) {
      if (!this.known.has(character)) await this.learn(character);
      if (this.known.get(character) === undefined) return undefined;
    }
    return text.replace(this.character, (character) => this.known.get(character) as string);
  }

  /** In place. Answers the first column that cannot be translated. */
  private async translateImage({ shape, values }: Image): Promise<string | undefined> {
    for (const [at, value] of values.entries()) {
      if (value === null || value.search(HIGH_BYTE) < 0) continue;
      const text = await this.translate(value);
      if (text === undefined) return shape.columns[at];
      values[at] = text;
    }
    return undefined;
  }

  async translateChange(change: Change): Promise<Change> {
    if (!('values' in change)) return change;
    const column = (await this.translateImage(change)) ?? (change.before && (await this.translateImage(change.before)));
    if (column === undefined) return change;
    const message = `A row's "${column}" holds bytes that the source's encoding ${this.name} cannot give as UTF-8. Correct the value at the source, then repair the table.`;
    return { op: 'malformed', raw: '', message, transaction: change.transaction };
  }
}
