// What `where` makes of a value.

import { listed } from '../../general/text.ts';
import type { Condition, Operand, Tests } from '../definition/table-entry.ts';
import type { SourceColumn } from '../schema/structure.ts';
import { membership } from '../values/collations.ts';
import type { ColumnType } from '../values/column.ts';
import { isDecimal, isMoment } from '../values/comparable.ts';
import { microsOf } from '../values/durations.ts';
import type { Value } from '../values/image.ts';
import { AS_TEXT, byBytes, scaleOf } from './scales.ts';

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
  if (boundsOf(tests).some((bound) => microsOf(String(bound)) !== undefined)) return { kind: 'interval' };
  // "007" may be a code, but nobody orders codes that are all digits as text.
  const isNumber = typeof first === 'number' || boundsOf(tests).some((bound) => isDecimal(String(bound)));
  return { kind: isNumber ? 'decimal' : 'text' };
}

/** Why the filter would keep other rows than the same condition at the source, as the end of a sentence. */
export function conditionProblem(
  condition: Condition,
  { type, labels, sortsByBytes }: SourceColumn,
): string | undefined {
  const tests = testsOf(condition);
  const operands = operandsOf(tests);
  if (!type || operands.length === 0) return undefined;
  const scale = scaleOf(type);
  if (!scale) return 'by value, which Rowkeeper cannot do for its type. Use isNull, or filter by another column';
  const members = type.variant === 'set' ? undefined : (labels ?? type.labels);
  const isMember = membership(members ?? [], type.collation);
  if (!isMember)
    return `under the collation ${type.collation}, whose rules Rowkeeper does not know. Filter by another column`;
  const misfit = operands.find((one) => scale.operand(one) === undefined || (members && !isMember(String(one))));
  if (misfit !== undefined)
    return `with ${JSON.stringify(misfit)}. Give ${members ? `one of ${listed(members)}` : 'a value of that type'}`;
  if (boundsOf(tests).length > 0 && !scale.compare && !sortsByBytes)
    return 'by order, which Rowkeeper cannot do as the source does. List its values with "in" or "notIn"';
  return undefined;
}

/** As in SQL, NULL meets no condition but `isNull`. */
export function testFor(condition: Condition, type: ColumnType): (value: Value) => boolean {
  const tests = testsOf(condition);
  const { spell, operand, compare = byBytes } = scaleOf(type) ?? AS_TEXT;
  const spelt = (one: Operand) => operand(one) ?? String(one);
  const [isWanted, isUnwanted] = [tests.in, tests.notIn].map(
    (operands) =>
      operands && (membership(operands.map(spelt), type.collation) ?? membership(operands.map(spelt), undefined)),
  );
  const bounds = ORDER_NAMES.flatMap((name) => {
    const bound = tests[name];
    return bound === undefined ? [] : [{ holds: ORDERS[name], bound: spelt(bound) }];
  });
  const keepsNull = tests.isNull === true && operandsOf(tests).length === 0;
  return (value) => {
    if (value === null) return keepsNull;
    const text = spell(value);
    if (tests.isNull || isWanted?.(text) === false || isUnwanted?.(text)) return false;
    return bounds.every(({ holds, bound }) => holds(compare(text, bound)));
  };
}
