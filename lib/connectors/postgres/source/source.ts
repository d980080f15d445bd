import { memoized } from '../../../general/collections.ts';
import type { TableDefinition } from '../../../model/definition/definition.ts';
import { SourceFailure } from '../../../model/failures.ts';
import { shapeOf } from '../../../model/values/hints.ts';
import { readPostgresRows } from '../../../model/values/postgres-output.ts';
import { inOwnSpelling } from '../../../model/values/uuids.ts';
import type { Source, SourceSlot } from '../../../ports/source.ts';
import type { DriverError } from '../../sql/faults.ts';
import { asSourceFailure, failingAs } from '../../sql/faults.ts';
import {
  columnsNamed,
  copiedColumns,
  cutRange,
  FULL_FIRST_PAGE,
  missingSourceTable,
  pagingKey,
  readCursor,
} from '../../sql/paging.ts';
import { encodeOrNull } from '../encode.ts';
import { isSourceKeysFault } from '../errors.ts';
import { type PostgresPool, quote, select } from '../pool.ts';
import { describeSourceTables } from './described.ts';
import { inspectTables, readCatalogue } from './inspection.ts';
import { listTables } from './listing.ts';
import { locateTables } from './locate.ts';
import { openLog, replicationProblems } from './log.ts';
import { lookAhead, type SeenAhead } from './look-ahead.ts';
import { keyAt, readBinaryPage, readPage } from './page.ts';
import { broughtRows, hasHeldRows, keptRows, mayHaveLostRows } from './partitions.ts';
import type { Slot } from './slot.ts';
import { createSlot, demandSlot, dropSlot, removalSql, slotOf } from './slot.ts';
import { readSnapshot, snapshotSaw } from './snapshot.ts';

/** A step of a full sync waits this long, and then lets the lane's other work go on. */
const WRITERS_WAIT_MS = 2000;
const AT_THE_START = '{}';

/** The session has row_security off, so a read fails where a policy would hide rows. */
function asFailure(error: unknown): unknown {
  const { code, message } = error as DriverError;
  if (code !== '42501' || !message.includes('row-level security')) return asSourceFailure(error);
  return new SourceFailure(
    'table-missing',
    `Source: ${message}. Give the source user BYPASSRLS, so that it sees every row.`,
  );
}

/** With an incarnation, it reads the changes from a slot of its own. */
export function postgresSource(pool: PostgresPool, incarnation: string | undefined, publication?: string): Source {
  const slot = incarnation ? slotOf(pool, incarnation, publication) : undefined;
  const describe = (tables: TableDefinition[]) => describeSourceTables(pool, tables, Boolean(slot));
  const existing = async (tables: TableDefinition[]) => [...(await describe(tables)).values()];

  const seenAhead = new Map<TableDefinition, SeenAhead>();

  async function readable(table: TableDefinition) {
    const described = seenAhead.get(table)?.described ?? (await describe([table])).get(table.source);
    if (!described) throw missingSourceTable(table.source);
    // Copies of what the log leaves out would go stale. The rows of an inheriting table are its own.
    const columns = copiedColumns(
      described.columns.filter((_, at) => !described.sourceColumns[at]?.generated?.isUnlogged),
      table,
    );
    const from = `${described.relationKind === 'r' ? 'only ' : ''}${described.sql}`;
    return { described, columns, from, names: columns.map(({ name }) => name), types: columns.map(({ type }) => type) };
  }

  /** A step of a full sync has a source of its own, and reads its pages by one description. */
  const paged = memoized(async (table: TableDefinition) => {
    const { described, columns, from } = await readable(table);
    return { described, columns, from, key: pagingKey(described, table) };
  });

  const asPort = (own: Slot): SourceSlot =>
    failingAs(asFailure, {
      removalSql: removalSql(own),
      follow: async (tables) => own.publication.add(await existing(tables)),
      async outwaitWriters(tables, waitMs) {
        if (tables.length === 0) return [];
        const [held, until]: [string[], number] = [[], Date.now() + waitMs];
        for (const [source, table] of await describe(tables))
          if (!(await own.publication.outwaitWriters(table, until - Date.now()))) held.push(source);
        return held;
      },
      unfollow: (identities) => own.publication.remove(identities),
      server: async () => String(await select(pool, 'select pg_postmaster_start_time(), current_database()')),
    } satisfies SourceSlot);

  const source = failingAs(asFailure, {
    slot: slot ? asPort(slot) : undefined,
    inspect: (tables) => inspectTables(pool, slot, tables),
    catalogue: (tables) => readCatalogue(pool, slot, tables),
    locate: (tables) => locateTables(pool, tables),
    broughtRows: (partition) => broughtRows(pool, partition),
    hasHeldRows: (partition) => hasHeldRows(pool, partition),
    keptRows: (partition, mark) => keptRows(pool, partition, mark),
    mayHaveLostRows: (partition, transaction) => mayHaveLostRows(pool, partition, transaction),
    listTables: () => listTables(pool),

    async capture(tables) {
      if (slot) await createSlot(pool, slot, await existing(tables));
      return undefined;
    },

    async release() {
      if (slot) await dropSlot(pool, slot);
    },

    ping: async () => void (await (slot ? demandSlot(pool, slot) : select(pool, 'select 1'))),

    logProblems: slot ? () => replicationProblems(pool, slot) : undefined,
    openLog: slot ? (start) => openLog(pool, slot, start) : undefined,

    async lookAhead(tables) {
      const { seen, locked } = await lookAhead(pool, tables, Boolean(slot));
      for (const [table, own] of seen) seenAhead.set(table, own);
      return locked;
    },

    async estimateRows(table) {
      const [[plan] = []] = await select(pool, `explain select 1 from ${(await readable(table)).from}`);
      return Number(plan?.match(/ rows=(\d+)/)?.[1] ?? 0);
    },

    async readPage(table, cursor) {
      const { described, columns } = await paged(table);
      const seen = seenAhead.get(table);
      const mayMissWriter = slot && !readCursor(cursor).after && !seen?.hasNoWriter;
      if (mayMissWriter && !(await slot.publication.outwaitWriters(described, WRITERS_WAIT_MS)))
        return { shape: shapeOf(columns), count: 0, rows: () => [], cursor: AT_THE_START };
      return readPage(pool, await paged(table), cursor ?? (seen ? FULL_FIRST_PAGE : null));
    },

    readBinaryPage: async (table, cursor, isTaken) => readBinaryPage(pool, await paged(table), cursor, isTaken),

    cutRange: (table, cursor, rows) =>
      cutRange(cursor, rows, async (range, offset) => keyAt(pool, await paged(table), range, offset)),

    readSnapshot: slot
      ? async (table, onPage) => {
          const { described, columns, from } = await readable(table);
          if (!(await slot.publication.outwaitWriters(described, WRITERS_WAIT_MS))) return undefined;
          return readSnapshot(pool, from, columns, onPage);
        }
      : undefined,

    async readRows(table, keyColumns, keys) {
      const { described, columns, from, names, types } = await readable(table);
      const key = columnsNamed(described, table.source, keyColumns);
      const fields = key.map((_, at) => `unnest($${at + 1}::text[]) as c${at}`);
      const matches = key.map(({ name, cast }, at) => `t.${quote(name)} = v.c${at}::${cast}`).join(' and ');
      const sql = `select ${names.map((name) => `t.${quote(name)}`)}, v.n
        from (select ${fields}, generate_series(0, ${keys.length - 1}) as n) v join ${from} t on ${matches}`;
      const own = inOwnSpelling(key, keys);
      const values = key.map((column, at) => own.map((one) => encodeOrNull(column, one[at])));
      // A key that the source cannot read never came from it, so the target's rows will do.
      const rows = await select(pool, sql, values).catch((error) =>
        isSourceKeysFault(error) ? [] : Promise.reject(error),
      );
      const byPlace = new Map(readPostgresRows(types, rows).map((row) => [Number(row.pop()), row]));
      const shape = shapeOf(columns);
      return keys.map((_, at) => byPlace.get(at)).map((row) => row && { shape, values: row });
    },
  } satisfies Source);
  return { ...source, snapshotSaw };
}
