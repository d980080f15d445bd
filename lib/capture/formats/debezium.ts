import { isNumber, isObject, type JsonObject, toValue } from '../../general/json.ts';
import type { Image } from '../../model/values/image.ts';
import { decodeDdl } from './ddl.ts';
import { cellBySchema, type FieldSchema, isMysql, isPlaceholder, isPostgresPoint, typeOf } from './debezium-values.ts';
import {
  type Cell,
  epochOf,
  type Format,
  FormatError,
  imageMaker,
  NOTHING,
  objectAt,
  optionalText,
  textAt,
  transactionMaker,
  UNCHANGED,
  unknownOperation,
} from './format.ts';

const fieldsOf = (schema: unknown): FieldSchema[] =>
  isObject(schema) && Array.isArray(schema.fields) ? schema.fields.filter(isObject) : [];

function isControl(payload: JsonObject): boolean {
  const isHeartbeat = 'ts_ms' in payload && Object.keys(payload).every((field) => field.startsWith('ts_'));
  return (
    isHeartbeat ||
    payload.op === 'm' ||
    (typeof payload.status === 'string' && 'id' in payload && 'event_count' in payload)
  );
}

/** Without a schema, only the target column can say what a value means. */
function hintFor(value: unknown, connector: unknown): string {
  if (isNumber(value)) return isMysql(connector) ? 'debezium-mysql-number' : 'debezium-number';
  if (isPostgresPoint(value, connector)) return 'postgres-point';
  return typeof value === 'string' ? 'debezium-text' : 'debezium-json';
}

/** By PostgreSQL's, SQL Server's or MySQL's fields. An update of the key comes as a delete and a create from one place. */
function logPlaceOf({ lsn, change_lsn, file, pos, row }: JsonObject): { logPlace?: string } {
  const logPlace = toValue(lsn ?? change_lsn) ?? (toValue(pos) && [file, pos, row].map(toValue).join());
  return logPlace ? { logPlace } : {};
}

export const debezium: Format = () => {
  const image = imageMaker();
  const transactionOf = transactionMaker();

  return (record) => {
    const payload = 'payload' in record && !('op' in record) ? record.payload : record;
    if (payload === null) return NOTHING;
    if (!isObject(payload)) throw new FormatError('"payload" must be an object');
    if (isControl(payload)) return NOTHING;
    if (!isObject(payload.source))
      throw new FormatError('it has no "source"; expected a whole Debezium change event, not a flattened row');
    const { source } = payload;
    const schema = optionalText(source.schema) ?? optionalText(source.db);
    if ('ddl' in payload || 'tableChanges' in payload) {
      // A snapshot opens by dropping and creating every table, which tells of no change.
      const isSnapshot = ![undefined, null, false, 'false'].includes(source.snapshot as string);
      return isSnapshot
        ? NOTHING
        : decodeDdl(optionalText(payload.ddl) ?? '', { schema, table: optionalText(source.table) }, 'to');
    }

    function imageAt(side: 'before' | 'after'): Image {
      const fields = fieldsOf(fieldsOf(record.schema).find(({ field }) => field === side));
      const schemas = new Map(fields.map((field) => [field.field, field]));
      const cellOf = (value: unknown, column: string): Cell => {
        const [text, field] = [toValue(value) as string, schemas.get(column)];
        if (isPlaceholder(text)) return UNCHANGED;
        return field ? cellBySchema(value, field, source.connector) : [text, hintFor(value, source.connector)];
      };
      const typesOf = (columns: string[]) =>
        columns.map((column) => typeOf(schemas.get(column) ?? {}, source.connector));
      return image(objectAt(payload as JsonObject, side), cellOf, fields.length > 0 ? typesOf : undefined);
    }

    const place = { schema, table: textAt(source, 'table') };
    const op = textAt(payload, 'op').toLowerCase();
    // PostgreSQL's `transaction.id` ends in each change's own position, so the source's id comes first.
    const id = source.txId ?? source.gtid ?? (isObject(payload.transaction) ? payload.transaction.id : undefined);
    const within = transactionOf(id, epochOf(source.ts_ms));
    if (op === 't') return { ...place, changes: [{ op: 'truncate', ...within }] };
    if (op === 'd')
      return { ...place, changes: [{ op: 'delete', ...imageAt('before'), ...within, ...logPlaceOf(source) }] };
    if (op === 'r') return { ...place, changes: [{ op: 'insert', ...imageAt('after') }] };
    if (op === 'c')
      return { ...place, changes: [{ op: 'insert', ...imageAt('after'), ...within, ...logPlaceOf(source) }] };
    if (op !== 'u') throw unknownOperation('op', op, 'c, r, u, d or t');
    const before = isObject(payload.before) && { before: imageAt('before') };
    return { ...place, changes: [{ op: 'update', ...imageAt('after'), ...before, ...within }] };
  };
};
