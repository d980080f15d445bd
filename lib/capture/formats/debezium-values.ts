// Debezium's values, decoded by the Kafka Connect schema that comes with them.

import { createHash } from 'node:crypto';
import { isNumber, isObject, toValue } from '../../general/json.ts';
import type { ColumnType } from '../../model/values/column.ts';
import type { TimeUnit } from '../../model/values/encodings.ts';
import {
  bitsFromNumber,
  dateFromDays,
  decimalFromBytes,
  fromSignedYear,
  mapElements,
  numberFromBits,
  timeFromCount,
  timestampFromEpoch,
  variableDecimal,
} from '../../model/values/encodings.ts';
import type { Hint } from '../../model/values/image.ts';
import type { Cell } from './format.ts';

export interface FieldSchema {
  field?: string;
  type?: string;
  name?: string;
  parameters?: Record<string, string>;
  items?: FieldSchema;
  fields?: FieldSchema[];
}

const PLACEHOLDER = '__debezium_unavailable_value';
const PLACEHOLDER_BYTES = Buffer.from(PLACEHOLDER);

/** Java's name-based UUID of the placeholder. */
function placeholderUuid(): string {
  const hash = createHash('md5').update(PLACEHOLDER_BYTES).digest();
  hash.writeUInt8((hash.readUInt8(6) & 0x0f) | 0x30, 6);
  hash.writeUInt8((hash.readUInt8(8) & 0x3f) | 0x80, 8);
  return hash.toString('hex').replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

const SCALAR_PLACEHOLDERS = [PLACEHOLDER, PLACEHOLDER_BYTES.toString('base64'), PLACEHOLDER_BYTES.toString('hex')];
const PLACEHOLDERS = new Set([
  ...SCALAR_PLACEHOLDERS,
  ...[...SCALAR_PLACEHOLDERS, placeholderUuid()].map((text) => JSON.stringify([text])),
  JSON.stringify([...PLACEHOLDER_BYTES]),
  JSON.stringify({ [PLACEHOLDER]: PLACEHOLDER }),
]);

export const isPlaceholder = (text: string) => text.length < 200 && PLACEHOLDERS.has(text);

export const isMysql = (connector: unknown) => connector === 'mysql' || connector === 'mariadb';

/** PostgreSQL's own `point`, which Debezium sends as it sends a geometry. */
export const isPostgresPoint = (value: unknown, connector: unknown) =>
  connector === 'postgresql' && isObject(value) && 'wkb' in value && 'x' in value;

interface Logical {
  type: ColumnType;
  hint?: Hint;
  decode?(text: string, schema: FieldSchema, value: unknown): string | undefined;
}

const precisionOf = (unit: TimeUnit) => (unit === 'millis' ? 3 : 6);
const timestamp = (unit: TimeUnit): Logical => ({
  type: { kind: 'timestamp', precision: precisionOf(unit) },
  decode: (text) => timestampFromEpoch(text, unit),
});
const time = (unit: TimeUnit): Logical => ({
  type: { kind: 'time', precision: precisionOf(unit) },
  decode: (text) => timeFromCount(text, unit),
});

/** By the last part of the logical type's name, which Connect's own types share with Debezium's. */
const LOGICAL = new Map<string, Logical>(
  Object.entries({
    Decimal: {
      type: { kind: 'decimal' },
      decode: (text, { parameters }, value) =>
        isNumber(value) ? text : decimalFromBytes(text, Number(parameters?.scale)),
    },
    VariableScaleDecimal: { type: { kind: 'decimal' }, decode: (_text, _schema, value) => variableDecimal(value) },
    Date: { type: { kind: 'date' }, decode: dateFromDays },
    Timestamp: timestamp('millis'),
    MicroTimestamp: timestamp('micros'),
    NanoTimestamp: timestamp('nanos'),
    Time: time('millis'),
    MicroTime: time('micros'),
    NanoTime: time('nanos'),
    MicroDuration: { ...time('micros'), type: { kind: 'interval' } },
    ZonedTimestamp: { type: { kind: 'timestamptz' }, decode: fromSignedYear },
    IsoTimestamp: { type: { kind: 'timestamp' }, decode: fromSignedYear },
    IsoDate: { type: { kind: 'date' }, decode: (text) => fromSignedYear(text.replace(/Z$/, '')) },
    IsoTime: { type: { kind: 'time' } },
    EnumSet: { type: { kind: 'text' }, hint: 'set' },
    ZonedTime: { type: { kind: 'timetz' } },
    Interval: { type: { kind: 'interval' } },
    Json: { type: { kind: 'json' } },
    Uuid: { type: { kind: 'uuid' } },
    Bits: {
      type: { kind: 'bit' },
      hint: 'bits',
      // A bit string of unlimited length has the largest 32-bit integer as its length.
      decode: (text, { parameters }) =>
        bitsFromNumber(
          numberFromBits(text) ?? '',
          Number(parameters?.length) < 2 ** 20 ? Number(parameters?.length) : 1,
        ),
    },
  } satisfies Record<string, Logical>),
);

const PRIMITIVES = new Map<string, ColumnType>([
  ['boolean', { kind: 'boolean' }],
  ['bytes', { kind: 'binary' }],
  ['map', { kind: 'json' }],
  ['struct', { kind: 'json' }],
  ['float', { kind: 'float', bytes: 4 }],
  ['double', { kind: 'float', bytes: 8 }],
  ...[1, 2, 4, 8].map((bytes): [string, ColumnType] => [`int${bytes * 8}`, { kind: 'integer', bytes }]),
]);

const logicalOf = ({ name }: FieldSchema) =>
  typeof name === 'string' ? LOGICAL.get(name.slice(name.lastIndexOf('.') + 1)) : undefined;

export function typeOf(schema: FieldSchema, connector: unknown): ColumnType {
  if (schema.items) return { kind: 'array', element: typeOf(schema.items, connector) };
  const type = logicalOf(schema)?.type ?? PRIMITIVES.get(schema.type ?? '') ?? { kind: 'text' };
  if (type.kind === 'time' && isMysql(connector)) return { ...type, variant: 'duration' };
  const [precision, scale] = [
    Number(schema.parameters?.['connect.decimal.precision']),
    Number(schema.parameters?.scale),
  ];
  return type.kind === 'decimal' && scale >= 0 ? { ...type, scale, ...(precision > 0 && { precision }) } : type;
}

function decoded(value: unknown, schema: FieldSchema): unknown {
  if (schema.items && Array.isArray(value))
    return mapElements(value, (item) => decoded(item, schema.items as FieldSchema));
  const decode = logicalOf(schema)?.decode;
  return decode ? decode(toValue(value) as string, schema, value) : value;
}

export function cellBySchema(value: unknown, schema: FieldSchema, connector: unknown): Cell {
  const result = decoded(value, schema);
  if (result === undefined) return [toValue(value) as string, 'undecodable'];
  const text = toValue(result) as string;
  if (isObject(result) && 'wkb' in result)
    return [text, isPostgresPoint(result, connector) ? 'postgres-point' : 'geometry'];
  const hint = Array.isArray(result) ? 'json-array' : logicalOf(schema)?.hint;
  return hint ? [text, hint] : text;
}
