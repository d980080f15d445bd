// What every SQL engine does alike to read a table for a comparison.

import { chunks } from '../../general/collections.ts';
import { SourceFailure, TargetFailure } from '../../model/failures.ts';
import type { TargetColumn } from '../../model/values/column.ts';
import { matchColumn } from '../../model/values/column.ts';
import type { Value } from '../../model/values/image.ts';
import { inOwnSpelling } from '../../model/values/uuids.ts';
import type { AuditedTable, Bound, DigestKind, KeyRange, Ranges, RowScope, Slice } from '../../ports/audit.ts';
import { missingTable } from '../../ports/target.ts';
import { type Digests, isWholeNumber } from './digests.ts';
import { asSourceFailure, asTargetFailure, failingAs } from './faults.ts';
import { cursorAfter, missingSourceTable, PAGE_SIZE, readCursor } from './paging.ts';

const KEYS_A_QUERY = 2000;

/** Keeps rows until it is full, and lets the rest go, so that no row size can exhaust memory. */
export class RowBatch {
  readonly rows: Value[][] = [];
  size = 0;
  isWhole = true;

  readonly add = (row: Value[]): void => {
    if (this.size >= PAGE_SIZE) this.isWhole = false;
    if (!this.isWhole) return;
    for (const value of row) this.size += (value?.length ?? 0) + 8;
    this.rows.push(row);
  };
}

/** Its SQL calls the table `t`. */
export interface AuditDialect<Column> {
  /** The table, and the condition on the rows that count. */
  from: string;
  scope: string;
  column(name: string): Column;
  /** The column itself, which sorts as its index does. */
  plain(column: Column): string;
  /** An expression that `decode` turns into Rowkeeper's text. */
  read(column: Column): string;
  decode(columns: Column[], rows: Value[][]): Value[][];
  /** An expression whose text is the column's part of a bound. */
  bound(column: Column): string;
  beyond(key: Column[], bound: Bound): string;
  upTo(key: Column[], bound: Bound): string;
  among(key: Column[], keys: Value[][]): string;
  /** The error of a query that was given a key which its column cannot read. */
  isKeysFault(error: unknown): boolean;
  collect(sql: string): Promise<RowBatch>;
  select(sql: string): Promise<Value[][]>;
  /** Missing where the engine has none. */
  digests?: Record<DigestKind, Digests<Column>>;
}

/** The columns of a scope, which the target is known to have. */
export function scopeColumns<Column extends TargetColumn>(columns: Column[], { member, deletedColumn }: RowScope) {
  return {
    group: member && matchColumn(columns, member.column),
    deleted: deletedColumn === undefined ? undefined : matchColumn(columns, deletedColumn),
  };
}

export function keyedReading<Column extends TargetColumn>(
  dialect: AuditDialect<Column>,
): Pick<AuditedTable, 'page' | 'find' | 'ranges'> {
  const { from, scope, column, plain, read, decode, bound, collect, select } = dialect;
  const within = (key: Column[], { after, upTo }: KeyRange) =>
    [scope, after && dialect.beyond(key, after), upTo && dialect.upTo(key, upTo)].filter(Boolean).join(' and ');

  async function* findSome(columns: Column[], key: Column[], keys: Value[][]): AsyncGenerator<Value[][]> {
    const sql = `select ${columns.map(read)} from ${from} where ${scope} and ${dialect.among(key, keys)}`;
    const batch = await collect(sql).catch((error) => (dialect.isKeysFault(error) ? undefined : Promise.reject(error)));
    if (batch && (batch.isWhole || keys.length === 1)) yield decode(columns, batch.rows);
    else if (keys.length > 1) {
      const fitting = Math.min(batch?.rows.length ?? keys.length, Math.ceil(keys.length / 2));
      for (const some of chunks(keys, fitting)) yield* findSome(columns, key, some);
    }
  }

  return {
    async page(names, keyNames, cursor) {
      const [columns, key] = [names.map(column), keyNames.map(column)];
      const { after = null, limit } = readCursor(cursor);
      const { rows, size, isWhole } = await collect(`select ${[...columns.map(read), ...key.map(bound)]} from ${from}
        where ${within(key, { after, upTo: null })} order by ${key.map(plain)} limit ${limit}`);
      const last = rows.at(-1)?.slice(columns.length) ?? [];
      for (const row of rows) row.length = columns.length;
      const isLast = isWhole && rows.length < limit;
      return { rows: decode(columns, rows), cursor: isLast ? null : cursorAfter(last, rows.length, size) };
    },

    async *find(names, keyNames, keys) {
      const key = keyNames.map(column);
      for (const some of chunks(inOwnSpelling(key, keys), KEYS_A_QUERY)) yield* findSome(names.map(column), key, some);
    },

    ranges(names, keyNames, kind): Ranges | undefined {
      const digests = dialect.digests?.[kind];
      const [columns, key] = [names.map(column), keyNames.map(column)];
      const signature = digests?.signature(columns, key);
      if (!digests || !signature) return undefined;
      const rowsOf = (range: KeyRange) => `from ${from} where ${within(key, range)}`;
      return {
        signature,
        async boundAfter(range, rows) {
          const sql = `select ${key.map(bound)} ${rowsOf(range)} order by ${key.map(plain)} limit 1 offset ${rows - 1}`;
          const [last = null] = await select(sql);
          // MySQL would compare PostgreSQL's NaN with no key, and so leave rows in no range.
          return kind === 'own' || last?.every(isWholeNumber) ? last : null;
        },
        async digest(range, seed) {
          const [[rows, digest] = []] = await select(
            `select count(*), sum(${digests.of(columns, seed)}) ${rowsOf(range)}`,
          );
          return { rows: Number(rows), digest: `${rows} ${digest}` };
        },
        list: async (range, seed) =>
          decode(key, await select(`select ${key.map(read)}, ${digests.of(columns, seed)} ${rowsOf(range)}`)),
      };
    },
  };
}

/** Makes every way of reading the table fail through `convert`. */
export function tableFailingAs(convert: (error: unknown) => unknown, table: AuditedTable): AuditedTable {
  const { slice, find, ranges, ...plain } = table;
  async function* converting(batches: Slice<Value[]>['batches']) {
    try {
      yield* batches;
    } catch (error) {
      throw convert(error);
    }
  }
  return {
    ...failingAs(convert, plain),
    async slice(...given) {
      const { batches, cursor } = await slice(...given).catch((error) => Promise.reject(convert(error)));
      return { batches: converting(batches), cursor };
    },
    find: (...given) => converting(find(...given)),
    ranges(...given) {
      const made = ranges(...given);
      return made && failingAs(convert, made);
    },
  };
}

/** How the faults of one side of a comparison are told. */
export interface Side {
  name: 'source' | 'target';
  convert(error: unknown): unknown;
  missing(table: string): Error;
  refused(message: string): Error;
}

export const SIDES: Record<Side['name'], Side> = {
  source: {
    name: 'source',
    convert: asSourceFailure,
    missing: missingSourceTable,
    refused: (message) => new SourceFailure('refused', message),
  },
  target: {
    name: 'target',
    convert: asTargetFailure,
    missing: (table) => new TargetFailure('blocked', missingTable(table).message),
    refused: (message) => new TargetFailure('blocked', message),
  },
};
