// Reads the messages of PostgreSQL's pgoutput plugin, protocol version 1.
import { copyBytes } from '../../../general/bytes.ts';
import { RUN } from '../../../model/changes/bulk.ts';

export const POSTGRES_EPOCH_MS = Date.UTC(2000, 0, 1);

const codeOf = (letter: string) => letter.charCodeAt(0);
export const TAGS = {
  begin: codeOf('B'),
  commit: codeOf('C'),
  relation: codeOf('R'),
  insert: codeOf('I'),
  update: codeOf('U'),
  delete: codeOf('D'),
  truncate: codeOf('T'),
};
export const NEW_TUPLE = codeOf('N');
export const TEXT_VALUE = codeOf('t');
/** A large value that did not change. */
export const UNCHANGED_VALUE = codeOf('u');

export interface RelationMessage {
  oid: number;
  schema: string;
  table: string;
  /** Whether its replica identity is the default, so that `isIdentity` marks the primary key. */
  identifiesByKey: boolean;
  columns: { name: string; isIdentity: boolean; typeOid: number; typeModifier: number }[];
}

/** A place in a message. One is used for all messages, since there is a message for every change. */
export class MessageCursor {
  bytes: Buffer = Buffer.alloc(0);
  at = 0;

  /** Text is UTF-8 unless this says otherwise. */
  constructor(private readonly charset?: BufferEncoding) {}

  private skip(count: number): number {
    this.at += count;
    return this.at - count;
  }

  byte(): number {
    return this.bytes[this.at++] as number;
  }

  int32(): number {
    return this.bytes.readUInt32BE(this.skip(4));
  }

  /** As 16 hexadecimal digits, which compare as text. */
  lsn(): string {
    return this.bytes.toString('hex', this.skip(8), this.at);
  }

  private name(): string {
    const end = this.bytes.indexOf(0, this.at);
    return this.bytes.toString(this.charset, this.skip(end + 1 - this.at), end);
  }

  /** Fills in the run's transaction. */
  begin(run: Uint32Array): void {
    run[RUN.lsnHigh] = this.int32();
    run[RUN.lsnLow] = this.int32();
    const committedAt = POSTGRES_EPOCH_MS + Math.floor((this.int32() * 2 ** 32 + this.int32()) / 1000);
    run[RUN.timeHigh] = committedAt / 2 ** 32;
    run[RUN.timeLow] = committedAt % 2 ** 32;
    run[RUN.xid] = this.int32();
    run[RUN.place] = 0;
  }

  /** Fills in where the transaction ends. Spelling that for each would cost more than its rows. */
  commit(end: Buffer): void {
    this.skip(9);
    copyBytes(this.bytes, this.skip(8), this.at, end, 0);
  }

  relation(): RelationMessage {
    const [oid, schema, table, identity] = [this.int32(), this.name(), this.name(), this.byte()];
    const columns = Array.from({ length: this.bytes.readUInt16BE(this.skip(2)) }, () => ({
      isIdentity: this.byte() === 1,
      name: this.name(),
      typeOid: this.int32(),
      typeModifier: this.int32() | 0,
    }));
    return { oid, schema, table, identifiesByKey: identity === codeOf('d'), columns };
  }

  /** Answers the tables' oids. */
  truncate(): number[] {
    const [length] = [this.int32(), this.byte()];
    return Array.from({ length }, () => this.int32());
  }
}
