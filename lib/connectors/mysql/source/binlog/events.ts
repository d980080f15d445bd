// The events that the reader acts on. The library reads all but table maps and rows, since it gives years, geometry,
// JSON and several character sets otherwise than the server does. Those stay bytes until their table is known to be wanted.
import { isUtf8 } from 'node:buffer';
import { crc32 } from 'node:zlib';
import type { AnyBinlogEvent, MariadbGtidEvent, PreviousGtidsEvent, QueryEvent, XaPrepareEvent } from '@vlasky/zongji';
import type { RowChange } from '../../../../model/changes/change.ts';
import { logLost } from './server.ts';
import { readTableMap, type TableMap } from './table-map.ts';
import { Bytes, bytesForBits } from './values/bytes.ts';
import { inflated } from './values/fields.ts';

export interface Rows {
  kind: 'rows';
  op: RowChange['op'];
  map: TableMap;
  /** For the old and the new image, a bit for each column that it holds. */
  present: Buffer[];
  images: Buffer;
  hasPartialJson: boolean;
  checksForeignKeys: boolean;
  /** From MySQL 9.6 on, the rows that a cascade reaches are logged too, ahead of their parent's. */
  listsCascades: boolean;
  /** With `listsCascades`: every table that its statement may write. */
  statementTables: TableMap[];
  endsStatement: boolean;
}

export interface Statement {
  kind: 'statement';
  /** The session's database. */
  schema: string;
  sql: string;
  /** Where the client did not write UTF-8. */
  original?: { collation: number; bytes: Buffer };
}

/** Rows of a compressed transaction, of which only the table is known. */
export interface UnreadRows {
  kind: 'unread';
  table: string;
}

export type Meaning =
  | Rows
  | UnreadRows
  | Statement
  /** A group that is not yet `isOpen` ends with its first statement, unless that is BEGIN. */
  | { kind: 'begin'; gtid: string | undefined; isOpen: boolean; isVoid: boolean }
  | { kind: 'commit' | 'prepare' | 'compressed' | 'other' }
  | { kind: 'new-file'; gtidsBefore: string };

export type LogEvent = Meaning & {
  file: string;
  /** Where it ends in its file; 0 where the server does not say. */
  end: number;
  size: number;
  /** Epoch milliseconds. */
  at: number;
};

const HEADER_BYTES = 19;
const CHECKSUM_BYTES = 4;
const [QUERY, FORMAT, LOAD_DATA, TABLE_MAP] = [2, 15, 18, 19];
const [INCIDENT, PARTIAL_UPDATE, COMPRESSED_TRANSACTION] = [26, 39, 40];
/** The end of a file, the values and files that a logged statement uses, and the marks of group replication. */
const CARRIES_NO_CHANGE = new Set([3, 9, 11, 13, 14, 17, 28, 36, 37, 41]);
const [IS_IGNORABLE, ENDS_STATEMENT, NO_FOREIGN_KEY_CHECKS, USES_SQL_FOREIGN_KEYS] = [0x80, 0x01, 0x02, 0x10];
const [STARTS_ALTER, ROLLS_BACK_ALTER] = [0x02, 0x08];
const CLIENT_CHARSET = 4;
/** The widths of a statement's settings that stand before its character set; the catalogue's name has its own. */
const SETTING_BYTES: Record<number, number> = { 0: 4, 1: 8, 3: 4 };

type RowEventType = { op: Rows['op']; hasExtra: boolean; isCompressed: boolean };
const threeFrom = (first: number, hasExtra: boolean, isCompressed: boolean) =>
  (['insert', 'update', 'delete'] as const).map((op, at) => [first + at, { op, hasExtra, isCompressed }] as const);
const ROW_EVENTS = new Map<number, RowEventType>([
  ...threeFrom(23, false, false),
  ...threeFrom(30, true, false),
  ...threeFrom(166, false, true),
  ...threeFrom(169, true, true),
  [PARTIAL_UPDATE, { op: 'update', hasExtra: true, isCompressed: false }],
]);

const typeOf = (raw: Buffer) => raw[4] as number;

export const isLeftToLibrary = (raw: Buffer) =>
  !ROW_EVENTS.has(typeOf(raw)) && typeOf(raw) !== TABLE_MAP && typeOf(raw) !== COMPRESSED_TRANSACTION;

function originalOf(body: Buffer, { statusVarsLength, schemaLength }: QueryEvent): Statement['original'] {
  const event = new Bytes(body.subarray(13));
  const settings = new Bytes(event.take(statusVarsLength));
  event.skip(schemaLength + 1);
  const bytes = event.rest();
  if (isUtf8(bytes)) return undefined;
  for (let code = settings.unsigned(1); code !== CLIENT_CHARSET; code = settings.unsigned(1))
    settings.skip(SETTING_BYTES[code] ?? settings.unsigned(1));
  return { collation: settings.unsigned(2), bytes };
}

const mariadbBegin = ({ gtid, standalone, flagsExtra = 0 }: MariadbGtidEvent): Meaning => ({
  kind: 'begin',
  gtid,
  isOpen: !standalone,
  // An ALTER in two phases is logged at its start and again at its end.
  isVoid: (flagsExtra & (STARTS_ALTER | ROLLS_BACK_ALTER)) !== 0,
});

/** Reads one connection's events, in order. */
export class EventReader {
  private file = '';
  private readonly maps = new Map<number, TableMap>();

  constructor(private readonly hasChecksums: boolean) {}

  /** `parsed` is the library's reading of the same bytes. */
  read(raw: Buffer, parsed: AnyBinlogEvent | undefined): LogEvent {
    let end = raw.readUInt32LE(13);
    // MariaDB's checkpoint names a file too, but an older one.
    if (parsed && 'binlogName' in parsed && !parsed.getTypeName().includes('Checkpoint')) this.file = parsed.binlogName;
    if (parsed?.getTypeName() === 'Rotate' && 'position' in parsed) end = Number(parsed.position);
    const meaning = this.meaningOf(raw, this.checkedBody(raw), parsed);
    return Object.assign(meaning, { file: this.file, end, size: raw.length, at: raw.readUInt32LE(0) * 1000 });
  }

  private checkedBody(raw: Buffer): Buffer {
    const end = raw.length - (this.hasChecksums ? CHECKSUM_BYTES : 0);
    // A file's first event says whether the others have checksums. The server alters it as it sends it.
    if (typeOf(raw) === FORMAT) {
      if ((raw.at(-CHECKSUM_BYTES - 1) === 1) !== this.hasChecksums)
        throw logLost(`binlog_checksum has been changed since ${this.file} was written. Leave it as it is.`);
    } else if (this.hasChecksums && crc32(raw.subarray(0, end)) !== raw.readUInt32LE(end))
      throw logLost(`The binary log ${this.file} is damaged: an event fails its checksum. Check the source's disk.`);
    return raw.subarray(HEADER_BYTES, end);
  }

  private meaningOf(raw: Buffer, body: Buffer, parsed: AnyBinlogEvent | undefined): Meaning {
    switch (parsed?.getTypeName()) {
      case undefined:
      case 'Unknown':
        return this.ownMeaningOf(typeOf(raw), body, (raw.readUInt16LE(17) & IS_IGNORABLE) !== 0);
      case 'Gtid':
        return { kind: 'begin', gtid: parsed?.gtid, isOpen: false, isVoid: false };
      case 'AnonymousGtid':
        return { kind: 'begin', gtid: undefined, isOpen: false, isVoid: false };
      case 'MariadbGtid':
        return mariadbBegin(parsed as MariadbGtidEvent);
      case 'Query': {
        const query = parsed as QueryEvent;
        const original = typeOf(raw) === QUERY ? originalOf(body, query) : undefined;
        return { kind: 'statement', schema: query.schema, sql: query.query, original };
      }
      case 'Xid':
        return { kind: 'commit' };
      case 'XaPrepare':
        return { kind: (parsed as XaPrepareEvent).onePhase ? 'commit' : 'prepare' };
      case 'PreviousGtids':
        return { kind: 'new-file', gtidsBefore: (parsed as PreviousGtidsEvent).gtidSet };
      default:
        return { kind: 'other' };
    }
  }

  private ownMeaningOf(type: number, body: Buffer, isIgnorable: boolean): Meaning {
    if (ROW_EVENTS.has(type)) return this.rowsOf(type, new Bytes(body));
    if (type === TABLE_MAP) {
      const { id, map } = readTableMap(body);
      this.maps.set(id, map);
    } else if (type === LOAD_DATA) {
      const [schema = '', sql = ''] = body.toString('utf8', 26 + body.readUInt16LE(11)).split('\0');
      return { kind: 'statement', schema, sql };
    } else if (type === COMPRESSED_TRANSACTION) return { kind: 'compressed' };
    else if (type === INCIDENT)
      throw logLost(
        "The source has noted that its binary log lacks changes. Find the incident in the source's error log.",
      );
    else if (!isIgnorable && !CARRIES_NO_CHANGE.has(type))
      throw logLost(
        `The binary log holds an event of the unknown type ${type}. Switch off the feature that writes it.`,
      );
    return { kind: 'other' };
  }

  private rowsOf(type: number, bytes: Bytes): Rows {
    const { op, hasExtra, isCompressed } = ROW_EVENTS.get(type) as RowEventType;
    const map = this.maps.get(bytes.unsigned(6)) as TableMap;
    const flags = bytes.unsigned(2);
    const [listsCascades, endsStatement] = [Boolean(flags & USES_SQL_FOREIGN_KEYS), Boolean(flags & ENDS_STATEMENT)];
    const statementTables = listsCascades ? [...this.maps.values()] : [];
    if (endsStatement) this.maps.clear();
    if (hasExtra) bytes.skip(bytes.unsigned(2) - 2);
    const width = bytesForBits(bytes.packed());
    return {
      kind: 'rows',
      op,
      map,
      present: op === 'update' ? [bytes.take(width), bytes.take(width)] : [bytes.take(width)],
      images: isCompressed ? inflated(bytes.rest()) : bytes.rest(),
      hasPartialJson: type === PARTIAL_UPDATE,
      checksForeignKeys: !(flags & NO_FOREIGN_KEY_CHECKS),
      listsCascades,
      statementTables,
      endsStatement,
    };
  }
}
