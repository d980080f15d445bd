// A small relational database. Every column is text and ignores case. `code` has a length, and `slot` may be unique.
import type { ForeignKey, Trigger } from '../../../lib/model/schema/foreign-keys.ts';
import { nameOf, type Row, rowOf, valuesOf } from './rows.ts';
import { Transaction } from './transaction.ts';

export interface Layout {
  columns: string[];
  /** Empty for a keyless table. */
  key: string[];
}

export interface RowTrigger extends Trigger {
  table: string;
  /** Runs before each insert and update. */
  rewrite?(row: Row): Row;
}

const PLAIN: Layout = { columns: ['id', 'code', 'slot', 'note'], key: ['id'] };

export const RECEIPTS = 'rowkeeper_receipts';
const RECEIPT: Layout = { columns: ['table_id', 'receipt'], key: ['table_id'] };

/** Tells a keyless table's equal rows apart. No port shows it. */
export const ADDRESS = 'address';

export class Database {
  isUp = true;
  /** Someone else keeps Rowkeeper's transactions from this table, for longer than they wait. */
  lockedTable: string | undefined;
  /** MySQL defers nothing, skips no trigger, and has no transaction ids. */
  engine: 'postgres' | 'mysql' = 'postgres';
  /** Whether PostgreSQL's user may set `session_replication_role`. */
  grantsReplicaRole = true;
  /** Its pages also come as COPY's text. */
  printsCopy = false;
  codeLength = 3;
  isSlotUnique = false;
  isSlotDeferrable = false;
  /** By table, where they are not the plain ones. */
  layouts: Record<string, Layout> = {};
  foreignKeys: ForeignKey[] = [];
  triggers: RowTrigger[] = [];
  /** What is committed, by table and key. A row is never changed in place. */
  readonly tables: Map<string, Map<string, Row>>;
  readonly open = new Set<Transaction>();
  readonly committed = new Set<string>();
  readonly observers: ((committed: Transaction) => void)[] = [];
  private transactions = 0;
  private addresses = 0;

  constructor(names: string[], settings: Partial<Database> = {}) {
    this.tables = new Map([...names, RECEIPTS].map((name) => [name, new Map()]));
    Object.assign(this, settings);
  }

  layoutOf(table: string): Layout {
    return this.layouts[table] ?? (table === RECEIPTS ? RECEIPT : PLAIN);
  }

  /** The columns that tell its rows apart. */
  identityOf(table: string): string[] {
    const { key } = this.layoutOf(table);
    return key.length > 0 ? key : [ADDRESS];
  }

  newRow(table: string): Row {
    const { columns, key } = this.layoutOf(table);
    const row = rowOf(columns, []);
    return key.length > 0 ? row : { ...row, [ADDRESS]: String(++this.addresses) };
  }

  keyOf(table: string, row: Row): string {
    return nameOf(valuesOf(row, this.identityOf(table)));
  }

  rowsOf(table: string): Map<string, Row> {
    return this.tables.get(table) as Map<string, Row>;
  }

  keysAround(table: string): ForeignKey[] {
    return this.foreignKeys.filter(({ child, parent }) => child === table || parent === table);
  }

  /** The committed rows that break the key, which the database need not have. */
  orphansOf({ child, columns, parent, parentColumns }: ForeignKey): Row[] {
    const parents = new Set([...this.rowsOf(parent).values()].map((row) => nameOf(valuesOf(row, parentColumns))));
    return [...this.rowsOf(child).values()].filter((row) => {
      const values = valuesOf(row, columns);
      return !values.includes(null) && !parents.has(nameOf(values));
    });
  }

  begin({ asReplica = false } = {}): Transaction {
    const transaction = new Transaction(this, String(++this.transactions), asReplica);
    this.open.add(transaction);
    return transaction;
  }
}
