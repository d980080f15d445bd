// How a filter compares the values of each type, as their source would.

import type { Operand } from '../definition/table-entry.ts';
import type { ColumnType } from '../values/column.ts';
import { comparable, compareNumbers, isDecimal, isMoment } from '../values/comparable.ts';
import { microsOf } from '../values/durations.ts';
import { isJson } from '../values/takes.ts';
import { isUuid } from '../values/uuids.ts';

export interface Scale {
  /** One text for equal values. */
  spell(text: string): string;
  /** As `spell`. Undefined for an operand that no value of the type could equal. */
  operand(operand: Operand): string | undefined;
  /** Of two spelt values. Missing where the order is the source's collation's, or there is none. */
  compare?(a: string, b: string): number;
}

export const byBytes = (a: string, b: string) => Buffer.compare(Buffer.from(a), Buffer.from(b));

const INFINITE = /^[+-]?infinity$/i;

function scale(spell: Scale['spell'], fits: (text: string) => boolean, compare?: Scale['compare']): Scale {
  return { spell, compare, operand: (operand) => (fits(String(operand)) ? spell(String(operand)) : undefined) };
}

const asInfinity = (text: string) => (text.startsWith('-') ? '-Infinity' : 'Infinity');

/** As text, the year 12000 would sort before 2027, and 44 BC after 43 BC. */
function compareMoments(a: string, b: string): number {
  const yearOf = (text: string) =>
    INFINITE.test(text) ? Number(asInfinity(text)) : Number.parseInt(text, 10) * (text.endsWith('BC') ? -1 : 1);
  return yearOf(a) === yearOf(b) ? byBytes(a, b) : yearOf(a) - yearOf(b);
}

const durations = scale(
  (text) => (INFINITE.test(text) ? asInfinity(text) : String(microsOf(text) ?? text)),
  (text) => microsOf(text) !== undefined,
  compareNumbers,
);

/** A text of zeros and ones gives the bits themselves, and a number or a flag their value. */
function bits({ length = 64 }: ColumnType): Scale {
  const spell = (text: string) =>
    /^[01]+$/.test(text) ? String(BigInt(`0b${text}`)) : comparable(text, { kind: 'integer' });
  return {
    spell,
    compare: compareNumbers,
    operand(operand) {
      const number = typeof operand === 'number' ? String(operand) : spell(String(operand));
      return /^\d+$/.test(number) && BigInt(number) < 2n ** BigInt(length) ? number : undefined;
    },
  };
}

/** Undefined for a type whose values cannot be compared here. */
export function scaleOf(type: ColumnType): Scale | undefined {
  const spell = (text: string) => comparable(text, type);
  switch (type.kind) {
    case 'boolean':
    case 'integer':
    case 'decimal':
    case 'float':
      return scale(spell, (text) => isDecimal(spell(text)), compareNumbers);
    case 'date':
    case 'timestamp':
    case 'timestamptz':
      return scale(spell, isMoment, compareMoments);
    case 'time':
    case 'interval':
      return durations;
    case 'bit':
      return type.variant === 'padded' ? bits(type) : scale(spell, (text) => /^[01]*$/.test(text), byBytes);
    case 'uuid':
      return scale(spell, isUuid);
    case 'json':
      return scale(spell, isJson);
    case 'text':
      return scale(spell, () => true);
    default:
      return undefined;
  }
}

/** For a column that has got such a type since the task's start, or whose source cannot be asked. */
export const AS_TEXT = scale(String, () => true);
