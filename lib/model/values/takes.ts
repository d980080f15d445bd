import { JsonError, parseExactly } from '../../general/json.ts';
import type { TargetColumn } from './column.ts';
import { comparable, isDecimal, isMoment } from './comparable.ts';
import { microsOf } from './durations.ts';
import { isUuid } from './uuids.ts';
import { isBase64, isOutOfRange, isTooLong } from './values.ts';

export function isJson(text: string): boolean {
  try {
    parseExactly(text);
    return true;
  } catch (error) {
    if (error instanceof JsonError) return false;
    throw error;
  }
}

/** Whether the column would take this text. Undefined for a type that only its database can judge. */
export function takes(column: TargetColumn, text: string): boolean | undefined {
  const { type, labels = type.labels } = column;
  const number = comparable(text, { kind: 'decimal' });
  switch (type.variant === 'json' ? 'json' : type.kind) {
    case 'text':
      if (!labels) return !isTooLong(column, text);
      return (type.variant === 'set' ? text.split(',').filter(Boolean) : [text]).every((one) => labels.includes(one));
    case 'boolean':
      return number === '0' || number === '1';
    case 'integer':
      return /^-?\d+$/.test(number) && !isOutOfRange(column, number);
    case 'decimal':
    case 'float':
      return isDecimal(number) && !isOutOfRange(column, number);
    case 'date':
    case 'timestamp':
    case 'timestamptz':
      return isMoment(text);
    case 'time':
    case 'interval':
      return microsOf(text) !== undefined;
    case 'uuid':
      return isUuid(text);
    case 'json':
      return isJson(text);
    case 'binary':
      return isBase64(text) && type.variant !== 'geometry' && text.length * 0.75 <= (type.length ?? text.length) + 2;
    case 'bit':
      return /^[01]+$/.test(text) || /^[01]$/.test(number);
    default:
      return undefined;
  }
}
