// Respells pgoutput's rows as COPY's lines, byte by byte.

import type { ChangeForm } from '../../../model/changes/bulk.ts';
import { positionOf, RUN, RUN_WIDTH, transactionOf } from '../../../model/changes/bulk.ts';
import type { RowChange } from '../../../model/changes/change.ts';
import { endLine, putField, putNull } from '../../../model/values/copy-bytes.ts';
import type { LoggedBulk, LoggedChange, LoggedTable } from '../../../ports/change-log.ts';
import { type MessageCursor, NEW_TUPLE, TEXT_VALUE, UNCHANGED_VALUE } from './pgoutput.ts';
import type { Relation } from './relation.ts';

const CAPACITY = { bytes: 2 ** 20, runs: 4096 };

/** How far the lines have come. */
interface Extent {
  bytes: number;
  runs: number;
  count: number;
  /** What their messages took in the log. */
  size: number;
}

export class BulkLines {
  private bytes = Buffer.alloc(0);
  private runs = new Uint32Array(0);
  private forms = new Map<ChangeForm, number>();
  private tables: LoggedTable[] = [];
  private lastForm: ChangeForm | undefined;
  private taken: Extent = { bytes: 0, runs: 0, count: 0, size: 0 };
  private readonly committed: Extent = { ...this.taken };
  private readonly end: Extent = { ...this.taken };
  /** Of the last line: the columns that it leaves out as unchanged. */
  private gaps = '';
  /** Where each value of the last old row begins in its message. */
  private readonly oldValues: number[] = [];

  /** Escaping doubles a message at most, and a new row may repeat its old row's values. */
  hasRoomFor(messageSize: number): boolean {
    return this.end.bytes + 4 * messageSize <= this.bytes.length && this.end.runs < this.runs.length;
  }

  /** All lines must have been taken. */
  makeRoomFor(messageSize: number): void {
    this.bytes = Buffer.allocUnsafe(messageSize > 0 ? Math.max(CAPACITY.bytes, 4 * messageSize) : 0);
    this.runs = new Uint32Array(messageSize > 0 ? CAPACITY.runs * RUN_WIDTH : 0);
    for (const extent of [this.taken, this.committed, this.end]) Object.assign(extent, { bytes: 0, runs: 0 });
  }

  /** A large value's buffer is not kept. */
  get isOversized(): boolean {
    return this.bytes.length > CAPACITY.bytes;
  }

  /** The cursor is behind the message's relation. `head` is a run with the change's transaction and place. */
  add(
    { bytes: message, at: start }: MessageCursor,
    size: number,
    relation: Relation,
    op: RowChange['op'],
    head: Uint32Array,
  ): void {
    const { runs, end } = this;
    const began = end.bytes;
    const hasOld = message[start] !== NEW_TUPLE;
    const next = this.line(message, start + 1, hasOld ? relation.identity : undefined);
    const firstGaps = this.gaps;
    const isPair = hasOld && op !== 'delete';
    if (isPair) this.line(message, next + 1, undefined, relation.identity);
    const form = relation.formOf(op, hasOld ? firstGaps : undefined, op === 'delete' ? '' : this.gaps);
    if (form !== this.lastForm) {
      for (let field = RUN.place; field < RUN_WIDTH; field++) runs[end.runs + field] = head[field] as number;
      runs[end.runs + RUN.form] = this.forms.get(form) ?? this.numberOf(form, relation);
      end.runs += RUN_WIDTH;
      this.lastForm = form;
    }
    (runs[end.runs - RUN_WIDTH + RUN.count] as number)++;
    (runs[end.runs - RUN_WIDTH + RUN.bytes] as number) += end.bytes - began;
    end.count++;
    end.size += size;
  }

  private numberOf(form: ChangeForm, { table }: Relation): number {
    this.forms.set(form, this.tables.length);
    return this.tables.push(table) - 1;
  }

  /** Of an old row only the `identity` is kept. Answers where the tuple ends. */
  private line(message: Buffer, start: number, identity: boolean[] | undefined, known?: boolean[]): number {
    const { bytes, oldValues } = this;
    const columns = ((message[start] as number) << 8) | (message[start + 1] as number);
    let at = start + 2;
    let end = this.end.bytes;
    this.gaps = '';
    for (let column = 0; column < columns; column++) {
      let value = at;
      at += message[at] === TEXT_VALUE ? 5 + message.readUInt32BE(at + 1) : 1;
      if (identity) oldValues[column] = value;
      if (identity && !identity[column]) continue;
      // With REPLICA IDENTITY FULL the old row has the values that the new one leaves out.
      if (message[value] === UNCHANGED_VALUE && known?.[column]) value = oldValues[column] as number;
      const kind = message[value];
      if (kind === TEXT_VALUE)
        end = putField(bytes, end, message, value + 5, value + 5 + message.readUInt32BE(value + 1));
      else if (kind === UNCHANGED_VALUE) this.gaps += `${column},`;
      else end = putNull(bytes, end);
    }
    if (end === this.end.bytes) end++;
    endLine(bytes, end);
    this.end.bytes = end;
    return at;
  }

  /** No run goes past the end of a transaction. */
  noteCommit(): void {
    const { committed, end } = this;
    committed.bytes = end.bytes;
    committed.runs = end.runs;
    committed.count = end.count;
    committed.size = end.size;
    this.lastForm = undefined;
  }

  /** The changes that have not been taken yet: up to the last commit, or all. */
  take(extent: 'committed' | 'end'): LoggedChange[] {
    const [from, to] = [this.taken, { ...this[extent] }];
    if (to.count <= from.count) return [];
    const runs = this.runs.subarray(from.runs, to.runs);
    const change: LoggedBulk = {
      op: 'bulk',
      forms: [...this.forms.keys()],
      tables: [...this.tables],
      runs,
      lines: this.bytes.subarray(from.bytes, to.bytes),
      count: to.count - from.count,
      transaction: transactionOf(runs, 0),
    };
    this.taken = to;
    if (to.count === this.end.count) [this.forms, this.tables, this.lastForm] = [new Map(), [], undefined];
    const table = change.tables[runs[RUN.form] as number] as LoggedTable;
    return [{ table, change, position: positionOf(runs, 0, 0), size: to.size - from.size }];
  }
}
