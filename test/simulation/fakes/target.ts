import { TargetFailure } from '../../../lib/model/failures.ts';
import { keyColumnsOf } from '../../../lib/model/schema/key-columns.ts';
import type { TableDescription, TableOptions } from '../../../lib/model/schema/target-table.ts';
import type { DatabaseTarget, TargetRights, TargetTable } from '../../../lib/ports/target.ts';
import type { Database } from './database.ts';
import { MUST_WAIT, type Outside } from './outside.ts';
import { nameOf } from './rows.ts';
import { find, type Remote, referrers, transactionOn } from './target-transaction.ts';
import type { Transaction } from './transaction.ts';

export const GRANT = 'GRANT SET ON PARAMETER session_replication_role TO sink;';

const FENCES = new WeakMap<Transaction, string[]>();

export function describe(database: Database, name: string): TableDescription {
  const foreignKeys = database.keysAround(name);
  const { columns, key } = database.layoutOf(name);
  return {
    name,
    columns: columns.map((column) => ({ name: column, type: { kind: 'text' }, nullable: true, computed: false })),
    primaryKey: key,
    foreignKeys,
    triggers: database.triggers.filter(({ table }) => table === name).map(({ name, fires }) => ({ name, fires })),
    defersClashes: database.isSlotDeferrable,
    canDefer: database.isSlotDeferrable || foreignKeys.some(({ deferrable }) => deferrable),
  };
}

function rightsAt({ engine, grantsReplicaRole }: Database): TargetRights {
  if (engine === 'mysql') return { toSkipTriggers: 'MySQL cannot skip triggers.' };
  return grantsReplicaRole ? {} : { toSkipTriggers: `Run: ${GRANT}`, toSwitchChecksOff: `Run: ${GRANT}` };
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
  let knownKeys = database.foreignKeys;
  function described(name: string) {
    const description = describe(database, name);
    const { triggers, foreignKeys } = description;
    knownKeys = database.foreignKeys;
    const open = (options: TableOptions): TargetTable => ({
      description,
      keyColumns: keyColumnsOf(description, options).map((column) => column.name),
      isOrdered: database.isSlotUnique || triggers.length > 0 || foreignKeys.some((key) => key.child === key.parent),
      identify: async (keys) => keys.map(nameOf),
      hasRows: () => remote(() => database.rowsOf(name).size > 0),
      referrers: () => reading((transaction) => referrers(database, transaction, name)),
    });
    return { description, open };
  }
  const existing = (names: string[]) => names.filter((name) => database.tables.has(name));

  return {
    kind: 'database',
    checksAreTriggers: database.engine === 'postgres',
    describe: (names) => remote(() => new Map(existing(names).map((name) => [name, describe(database, name)]))),
    problems: () => remote(() => []),
    open: (name, options) => remote(() => described(name).open(options)),
    openAll: (names) => remote(() => new Map(existing(names).map((name) => [name, described(name)]))),
    rights: () => remote(() => rightsAt(database)),
    begin: ({ asReplica, fence }) =>
      remote(
        () => {
          if (asReplica && rightsAt(database).toSwitchChecksOff) throw new Error('A replica began without the right');
          const names = fence?.names ?? [];
          if ([...database.open].some((other) => FENCES.get(other)?.some((name) => names.includes(name))))
            throw MUST_WAIT;
          const transaction = database.begin({ asReplica });
          FENCES.set(transaction, names);
          transaction.knownKeys = knownKeys;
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
  };
}
