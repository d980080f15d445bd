// Row locks, triggers and constraints.
import { getOrMake } from '../../../lib/general/collections.ts';
import { TargetFailure } from '../../../lib/model/failures.ts';
import type { ForeignKey } from '../../../lib/model/schema/foreign-keys.ts';
import type { Value } from '../../../lib/model/values/image.ts';
import type { DirtyCause } from '../../../lib/model/values/rejection.ts';
import type { Checks, Phase, WriteOp } from '../../../lib/ports/target.ts';
import type { Database, RowTrigger } from './database.ts';
import { MUST_WAIT } from './outside.ts';
import { differ, has, type Row, rowOf, valuesOf } from './rows.ts';

/** One row's change. The list of them is both the source's log and the way to roll back. */
export interface RowEvent {
  table: string;
  old?: Row;
  row?: Row;
  isCascade: boolean;
  /** It was made with the foreign keys off. */
  isUnchecked: boolean;
}

/** Sees what is committed and what it wrote. It waits for another that wrote a row which its own write depends on. */
export class Transaction {
  readonly events: RowEvent[] = [];
  /** Every write that it was asked for, also those that were refused. */
  readonly asked: { table: string; key: string; phase: Phase }[] = [];
  checks: Checks = 'immediate';
  /** The foreign keys that the database had when this transaction's client last looked. */
  knownKeys: ForeignKey[] = [];
  private readonly written = new Map<string, Map<string, Row | undefined>>();
  private readonly undoing: (() => void)[] = [];
  private readonly shared: { table: string; columns: string[]; values: Value[] }[] = [];
  private waitsFor: Transaction | undefined;

  constructor(
    private readonly database: Database,
    readonly id: string,
    /** MySQL's `foreign_key_checks` can change between two statements. */
    public asReplica: boolean,
  ) {}

  rows(table: string): Row[] {
    const [committed, own] = [this.database.rowsOf(table), this.written.get(table)];
    if (!own) return [...committed.values()];
    return [...new Map([...committed, ...own]).values()].filter((row) => row !== undefined);
  }

  private waitFor(isInTheWay: (other: Transaction) => boolean): void {
    for (const other of this.database.open) {
      if (other === this || !isInTheWay(other)) continue;
      const isDeadlock = other.waitsFor === this;
      this.waitsFor = isDeadlock ? undefined : other;
      throw isDeadlock ? new TargetFailure('transient', 'Deadlock') : MUST_WAIT;
    }
  }

  /** The rows with these values, once no other transaction is changing which those are. */
  lock(table: string, columns: string[], values: Value[]): Row[] {
    if (values.includes(null)) return [];
    const fits = (row: Row | undefined) => has(row, columns, values);
    this.waitFor(({ events }) => events.some((one) => one.table === table && (fits(one.old) || fits(one.row))));
    return this.rows(table).filter(fits);
  }

  /** As `lock`, and no other transaction takes those values from the rows until this one ends. */
  share(table: string, columns: string[], values: Value[]): Row[] {
    const rows = this.lock(table, columns, values);
    if (rows.length > 0) this.shared.push({ table, columns, values });
    return rows;
  }

  /** The row that has the key of this one. */
  lockRow(table: string, like: Row): Row | undefined {
    const key = this.database.identityOf(table);
    return this.lock(table, key, valuesOf(like, key))[0];
  }

  /** Changes one row, and judges nothing. */
  change(table: string, old: Row | undefined, row: Row | undefined, isCascade = false): void {
    this.waitFor(({ shared }) =>
      shared.some(
        (one) => one.table === table && has(old, one.columns, one.values) && !has(row, one.columns, one.values),
      ),
    );
    const own = getOrMake(this.written, table, () => new Map<string, Row | undefined>());
    const before = new Map(own);
    if (old) own.set(this.database.keyOf(table, old), undefined);
    if (row) own.set(this.database.keyOf(table, row), row);
    this.events.push({ table, old, row, isCascade, isUnchecked: this.asReplica });
    this.undoing.push(() => this.written.set(table, before));
  }

  rollBackTo(mark: number): void {
    for (const undo of this.undoing.splice(mark).reverse()) undo();
    this.events.length = mark;
  }

  triggersOn(table: string): RowTrigger[] {
    const role = this.asReplica && this.database.engine === 'postgres' ? 'replica' : 'origin';
    return this.database.triggers.filter((one) => one.table === table && [role, 'always'].includes(one.fires));
  }

  /** With the triggers, and what is judged row by row. */
  private store(table: string, old: Row | undefined, given: Row, isCascade = false): DirtyCause | undefined {
    const { database } = this;
    const triggers = isCascade && database.engine === 'mysql' ? [] : this.triggersOn(table);
    const row = triggers.reduce((so, { rewrite }) => rewrite?.(so) ?? so, given);
    if ((row.code?.length ?? 0) > database.codeLength) return 'too-long';
    if (old && differ(old, row, database.layoutOf(table).key) && this.lockRow(table, row)) return 'unique';
    this.change(table, old, row, isCascade);
    if (database.isSlotUnique && !database.isSlotDeferrable && this.holdersOfSlot(table, row).length > 1)
      return 'unique';
  }

  holdersOfSlot(table: string, row: Row | undefined): Row[] {
    return this.lock(table, ['slot'], [row?.slot ?? null]);
  }

  /** These three are parts of a `statement`. */
  write(table: string, op: WriteOp, given: Row): DirtyCause | undefined {
    const old = this.lockRow(table, given);
    if (!old && op !== 'upsert' && op !== 'merge') return op === 'patch' ? 'missing-row' : undefined;
    if (op === 'delete') return void this.change(table, old, undefined);
    return this.store(table, old, { ...((op !== 'upsert' && old) || this.database.newRow(table)), ...given });
  }

  insert(table: string, given: Row): DirtyCause | undefined {
    return this.lockRow(table, given) ? 'unique' : this.write(table, 'upsert', given);
  }

  update(table: string, like: Row, given: Row): DirtyCause | undefined {
    const old = this.lockRow(table, like);
    return old ? this.store(table, old, { ...old, ...given }) : 'missing-row';
  }

  /** Sets off the foreign keys' actions, nearest rows first, then judges. A statement that is refused leaves nothing. */
  statement(work: () => DirtyCause | undefined): DirtyCause | undefined {
    const mark = this.events.length;
    let cause = work();
    if (!this.asReplica)
      for (let at = mark; !cause && at < this.events.length; at++) cause = this.act(this.events[at] as RowEvent);
    cause ??= this.brokenSince(mark, this.checks);
    if (cause) this.rollBackTo(mark);
    return cause;
  }

  private act({ table, old, row }: RowEvent): DirtyCause | undefined {
    for (const { child, parent, columns, parentColumns, onDelete, onUpdate } of this.database.foreignKeys) {
      const action = row ? onUpdate : onDelete;
      if (parent !== table || !old || action === 'refuse' || !differ(old, row, parentColumns)) continue;
      const values = rowOf(columns, action === 'cascade' ? valuesOf(row, parentColumns) : []);
      for (const one of this.lock(child, columns, valuesOf(old, parentColumns))) {
        this.lockRow(child, one);
        if (action === 'cascade' && !row) this.change(child, one, undefined, true);
        else if (this.store(child, one, { ...one, ...values }, true)) return 'unique';
      }
    }
  }

  /** Judges the constraints that are due under these checks. PostgreSQL does that by triggers, which a replica skips. */
  brokenSince(mark: number, checks: Checks): DirtyCause | undefined {
    if (this.asReplica) return undefined;
    const { isSlotDeferrable, foreignKeys } = this.database;
    const due = foreignKeys.filter(({ deferrable }) => checks === 'immediate' || !deferrable);
    for (const { table, old, row } of this.events.slice(mark)) {
      if (isSlotDeferrable && checks === 'immediate' && this.holdersOfSlot(table, row).length > 1) return 'unique';
      for (const { child, parent, columns, parentColumns } of due) {
        const dangle = (values: Value[]) =>
          this.lock(parent, parentColumns, values).length === 0 && this.lock(child, columns, values).length > 0;
        if (child === table && dangle(valuesOf(row, columns))) return 'foreign-key';
        if (parent === table && dangle(valuesOf(old, parentColumns))) return 'foreign-key';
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
