import { JsonError, parseExactly, toValue } from '../../general/json.ts';
import { plural } from '../../general/text.ts';
import { itemsOfLiteral } from '../../model/values/arrays.ts';
import type { ColumnType } from '../../model/values/column.ts';
import type { Value } from '../../model/values/image.ts';
import { checkedMoment, checkedTime, dateOf, inUtc, timeInUtc } from '../../model/values/moments.ts';
import { canonicalNumber } from '../../model/values/numbers.ts';
import { mayRound } from '../../model/values/rounding.ts';
import type { Encoder } from '../../model/values/values.ts';
import {
  BadValue,
  base64ToHex,
  flagAsNumber,
  mayCutSpaces,
  wellFormed,
  withItsSpaces,
} from '../../model/values/values.ts';
import type { PostgresColumn } from './catalog.ts';

function text(value: string): string {
  if (value.includes('\0')) throw new BadValue('PostgreSQL cannot store the NUL character');
  return wellFormed(value);
}

/** The catalogue's own types, which take any text and keep its first bytes. */
const MOST_BYTES: Record<string, number> = { name: 63, '"char"': 1 };

function silentlyCut({ native }: ColumnType): Encoder | undefined {
  const most = MOST_BYTES[native?.sql ?? ''];
  if (!most) return undefined;
  return (value) => {
    // "char" prints a byte past ASCII in octal.
    if (Buffer.byteLength(value) <= most || /^\\[0-3][0-7]{2}$/.test(value)) return text(value);
    throw new BadValue(`The value is longer than the column's ${plural(most, 'byte')}`, 'too-long');
  };
}

function arrayEncoder(element: ColumnType): Encoder {
  const encode = encoderFor(element);
  const literal = (items: unknown[]): string =>
    `{${items.map((item) => {
      if (Array.isArray(item) && element.kind !== 'json') return literal(item);
      const value = toValue(item);
      return value === null ? 'NULL' : `"${encode(value).replace(/["\\]/g, '\\$&')}"`;
    })}}`;
  return (value) => {
    // A literal with bounds, such as [0:1]={1,2}, comes from PostgreSQL itself.
    if (/^[[\]\d:-]+=\{/.test(value)) return text(value);
    // In a literal too, a time may have an offset or be "today".
    if (/^\s*\{/.test(value) && /^(date|time)/.test(element.kind)) return literal(itemsOfLiteral(value));
    if (!/^\s*\[/.test(value)) return text(value);
    try {
      return literal(parseExactly(value) as unknown[]);
    } catch (error) {
      throw error instanceof JsonError ? new BadValue('An array must be JSON or a PostgreSQL literal') : error;
    }
  };
}

/** From Rowkeeper's text to PostgreSQL's input. */
export function encoderFor(type: ColumnType): Encoder {
  const encode = encoderOfKind(type);
  if (!type.emptyIsNull) return encode;
  return (value) => {
    if (value !== '') return encode(value);
    throw new BadValue(
      'The database would store an empty value as NULL. One in PostgreSQL compatibility mode keeps it.',
    );
  };
}

function encoderOfKind(type: ColumnType): Encoder {
  switch (type.kind) {
    case 'binary':
      return (value) => `\\x${base64ToHex(value)}`;
    case 'array':
      return arrayEncoder(type.element ?? { kind: 'text' });
    case 'date':
      return dateOf;
    case 'timestamp':
      return inUtc;
    case 'timestamptz':
      return checkedMoment;
    case 'time':
      return timeInUtc;
    case 'timetz':
      return checkedTime;
    case 'text':
      return type.length ? (value) => withItsSpaces(text(value), type) : text;
    case 'integer':
      // 12.0 and 1e3 are whole numbers, but not to PostgreSQL's input.
      return (value) => text(/[.e]/i.test(value) ? canonicalNumber(flagAsNumber(value)) : value);
    case 'bit':
    case 'decimal':
    case 'float':
      return (value) => text(flagAsNumber(value));
    default:
      return silentlyCut(type) ?? text;
  }
}

export function encodeOrNull(column: PostgresColumn, text: Value | undefined): Value {
  try {
    return text == null ? null : encoderFor(column.type)(text);
  } catch (error) {
    if (error instanceof BadValue) return null;
    throw error;
  }
}

/** Whether the column takes PostgreSQL's text of `from` unchanged or refuses it, so that no encoder need see it. */
export function readsSameText(to: ColumnType, from: ColumnType): boolean {
  if (to.kind !== from.kind || to.emptyIsNull) return false;
  if (to.element && from.element) return readsSameText(to.element, from.element);
  if (silentlyCut(to)) return to.native?.sql === from.native?.sql;
  return !mayRound(to, from) && !mayCutSpaces(to, from);
}
