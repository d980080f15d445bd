// Rounding to a scale that the user gave a target column stands. Where the source's column once fitted it, nobody chose
// to round, so the narrowest that each source column has been is remembered.

import type { ColumnType } from '../values/column.ts';
import { matchColumn } from '../values/column.ts';
import type { Rejection } from '../values/rejection.ts';
import { ANY_DIGITS, digitsOf, roundingTest } from '../values/rounding.ts';
import type { ColumnChange, SourceColumn } from './structure.ts';

export interface Narrowest {
  name: string;
  /** See `digitsOf`. */
  digits: number;
  isFloat: boolean;
}

const isFloat = ({ element, kind }: ColumnType) => (element?.kind ?? kind) === 'float';

/** Answers `known` itself where the columns tell nothing new. */
export function narrowestWith(known: Narrowest[], columns: Pick<SourceColumn, 'name' | 'type'>[]): Narrowest[] {
  const byName = new Map(known.map((one) => [one.name, one]));
  let isNews = false;
  for (const { name, type } of columns) {
    if (!type || digitsOf(type) >= (byName.get(name)?.digits ?? ANY_DIGITS)) continue;
    byName.set(name, { name, digits: digitsOf(type), isFloat: isFloat(type) });
    isNews = true;
  }
  return isNews ? [...byName.values()] : known;
}

export function narrowestAfter(known: Narrowest[], change: ColumnChange): Narrowest[] {
  if (change.kind === 'drop') return known.filter(({ name }) => name !== change.name);
  if (change.kind !== 'rename') return narrowestWith(known, [change.column]);
  return known.map((one) => (one.name === change.from ? { ...one, name: change.to } : one));
}

interface SourceWidths {
  narrowest: Narrowest[];
  columns?: SourceColumn[];
}

/**
 * Tells the values that `target` would round though it once held all of the source's column. `told` is the type that
 * came with the row. Without one the source may have grown before any notice of it, so each value is looked at.
 */
export function outgrownTest(
  target: ColumnType,
  name: string,
  told: ColumnType | undefined,
  { narrowest, columns = [] }: SourceWidths,
): ((text: string) => boolean) | undefined {
  const once = matchColumn(narrowest, name);
  if (!once || once.digits > digitsOf(target) || once.isFloat !== isFloat(target)) return undefined;
  // A float has many spellings, so its value alone cannot show that it was a double.
  const present = told ?? (once.isFloat ? (matchColumn(columns, name)?.type ?? target) : undefined);
  return present && digitsOf(present) <= digitsOf(target) ? undefined : roundingTest(target);
}

export const outgrown = (column: string): Rejection => ({
  cause: 'out-of-range',
  column,
  code: null,
  message: "The source's column has grown past the target's, which would round this value. Widen it, then retry.",
});
