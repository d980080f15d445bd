// Spells a literal for the type that its column has at the target.

import type { ColumnType } from '../values/column.ts';
import type { Engine } from './dialect.ts';
import { quotedText } from './tokens.ts';
import { giveUp, type Literal, NUMBER, plainNumber } from './tree.ts';

export interface TypeAtBothEnds {
  from: ColumnType;
  to: ColumnType;
}

export interface Engines {
  from: Engine;
  to: Engine;
}

const DAY = String.raw`(?!0000)\d{4}-(?!00)\d\d-(?!00)\d\d`;
const TIME = String.raw`(?:[01]\d|2[0-3]):\d\d:\d\d(?:\.\d{1,6})?`;
const MOMENT = new RegExp(String.raw`^(${DAY})(?: (${TIME})(?:\+00)?)?$`);
const TIME_OF_DAY = new RegExp(`^${TIME}$`);

function numberOf({ kind, value }: Literal): string {
  if (kind === 'boolean') return value === 'true' ? '1' : '0';
  if (kind === 'bits' || kind === 'bytes') return String(BigInt(`${kind === 'bits' ? '0b0' : '0x0'}${value}`));
  return NUMBER.test(value) ? plainNumber(value) : giveUp();
}

const bitsOf = (literal: Literal, engine: Engine) =>
  literal.kind === 'bits' || (engine === 'postgres' && /^[01]*$/.test(literal.value))
    ? literal.value
    : BigInt(numberOf(literal).match(/^\d+$/)?.[0] ?? giveUp()).toString(2);

function hexOf({ kind, value }: Literal, engine: Engine): string {
  if (kind === 'bytes') return value;
  if (kind !== 'text') giveUp();
  if (engine === 'mysql') return Buffer.from(value).toString('hex');
  return value.match(/^\\x(\p{AHex}*)$/u)?.[1] ?? giveUp();
}

/** Only for elements that need no quotes. */
function arrayAsJson(array: string, element: ColumnType | undefined): string {
  const inside = array.match(/^\{([\w.,-]*)\}$/)?.[1] ?? giveUp();
  const elements = (inside ? inside.split(',') : []).map((one) => {
    if (one === 'NULL') return 'null';
    return element?.kind === 'text' ? `"${one}"` : element?.kind === 'integer' ? one : giveUp();
  });
  return `[${elements}]`;
}

function textOf(literal: Literal, { from, to }: TypeAtBothEnds): string {
  const { kind, value } = literal;
  if (from.kind === 'array') return arrayAsJson(value, from.element);
  // A number stands for an enum's label by its place.
  if ((kind !== 'text' && kind !== 'number') || (kind === 'number' && from.labels)) giveUp();
  if (from.kind === 'binary' || from.variant === 'money' || value.includes('\0')) giveUp();
  return to.variant === 'padded' ? value.replace(/(?<! ) +$/, '') : value;
}

/** Without the brackets that MySQL wants around some defaults. */
export function literalFor(literal: Literal, types: TypeAtBothEnds, engines: Engines): string {
  const { from, to } = types;
  const isMysql = engines.to === 'mysql';
  const quoted = (text: string) => (text === '' && to.emptyIsNull ? giveUp() : quotedText(text, engines.to));
  if (literal.kind === 'null') return 'NULL';
  switch (to.kind) {
    case 'boolean': {
      const number = numberOf(literal);
      if (number !== '0' && number !== '1') giveUp();
      return isMysql ? number : String(number === '1');
    }
    case 'integer':
    case 'decimal':
    case 'float': {
      const number = numberOf(from.kind === 'bit' ? { kind: 'bits', value: bitsOf(literal, engines.from) } : literal);
      const scale = to.kind === 'integer' ? 0 : (to.scale ?? Number.POSITIVE_INFINITY);
      if ((number.split('.')[1]?.length ?? 0) > scale) giveUp();
      // MySQL reads no more than 65 digits as they stand.
      return to.kind === 'float' && number.length > 30 ? literal.value : number;
    }
    case 'bit':
      return `b'${bitsOf(literal, engines.from).padStart(to.variant === 'padded' ? (to.length ?? 1) : 0, '0')}'`;
    case 'binary': {
      if (from.kind !== 'binary' || to.variant === 'geometry') giveUp();
      const hex = hexOf(literal, engines.from).padEnd(from.variant === 'padded' ? 2 * (from.length ?? 0) : 0, '0');
      if (!hex && to.emptyIsNull) giveUp();
      return isMysql ? `x'${hex}'` : quoted(`\\x${hex}`);
    }
    case 'date':
    case 'timestamp':
    case 'timestamptz': {
      const [, day, time] = literal.value.match(MOMENT) ?? giveUp();
      if (to.kind === 'date') return time && /[1-9]/.test(time) ? giveUp() : `'${day}'`;
      return `'${day} ${time ?? '00:00:00'}${to.kind === 'timestamptz' && !isMysql ? '+00' : ''}'`;
    }
    case 'time':
    case 'interval': {
      const pattern = to.kind === 'time' && !isMysql ? TIME_OF_DAY : /^-?\d{2,3}:\d\d:\d\d(\.\d+)?$/;
      return pattern.test(literal.value) ? quoted(literal.value) : giveUp();
    }
    case 'json':
      return quoted(textOf(literal, types)) + (!isMysql && to.native?.sql !== 'json' ? '::jsonb' : '');
    case 'uuid':
      return /^\p{AHex}{8}(-\p{AHex}{4}){3}-\p{AHex}{12}$/u.test(literal.value)
        ? quoted(literal.value.toLowerCase())
        : giveUp();
    case 'text':
      return quoted(textOf(literal, types));
    default:
      return from.kind === to.kind && engines.from === engines.to ? quoted(literal.value) : giveUp();
  }
}
