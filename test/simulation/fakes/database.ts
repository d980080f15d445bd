// A small relational database, with row locks and foreign keys. Every column is text. `id` is the key and ignores
// case, `code` has a length, and `slot` may be unique.
import { getOrMake } from '../../../lib/general/collections.ts';
import { TargetFailure } from '../../../lib/model/failures.ts';
import type { ForeignKey } from '../../../lib/model/schema/foreign-keys.ts';
import type { Value } from '../../../lib/model/values/image.ts';
import type { DirtyCause } from '../../../lib/model/values/rejection.ts';
import type { Checks, Phase, WriteOp } from '../../../lib/ports/target.ts';
import { MUST_WAIT } from './outside.ts';

export type Row = Record<string, Value>;

/** One row's change. The list of them is both the source's log and the way to roll back. */
export interface RowEvent {
  table: string;
  old?: Row;
  row?: Row;
  isCascade: boolean;
}

export const keyOf = (id: Value | undefined) => (id ?? '').toLowerCase();

export class Database {
  isUp = true;
  /** MySQL defers nothing, and has no transaction ids. */
  engine: 'postgres' | 'mysql' = 'postgres';
  columns = ['id', 'code', 'slot', 'note'];
  codeLength = 3;
  isSlotUnique = false;
  /** Each has one column. */
  foreignKeys: ForeignKey[] = [];
  /** What is committed, by table and key. A row is never changed in place. */
  readonly tables: Map<string, Map<string, Row>>;
  readonly open = new Set<Transaction>();
  readonly committed = new Set<string>();
  readonly observers: ((committed: Transaction) => void)[] = [];
  private transactions = 0;

  constructor(names: string[], settings: Partial<Database> = {}) {
    this.tables = new Map(names.map((name) => [name, new Map()]));
    Object.assign(this, settings);
  }

  rowsOf(table: string): Map<string, Row> {
    return this.tables.get(table) as Map<string, Row>;
  }

  keysAround(table: string): ForeignKey[] {
    return this.foreignKeys.filter(({ child, parent }) => child === table || parent === table);
  }

  begin(): Transaction {
    const transaction = new Transaction(this, String(++this.transactions));
    this.open.add(transaction);
    return transaction;
  }
}

/** Sees what is committed and what it wrote. It waits for another that wrote a row which its own write depends on. */
export class Transaction {
  readonly events: RowEvent[] = [];
  /** Every write that it was asked for, also those that were refused. */
  readonly asked: { table: string; key: string; phase: Phase }[] = [];
  checks: Checks = 'as-set';
  private readonly written = new Map<string, Map<string, Row | undefined>>();
  private readonly undoing: (() => void)[] = [];
  private waitsFor: Transaction | undefined;

  constructor(
    private readonly database: Database,
    readonly id: string,
  ) {}

  get(table: string, key: string): Row | undefined {
    const own = this.written.get(table);
    return own?.has(key) ? own.get(key) : this.database.rowsOf(table).get(key);
  }

  rows(table: string): Row[] {
    const rows = new Map([...this.database.rowsOf(table), ...(this.written.get(table) ?? [])]);
    return [...rows.values()].filter((row) => row !== undefined);
  }

  /** The rows with this value, once no other transaction is changing which those are. */
  lock(table: string, column: string, value: Value | undefined): Row[] {
    if (!value) return [];
    const has = (row: Row | undefined) => keyOf(row?.[column]) === keyOf(value);
    for (const other of this.database.open) {
      if (other === this || !other.events.some((event) => event.table === table && (has(event.old) || has(event.row))))
        continue;
      const isDeadlock = other.waitsFor === this;
      this.waitsFor = isDeadlock ? undefined : other;
      throw isDeadlock ? new TargetFailure('transient', 'Deadlock') : MUST_WAIT;
    }
    return column === 'id' ? [this.get(table, keyOf(value)) ?? []].flat() : this.rows(table).filter(has);
  }

  /** Changes one row, and judges nothing. */
  change(table: string, old: Row | undefined, row: Row | undefined, isCascade = false): void {
    const own = getOrMake(this.written, table, () => new Map<string, Row | undefined>());
    const before = new Map(own);
    if (old) own.set(keyOf(old.id), undefined);
    if (row) own.set(keyOf(row.id), row);
    this.events.push({ table, old, row, isCascade });
    this.undoing.push(() => this.written.set(table, before));
  }

  rollBackTo(mark: number): void {
    for (const undo of this.undoing.splice(mark).reverse()) undo();
    this.events.length = mark;
  }

  /** These two are parts of a `statement`. */
  write(table: string, op: WriteOp, given: Row): DirtyCause | undefined {
    const [old] = this.lock(table, 'id', given.id);
    if (!old && op !== 'upsert' && op !== 'merge') return op === 'patch' ? 'missing-row' : undefined;
    const blank = Object.fromEntries(this.database.columns.map((name) => [name, null]));
    this.change(table, old, op === 'delete' ? undefined : { ...blank, ...(op !== 'upsert' && old), ...given });
  }

  move(table: string, from: Value, given: Row): DirtyCause | undefined {
    const [old] = this.lock(table, 'id', from);
    if (!old) return 'missing-row';
    if (keyOf(from) !== keyOf(given.id) && this.lock(table, 'id', given.id).length > 0) return 'unique';
    this.change(table, old, { ...old, ...given });
  }

  /** Sets off the foreign keys' actions, nearest rows first, then judges. A statement that is refused leaves nothing. */
  statement(work: () => DirtyCause | undefined): DirtyCause | undefined {
    const mark = this.events.length;
    let cause = work();
    if (this.checks !== 'off')
      for (let at = mark; !cause && at < this.events.length; at++) this.act(this.events[at] as RowEvent);
    cause ??= this.brokenSince(
      mark,
      ({ deferrable }) => this.checks === 'as-set' || (this.checks === 'deferred' && !deferrable),
    );
    if (cause) this.rollBackTo(mark);
    return cause;
  }

  private act({ table, old, row }: RowEvent): void {
    for (const { child, parent, columns, parentColumns, onDelete, onUpdate } of this.database.foreignKeys) {
      const [column, referred, action] = [columns[0] as string, parentColumns[0] as string, row ? onUpdate : onDelete];
      if (parent !== table || !old || action === 'refuse' || keyOf(old[referred]) === keyOf(row?.[referred])) continue;
      for (const one of this.lock(child, column, old[referred])) {
        this.lock(child, 'id', one.id);
        const value = action === 'cascade' ? (row?.[referred] ?? null) : null;
        this.change(child, one, action === 'cascade' && !row ? undefined : { ...one, [column]: value }, true);
      }
    }
  }

  brokenSince(mark: number, isJudged: (key: ForeignKey) => boolean): DirtyCause | undefined {
    const { codeLength, isSlotUnique, foreignKeys } = this.database;
    for (const { table, old, row } of this.events.slice(mark)) {
      if ((row?.code?.length ?? 0) > codeLength) return 'too-long';
      if (isSlotUnique && this.lock(table, 'slot', row?.slot).length > 1) return 'unique';
      for (const { child, parent, columns, parentColumns } of foreignKeys.filter(isJudged)) {
        const [column, referred] = [columns[0] as string, parentColumns[0] as string];
        const values = [child === table && row?.[column], parent === table && old?.[referred]];
        const dangles = (value: string) =>
          this.lock(parent, referred, value).length === 0 && this.lock(child, column, value).length > 0;
        if (values.some((value) => value && dangles(value))) return 'foreign-key';
      }
    }
  }

  /** For a call that may have to wait, and is then made again from its start. */
  whole<T>(work: () => T): T {
    const mark = this.events.length;
    this.waitsFor = undefined;
    try {
      return work();
    } catch (error) {
      this.rollBackTo(mark);
      throw error;
    }
  }

  commit(): void {
    const { database } = this;
    for (const [table, rows] of this.written) {
      for (const [key, row] of rows) {
        if (row) database.rowsOf(table).set(key, row);
        else database.rowsOf(table).delete(key);
      }
    }
    database.committed.add(this.id);
    this.end();
    for (const observe of database.observers) observe(this);
  }

  end(): void {
    this.database.open.delete(this);
  }
}
