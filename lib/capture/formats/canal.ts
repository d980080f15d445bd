import { getOrMake } from '../../general/collections.ts';
import { isObject, type JsonObject, toValue } from '../../general/json.ts';
import type { RowChange } from '../../model/changes/change.ts';
import { mysqlType } from '../../model/schema/mysql-types.ts';
import type { ColumnType } from '../../model/values/column.ts';
import { bitsFromNumber, memberAt, membersOf } from '../../model/values/encodings.ts';
import { decodeDdl } from './ddl.ts';
import {
  type Cell,
  epochOf,
  type Format,
  FormatError,
  imageMaker,
  optionalText,
  textAt,
  transactionMaker,
  unknownOperation,
} from './format.ts';

const OPERATIONS = new Map<string, RowChange['op']>([
  ['INSERT', 'insert'],
  ['INIT', 'insert'],
  ['UPDATE', 'update'],
  ['DELETE', 'delete'],
]);
const CONTROL = /^(QUERY|MHEARTBEAT|HEARTBEAT|GTID|XACOMMIT|XAROLLBACK|TIDB_WATERMARK)$/;

function bytesOf(text: string, { variant, length = 0 }: ColumnType): Cell {
  if (/[\u0100-\uffff]/.test(text)) return [text, 'undecodable'];
  // The binary log leaves out a BINARY column's padding.
  const base64 = Buffer.from(variant === 'padded' ? text.padEnd(Math.min(length, 255), '\0') : text, 'latin1').toString(
    'base64',
  );
  return variant === 'geometry' ? [base64, 'mysql-geometry'] : base64;
}

function labelsOf(text: string, labels: string[], isSet: boolean): Cell {
  const isNumber = /^\d+$/.test(text);
  if (isNumber && labels.length === 0) return [text, isSet ? 'set-mask' : 'enum-position'];
  const members = isNumber ? (isSet ? membersOf : memberAt)(text, labels) : text;
  if (members === undefined) return [text, 'undecodable'];
  return isSet ? [members, 'set'] : members;
}

function cellOf(text: string, type: ColumnType): Cell {
  if (type.kind === 'binary') return bytesOf(text, type);
  if (type.kind === 'timestamptz') return [text, 'local-instant'];
  if (type.kind === 'bit') {
    const bits = bitsFromNumber(text, Math.min(type.length ?? 1, 64));
    return bits ? [bits, 'bits'] : [text, 'undecodable'];
  }
  return type.labels ? labelsOf(text, type.labels, type.variant === 'set') : text;
}

export const canal: Format = () => {
  const image = imageMaker();
  const transactionOf = transactionMaker();
  const types = new Map<string, ColumnType>();

  return (record) => {
    const type = textAt(record, 'type').toUpperCase();
    const place = { schema: optionalText(record.database), table: optionalText(record.table) };
    const within = transactionOf(record.gtid, epochOf(record.es));
    if (type === 'TRUNCATE') return { ...place, changes: [{ op: 'truncate', ...within }] };
    if (record.isDdl === true) return decodeDdl(optionalText(record.sql) ?? '', place, 'to');
    if (CONTROL.test(type)) return { changes: [] };
    const op = OPERATIONS.get(type);
    if (!op) throw unknownOperation('type', type, 'INSERT, UPDATE, DELETE or a DDL message');
    if (!Array.isArray(record.data) || !record.data.every(isObject))
      throw new FormatError('"data" must be a list of rows');

    const declarations = isObject(record.mysqlType) ? record.mysqlType : {};
    const declarationOf = (column: string) => optionalText(declarations[column]) ?? '';
    const typeOf = (column: string) => getOrMake(types, declarationOf(column), () => mysqlType(declarationOf(column)));
    const imageOf = (row: JsonObject) =>
      image(
        row,
        (value, column) => cellOf(toValue(value) as string, typeOf(column)),
        (columns) => columns.map(typeOf),
      );
    const olds: unknown[] = op === 'update' && Array.isArray(record.old) ? record.old : [];
    const changes = record.data.map((row, at) => {
      const old = olds[at];
      return { op, ...imageOf(row), ...(isObject(old) && { before: imageOf(old) }), ...within };
    });
    return { ...place, table: textAt(record, 'table'), changes };
  };
};
