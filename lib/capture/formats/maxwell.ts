import { isNumber, isObject, toValue } from '../../general/json.ts';
import { quotedName } from '../../model/expressions/tokens.ts';
import { decodeDdl } from './ddl.ts';
import {
  type Cell,
  epochOf,
  type Format,
  imageMaker,
  NOTHING,
  objectAt,
  optionalText,
  textAt,
  transactionMaker,
  unknownOperation,
} from './format.ts';

function cellOf(value: unknown): Cell {
  const text = toValue(value) as string;
  if (isNumber(value)) return [text, 'bit-number'];
  return Array.isArray(value) ? [text, 'set-members'] : text;
}

export const maxwell: Format = () => {
  const image = imageMaker();
  const transactionOf = transactionMaker();
  return (record) => {
    const type = textAt(record, 'type').toLowerCase();
    if (/^(bootstrap-(start|complete)|database-\w+|heartbeat)$/.test(type)) return NOTHING;
    const place = { schema: optionalText(record.database), table: textAt(record, 'table') };
    if (type === 'table-drop') return decodeDdl(`drop table ${quotedName(place.table, 'mysql')}`, place, 'table');
    if (type.startsWith('table-')) return decodeDdl(optionalText(record.sql) ?? '', place, 'table');
    const op = type.replace('bootstrap-', '');
    if (op !== 'insert' && op !== 'update' && op !== 'delete')
      throw unknownOperation('type', type, 'insert, update or delete');
    const data = objectAt(record, 'data');
    // A bootstrap's time is that of the copy, and it has no transaction.
    const within = op === type && transactionOf(record.xid, 1000 * epochOf(record.ts));
    if (op !== 'update' || !isObject(record.old))
      return { ...place, changes: [{ op, ...image(data, cellOf), ...within }] };
    const nulled = Object.keys(record.old).filter((column) => !Object.hasOwn(data, column));
    const row = { ...data, ...Object.fromEntries(nulled.map((column) => [column, null])) };
    return { ...place, changes: [{ op, ...image(row, cellOf), before: image(record.old, cellOf), ...within }] };
  };
};
