import { TargetFailure } from '../../../lib/model/failures.ts';
import type { TableDescription } from '../../../lib/model/schema/target-table.ts';
import type { Value } from '../../../lib/model/values/image.ts';
import type { DirtyCause, Rejection } from '../../../lib/model/values/rejection.ts';
import type { DatabaseTarget, Lookup, TargetTable, TargetTransaction, Write } from '../../../lib/ports/target.ts';
import { blockedBy } from '../../../lib/ports/target.ts';
import { type Database, keyOf, type Row, type Transaction } from './database.ts';
import { MUST_WAIT, notSimulated, type Outside } from './outside.ts';

type Remote = Outside['call'];

const nameOf = ({ description }: TargetTable) => description.name;
const rowOf = ({ columns, values }: Write): Row =>
  Object.fromEntries(columns.map((name, at) => [name, values[at] ?? null]));
const rejectionOf = (cause: DirtyCause): Rejection => ({ cause, column: null, code: null, message: cause });

export function describe(database: Database, name: string): TableDescription {
  const foreignKeys = database.keysAround(name);
  return {
    name,
    columns: database.columns.map((column) => ({
      name: column,
      type: { kind: 'text' },
      nullable: true,
      computed: false,
    })),
    primaryKey: ['id'],
    foreignKeys,
    triggers: [],
    canDefer: foreignKeys.some(({ deferrable }) => deferrable),
  };
}

function find(transaction: Transaction, table: TargetTable, { by, values, columns, waits }: Lookup): Value[][][] {
  if (waits) for (const [value] of values) transaction.lock(nameOf(table), by[0] as string, value);
  const rows = transaction.rows(nameOf(table));
  return values.map((sought) =>
    rows
      .filter((row) => by.every((column, at) => sought[at] && keyOf(row[column]) === keyOf(sought[at])))
      .map((row) => columns.map((column) => row[column] ?? null)),
  );
}

function referrers(database: Database, transaction: Transaction, name: string): string[] {
  const refers = (child: string, column = '') => transaction.rows(child).some((row) => row[column]);
  return database.foreignKeys
    .filter(({ child, parent, columns }) => parent === name && child !== name && refers(child, columns[0]))
    .map(({ child }) => child);
}

function transactionOn(database: Database, transaction: Transaction, remote: Remote): TargetTransaction {
  const isPostgres = database.engine === 'postgres';
  const writing: Remote = (work) => remote(() => transaction.whole(work));
  return {
    find: (table, lookup) => writing(() => find(transaction, table, lookup)),
    apply: (table, writes, phase, { way } = {}) =>
      writing(() => {
        const write = (some: Write[]) =>
          transaction.statement(() =>
            some.map((one) => transaction.write(nameOf(table), one.op, rowOf(one))).find(Boolean),
          );
        const rejections = new Map<number, Rejection>();
        const fitsOneStatement =
          new Set(writes.map(({ op }) => op === 'delete')).size === 1 &&
          new Set(writes.map(({ key }) => key)).size === writes.length;
        if (!(way === 'at-once' && isPostgres && fitsOneStatement) || write(writes)) {
          for (const [at, one] of writes.entries()) {
            const cause = write([one]);
            if (cause) rejections.set(at, rejectionOf(cause));
          }
        }
        transaction.asked.push(...writes.map(({ key }) => ({ table: nameOf(table), key, phase })));
        return rejections;
      }),
    move: (table, [from = null], write) =>
      writing(() => {
        const cause = transaction.statement(() => transaction.move(nameOf(table), from, rowOf(write)));
        return cause && rejectionOf(cause);
      }),
    empty: (tables) =>
      writing(() => {
        const names = tables.map(nameOf);
        for (const name of names) {
          if (
            [...database.open].some(
              (other) => other !== transaction && other.events.some(({ table }) => table === name),
            )
          )
            throw MUST_WAIT;
          const blockers = referrers(database, transaction, name).filter((child) => !names.includes(child));
          if (blockers.length > 0) throw blockedBy(name, blockers);
          for (const row of transaction.rows(name)) transaction.change(name, row, undefined);
        }
        return true;
      }),
    removeEqual: notSimulated,
    findSpellings: notSimulated,
    findOrphans: (child, parent, { by: [column = ''], to: [referred = ''], columns }) =>
      writing(() =>
        transaction
          .rows(nameOf(child))
          .filter((row) => row[column] && transaction.lock(nameOf(parent), referred, row[column]).length === 0)
          .map((row) => columns.map((name) => row[name] ?? null)),
      ),
    async attempt(checks, work) {
      const [mark, around] = [transaction.events.length, transaction.checks];
      if (checks !== 'as-set') transaction.checks = checks;
      const isWanted = await work();
      const wasDeferred = checks === 'deferred' && around === 'as-set';
      const isKept =
        isWanted &&
        !(wasDeferred && (await writing(() => transaction.brokenSince(mark, ({ deferrable }) => deferrable))));
      if (!isKept) transaction.rollBackTo(mark);
      transaction.checks = around;
      return isKept;
    },
    id: async () => (isPostgres ? transaction.id : undefined),
    commit: () => remote(() => transaction.commit(), { invites: 'kill' }),
    rollback: async () => transaction.end(),
  };
}

export function memoryTarget(database: Database, { call, atEnd }: Outside): DatabaseTarget {
  const remote: Remote = (work, options) =>
    call(() => {
      if (!database.isUp) throw new TargetFailure('unavailable', 'The target is down');
      return work();
    }, options);
  const reading = <T>(work: (transaction: Transaction) => T) =>
    remote(() => {
      const transaction = database.begin();
      transaction.end();
      return work(transaction);
    });
  function described(name: string) {
    const description = describe(database, name);
    const open = (): TargetTable => ({
      description,
      keyColumns: ['id'],
      isOrdered: database.isSlotUnique || description.foreignKeys.some(({ child, parent }) => child === parent),
      identify: async (keys) => keys.map(([id]) => keyOf(id)),
      hasRows: () => remote(() => database.rowsOf(name).size > 0),
      referrers: () => reading((transaction) => referrers(database, transaction, name)),
    });
    return { description, open };
  }

  return {
    kind: 'database',
    checksAreTriggers: database.engine === 'postgres',
    describe: (names) => remote(() => new Map(names.map((name) => [name, describe(database, name)]))),
    problems: () => remote(() => []),
    open: (name) => remote(() => described(name).open()),
    openAll: (names) => remote(() => new Map(names.map((name) => [name, described(name)]))),
    rights: () =>
      remote(() => (database.engine === 'postgres' ? { toSwitchChecksOff: 'The user is no superuser.' } : {})),
    begin: () =>
      remote(
        () => {
          const transaction = database.begin();
          atEnd(() => transaction.end());
          return transactionOn(database, transaction, remote);
        },
        { invites: 'stall' },
      ),
    hasCommitted: (id) =>
      remote(() => {
        if ([...database.open].some((transaction) => transaction.id === id)) throw MUST_WAIT;
        return database.committed.has(id);
      }),
    findCommitted: (table, lookup) => reading((transaction) => find(transaction, table, lookup)),
    create: notSimulated,
    alter: notSimulated,
    sqlToAlter: notSimulated,
  };
}
