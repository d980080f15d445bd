import pg from 'pg';
import type { Value } from '../../../model/values/image.ts';
import { readPostgresRows } from '../../../model/values/postgres-output.ts';
import type { Audit, AuditedTable, Bound, RowScope } from '../../../ports/audit.ts';
import { type AuditDialect, keyedReading, RowBatch, type Side, scopeColumns, tableFailingAs } from '../../sql/audit.ts';
import { isWholeNumber } from '../../sql/digests.ts';
import { type DriverError, failingAs } from '../../sql/faults.ts';
import { describePostgres, type PostgresColumn, type PostgresTable } from '../catalog.ts';
import { isRowsFault, isSourceKeysFault } from '../errors.ts';
import { type PostgresPool, select } from '../pool.ts';
import { advanceSequences } from './advance-sequences.ts';
import { digestsFor } from './digests.ts';
import { openWriters } from './open-writers.ts';
import { sequencesOf } from './sequences.ts';
import { keysTable, plain, storedAs } from './values.ts';

/** Of 8 kB each. */
const BLOCKS_A_QUERY = 256;

const FACTS = `
  select row_security_active(c.oid), quote_ident(current_user), c.relkind = 'r' and exists (select 1 from pg_inherits where inhparent = c.oid),
    (select json_object_agg(a.attname, coalesce(nullif(l.collname::text, 'default'), d.datcollate::text))
      from pg_attribute a join pg_collation l on l.oid = a.attcollation where a.attrelid = c.oid and a.attnum > 0),
    getdatabaseencoding()
  from pg_class c, pg_database d where c.oid = $1 and d.datname = current_database()`;

const BLOCKS = `
  with recursive tree (oid) as (select $1::oid union all select inhrelid from pg_inherits, tree where inhparent = tree.oid)
  select max(pg_relation_size(oid)) / current_setting('block_size')::int from tree`;

function compared(key: PostgresColumn[], sign: string, bound: Bound): string {
  const values = key.map(({ type, cast }, at) => {
    const text = bound[at] ?? '';
    // The other side's column may be wider, and its bound would then not fit a cast to this one's type.
    return type.kind === 'integer' && isWholeNumber(text) ? text : `${pg.escapeLiteral(text)}::${cast}`;
  });
  return `(${key.map(plain)}) ${sign} (${values})`;
}

function scopeOf(table: PostgresTable, scope: RowScope): string {
  const { group, deleted } = scopeColumns(table.columns, scope);
  const conditions = [
    group && `${plain(group)} = ${pg.escapeLiteral(scope.member?.value ?? '')}`,
    deleted && `coalesce(${plain(deleted)}::int, 0) = 0`,
  ];
  return conditions.filter(Boolean).join(' and ') || 'true';
}

function collect(pool: PostgresPool, text: string): Promise<RowBatch> {
  const batch = new RowBatch();
  const config = { text, rowMode: 'array' } as pg.QueryArrayConfig;
  return pool.using(
    (client) =>
      new Promise((resolve, reject) => {
        // Under a query timeout the driver tells of an error by the callback alone, and sends no event.
        const query = new pg.Query(config, undefined, (error) => (error ? reject(error) : resolve(batch)));
        query.on('row', (row, result) => {
          batch.add(row);
          // For a callback the driver gathers the rows too, also those that the batch lets go.
          result?.rows.pop();
        });
        client.query(query);
      }),
  );
}

export function postgresAudit(pool: PostgresPool, side: Side, { legacy }: { legacy: boolean }): Audit {
  const describe = (names: string[]) =>
    pool.repeating((client) => describePostgres(client, names, { legacy, anySchema: side.name === 'source' }));

  async function open(name: string, scope: RowScope): Promise<AuditedTable> {
    const table = (await describe([name])).get(name);
    if (!table) throw side.missing(name);
    const [[isFiltered, user, hasHeirs, collations, encoding] = []] = legacy
      ? []
      : await select(pool, FACTS, [table.oid]);
    if (isFiltered === 't') {
      throw side.refused(
        `Row-level security hides rows of ${table.name} from the ${side.name} user. Run: ALTER ROLE ${user} BYPASSRLS;`,
      );
    }
    const byName = new Map(table.columns.map((column) => [column.name, column]));
    const dialect: AuditDialect<PostgresColumn> = {
      from: `${scope.ownRowsOnly && table.relationKind === 'r' ? 'only ' : ''}${table.sql} t`,
      scope: scopeOf(table, scope),
      column: (column) => byName.get(column) as PostgresColumn,
      plain,
      read: plain,
      bound: plain,
      decode: (columns, rows) =>
        readPostgresRows(
          columns.map(({ type }) => type),
          rows,
        ),
      beyond: (key, bound) => compared(key, '>', bound),
      upTo: (key, bound) => compared(key, '<=', bound),
      among: (key, keys) =>
        `(${key.map(plain)}) in (select ${key.map((_, at) => `c${at}`)} from ${keysTable(key, keys)})`,
      isKeysFault: (error) => (side.name === 'source' ? isSourceKeysFault : isRowsFault)(error as DriverError),
      collect: (sql) => collect(pool, sql),
      select: (sql) => select(pool, sql),
      digests: legacy
        ? undefined
        : digestsFor(side, { collations: JSON.parse(collations ?? '{}'), isUtf8: encoding === 'UTF8' }),
    };

    /** By their place on disk, which every table has. A batch that is too large is read in two halves. */
    async function* rowsBetween(columns: PostgresColumn[], from: number, to: number): AsyncGenerator<Value[][]> {
      const place = (slot: number) => `'(${Math.floor(slot / 2 ** 16)},${slot % 2 ** 16})'::tid`;
      const sql = `select ${columns.map(plain)} from ${dialect.from}
        where ${dialect.scope} and ctid >= ${place(from)} and ctid < ${place(to)}`;
      if (to - from === 1) return yield dialect.decode(columns, await select(pool, sql));
      const { rows, isWhole } = await collect(pool, sql);
      if (isWhole) return yield dialect.decode(columns, rows);
      const middle = Math.floor((from + to) / 2);
      yield* rowsBetween(columns, from, middle);
      yield* rowsBetween(columns, middle, to);
    }

    const { oid } = table;
    const slice: AuditedTable['slice'] = async (names, _, cursor) => {
      const [from, blocks]: [number, number] = cursor
        ? JSON.parse(cursor)
        : [0, Number((await select(pool, BLOCKS, [oid]))[0]?.[0])];
      const to = from + BLOCKS_A_QUERY;
      const batches = rowsBetween(names.map(dialect.column), from * 2 ** 16, to * 2 ** 16);
      return { batches, cursor: to < blocks ? JSON.stringify([to, blocks]) : null };
    };

    return tableFailingAs(side.convert, {
      columns: table.columns,
      primaryKey: table.primaryKey,
      hasHeirs: hasHeirs === 't',
      ...keyedReading(dialect),
      slice,
      storedAs: (column, texts) => storedAs(pool, dialect.column(column), texts),
    });
  }

  return failingAs(side.convert, {
    open,
    openWriters: (names) => openWriters(pool, names, side.name === 'source'),
    counters: (names) => pool.repeating((client) => sequencesOf(client, side, names, legacy)),
    advance: (moves) => advanceSequences(pool, side, moves, legacy),
  } satisfies Audit);
}
