import type { JsonObject } from '../../general/json.ts';
import { isObject, toValue } from '../../general/json.ts';
import type { Change } from '../../model/changes/change.ts';
import {
  type Format,
  imageMaker,
  objectAt,
  optionalText,
  textAt,
  transactionMaker,
  unknownOperation,
} from './format.ts';

/** A reload begins by dropping and creating the table, which looks no different from the source's doing so. */
const CONTROLS = new Map<string, Change>([
  ['truncate-table', { op: 'truncate' }],
  ['drop-table', { op: 'schema', notice: { kind: 'reloaded' } }],
  ['create-table', { op: 'schema', notice: { kind: 'reloaded' } }],
  ['rename-table', { op: 'schema', notice: { kind: 'renamed' } }],
]);

/**
 * DMS can send old values as columns of the row, each under a prefix and its column's name. A name that only starts
 * with the prefix is a column like any other.
 */
function splitOldValues(data: JsonObject, prefix: string | null): { row: JsonObject; old?: JsonObject } {
  const isOld = (name: string) => prefix && name.startsWith(prefix) && Object.hasOwn(data, name.slice(prefix.length));
  if (!prefix || !Object.keys(data).some(isOld)) return { row: data };
  const fields = Object.entries(data);
  return {
    row: Object.fromEntries(fields.filter(([name]) => !isOld(name))),
    old: Object.fromEntries(
      fields.flatMap(([name, value]) => (isOld(name) ? [[name.slice(prefix.length), value]] : [])),
    ),
  };
}

export const dms: Format = ({ absentColumns, beforeImagePrefix = 'BI_' }) => {
  const transactionOf = transactionMaker();
  const image = imageMaker(absentColumns === 'null' ? { absentAreNull: true } : {});
  const oldImage = imageMaker();
  return (record) => {
    const metadata = objectAt(record, 'metadata');
    const operation = textAt(metadata, 'operation').toLowerCase();
    const schema = optionalText(metadata['schema-name']);
    if (metadata['record-type'] === 'control') {
      const change = CONTROLS.get(operation);
      return change ? { schema, table: textAt(metadata, 'table-name'), changes: [change] } : { changes: [] };
    }
    const op = operation === 'load' ? 'insert' : operation;
    if (op !== 'insert' && op !== 'update' && op !== 'delete')
      throw unknownOperation('operation', op, 'load, insert, update or delete');
    const [data, beforeImage] = [objectAt(record, 'data'), record['before-image']];
    const { row, old } = isObject(beforeImage)
      ? { row: data, old: beforeImage }
      : splitOldValues(data, beforeImagePrefix);
    const before = op === 'update' && old && { before: oldImage(old, toValue) };
    const committedAt = Date.parse(
      optionalText(metadata['commit-timestamp']) ?? optionalText(metadata.timestamp) ?? '',
    );
    const within = operation !== 'load' && transactionOf(metadata['transaction-id'], committedAt);
    return {
      schema,
      table: textAt(metadata, 'table-name'),
      changes: [{ op, ...image(row, toValue), ...before, ...within }],
    };
  };
};
