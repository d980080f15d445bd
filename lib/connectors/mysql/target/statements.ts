import type { Run } from '../../sql/runs.ts';
import type { EncodedWrite } from '../../sql/writes.ts';
import type { MysqlColumn } from '../catalog.ts';
import { quote } from '../pool.ts';
import { hasValue, isResetByUpsert, type TableContext } from './context.ts';

/** With no writes, it is the same statement with nothing to write. */
export type Statement = (writes: EncodedWrite[]) => string;

function tuples(writes: EncodedWrite[]): string {
  let sql = '';
  for (const { values } of writes) {
    sql += sql ? ',(' : '(';
    for (let at = 0; at < values.length; at++) sql += at === 0 ? (values[at] ?? 'null') : `,${values[at] ?? 'null'}`;
    sql += ')';
  }
  return sql;
}

/** The statements for the writes of one run. */
export class Statements {
  /** The columns that the writes neither set nor reset. */
  readonly kept: MysqlColumn[];
  private readonly reset: string[];
  private readonly columns: string[];

  constructor(
    private readonly context: TableContext,
    { op, columns }: Run,
  ) {
    const { table } = context;
    const omitted = table.columns.filter(({ name, computed }) => !computed && !columns.includes(name));
    const isReset = ({ name }: MysqlColumn) => op === 'upsert' && isResetByUpsert(context, name);
    this.columns = columns;
    this.reset = omitted.filter(isReset).map(({ name }) => name);
    this.kept = omitted.filter((column) => !isReset(column));
  }

  private literalOf({ values }: EncodedWrite, name: string): string {
    return values[this.columns.indexOf(name)] ?? 'null';
  }

  readonly matches = (write: EncodedWrite): string =>
    this.context.key.map(({ name }) => hasValue(this.context, name, this.literalOf(write, name))).join(' and ');

  /** A list is searched, while each row is held against every alternative. */
  matchesAny(writes: EncodedWrite[]): string {
    const { key, sourceKeys } = this.context;
    const [{ name, type }] = key as [MysqlColumn];
    const isPlain = type.kind === 'integer' || (type.kind === 'text' && !sourceKeys.matchedExactly.has(name));
    if (key.length > 1 || !isPlain || writes.length < 2) return writes.map(this.matches).join(' or ') || 'false';
    return `${quote(name)} in (${writes.map((write) => this.literalOf(write, name))})`;
  }

  readonly remove: Statement = (writes) => `delete from ${this.context.table.sql} where ${this.matchesAny(writes)}`;

  readonly insert: Statement = (writes) => {
    const { columns } = this;
    const rows =
      writes.length > 0 ? `values ${tuples(writes)}` : `select ${columns.map(() => 'null')} from dual where false`;
    return `insert into ${this.context.table.sql} (${columns.map(quote)}) ${rows}`;
  };

  /**
   * For a table whose key is its primary key. InnoDB looks at that first, so a row that exists is the one that is met.
   * Where another index leads to a row with another key, the statement fails with `SEVERAL_ROWS`.
   */
  readonly overwrite: Statement = (writes) => {
    const { key, keyIsOnlyUnique, sourceKeys } = this.context;
    const given = (name: string) => `values(${quote(name)})`;
    const assignments = [...this.columns, ...this.reset].map((name) => `${quote(name)} = ${given(name)}`);
    if (!keyIsOnlyUnique) {
      const compared = (name: string, sql: string) =>
        sourceKeys.matchedExactly.has(name) ? `cast(${sql} as binary)` : sql;
      const isOwn = key.map(({ name }) => `${compared(name, quote(name))} = ${compared(name, given(name))}`);
      const first = quote((key[0] as MysqlColumn).name);
      const guard = `if(${isOwn.join(' and ')}, 1, (select 1 union all select 2))`;
      assignments.unshift(`${first} = if(${guard}, ${first}, ${first})`);
    }
    return `${this.insert(writes)} on duplicate key update ${assignments}`;
  };

  /** Of one row. */
  readonly update: Statement = (writes) => {
    const assignments = [
      ...this.columns.map((name, at) => `${quote(name)} = ${writes[0]?.values[at] ?? 'null'}`),
      ...this.reset.map((name) => `${quote(name)} = default`),
    ];
    return `update ${this.context.table.sql} set ${assignments} where ${this.matchesAny(writes)}`;
  };
}
