import { isDeepStrictEqual } from 'node:util';
import { getOrMake } from '../../../general/collections.ts';
import type { BulkLayout } from '../../../model/changes/bulk.ts';
import type { RowChange, SourceTransaction } from '../../../model/changes/change.ts';
import type { SchemaNotice, SourceColumn } from '../../../model/schema/structure.ts';
import type { ColumnType } from '../../../model/values/column.ts';
import { shapeOf } from '../../../model/values/hints.ts';
import type { Image, Shape, Value } from '../../../model/values/image.ts';
import type { LoggedTable } from '../../../ports/change-log.ts';
import type { PostgresTable } from '../catalog.ts';
import { postgresReader, postgresType } from '../types.ts';
import { type MessageCursor, NEW_TUPLE, type RelationMessage, type Tuple, type ValueReader } from './pgoutput.ts';

/** The built-in types whose text is not Rowkeeper's. */
const NAMES_BY_OID: Record<number, string> = { 16: 'bool', 17: 'bytea', 790: 'money' };
const FIRST_USER_OID = 16384;

function valueReader(type: ColumnType | undefined): ValueReader | undefined {
  const read = type && postgresReader(type);
  return read && ((bytes, start, end) => read(bytes.toString('utf8', start, end)));
}

function primaryKeyOf({ identifiesByKey, columns }: RelationMessage, current: PostgresTable | undefined) {
  if (identifiesByKey) return columns.filter(({ isIdentity }) => isIdentity).map(({ name }) => name);
  // A key on columns that the message lacks is newer than it, and a later description will tell of it.
  const isDescribed = current?.primaryKey.every((name) => columns.some((column) => column.name === name));
  return isDescribed ? current?.primaryKey : undefined;
}

/** A table as the log last described it. */
export class Relation {
  readonly table: LoggedTable;
  readonly notice: SchemaNotice;
  /** Undefined if its inserts cannot travel in bulk. */
  readonly bulkLayout: BulkLayout | undefined;
  private readonly structure: SourceColumn[];
  readonly readers: (ValueReader | undefined)[];
  private readonly wholeShape: Shape;
  private readonly shapes = new Map<string, Shape>();

  /** `current` is the catalogue's view, which may be newer. */
  constructor(
    private readonly message: RelationMessage,
    current: PostgresTable | undefined,
  ) {
    const { schema, table, columns } = message;
    const catalogued = new Map(
      current?.columns.map(({ name, type, nullable, number }) => [name, { name, type, nullable, id: number }]),
    );
    const structure: SourceColumn[] = columns.map(({ name }) => catalogued.get(name) ?? { name, nullable: true });
    this.structure = structure;
    this.table = { schema, name: table, identity: String(message.oid) };
    this.notice = { kind: 'columns', columns: structure, primaryKey: primaryKeyOf(message, current) };
    this.wholeShape = shapeOf(structure);
    this.readers = columns.map(({ typeOid }, at) =>
      valueReader(typeOid < FIRST_USER_OID ? postgresType(NAMES_BY_OID[typeOid] ?? '', -1) : structure[at]?.type),
    );
    // PostgreSQL would not read binary's base64.
    const types = structure.flatMap(({ type }) => (type && type.kind !== 'binary' ? [type] : []));
    if (types.length > 0 && types.length === columns.length) this.bulkLayout = { shape: this.wholeShape, types };
  }

  isSameAs(other: Relation): boolean {
    return isDeepStrictEqual([this.message, this.notice], [other.message, other.notice]);
  }

  private imageOf(tuple: Tuple, isOld: boolean): Image {
    const { columns } = this.message;
    const values: Value[] = [];
    let pattern = isOld ? 'old' : 'new';
    for (let at = 0; at < tuple.length; at++) {
      const value = tuple[at];
      const isKept = value !== undefined && (!isOld || columns[at]?.isIdentity);
      if (isKept) values.push(value);
      pattern += isKept ? '+' : '-';
    }
    if (values.length === columns.length) return { shape: this.wholeShape, values };
    const shape = getOrMake(this.shapes, pattern, () => {
      const marks = pattern.slice(-columns.length);
      const marked = (mark: string) => this.structure.filter((_, at) => marks[at] === mark);
      return { ...shapeOf(marked('+')), ...(!isOld && { unchanged: marked('-').map(({ name }) => name) }) };
    });
    return { shape, values };
  }

  /** Reads the rest of a row's message. */
  readChange(op: RowChange['op'], cursor: MessageCursor, transaction: SourceTransaction): RowChange {
    const hasOld = cursor.byte() !== NEW_TUPLE;
    const first = cursor.tuple(this.readers);
    if (!hasOld && !first.includes(undefined))
      return { op, shape: this.wholeShape, values: first as Value[], transaction };
    if (!hasOld || op === 'delete') {
      const { shape, values } = this.imageOf(first, hasOld);
      return { op, shape, values, transaction };
    }
    cursor.byte();
    const row = cursor.tuple(this.readers);
    // With REPLICA IDENTITY FULL the old row has the values that the new one leaves out.
    for (let at = 0; at < row.length; at++)
      if (row[at] === undefined && this.message.columns[at]?.isIdentity) row[at] = first[at];
    const { shape, values } = this.imageOf(row, false);
    return { op, shape, values, transaction, before: this.imageOf(first, true) };
  }
}
