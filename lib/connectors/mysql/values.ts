// Between Rowkeeper's text and MySQL's SQL.

import type { ColumnType } from '../../model/values/column.ts';
import { timeFromCount } from '../../model/values/encodings.ts';
import type { Value } from '../../model/values/image.ts';
import { dateOf, inUtc, timeInUtc } from '../../model/values/moments.ts';
import { canonicalNumber } from '../../model/values/numbers.ts';
import type { Encoder } from '../../model/values/values.ts';
import {
  BadValue,
  base64ToHex,
  flagAsNumber,
  wellFormed,
  withItsSpaces,
  withoutPadding,
} from '../../model/values/values.ts';
import type { MysqlColumn } from './catalog.ts';
import { jsonSql } from './json.ts';
import { literal, quote } from './pool.ts';
import { asBase64 } from './queries.ts';

const WELL_KNOWN_TEXT = /^(POINT|LINESTRING|POLYGON|MULTI[A-Z]+|GEOMETRYCOLLECTION) ?(\(|EMPTY)/i;
/** Also PostgreSQL's interval, as far as it counts no months. */
const DURATION = /^(?:(-?\d+) days? ?)?(?:([+-]?)(\d+):([0-5]\d)(?::([0-5]\d)(\.\d+)?)?)?$/;
const LARGEST_SCALE = 30;

/** Unquoted: MySQL compares a number with text as doubles, and reads text that is no number as 0. */
function number(text: string): string {
  const plain = flagAsNumber(text).trim();
  if (!/^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d{1,3})?$/i.test(plain)) throw new BadValue('The value is not a number');
  return plain;
}

/** A literal with an exponent would be read as a double, and lose digits. */
const exactNumber = (text: string) => (/e/i.test(text) ? canonicalNumber(number(text)) : number(text));

/** MySQL would round a fraction away, also in strict mode. */
function integer(text: string): string {
  if (/^-?\d+$/.test(text)) return text;
  const whole = canonicalNumber(number(text));
  if (whole.includes('.')) throw new BadValue('The value is not a whole number');
  return whole;
}

function year(text: string): string {
  const given = integer(text);
  if (Number(given) > 0 && Number(given) < 100) throw new BadValue('A year must have its century', 'out-of-range');
  return given;
}

/** The largest scale is MySQL's limit and nobody's choice, so nothing is rounded to it. */
function widestDecimal(text: string): string {
  const given = exactNumber(text);
  if (canonicalNumber(given) === canonicalNumber(given, LARGEST_SCALE)) return given;
  throw new BadValue(`The value has more than ${LARGEST_SCALE} digits after the point`, 'out-of-range');
}

/** As the column stores it: 1.1 would match no key, and the largest float, in its short form, would be out of range. */
function float(text: string): string {
  const given = Number(number(text));
  const stored = Math.fround(given);
  if (Number.isFinite(stored) && (stored !== 0 || given === 0)) return stored.toExponential();
  throw new BadValue('The value is out of range for a float', 'out-of-range');
}

/** MariaDB reads no offsets, so an instant is moved to UTC, the session's zone. */
function moment(text: string): string {
  if (!/^\d{4}-.*\d$/.test(text)) throw new BadValue('MySQL has only the years 0 to 9999');
  return `'${text}'`;
}

/** MySQL would read 12 as twelve seconds, and drop the date of a timestamp. */
function duration(text: string): string {
  const [found, days = '0', sign, hours = '0', minutes = '0', seconds = '0', fraction = ''] =
    text.match(DURATION) ?? [];
  if (!found) return literal(timeInUtc(text));
  const clock = (BigInt(hours) * 3600n + BigInt(minutes) * 60n + BigInt(seconds)) * 10n ** 9n;
  const nanos = clock + BigInt(fraction.slice(1, 10).padEnd(9, '0'));
  return literal(
    timeFromCount(String(BigInt(days) * 86_400n * 10n ** 9n + (sign === '-' ? -nanos : nanos)), 'nanos') ?? text,
  );
}

function binary({ variant, length = 0 }: ColumnType): Encoder {
  // Padded as the column stores it, or a key would match no row.
  const bytes = (text: string) => `x'${base64ToHex(text).padEnd(variant === 'padded' ? 2 * length : 0, '0')}'`;
  if (variant !== 'geometry') return bytes;
  return (text) => (WELL_KNOWN_TEXT.test(text) ? `st_geomfromtext(${literal(text)})` : bytes(text));
}

function characters(type: ColumnType): Encoder {
  // CHAR stores no padding, and under a NO PAD collation a padded key would match no row.
  if (type.variant === 'padded') return (text) => literal(withoutPadding(wellFormed(text)));
  return (text) => literal(withItsSpaces(wellFormed(text), type));
}

function bits(text: string): string {
  if (!/^[01]+$/.test(flagAsNumber(text))) throw new BadValue('A bit value must be written in zeros and ones');
  return `b'${flagAsNumber(text)}'`;
}

/** MySQL would read a number that is no label as a position. */
function labelled(labels: string[]): Encoder {
  return (text) => {
    if (/^\s*\d+\s*$/.test(text) && !labels.includes(text))
      throw new BadValue("The value is none of the column's members");
    return literal(wellFormed(text));
  };
}

/** Answers SQL constants. */
export function literalEncoder({ type }: MysqlColumn): Encoder {
  switch (type.kind) {
    case 'integer':
      return type.variant === 'year' ? year : integer;
    case 'decimal':
      return type.scale === LARGEST_SCALE ? widestDecimal : exactNumber;
    case 'float':
      return type.bytes === 4 ? float : number;
    case 'binary':
      return binary(type);
    case 'bit':
      return bits;
    case 'json':
      return jsonSql;
    case 'date':
      return (text) => moment(dateOf(text));
    case 'timestamp':
    case 'timestamptz':
      return (text) => moment(inUtc(text));
    case 'time':
      return duration;
    default:
      return type.labels ? labelled(type.labels) : characters(type);
  }
}

/** A field of a select list that reads the column as Rowkeeper's text. */
export function readExpression({ name, type, declaration }: MysqlColumn): string {
  if (type.kind === 'binary') return asBase64(quote(name));
  if (type.kind === 'bit') return `lpad(bin(${quote(name)}), ${type.length}, '0')`;
  // A float is otherwise printed with six digits only.
  if (type.kind === 'float') return `${quote(name)} + 0e0`;
  return type.variant === 'year' || declaration.includes('zerofill') ? `${quote(name)} + 0` : quote(name);
}

/** For a lookup: a key that the column cannot read matches no row. */
export function literalOrNull(column: MysqlColumn, text: Value | undefined): string {
  try {
    return text == null ? 'null' : literalEncoder(column)(text);
  } catch (error) {
    if (error instanceof BadValue) return 'null';
    throw error;
  }
}
