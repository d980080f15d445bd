// Whether a transaction committed, asked after its writer has died.

import { groupBy } from '../../general/collections.ts';
import { mapAll } from '../../general/concurrency.ts';
import { digest } from '../../general/text.ts';
import { needsReceipts, RECEIPT_COLUMNS, receiptsBeside } from '../../model/definition/bags.ts';
import { TargetFailure } from '../../model/failures.ts';
import { isBag } from '../../model/shaping/planned-table.ts';
import type { Receipt } from '../../model/state/lane.ts';
import { tableIn, tablesIn } from '../../model/state/lane.ts';
import type { Table } from '../../model/state/table.ts';
import { matchColumn } from '../../model/values/column.ts';
import type { Value } from '../../model/values/image.ts';
import type { DatabaseTarget, TargetTable, TargetTransaction } from '../../ports/target.ts';
import { OpenTables } from '../lane/open-tables.ts';
import type { LaneSession } from '../lane/session.ts';
import { databaseOf } from '../lane/target.ts';
import type { Entry } from '../rows/entries.ts';

const FIRST_LOOK = 8;

const digestOf = (rows: Value[][] = []) => digest(JSON.stringify(rows.map((row) => JSON.stringify(row)).sort()));

/** A key whose rows the transaction has changed. Only this lane writes them, and it writes nothing until it has asked. */
async function findWitness(
  target: DatabaseTarget,
  transaction: TargetTransaction,
  entries: Entry[],
): Promise<Receipt | undefined> {
  const written = entries.filter(({ keyValues, rejection }) => keyValues && !rejection);
  for (const [{ table, planned }, own] of groupBy(written, ({ mapper }) => mapper)) {
    const [by, columns] = [table.keyColumns, table.description.columns.map(({ name }) => name)];
    for (let start = 0, size = FIRST_LOOK; start < own.length; start += size, size *= 4) {
      const lookup = {
        by,
        columns,
        values: own.slice(start, start + size).map(({ keyValues }) => keyValues as Value[]),
      };
      const [after, before] = [await transaction.find(table, lookup), await target.findCommitted(table, lookup)];
      const at = after.findIndex((rows, place) => digestOf(rows) !== digestOf(before[place]));
      if (at !== -1)
        return {
          kind: 'witness',
          table: planned.id,
          by,
          columns,
          values: lookup.values[at] as Value[],
          digest: digestOf(after[at]),
        };
    }
  }
  return undefined;
}

export interface ReceiptBook {
  name: string;
  rows: TargetTable;
  /** The bag whose row of it is written. */
  table: string;
}

/** A bag's row could witness only by being counted, which reads its whole table. Asked before the transaction begins. */
export async function receiptBookFor(session: LaneSession, written: Table[]): Promise<ReceiptBook | undefined> {
  const bag = needsReceipts(session.task.definition) && written.find(({ planned }) => isBag(planned));
  if (!bag) return undefined;
  const name = receiptsBeside(bag.planned.target);
  return { name, table: bag.planned.id, rows: await (await databaseOf(session)).open(name, { untouched: [] }) };
}

async function leaveReceipt(
  transaction: TargetTransaction,
  { name, rows, table }: ReceiptBook,
  receipt: string,
): Promise<Receipt> {
  const [by, columns] = [RECEIPT_COLUMNS.slice(0, 1), RECEIPT_COLUMNS];
  const values = [table, receipt];
  const [refusal] = (await transaction.apply(rows, [{ op: 'upsert', key: table, columns, values }], 'retry')).values();
  if (refusal) throw new TargetFailure('unavailable', `Target: ${name} refused a row. ${refusal.message}`);
  return { kind: 'witness', table, book: name, by, columns, values: [table], digest: digestOf([values]) };
}

/** Undefined where the transaction has changed none of its keys, so that it can safely run again. */
export async function receiptFor(
  session: LaneSession,
  transaction: TargetTransaction,
  entries: Entry[],
  book?: ReceiptBook,
): Promise<Receipt | undefined> {
  if (book) return leaveReceipt(transaction, book, session.services.newId());
  const id = await transaction.id();
  return id ? { kind: 'transaction', id } : findWitness(await databaseOf(session), transaction, entries);
}

export async function hasCommitted(
  session: LaneSession,
  receipt: Exclude<Receipt, { kind: 'none' }>,
): Promise<boolean> {
  if (receipt.kind === 'committed') return true;
  const target = await databaseOf(session);
  if (receipt.kind === 'transaction') return target.hasCommitted(receipt.id);
  if (receipt.kind === 'emptied') {
    const tables = tablesIn(session, receipt.tables);
    const opened = await OpenTables.open(target, session, tables, session.now);
    return !(await mapAll(tables, (table) => opened.mapperOf(table).table.hasRows(), 1)).includes(true);
  }
  const { by, values, columns } = receipt;
  const name = receipt.book ?? tableIn(session, receipt.table)?.planned.target;
  const [described] = name ? (await target.openAll([name])).values() : [];
  // Without its witness it is written again, which loses nothing.
  if (!described || !columns.every((column) => matchColumn(described.description.columns, column))) return false;
  const [rows] = await target.findCommitted(described.open({ key: by, untouched: [] }), {
    by,
    values: [values],
    columns,
    waits: true,
  });
  return digestOf(rows) === receipt.digest;
}
