// Shows the fake databases' tables as tables without a key. A row's `id` is then its address, which nobody sees.

import type { TableDescription } from '../../../lib/model/schema/target-table.ts';
import type { Value } from '../../../lib/model/values/image.ts';
import type { Source } from '../../../lib/ports/source.ts';
import type { DatabaseTarget, TargetTable, TargetTransaction } from '../../../lib/ports/target.ts';
import type { Database } from './database.ts';

export const VISIBLE = ['code', 'slot'];
export const RECEIPTS = 'rowkeeper_receipts';
const PAGE_ROWS = 3;

const STORED_AS: Record<string, string> = { table_id: 'id', receipt: 'note' };
const stored = (names: string[]) => names.map((name) => STORED_AS[name] ?? name);

function shown(description: TableDescription): TableDescription {
  const columnOf = (name: string) => ({ name, type: { kind: 'text' as const }, nullable: true, computed: false });
  return description.name === RECEIPTS
    ? { ...description, columns: Object.keys(STORED_AS).map(columnOf), primaryKey: ['table_id'] }
    : { ...description, columns: VISIBLE.map(columnOf), primaryKey: [] };
}

const opened = (table: TargetTable): TargetTable => ({
  ...table,
  description: shown(table.description),
  keyColumns: shown(table.description).primaryKey,
});

function bagTransaction(inner: TargetTransaction, newId: () => string): TargetTransaction {
  return {
    ...inner,
    apply: (table, writes, phase) =>
      inner.apply(
        table,
        writes.map((write) =>
          table.keyColumns.length > 0
            ? { ...write, columns: stored(write.columns) }
            : { ...write, columns: ['id', ...write.columns], values: [newId(), ...write.values] },
        ),
        phase,
      ),
    copyNew: undefined,
    async removeEqual(table, { by, values, columns }) {
      const [rows = []] = await inner.find(table, { by: [], values: [[]], columns: ['id', ...by, ...columns] });
      const found = values.map((sought) => {
        const at = rows.findIndex((row) => sought.every((value, place) => row[place + 1] === value));
        return at === -1 ? undefined : rows.splice(at, 1)[0];
      });
      const addresses = found.flatMap((row) => row?.[0] ?? []);
      const deletes = addresses.map((key) => ({ op: 'delete' as const, key, columns: ['id'], values: [key] }));
      await inner.apply(table, deletes, 'incremental');
      return found.map((row) => row?.slice(1 + by.length));
    },
  };
}

export function bagTarget(inner: DatabaseTarget, newId: () => string): DatabaseTarget {
  return {
    ...inner,
    describe: async (names) => new Map([...(await inner.describe(names))].map(([name, one]) => [name, shown(one)])),
    open: async (name, options) => opened(await inner.open(name, options)),
    openAll: async (names) =>
      new Map(
        [...(await inner.openAll(names))].map(([name, { description, open }]) => [
          name,
          { description: shown(description), open: (options) => opened(open(options)) },
        ]),
      ),
    begin: async (options) => bagTransaction(await inner.begin(options), newId),
    findCommitted: (table, lookup) =>
      inner.findCommitted(table, { ...lookup, by: stored(lookup.by), columns: stored(lookup.columns) }),
  };
}

/** A transaction's id is its place in the log. */
export function bagSource(inner: Source, database: Database): Source {
  return {
    ...inner,
    async inspect(tables) {
      const found = await inner.inspect(tables);
      return {
        ...found,
        structures: new Map([...found.structures].map(([name, one]) => [name, shown(one as TableDescription)])),
      };
    },
    async readSnapshot({ source }, onPage) {
      await inner.ping();
      const mark = String(database.committed.size);
      const rows = [...database.rowsOf(source).values()].map((row): Value[] =>
        VISIBLE.map((name) => row[name] ?? null),
      );
      while (rows.length > 0) {
        await onPage({ columns: VISIBLE }, rows.splice(0, PAGE_ROWS));
        await inner.ping();
      }
      return mark;
    },
    snapshotSaw: (mark, { id }) => Number(id) < Number(mark),
  };
}
