// JSON for MySQL's own type. Its parser makes a double of every number that is no 64-bit integer, and not always the
// nearest one. SQL reads numbers exactly, so a document that holds such a number is built from SQL values.
import { isNumber, isObject, JsonError, parseExactly, toJson, toValue } from '../../general/json.ts';
import { canonicalNumber, isDouble } from '../../model/values/numbers.ts';
import { BadValue, wellFormed } from '../../model/values/values.ts';
import { jsonDouble } from './doubles.ts';
import { literal } from './pool.ts';

const [DECIMAL_DIGITS, DECIMAL_SCALE] = [65, 30];
/** With no more digits than this, the parser's one division is exact. */
const PARSED_DIGITS = 15;
const MAY_CHANGE = /\d[.eE]|\d{19}/;

function isParsedExactly(digits: string): boolean {
  if (/^-?\d{1,20}$/.test(digits)) return BigInt(digits) >= -(2n ** 63n) && BigInt(digits) < 2n ** 64n;
  return digits.length <= PARSED_DIGITS + 1 && !/e/i.test(digits) && jsonDouble(Number(digits)) === digits;
}

function isDecimal(digits: string): boolean {
  const [, whole, fraction = ''] = digits.match(/^-?(\d+)(?:\.(\d+))?$/) ?? [];
  return whole !== undefined && fraction.length <= DECIMAL_SCALE && whole.length + fraction.length <= DECIMAL_DIGITS;
}

/** Of the type that prints it as it came, if there is one: 1.5 is a double, and 1.50 a decimal. */
function numberSql(digits: string): string {
  const double = Number(digits);
  if (isDecimal(digits) && jsonDouble(double) !== digits) return digits;
  if (isDouble(digits)) return double.toExponential();
  if (isDecimal(canonicalNumber(digits))) return canonicalNumber(digits);
  throw new BadValue(
    "A number in the JSON has more digits than MySQL's JSON holds. A text column would take it.",
    'out-of-range',
  );
}

const parsedSql = (value: unknown) => `cast(${literal(toJson(value))} as json)`;

/** Undefined where the parser reads the value exactly. */
function builtSql(value: unknown): string | undefined {
  if (isNumber(value)) {
    const digits = toValue(value) as string;
    return isParsedExactly(digits) ? undefined : numberSql(digits);
  }
  if (!isObject(value) && !Array.isArray(value)) return undefined;
  const members = Object.values(value);
  const built = members.map(builtSql);
  if (built.every((sql) => sql === undefined)) return undefined;
  const parts = built.map((sql, at) => sql ?? parsedSql(members[at]));
  if (Array.isArray(value)) return `json_array(${parts})`;
  return `json_object(${Object.keys(value).map((name, at) => `${literal(wellFormed(name))},${parts[at]}`)})`;
}

/** Undefined for what is no JSON, which the server then refuses in its own words. */
function parsed(text: string): unknown {
  try {
    // The exact parser would take a number for a member's name.
    JSON.parse(text);
    return parseExactly(text);
  } catch (error) {
    if (error instanceof JsonError || error instanceof SyntaxError) return undefined;
    throw error;
  }
}

export function jsonSql(text: string): string {
  const built = MAY_CHANGE.test(wellFormed(text)) ? builtSql(parsed(text)) : undefined;
  return built ? `cast(${built} as json)` : literal(text);
}

/** The same numbers as someone else's plain INSERT stores them, where that loses nothing: 1.50 as the double 1.5. */
export function withDoubles(text: string): string {
  const value = parsed(text);
  const respell = (digits: string) => (/\./.test(digits) && isDouble(digits) ? jsonDouble(Number(digits)) : digits);
  return value === undefined || toJson(value, respell) === toJson(value) ? text : toJson(value, respell);
}
