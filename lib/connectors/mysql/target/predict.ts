// Guesses which rows will be refused. A guess only chooses what is tried alone; the database gives every verdict.
import { unique } from '../../../general/collections.ts';
import { splitName } from '../../../model/schema/names.ts';
import type { ColumnType } from '../../../model/values/column.ts';
import { isOutOfRange, isTooLong } from '../../../model/values/values.ts';
import type { Write } from '../../../ports/target.ts';
import type { DriverError } from '../../sql/faults.ts';
import { valueAt, withRepeats } from '../../sql/repeats.ts';
import type { EncodedWrite } from '../../sql/writes.ts';
import type { MysqlCheck } from '../checks.ts';
import { type MysqlClient, quote, select } from '../pool.ts';
import type { TableContext } from './context.ts';
import { assertRefusal } from './rejections.ts';

/** A shorter text is within the column's limit, but for a sign or an exponent. */
function safeLength({ kind, length = Infinity, bytes = 8, precision = Infinity, scale = 0 }: ColumnType): number {
  if (kind === 'integer') return Math.floor((8 * bytes - 1) * Math.log10(2));
  return kind === 'decimal' ? precision - scale : length;
}

/** Costs no round trip. `writes` have the same columns, and `given` holds their values before they became SQL. */
export function beyondColumnLimits(context: TableContext, writes: EncodedWrite[], given: Write[]): EncodedWrite[] {
  const limits = (writes[0]?.columns ?? []).map(context.column).map((column) => ({
    column,
    takesNull: column.nullable || column.autoIncrement,
    safe: safeLength(column.type),
  }));
  return writes.filter(({ index }) => {
    const { values } = given[index] as Write;
    return limits.some(({ column, takesNull, safe }, at) => {
      const value = values[at];
      if (value == null) return !takesNull;
      if (value.length <= safe) return column.type.unsigned && value.startsWith('-');
      return isTooLong(column, value) || isOutOfRange(column, value);
    });
  });
}

const isAmong =
  (writes: EncodedWrite[]) =>
  ({ columns }: { columns: string[] }) =>
    columns.length > 0 && columns.every((name) => writes[0]?.columns.includes(name));

const otherIndexes = ({ table, key }: TableContext, writes: EncodedWrite[]) =>
  table.uniqueIndexes.filter(isAmong(writes)).filter(({ columns }) => !key.every(({ name }) => columns.includes(name)));

/** The rows that repeat the unique value of an earlier one. Costs no round trip. */
export function repeatsAmong(context: TableContext, writes: EncodedWrite[]): Set<EncodedWrite> {
  const indexes = otherIndexes(context, writes).filter(({ hasExpression }) => !hasExpression);
  return withRepeats(
    writes,
    indexes.map(({ columns }) => columns),
    new Set(),
  );
}

/** Asks about rows with the same columns, one query a constraint. */
export class Predictor {
  constructor(
    private readonly client: MysqlClient,
    private readonly context: TableContext,
    private readonly writes: EncodedWrite[],
  ) {}

  async failingChecks(checks: MysqlCheck[]): Promise<EncodedWrite[]> {
    const found: EncodedWrite[][] = [];
    for (const { columns, expression } of checks.filter(isAmong(this.writes)))
      found.push(await this.where(columns, `not ${expression}`));
    return found.flat();
  }

  async orphans(): Promise<EncodedWrite[]> {
    const { table } = this.context;
    const found: EncodedWrite[][] = [];
    for (const { child, parent, columns, parentColumns } of table.foreignKeys.filter(isAmong(this.writes))) {
      if (child !== table.name || parent === child) continue;
      const { schema = '', table: name } = splitName(parent);
      found.push(
        await this.where(columns, `not ${this.exists(`${quote(schema)}.${quote(name)}`, parentColumns, columns)}`),
      );
    }
    return found.flat();
  }

  /** The rows whose unique value another row of the table has. */
  async clashing(): Promise<EncodedWrite[]> {
    const { table, key } = this.context;
    const found: EncodedWrite[][] = [];
    for (const { columns } of otherIndexes(this.context, this.writes)) {
      const isOther = `not (${key.map(({ name }) => `o.${quote(name)} = ${this.given(name)}`).join(' and ')})`;
      const asked = unique([...columns, ...key.map(({ name }) => name)]);
      found.push(await this.where(asked, this.exists(table.sql, columns, columns, isOther)));
    }
    return found.flat();
  }

  /** In the column's collation, without which no index is used. */
  private given(name: string): string {
    const { collation } = this.context.column(name);
    return collation
      ? `convert(v.${quote(name)} using ${collation.split('_')[0]}) collate ${collation}`
      : `v.${quote(name)}`;
  }

  private exists(table: string, its: string[], ours: string[], also = 'true'): string {
    const matches = its.map((name, at) => `o.${quote(name)} = ${this.given(ours[at] as string)}`);
    return `exists (select 1 from ${table} o where ${[...matches, also].join(' and ')})`;
  }

  /** The writes whose values of these columns meet the condition. Each distinct value is sent once. */
  private async where(columns: string[], condition: string): Promise<EncodedWrite[]> {
    const fields = columns.map((name) => this.writes[0]?.columns.indexOf(name) as number);
    const tuples = this.writes.map((write) => valueAt(write, fields, ','));
    const distinct = unique(tuples.filter((tuple) => tuple !== null));
    if (distinct.length === 0) return [];
    const row = this.context.table.isMariadb ? '' : 'row';
    const sql = `with v (rowkeeper_place, ${columns.map(quote)}) as (values ${distinct.map((tuple, at) => `${row}(${at},${tuple})`)})
      select rowkeeper_place from v where ${condition}`;
    const places = await select(this.client, sql).catch((error: DriverError) =>
      assertRefusal(this.client, error).then(() => []),
    );
    const failing = new Set(places.map(([at]) => distinct[Number(at)]));
    return this.writes.filter((_, at) => failing.has(tuples[at] as string));
  }
}
