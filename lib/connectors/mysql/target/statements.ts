import type { Run } from '../../sql/runs.ts';
import type { EncodedWrite } from '../../sql/writes.ts';
import type { MysqlColumn } from '../catalog.ts';
import { quote } from '../pool.ts';
import { isResetByUpsert, keepingStamps, type TableContext } from './context.ts';
import { field, Search } from './search.ts';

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
  readonly search: Search;
  private readonly keyPlaces: number[];
  private readonly reset: string[];
  private readonly columns: string[];

  constructor(
    private readonly context: TableContext,
    { op, columns }: Run,
  ) {
    const { table } = context;
    const omitted = table.columns.filter(({ name, computed }) => !computed && !columns.includes(name));
    const isReset = ({ name }: MysqlColumn) => op === 'upsert' && isResetByUpsert(context, name);
    const keyNames = context.key.map(({ name }) => name);
    this.columns = columns;
    this.search = new Search(context, keyNames);
    this.keyPlaces = keyNames.map((name) => columns.indexOf(name));
    this.reset = omitted.filter(isReset).map(({ name }) => name);
    this.kept = omitted.filter((column) => !isReset(column));
  }

  readonly keyOf = ({ values }: EncodedWrite): string[] => this.keyPlaces.map((at) => values[at] ?? 'null');

  /** Only the form for several tables can be held to an index. */
  readonly remove: Statement = (writes) =>
    `delete ${this.context.table.sql} from ${this.search.rowsWith(writes.map(this.keyOf)).from}`;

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
    assignments.push(...keepingStamps(this.context, [...this.columns, ...this.reset]));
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

  /** Of rows that exist. Several are updated in any order, and only where the search can join. */
  readonly update: Statement = (writes) => {
    const { search, columns } = this;
    const set = (valueAt: (at: number) => string) => [
      ...columns.map((name, at) => `${quote(name)} = ${valueAt(at)}`),
      ...this.reset.map((name) => `${quote(name)} = default`),
      ...keepingStamps(this.context, [...columns, ...this.reset]),
    ];
    if (writes.length > 1) {
      const rows = writes.map(({ values }) => values);
      return `update ${search.joinedWith(columns, rows, this.keyPlaces)} set ${set(field)}`;
    }
    const [write] = writes;
    const matches = write ? search.matches(this.keyOf(write)) : 'false';
    return `update ${search.table} set ${set((at) => write?.values[at] ?? 'null')} where ${matches}`;
  };
}
