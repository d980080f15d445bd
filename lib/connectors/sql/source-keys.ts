// Two keys that a database source keeps apart never become one row, also where the target would call them equal.

import type { SourceColumn } from '../../model/schema/structure.ts';
import type { TargetColumn } from '../../model/values/column.ts';
import { matchColumn } from '../../model/values/column.ts';
import type { Rejection } from '../../model/values/rejection.ts';
import { roundingTest } from '../../model/values/rounding.ts';
import { isPrintedUuid } from '../../model/values/uuids.ts';
import { withoutPadding } from '../../model/values/values.ts';
import type { Write } from '../../ports/target.ts';
import type { EncodedWrite } from './writes.ts';

interface Rule {
  /** The text itself names the row, whatever the target's collation is now or is changed to. */
  isSpelt: boolean;
  /** The target calls no two spellings equal that the source keeps apart. */
  comparesAlike: boolean;
  /** Trailing spaces are padding at both ends. */
  isPadded: boolean;
  /** The column would store another key, and nothing in the row would then tell whose it is. */
  wouldChange?(text: string): boolean;
}

function ruleFor({ type }: TargetColumn, source: SourceColumn['type']): Rule {
  const isText = type.kind === 'text' && !type.labels;
  const comparesAlike = type.collation !== undefined && type.collation === source?.collation;
  // Giving the target the source's binary collation is the remedy for merged keys, and must not rename the dirty ones.
  const isBinaryAlike = comparesAlike && type.collation?.endsWith('_bin') === true;
  const isPadded = isBinaryAlike || (type.variant === 'padded' && (!source || source.variant === 'padded'));
  const rule = { isSpelt: isText && (!comparesAlike || isBinaryAlike), comparesAlike, isPadded };
  if (rule.isSpelt && type.variant === 'padded' && !isPadded)
    return { ...rule, wouldChange: (text) => text.endsWith(' ') };
  if (type.kind === 'integer' && source?.kind === 'text')
    return { ...rule, wouldChange: (text) => /^[\s+]|^-?0\d|\d[\s.e]/i.test(text) };
  // The writer has respelt those that can be found again at the source. Another could be a second key for one UUID.
  if (type.kind === 'uuid' && source?.kind === 'text') return { ...rule, wouldChange: (text) => !isPrintedUuid(text) };
  return { ...rule, wouldChange: roundingTest(type) };
}

export class SourceKeys {
  private readonly rules: Map<string, Rule>;
  /** The key columns that must match to the letter, because the target calls other spellings equal too. */
  readonly matchedExactly: Set<string>;

  /** Without `sourceColumns` there is no database source, and the target alone says which keys are equal. */
  constructor(key: TargetColumn[], sourceColumns: SourceColumn[] | undefined) {
    this.rules = new Map(
      sourceColumns &&
        key.map((column) => [column.name, ruleFor(column, matchColumn(sourceColumns, column.name)?.type)]),
    );
    const folding = key.filter(({ name, type }) => {
      const rule = this.rules.get(name);
      return type.collation && rule?.isSpelt && !rule.comparesAlike;
    });
    this.matchedExactly = new Set(folding.map(({ name }) => name));
  }

  /** One text for each value. `canonical` gives the target's own, or with `unrounded` that of its widest such column. */
  async identify(
    { name, type }: TargetColumn,
    texts: string[],
    canonical: (options: { unrounded: boolean }) => Promise<string[]>,
  ): Promise<string[]> {
    const rule = this.rules.get(name);
    if (rule?.isSpelt) return rule.isPadded ? texts.map(withoutPadding) : texts;
    const spellings = await canonical({ unrounded: rule !== undefined });
    if ((type.kind !== 'integer' && type.kind !== 'uuid') || !rule?.wouldChange) return spellings;
    return texts.map((text, at) => (rule.wouldChange?.(text) ? text : (spellings[at] as string)));
  }

  /** Why no row can have this write's key. */
  refusalOf({ columns, values }: Pick<Write, 'columns' | 'values'>): Rejection | undefined {
    for (const [column, { wouldChange }] of this.rules) {
      if (!wouldChange?.(values[columns.indexOf(column)] ?? '')) continue;
      const message =
        'The column cannot hold this key exactly, so it could not be kept apart from others. Give it the type that the source has, then retry.';
      return { cause: 'unique', column, code: null, message };
    }
    return undefined;
  }

  /** Leaves out the writes whose key no row can have. Removing such a row succeeds, and the others are rejected. */
  writable(encoded: EncodedWrite[], given: Write[], rejections: Map<number, Rejection>): EncodedWrite[] {
    if (![...this.rules.values()].some(({ wouldChange }) => wouldChange)) return encoded;
    return encoded.filter(({ op, index }) => {
      const refusal = this.refusalOf(given[index] as Write);
      if (refusal && op !== 'delete' && op !== 'mark') rejections.set(index, refusal);
      return !refusal;
    });
  }
}
