// What `where` makes of a value.

import type { Condition, Operand, Tests } from '../definition/table-entry.ts';
import type { ColumnType } from '../values/column.ts';
import { comparable, compareValues, isDecimal, isMoment, isNumeric, isTemporal } from '../values/comparable.ts';
import type { Value } from '../values/image.ts';

const ORDERS = {
  gt: (order: number) => order > 0,
  gte: (order: number) => order >= 0,
  lt: (order: number) => order < 0,
  lte: (order: number) => order <= 0,
};
const ORDER_NAMES = Object.keys(ORDERS) as (keyof typeof ORDERS)[];

function testsOf(condition: Condition): Tests {
  if (condition === null) return { isNull: true };
  return typeof condition === 'object' ? condition : { in: [condition] };
}

const boundsOf = (tests: Tests) => ORDER_NAMES.flatMap((name) => tests[name] ?? []);
const operandsOf = (tests: Tests) => [...(tests.in ?? []), ...(tests.notIn ?? []), ...boundsOf(tests)];

/** For a column whose type the source does not tell. */
export function typeImpliedBy(condition: Condition): ColumnType {
  const tests = testsOf(condition);
  const [first] = operandsOf(tests);
  if (typeof first === 'boolean') return { kind: 'boolean' };
  if (typeof first === 'string' && isMoment(first)) return { kind: 'timestamptz' };
  // "007" may be a code, but nobody orders codes that are all digits as text.
  const isNumber = typeof first === 'number' || boundsOf(tests).some((bound) => isDecimal(String(bound)));
  return { kind: isNumber ? 'decimal' : 'text' };
}

/** An operand that no value of the column could equal, so that the filter would quietly keep nothing or all. */
export function misfitOperand(condition: Condition, type: ColumnType): Operand | undefined {
  const fits = (text: string) =>
    isNumeric(type) || type.kind === 'boolean'
      ? isDecimal(comparable(text, type))
      : !isTemporal(type) || isMoment(text);
  return operandsOf(testsOf(condition)).find((operand) => !fits(String(operand)));
}

/** As in SQL, NULL meets no condition but `isNull`. */
export function testFor(condition: Condition, type: ColumnType): (value: Value) => boolean {
  const tests = testsOf(condition);
  const spell = (operand: Operand) => comparable(String(operand), type);
  const [wanted, unwanted] = [tests.in, tests.notIn].map((operands) => operands && new Set(operands.map(spell)));
  const bounds = ORDER_NAMES.flatMap((name) => {
    const bound = tests[name];
    return bound === undefined ? [] : [{ holds: ORDERS[name], bound: spell(bound) }];
  });
  const keepsNull = tests.isNull === true && operandsOf(tests).length === 0;
  return (value) => {
    if (value === null) return keepsNull;
    const text = comparable(value, type);
    if (tests.isNull || (wanted && !wanted.has(text)) || unwanted?.has(text)) return false;
    return bounds.every(({ holds, bound }) => holds(compareValues(text, bound, type)));
  };
}
