import type { BulkInsert, BulkLayout } from '../../../model/changes/bulk.ts';
import { PLACE_DIGITS } from '../../../model/changes/bulk.ts';
import type { Change, RowChange, SourceTransaction } from '../../../model/changes/change.ts';
import { sortable } from '../../../model/stored/keys.ts';
import type { LogPage, LogStart } from '../../../ports/change-log.ts';
import type { PostgresTable } from '../catalog.ts';
import { BulkLines } from './bulk-lines.ts';
import type { ServerEncoding } from './encoding.ts';
import { HEADER_BYTES, messageEnd, OVERSIZED } from './framing.ts';
import { MessageCursor, type RelationMessage, TAGS } from './pgoutput.ts';
import { Relation } from './relation.ts';
import { MOST_CHANGE_BYTES } from './stream.ts';
import { lsnOf, tokenOf } from './timeline.ts';

const [COPY_DATA, KEEPALIVE] = Buffer.from('dk');
/** Where pgoutput's own message begins. */
const PAYLOAD = HEADER_BYTES + 25;
/** After this many inserts of one table in a row, more are expected. */
const BULK_AFTER = 32;

/**
 * Turns a connection's messages into changes. A position is the transaction's commit LSN and a place within it. Changes
 * take the odd places. A description is sent again on every connection, so it takes no number: it stands just before
 * the next change. Tables' high-water marks are stored in this spelling.
 */
export class Decoder {
  private readonly cursor: MessageCursor;
  private readonly relations = new Map<number, Relation>();
  private transaction: SourceTransaction | undefined;
  private prefix = '';
  private xid = '';
  private count = 0;
  /** How many of this transaction's first changes are queued already. */
  private queuedCount = 0;
  private size = 0;
  private readTo: string;
  private page: LogPage = { changes: [] };
  /** The inserts of one table that the transaction's latest changes are. */
  private streak: { relation: Relation; length: number } | undefined;
  /** The last description since the last change. */
  private described: Relation | undefined;
  private readonly bulk = new BulkLines();

  constructor(
    private readonly describe: (message: RelationMessage, xid: string) => Promise<PostgresTable | undefined>,
    private readonly start: LogStart,
    private readonly timeline: number,
    private readonly encoding?: ServerEncoding,
  ) {
    this.cursor = new MessageCursor(encoding && 'latin1');
    this.readTo = lsnOf(start.resumeFrom ?? '');
  }

  async decode(buffers: Buffer[]): Promise<LogPage> {
    const { cursor } = this;
    const page: LogPage = { changes: [] };
    this.page = page;
    let hasPassedBoundary = false;
    let after = 0;
    for (const bytes of buffers) {
      cursor.bytes = bytes;
      for (let at = 0; at < bytes.length; at += this.size) {
        this.size = messageEnd(bytes, at) - at;
        cursor.at = at + PAYLOAD;
        if (bytes[at] === OVERSIZED) this.takeOversized();
        else if (bytes[at] !== COPY_DATA) continue;
        else if (bytes[at + HEADER_BYTES] === KEEPALIVE) this.takeKeepalive(at);
        else if (bytes[cursor.at] === TAGS.relation) await this.takeRelation();
        else this.takeMessage();
        if (!this.transaction) [hasPassedBoundary, after] = [true, page.changes.length];
      }
    }
    this.closeBulk();
    if (hasPassedBoundary) page.boundary = { token: tokenOf(this.readTo, this.timeline), after };
    // A large value's buffer is let go before its change is packed.
    cursor.bytes = Buffer.alloc(0);
    this.page = { changes: [] };
    if (this.encoding)
      for (const logged of page.changes) logged.change = await this.encoding.translateChange(logged.change as Change);
    return page;
  }

  private takeMessage(): void {
    const { cursor } = this;
    const tag = cursor.byte();
    if (tag !== TAGS.insert) this.endStreak();
    if (tag === TAGS.insert) this.takeRow('insert');
    else if (tag === TAGS.update) this.takeRow('update');
    else if (tag === TAGS.delete) this.takeRow('delete');
    else if (tag === TAGS.begin) this.begin();
    else if (tag === TAGS.commit) this.end(cursor.commit());
    else if (tag === TAGS.truncate) {
      this.described = undefined;
      const change: Change = { op: 'truncate', transaction: this.transaction };
      for (const oid of cursor.truncate()) this.add(this.relations.get(oid) as Relation, change, 2 * this.count++ + 1);
    }
  }

  private begin(): void {
    const { commitLsn, committedAt, xid } = this.cursor.begin();
    const { queuedThrough } = this.start;
    this.transaction = { id: `${xid}@${BigInt(`0x${commitLsn}`)}`, committedAt };
    this.prefix = `${commitLsn}.`;
    this.xid = String(xid);
    this.count = 0;
    const isResumed = queuedThrough.startsWith(commitLsn);
    this.queuedCount = isResumed ? Math.ceil(Number(queuedThrough.slice(-PLACE_DIGITS)) / 2) : 0;
  }

  private end(lsn: string): void {
    this.transaction = undefined;
    if (lsn > this.readTo) this.readTo = lsn;
  }

  /** Between transactions everything up to here has been sent, so a quiet source's log can be released too. */
  private takeKeepalive(at: number): void {
    this.cursor.at = at + HEADER_BYTES + 1;
    if (!this.transaction) this.end(this.cursor.lsn());
  }

  private takeRow(op: RowChange['op']): void {
    const { cursor } = this;
    const relation = this.relationOfRow();
    if (this.count >= this.queuedCount && !(op === 'insert' && this.joinsBulk(relation)))
      this.add(relation, relation.readChange(op, cursor, this.transaction as SourceTransaction), 2 * this.count + 1);
    this.count++;
  }

  /** A partition's rows come as its root's. Only a description of it, just before its first row, tells where they lie. */
  private relationOfRow(): Relation {
    const relation = this.relations.get(this.cursor.int32()) as Relation;
    const { described } = this;
    if (!described) return relation;
    this.described = undefined;
    const [{ identity: table = '' }, { identity: partition = '', name }] = [relation.table, described.table];
    if (partition === table) return relation;
    const change: Change = { op: 'schema', notice: relation.notice, transaction: this.transaction };
    const partitionWrite = { table, partition, name, transaction: this.xid };
    this.page.changes.push({
      table: relation.table,
      change,
      position: this.positionAt(2 * this.count),
      size: 0,
      partitionWrite,
    });
    return relation;
  }

  private joinsBulk(relation: Relation): boolean {
    const { bulk, cursor, size } = this;
    if (this.streak?.relation !== relation) this.endStreak();
    this.streak ??= { relation, length: 0 };
    if (++this.streak.length <= BULK_AFTER || !relation.bulkLayout || this.encoding) return false;
    if (!bulk.findsRoomFor(size)) this.closeBulk();
    if (bulk.findsRoomFor(size) && bulk.add(cursor.bytes, cursor.at + 1, relation.readers)) return true;
    this.closeBulk();
    return false;
  }

  private closeBulk(): void {
    if (!this.streak || this.bulk.count === 0) return;
    const { relation } = this.streak;
    const { count, lines } = this.bulk.take();
    const layout = relation.bulkLayout as BulkLayout;
    const change: BulkInsert = { op: 'bulk', layout, count, lines, transaction: this.transaction };
    this.add(relation, change, 2 * (this.count - count) + 1, lines.length);
  }

  private endStreak(): void {
    this.closeBulk();
    this.streak = undefined;
  }

  private takeOversized(): void {
    this.endStreak();
    this.cursor.byte();
    const message = `A change of over ${MOST_CHANGE_BYTES / 2 ** 20} MiB was too large to read from the log. Repair the table to copy its row.`;
    const change: Change = { op: 'malformed', raw: '', message, transaction: this.transaction };
    this.add(this.relationOfRow(), change, 2 * this.count++ + 1);
  }

  /** The source describes a table again after every vacuum and grant. */
  private async takeRelation(): Promise<void> {
    this.closeBulk();
    this.cursor.byte();
    const message = this.cursor.relation();
    const spelt = async (name: string) => (await this.encoding?.translate(name)) ?? name;
    [message.schema, message.table] = [await spelt(message.schema), await spelt(message.table)];
    for (const column of message.columns) column.name = await spelt(column.name);
    const relation = new Relation(message, await this.describe(message, this.xid));
    this.described = relation;
    if (this.relations.get(message.oid)?.isSameAs(relation)) return;
    this.relations.set(message.oid, relation);
    this.add(relation, { op: 'schema', notice: relation.notice, transaction: this.transaction }, 2 * this.count);
  }

  private add({ table }: Relation, change: Change | BulkInsert, place: number, size = this.size): void {
    this.page.changes.push({ table, change, position: this.positionAt(place), size });
  }

  private positionAt(place: number): string {
    return this.prefix + sortable(place, PLACE_DIGITS);
  }
}
