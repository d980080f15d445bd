import { getOrMake } from '../../general/collections.ts';
import { type JsonObject, toValue } from '../../general/json.ts';
import type { Image, Shape } from '../../model/values/image.ts';
import { type Format, FormatError, objectAt, textAt, unknownOperation } from './format.ts';

const FIELDS = new Set(['table', 'op', 'row', 'before']);

export const native: Format = () => {
  const shapes = new Map<string, Shape>();
  let last: Shape = { columns: [] };

  function imageOf(row: JsonObject): Image {
    const columns = Object.keys(row);
    if (columns.length !== last.columns.length || columns.some((column, at) => column !== last.columns[at])) {
      last = getOrMake(shapes, JSON.stringify(columns), () => ({ columns }));
    }
    return { shape: last, values: Object.values(row).map(toValue) };
  }

  return (record) => {
    for (const field in record) {
      if (!FIELDS.has(field))
        throw new FormatError(
          `the field ${JSON.stringify(field.slice(0, 40))} is unknown; expected table, op, row and before`,
        );
    }
    const table = textAt(record, 'table');
    const op = textAt(record, 'op').toLowerCase();
    if (op === 'truncate') return { table, changes: [{ op }] };
    if (op !== 'insert' && op !== 'update' && op !== 'delete')
      throw unknownOperation('op', op, 'insert, update, delete or truncate');
    const { shape, values } = imageOf(
      objectAt(record, op === 'delete' && record.row == null && record.before ? 'before' : 'row'),
    );
    if (op !== 'update' || record.before == null) return { table, changes: [{ op, shape, values }] };
    return { table, changes: [{ op, shape, values, before: imageOf(objectAt(record, 'before')) }] };
  };
};
