import { TargetFailure } from '../../../lib/model/failures.ts';
import { parseCopy } from '../../../lib/model/values/copy-text.ts';
import type { Value } from '../../../lib/model/values/image.ts';
import type { DirtyCause, Rejection } from '../../../lib/model/values/rejection.ts';
import type { BulkWrite, Lookup, TargetTable, TargetTransaction, Write } from '../../../lib/ports/target.ts';
import { blockedBy } from '../../../lib/ports/target.ts';
import type { Database } from './database.ts';
import { MUST_WAIT, notSimulated, type Outside } from './outside.ts';
import { has, type Row, rowOf, valuesOf } from './rows.ts';
import type { Transaction } from './transaction.ts';

export type Remote = Outside['call'];

const givenBy = ({ columns, values }: Write) => rowOf(columns, values);
const rejectionOf = (cause: DirtyCause): Rejection => ({ cause, column: null, code: null, message: cause });

export function find(transaction: Transaction, table: TargetTable, lookup: Lookup): Value[][][] {
  const { by, values, columns, waits, locks } = lookup;
  const { name } = table.description;
  function rowsWith(sought: Value[]): Row[] {
    if (locks) return transaction.share(name, by, sought);
    return waits ? transaction.lock(name, by, sought) : transaction.rows(name).filter((row) => has(row, by, sought));
  }
  return values.map((sought) => rowsWith(sought).map((row) => valuesOf(row, columns)));
}

export function referrers(database: Database, transaction: Transaction, name: string): string[] {
  const refers = (child: string, columns: string[]) =>
    transaction.rows(child).some((row) => !valuesOf(row, columns).includes(null));
  return database.foreignKeys
    .filter(({ child, parent, columns }) => parent === name && child !== name && refers(child, columns))
    .map(({ child }) => child);
}

function removeEqual(transaction: Transaction, table: string, { by, values, columns }: Lookup) {
  return values.map((sought) => {
    const row = transaction.rows(table).find((one) => by.every((name, at) => one[name] === sought[at]));
    if (row) transaction.write(table, 'delete', row);
    return row && valuesOf(row, columns);
  });
}

function clashes(transaction: Transaction, table: string, writes: Write[]): Map<number, Rejection> {
  const rows = writes.map((write) => transaction.lockRow(table, givenBy(write)));
  const isLater = (row: Row, at: number) => transaction.holdersOfSlot(table, row).some((one) => rows.indexOf(one) < at);
  return new Map(rows.flatMap((row, at) => (row && isLater(row, at) ? [[at, rejectionOf('unique')]] : [])));
}

export function transactionOn(database: Database, transaction: Transaction, remote: Remote): TargetTransaction {
  const isPostgres = database.engine === 'postgres';
  function tableOf({ description: { name } }: TargetTable): string {
    if (name === database.lockedTable) throw new TargetFailure('locked', 'The table is locked');
    return name;
  }
  const writing: Remote = (work) => remote(() => transaction.whole(work));
  const write = (table: string, writes: Write[]) =>
    transaction.statement(() => writes.map((one) => transaction.write(table, one.op, givenBy(one))).find(Boolean));

  /** Answers false, having written nothing, if any is rejected. */
  function writeLastStates(table: string, writes: Write[]): boolean {
    const mark = transaction.events.length;
    const last = writes.filter(
      ({ key }, at) => !writes.slice(at + 1).some((later) => later.key === key && /upsert|delete/.test(later.op)),
    );
    const sets = [last.filter(({ op }) => op === 'delete'), last.filter(({ op }) => op !== 'delete')];
    const statements = isPostgres ? sets : sets.flat().map((one) => [one]);
    if (statements.every((some) => !write(table, some))) return true;
    transaction.rollBackTo(mark);
    return false;
  }

  const copyNew: TargetTransaction['copyNew'] = async (table, columns, { data }, later) => {
    const rows = parseCopy(data);
    for await (const more of later ?? []) rows.push(...parseCopy(more));
    return writing(() => {
      const insert = (values: Value[]) => transaction.insert(tableOf(table), rowOf(columns, values));
      return !transaction.statement(() => rows.map(insert).find(Boolean));
    });
  };

  const writeBulk: TargetTransaction['writeBulk'] = (stages) =>
    writing(() => {
      if (transaction.asReplica && database.isSlotDeferrable) return false;
      const refusalsOf = ({ table, op, columns, rows }: BulkWrite) =>
        parseCopy(rows.data).map((values) => {
          const [name, row] = [tableOf(table), rowOf(columns, values)];
          return op === 'insert' ? transaction.insert(name, row) : transaction.write(name, op, row);
        });
      return stages.every((writes) => !transaction.statement(() => writes.flatMap(refusalsOf).find(Boolean)));
    });

  function findIn(table: TargetTable, lookup: Lookup) {
    tableOf(table);
    return find(transaction, table, lookup);
  }

  const probe: TargetTransaction['probe'] = (probes) =>
    writing(() =>
      probes.map(({ table, ...lookup }) => {
        const found = findIn(table, { ...lookup, columns: [], locks: true });
        return lookup.values.filter((_, at) => found[at]?.length);
      }),
    );

  return {
    ...(isPostgres && { copyNew, writeBulk, probe }),
    find: (table, lookup) => writing(() => findIn(table, lookup)),
    apply: (table, writes, phase, { way } = {}) =>
      writing(() => {
        const name = tableOf(table);
        const rejections = new Map<number, Rejection>();
        if (way !== 'at-once' || transaction.triggersOn(name).length > 0 || !writeLastStates(name, writes)) {
          for (const [at, one] of writes.entries()) {
            const cause = write(name, [one]);
            if (cause) rejections.set(at, rejectionOf(cause));
          }
        }
        transaction.asked.push(...writes.map(({ key }) => ({ table: name, key, phase })));
        return rejections;
      }),
    findClashes: (table, writes) =>
      writing(() => (database.isSlotDeferrable ? clashes(transaction, tableOf(table), writes) : new Map())),
    move: (table, from, to) =>
      writing(() => {
        const old = rowOf(table.keyColumns, from);
        const cause = transaction.statement(() => transaction.update(tableOf(table), old, givenBy(to)));
        return cause && rejectionOf(cause);
      }),
    empty: (tables) =>
      writing(() => {
        const names = tables.map(tableOf);
        const others = [...database.open].filter((other) => other !== transaction);
        for (const name of names) {
          if (others.some(({ events }) => events.some(({ table }) => table === name))) throw MUST_WAIT;
          const blockers = referrers(database, transaction, name).filter((child) => !names.includes(child));
          if (blockers.length > 0) throw blockedBy(name, blockers);
          for (const row of transaction.rows(name)) transaction.change(name, row, undefined);
        }
        return true;
      }),
    removeEqual: (table, lookup) => writing(() => removeEqual(transaction, tableOf(table), lookup)),
    findSpellings: notSimulated,
    findOrphans: (child, parent, { by, to, columns, limit }) =>
      writing(() => {
        const lacksParent = (values: Value[]) =>
          !values.includes(null) && transaction.lock(tableOf(parent), to, values).length === 0;
        const orphans = transaction.rows(tableOf(child)).filter((row) => lacksParent(valuesOf(row, by)));
        return orphans.slice(0, limit).map((row) => valuesOf(row, columns));
      }),
    async attempt(checks, work) {
      const [mark, around] = [transaction.events.length, transaction.checks];
      transaction.checks = checks;
      const isKept =
        (await work()) && !(checks === 'deferred' && (await writing(() => transaction.brokenSince(mark, 'immediate'))));
      if (!isKept) transaction.rollBackTo(mark);
      transaction.checks = around;
      return isKept;
    },
    id: async () => (isPostgres ? transaction.id : undefined),
    commit: () => remote(() => transaction.commit(), { invites: 'kill' }),
    rollback: async () => transaction.end(),
  };
}
