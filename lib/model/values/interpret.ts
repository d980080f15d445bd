// Finishes decoding the values that a format left with a hint. This happens at each write, so a dirty row can be
// retried once a setting is made or its column is changed.

import { isNumber, isObject, JsonError, parseExactly, toJson, toValue } from '../../general/json.ts';
import { arrayAsLiteral, literalAsJson } from './arrays.ts';
import type { ColumnType } from './column.ts';
import {
  bitsFromNumber,
  bytesFromBits,
  dateFromDays,
  decimalFromBytes,
  fromSignedYear,
  infinityOf,
  isInteger,
  mapElements,
  memberAt,
  membersOf,
  numberFromBits,
  shortestFloat,
  timeFromCount,
  timestampFromEpoch,
  variableDecimal,
} from './encodings.ts';
import type { FormatOptions } from './format-options.ts';
import type { Geometry } from './geometry.ts';
import {
  geometryAsJson,
  geometryFromStored,
  geometryFromStruct,
  pointLiteral,
  postgisText,
  storedGeometry,
} from './geometry.ts';
import type { Hint } from './image.ts';
import { roundingTest } from './rounding.ts';
import { fromZone } from './time-zones.ts';
import type { Encoder } from './values.ts';
import { BadValue, isBase64 } from './values.ts';

export interface InterpretOptions extends FormatOptions {
  /** The task also copies from a database, so a pushed value must agree with the copied one. */
  copies?: boolean;
}

type Interpret = (text: string, type: ColumnType, options: InterpretOptions, source?: ColumnType) => string | undefined;

const takesJson = ({ kind, variant }: ColumnType) => kind === 'json' || variant === 'json';
const takesText = (type: ColumnType) => type.kind === 'text' && !takesJson(type);
const isNumeric = ({ kind }: ColumnType) => kind === 'decimal' || kind === 'integer' || kind === 'float';

const debeziumNumber =
  (timeUnit?: 'micros'): Interpret =>
  (text, { kind }, { timestamps }, source) => {
    if (!isInteger(text)) return text;
    if (kind === 'date') return dateFromDays(text);
    if (kind === 'interval') return timeFromCount(text, 'micros');
    if (kind !== 'time' && kind !== 'timestamp' && kind !== 'timestamptz') return text;
    const infinity = infinityOf(text);
    if (infinity) return infinity;
    const unit = (kind === 'time' ? timeUnit : undefined) ?? timestamps;
    if (!unit) {
      throw new BadValue(
        'Without a schema, an integer time could count milli-, micro- or nanoseconds. Set formatOptions.timestamps, then retry.',
      );
    }
    const timestamp = (kind === 'time' ? timeFromCount : timestampFromEpoch)(text, unit);
    // A coarser count than the setting says lands in 1970, with a fraction that the source's column cannot have.
    if (timestamp && source?.kind.startsWith('time') && roundingTest(source)?.(timestamp)) {
      throw new BadValue(
        `Read as ${unit}, the time is finer than the source's column. Correct formatOptions.timestamps, or have Debezium send schemas.`,
      );
    }
    if (kind === 'time') return timestamp;
    // A finer count than the setting says lands tens of thousands of years away.
    if (timestamp && /^\d{4}-.*\d$/.test(timestamp)) return timestamp;
    throw new BadValue(
      `Read as ${unit}, the time is outside the years 1 to 9999. Correct formatOptions.timestamps, or have Debezium send schemas.`,
    );
  };

const debeziumText: Interpret = (text, type, { decimals }, source) => {
  if (type.kind === 'date' || type.kind.startsWith('timestamp')) return fromSignedYear(text);
  if (type.kind === 'bit') return bitsFromNumber(numberFromBits(text) ?? '', type.length);
  if (!isNumeric(type) || decimals === 'string' || !text || !isBase64(text)) return text;
  if (!decimals && !Number.isNaN(Number(text))) {
    throw new BadValue(
      'Without a schema, this text reads both as a number and as base64. Set formatOptions.decimals, then retry.',
    );
  }
  // The digits were scaled by the source's column. The target's stands in for it only where that is not known.
  const scaled = source && isNumeric(source) ? source : type;
  const scale = scaled.kind === 'integer' ? 0 : scaled.scale;
  if (scale === undefined) {
    throw new BadValue(
      "A base64 decimal needs a scale. Give the column the source's scale, or have Debezium send schemas.",
    );
  }
  return decimalFromBytes(text, scale);
};

function geometryFor(geometry: Geometry, type: ColumnType): string | undefined {
  if (type.kind === 'binary') return storedGeometry(geometry);
  if (type.kind === 'json' || type.kind === 'text') return geometryAsJson(geometry);
  return type.native?.sql === 'point' ? pointLiteral(geometry) : postgisText(geometry);
}

const debeziumGeometry: Interpret = (text, type) => {
  const geometry = geometryFromStruct(parseExactly(text));
  return geometry ? geometryFor(geometry, type) : text;
};

const debeziumJson: Interpret = (text, type, options) => {
  const value = parseExactly(text);
  if (isObject(value)) return isNumeric(type) ? variableDecimal(value) : debeziumGeometry(text, type, options);
  if (Array.isArray(value) && takesText(type)) return arrayAsLiteral(value);
  const { element } = type;
  if (!Array.isArray(value) || !element || element.kind === 'json') return text;
  const elements = mapElements(value, (item) => {
    const interpret = isNumber(item) ? debeziumNumber() : typeof item === 'string' ? debeziumText : debeziumJson;
    return interpret(toValue(item) as string, element, options);
  });
  return elements && toJson(elements);
};

const bits: Interpret = (text, type) => {
  if (!/^[01]+$/.test(text)) return text;
  if (isNumeric(type) || type.kind === 'boolean') return String(BigInt(`0b${text}`));
  if (type.kind === 'binary') return bytesFromBits(text);
  return type.kind === 'bit' && type.variant === 'padded'
    ? bitsFromNumber(String(BigInt(`0b${text}`)), type.length)
    : text;
};

const localInstant: Interpret = (text, { kind }, { timeZone, copies }) => {
  if (timeZone) return fromZone(text, timeZone);
  // From one wall clock to another, nothing is guessed.
  if (kind !== 'timestamptz' && !copies) return text;
  throw new BadValue('Canal prints a TIMESTAMP in its own time zone. Set formatOptions.timeZone, then retry.');
};

const membersAsJson = (text: string) => JSON.stringify(text === '' ? [] : text.split(','));

const byLabels =
  (decode: (text: string, labels: string[]) => string | undefined): Interpret =>
  (text, { labels }) => {
    if (!labels)
      throw new BadValue('The value is a position, and neither the message nor the target column lists the members');
    return decode(text, labels);
  };

const INTERPRETERS: Record<Hint, Interpret> = {
  'debezium-number': debeziumNumber(),
  'debezium-mysql-number': debeziumNumber('micros'),
  'debezium-text': debeziumText,
  'debezium-json': debeziumJson,
  'json-array': (text) => arrayAsLiteral(parseExactly(text) as unknown[]),
  'text-array': (text) => literalAsJson(text, 'text'),
  'number-array': (text) => literalAsJson(text, 'number'),
  'boolean-array': (text) => literalAsJson(text, 'boolean'),
  geometry: debeziumGeometry,
  'postgres-point'(text, type, options) {
    const geometry = takesText(type) && geometryFromStruct(parseExactly(text));
    return geometry ? pointLiteral(geometry) : debeziumGeometry(text, type, options);
  },
  'mysql-geometry'(text, type) {
    const geometry = geometryFromStored(text);
    return geometry && geometryFor(geometry, type);
  },
  float: shortestFloat,
  bits,
  'bit-number': (text, { length }) => bitsFromNumber(text, length),
  'local-instant': localInstant,
  'enum-position': byLabels(memberAt),
  'set-mask': byLabels(membersOf),
  set: membersAsJson,
  'set-members'(text) {
    const members = parseExactly(text);
    return Array.isArray(members) &&
      members.every((member) => typeof member === 'string' && !isNumber(member) && !member.includes(','))
      ? members.join()
      : text;
  },
  undecodable: () => undefined,
};

/** Hints that matter to some columns only. Any other column takes the text as it is, which keeps COPY open to it. */
const MATTERS_TO: Record<Hint, (type: ColumnType) => boolean> = {
  'json-array': takesText,
  'text-array': takesJson,
  'number-array': takesJson,
  'boolean-array': takesJson,
  'mysql-geometry': ({ kind }) => kind !== 'binary',
  float: ({ kind, bytes }) => kind !== 'float' || bytes !== 4,
  'bit-number': ({ kind }) => kind === 'bit',
  set: (type) => takesJson(type) || type.kind === 'array',
  'set-members': takesText,
};

/** These leave the value's type open. A text column does not settle it, so the source's type does, where that is known. */
const UNTYPED: Hint[] = ['debezium-number', 'debezium-mysql-number', 'debezium-text', 'set-members'];

/**
 * Undefined where the column takes the value as it came. The function that it answers throws a BadValue for what
 * cannot be decoded for certain.
 */
export function interpreterFor(
  hint: Hint,
  target: ColumnType,
  options: InterpretOptions,
  source?: ColumnType,
): Encoder | undefined {
  const type = source && takesText(target) && UNTYPED.includes(hint) ? source : target;
  if (MATTERS_TO[hint]?.(type) === false) return undefined;
  const interpret = INTERPRETERS[hint] as Interpret;
  return (text) => {
    try {
      const result = interpret(text, type, options, source);
      if (result !== undefined) return result;
    } catch (error) {
      if (!(error instanceof JsonError)) throw error;
    }
    throw new BadValue('The value is not in the encoding that its format uses for this type. Correct it, then retry.');
  };
}
