// Reads a table's row events, with the columns that they were written with.
import type { Change, RowChange } from '../../../../model/changes/change.ts';
import { mysqlType } from '../../../../model/schema/mysql-types.ts';
import { shapeOf } from '../../../../model/values/hints.ts';
import type { Shape, Value } from '../../../../model/values/image.ts';
import { describeMysql } from '../../catalog.ts';
import type { MysqlPool } from '../../pool.ts';
import type { Rows } from './events.ts';
import { logLost, type Server } from './server.ts';
import { qualifiedName, readLayout, type TableMap } from './table-map.ts';
import { type Bytes, bytesForBits, hasBit } from './values/bytes.ts';
import type { Charsets, Undecoded } from './values/charsets.ts';
import type { Field } from './values/field-types.ts';
import { type FieldReader, fieldReader } from './values/fields.ts';

/** The columns behind a functional index in MySQL, and behind a long unique one in MariaDB. */
const INTERNAL_COLUMN = /^(!hidden!|DB_ROW_HASH_\d+$)/;

/** A place in a row that waits for the server to read its text. */
export interface Blank extends Undecoded {
  values: Value[];
  at: number;
}

/** Enough to hold the column's values, and to tell what they are. */
function declarationOf({ type, size, scale, isUnsigned, collation }: Field, charsets: Charsets): string {
  if (type === 'set' || type === 'geometry' || type === 'year') return type;
  if (collation !== undefined) return charsets.named(collation).name === 'binary' ? 'longblob' : 'longtext';
  if (type === 'decimal') return `decimal(${size},${scale})`;
  if (['bit', 'time', 'datetime', 'timestamp'].includes(type)) return `${type}(${size})`;
  return isUnsigned ? `${type} unsigned` : type;
}

export class RowReader {
  private constructor(
    private readonly map: TableMap,
    private readonly readers: FieldReader[],
    private readonly isShown: boolean[],
    private readonly shape: Shape,
    /** Tells the table's columns and key as they were when its rows were written. */
    readonly notice: Change,
    readonly primaryKey: string[],
  ) {}

  static async of(map: TableMap, pool: MysqlPool, server: Server, charsets: Charsets): Promise<RowReader> {
    const name = qualifiedName(map);
    const layout = readLayout(map.layout, server.isMariadb);
    if (!layout)
      throw logLost(`The binary log holds rows of ${name} without their column names. Set binlog_row_metadata = FULL.`);
    const current = (await pool.using((client) => describeMysql(client, [name]))).get(name);
    const catalogued = new Map(current?.columns.map((column) => [column.name, column]));
    const { fields } = layout;
    // The log gives a table without a primary key its first unique key that cannot be NULL.
    const isStandIn = current?.primaryKey.length === 0;
    const primaryKey = isStandIn ? [] : layout.primaryKey;
    const readers = await Promise.all(
      fields.map((field) => fieldReader(field, catalogued.get(field.name)?.declaration, charsets)),
    );
    const isShown = fields.map(({ name }) => catalogued.has(name) || !INTERNAL_COLUMN.test(name));
    const logged = fields
      .filter((_, at) => isShown[at])
      .map((field) => ({
        name: field.name,
        nullable: field.nullable,
        type: mysqlType(declarationOf(field, charsets)),
      }));
    // The log tells less of a type than the catalogue, which would look like a change of type.
    const columns = logged.map((column) => ({ ...column, type: catalogued.get(column.name)?.type }));
    const notice: Change = { op: 'schema', notice: { kind: 'columns', columns, primaryKey } };
    return new RowReader(map, readers, isShown, shapeOf(logged), notice, primaryKey);
  }

  fits({ layout }: TableMap): boolean {
    return layout.equals(this.map.layout);
  }

  demandWhole({ present, hasPartialJson }: Rows): void {
    const partly = (setting: string) =>
      logLost(
        `The binary log holds only parts of rows of ${qualifiedName(this.map)}. Set ${setting}, in every session.`,
      );
    if (hasPartialJson) throw partly("binlog_row_value_options = ''");
    if (!present.every((bits) => this.readers.every((_, at) => hasBit(bits, 0, at))))
      throw partly('binlog_row_image = FULL');
  }

  /** Reads the next row. */
  change(op: Rows['op'], bytes: Bytes, blanks: Blank[]): RowChange {
    const { shape } = this;
    const first = this.image(bytes, blanks);
    if (op !== 'update') return { op, shape, values: first };
    return { op, shape, values: this.image(bytes, blanks), before: { shape, values: first } };
  }

  private image(bytes: Bytes, blanks: Blank[]): Value[] {
    const { readers, isShown } = this;
    const nulls = bytes.skip(bytesForBits(readers.length));
    const values: Value[] = [];
    for (let at = 0; at < readers.length; at++) {
      const value = hasBit(bytes.buffer, nulls, at) ? null : (readers[at] as FieldReader)(bytes);
      if (!isShown[at]) continue;
      if (value === null || typeof value === 'string') values.push(value);
      else blanks.push({ ...value, values, at: values.push(null) - 1 });
    }
    return values;
  }
}
