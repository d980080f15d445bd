import { PLACE_DIGITS, positionIn, RUN, RUN_WIDTH, transactionOf } from '../../../model/changes/bulk.ts';
import type { Change, RowChange } from '../../../model/changes/change.ts';
import type { PartitionWrite } from '../../../model/schema/catalogue.ts';
import type { LoggedChange, LogPage, LogStart } from '../../../ports/change-log.ts';
import { unbulked } from '../../../ports/change-log.ts';
import type { PostgresTable } from '../catalog.ts';
import { BulkLines } from './bulk-lines.ts';
import type { ServerEncoding } from './encoding.ts';
import { HEADER_BYTES, messageEnd, OVERSIZED } from './framing.ts';
import { MessageCursor, TAGS } from './pgoutput.ts';
import { Relation } from './relation.ts';
import { MOST_CHANGE_BYTES } from './stream.ts';
import { lsnOf, tokenOf } from './timeline.ts';

const [COPY_DATA, KEEPALIVE] = Buffer.from('dk');
/** Where pgoutput's own message begins. */
const PAYLOAD = HEADER_BYTES + 25;
const XID_IN_BEGIN = 17;

/** The tables as the catalog has them once these transactions can be seen, by their oids. */
export type Describe = (oids: number[], xids: number[]) => Promise<Map<number, PostgresTable>>;

/**
 * Turns a connection's messages into changes. A position is the transaction's commit LSN and a place within it. A
 * description is sent again on every connection, so it takes no number. Tables' high-water marks are stored in this spelling.
 */
export class Decoder {
  private readonly cursor: MessageCursor;
  private readonly relations = new Map<number, Relation>();
  private isWithinTransaction = false;
  /** A run with the present transaction, and the place of its next change. */
  private readonly head = new Uint32Array(RUN_WIDTH);
  /** The transaction that a reader has ended in, and how many of its first changes are queued already. */
  private readonly queued: { lsnHigh: number; lsnLow: number; count: number };
  private skipped = 0;
  private size = 0;
  private readTo: string;
  private readonly committedTo = Buffer.alloc(8);
  private changes: LoggedChange[] = [];
  /** How many of `changes` lie before the last place between transactions. It is `pending` while the bulk has some too. */
  private boundary: number | 'pending' | undefined;
  /** The last description since the last change. */
  private described: Relation | undefined;
  private readonly bulk = new BulkLines();

  constructor(
    private readonly describe: Describe,
    { resumeFrom, queuedThrough }: LogStart,
    private readonly timeline: number,
    private readonly encoding?: ServerEncoding,
  ) {
    this.cursor = new MessageCursor(encoding && 'latin1');
    this.readTo = lsnOf(resumeFrom ?? '');
    const half = (at: number) => Number.parseInt(queuedThrough.slice(at, at + 8), 16);
    this.queued = {
      lsnHigh: half(0),
      lsnLow: half(8),
      count: Math.ceil(Number(queuedThrough.slice(-PLACE_DIGITS)) / 2),
    };
  }

  /** A connection begins with a description of each table, and the catalog answers for many as quickly as for one. */
  private async describeAll(buffers: Buffer[]): Promise<Map<number, PostgresTable> | undefined> {
    const [oids, xids] = [new Set<number>(), new Set<number>()];
    let xid = this.head[RUN.xid] as number;
    for (const bytes of buffers) {
      for (let at = 0; at < bytes.length; at = messageEnd(bytes, at)) {
        const tag = bytes[at] === COPY_DATA && bytes[at + HEADER_BYTES] !== KEEPALIVE && bytes[at + PAYLOAD];
        if (tag === TAGS.begin) xid = bytes.readUInt32BE(at + PAYLOAD + XID_IN_BEGIN);
        if (tag !== TAGS.relation) continue;
        oids.add(bytes.readUInt32BE(at + PAYLOAD + 1));
        xids.add(xid);
      }
    }
    return oids.size > 0 ? this.describe([...oids], [...xids]) : undefined;
  }

  async decode(buffers: Buffer[]): Promise<LogPage> {
    const { cursor } = this;
    const catalog = await this.describeAll(buffers);
    for (const bytes of buffers) {
      cursor.bytes = bytes;
      for (let at = this.takeUpToRelation(0); at < bytes.length; at = this.takeUpToRelation(at + this.size))
        await this.takeRelation(catalog);
    }
    this.closeBulk();
    this.reach(this.committedTo.toString('hex'));
    const { changes, boundary } = this;
    [this.changes, this.boundary] = [[], undefined];
    // A large value's buffers are let go before its change is packed.
    cursor.bytes = Buffer.alloc(0);
    if (this.bulk.isOversized) this.bulk.makeRoomFor(0);
    if (typeof boundary !== 'number') return { changes: await this.translated(changes) };
    const [before, after] = [
      await this.translated(changes.slice(0, boundary)),
      await this.translated(changes.slice(boundary)),
    ];
    return {
      changes: [...before, ...after],
      boundary: { token: tokenOf(this.readTo, this.timeline), after: before.length },
    };
  }

  private async translated(logged: LoggedChange[]): Promise<LoggedChange[]> {
    if (!this.encoding) return logged;
    const all = unbulked(logged, 'latin1');
    for (const one of all) one.change = await this.encoding.translateChange(one.change);
    return all;
  }

  /** Answers where the next description begins, or the buffer ends. */
  private takeUpToRelation(start: number): number {
    const { cursor } = this;
    const { bytes } = cursor;
    for (let at = start; at < bytes.length; at += this.size) {
      this.size = messageEnd(bytes, at) - at;
      cursor.at = at + PAYLOAD;
      if (bytes[at] === OVERSIZED) this.takeOversized();
      else if (bytes[at] !== COPY_DATA) continue;
      else if (bytes[at + HEADER_BYTES] === KEEPALIVE) this.takeKeepalive(at);
      else if (bytes[cursor.at] === TAGS.relation) return at;
      else this.takeMessage();
    }
    return bytes.length;
  }

  private takeMessage(): void {
    const { cursor } = this;
    const tag = cursor.byte();
    if (tag === TAGS.insert) this.takeRow('insert');
    else if (tag === TAGS.update) this.takeRow('update');
    else if (tag === TAGS.delete) this.takeRow('delete');
    else if (tag === TAGS.begin) this.begin();
    else if (tag === TAGS.commit) this.commit();
    else if (tag === TAGS.truncate) {
      this.described = undefined;
      for (const oid of cursor.truncate()) this.add(this.relations.get(oid) as Relation, { op: 'truncate' });
    }
  }

  private begin(): void {
    const { head, queued } = this;
    this.cursor.begin(head);
    this.isWithinTransaction = true;
    this.skipped = head[RUN.lsnLow] === queued.lsnLow && head[RUN.lsnHigh] === queued.lsnHigh ? queued.count : 0;
  }

  private commit(): void {
    this.cursor.commit(this.committedTo);
    this.end();
  }

  private end(): void {
    this.isWithinTransaction = false;
    this.bulk.noteCommit();
    this.boundary = 'pending';
  }

  private reach(lsn: string): void {
    if (lsn > this.readTo) this.readTo = lsn;
  }

  /** Between transactions everything up to here has been sent, so a quiet source's log can be released too. */
  private takeKeepalive(at: number): void {
    this.cursor.at = at + HEADER_BYTES + 1;
    if (this.isWithinTransaction) return;
    this.reach(this.cursor.lsn());
    this.end();
  }

  private takeRow(op: RowChange['op']): void {
    const { bulk, head, size } = this;
    const relation = this.relationOfRow();
    if ((head[RUN.place] as number) >= this.skipped) {
      if (!bulk.hasRoomFor(size)) {
        this.closeBulk();
        bulk.makeRoomFor(size);
      }
      bulk.add(this.cursor, size, relation, op, head);
    }
    (head[RUN.place] as number)++;
  }

  /** A partition's rows come as its root's. Only a description of it, just before its first row, tells where they lie. */
  private relationOfRow(): Relation {
    const relation = this.relations.get(this.cursor.int32()) as Relation;
    const { described } = this;
    if (!described) return relation;
    this.described = undefined;
    const [{ identity: table = '' }, { identity: partition = '', name }] = [relation.table, described.table];
    const transaction = String(this.head[RUN.xid]);
    if (partition !== table)
      this.add(relation, { op: 'schema', notice: relation.notice }, { table, partition, name, transaction });
    return relation;
  }

  private closeBulk(): void {
    this.changes.push(...this.bulk.take('committed'));
    if (this.boundary === 'pending') this.boundary = this.changes.length;
    this.changes.push(...this.bulk.take('end'));
  }

  private takeOversized(): void {
    this.cursor.byte();
    const message = `A change of over ${MOST_CHANGE_BYTES / 2 ** 20} MiB was too large to read from the log. Repair the table to copy its row.`;
    this.add(this.relationOfRow(), { op: 'malformed', raw: '', message });
  }

  /** The source describes a table again after every vacuum and grant. */
  private async takeRelation(catalog: Map<number, PostgresTable> | undefined): Promise<void> {
    this.cursor.byte();
    const message = this.cursor.relation();
    const spelt = async (name: string) => (await this.encoding?.translate(name)) ?? name;
    [message.schema, message.table] = [await spelt(message.schema), await spelt(message.table)];
    for (const column of message.columns) column.name = await spelt(column.name);
    const relation = new Relation(message, catalog?.get(message.oid));
    this.described = relation;
    if (this.relations.get(message.oid)?.isSameAs(relation)) return;
    this.relations.set(message.oid, relation);
    this.add(relation, { op: 'schema', notice: relation.notice });
  }

  /** For whatever is no row. */
  private add({ table }: Relation, change: Exclude<Change, RowChange>, partitionWrite?: PartitionWrite): void {
    const { head, size } = this;
    this.closeBulk();
    const place = change.op === 'schema' ? 2 * (head[RUN.place] as number) : 2 * (head[RUN.place] as number)++ + 1;
    const position = positionIn(head, 0, place);
    this.changes.push({
      table,
      change: { ...change, transaction: transactionOf(head, 0) },
      position,
      size,
      partitionWrite,
    });
  }
}
