// A table's entry while it is being typed. Its rules are lists here, since a half-typed column name is no key.
import type { Definition } from '../../client/index.ts';
import { groupBy } from '../../lib/general/collections.ts';

type Entry = Definition['tables'][number];

export const OPERATORS = ['equals', 'in', 'notIn', 'gt', 'gte', 'lt', 'lte', 'isNull'] as const;

export interface ColumnRule {
  column: string;
  value: string;
}

export interface MaskRule extends ColumnRule {
  /** For the mask `value`: as it was stored, until it is typed over. */
  fixed?: unknown;
}

export interface Condition {
  column: string;
  operator: (typeof OPERATORS)[number];
  /** As it was stored, until it is typed over. */
  value: unknown;
}

export interface TableDraft extends Partial<Omit<Entry, 'rename' | 'types' | 'mask' | 'where'>> {
  types: ColumnRule[];
  rename: ColumnRule[];
  mask: MaskRule[];
  where: Condition[];
  line: { id: number; isStored: boolean; hasDefaultTarget: boolean };
}

let lastId = 0;

export const newTable = (source = ''): TableDraft => ({
  source,
  rename: [],
  types: [],
  mask: [],
  where: [],
  line: { id: ++lastId, isStored: false, hasDefaultTarget: true },
});

const rulesOf = (byColumn: Record<string, string> = {}) =>
  Object.entries(byColumn).map(([column, value]) => ({ column, value }));

const masksOf = (masks: Entry['mask'] = {}) =>
  Object.entries(masks).map(
    ([column, mask]): MaskRule =>
      mask && typeof mask === 'object'
        ? { column, value: 'value', fixed: mask.value }
        : { column, value: String(mask) },
  );

const conditionsOf = (where: Entry['where'] = {}) =>
  Object.entries(where).flatMap(([column, test]) =>
    Object.entries(typeof test === 'object' ? (test ?? { isNull: true }) : { equals: test }).map(
      ([operator, value]) => ({ column, operator, value }) as Condition,
    ),
  );

export function storedTables(entries: Entry[]): TableDraft[] {
  const byTarget = groupBy(entries, ({ target }) => target);
  return entries.map(({ rename, types, mask, where, ...entry }) => {
    const { source, target } = entry;
    // The API fills in the default, so a target that only repeats its source's name was not chosen.
    const hasDefaultTarget = !target || (`.${source}`.endsWith(`.${target}`) && byTarget.get(target)?.length === 1);
    const line = { id: ++lastId, isStored: true, hasDefaultTarget };
    return {
      ...entry,
      rename: rulesOf(rename),
      types: rulesOf(types),
      mask: masksOf(mask),
      where: conditionsOf(where),
      line,
    };
  });
}

/** Where the source tells no types, a filter compares as its operands are written: as flags, numbers or text. */
export function operandsOf(texts: string[]): unknown[] {
  if (texts.every((text) => text === 'true' || text === 'false')) return texts.map((text) => text === 'true');
  const isNumber = (text: string) => String(Number(text)) === text && Math.abs(Number(text)) <= Number.MAX_SAFE_INTEGER;
  return texts.every(isNumber) ? texts.map(Number) : texts;
}

const recordOf = (entries: unknown[][]) => (entries.length > 0 ? Object.fromEntries(entries) : undefined);

function testOf(conditions: Condition[]) {
  const [first] = conditions;
  if (conditions.length === 1 && first?.operator === 'equals') return first.value;
  return recordOf(
    conditions.map(({ operator, value }) => (operator === 'equals' ? ['in', [value]] : [operator, value])),
  );
}

export const tableOf = ({ rename, types, mask, where, line: _, ...entry }: TableDraft) => ({
  ...entry,
  rename: recordOf(rename.map(({ column, value }) => [column, value])),
  types: recordOf(types.map(({ column, value }) => [column, value])),
  mask: recordOf(mask.map(({ column, value, fixed = '' }) => [column, value === 'value' ? { value: fixed } : value])),
  where: recordOf(
    [...groupBy(where, ({ column }) => column)].map(([column, conditions]) => [column, testOf(conditions)]),
  ),
});

const testName = ({ column, operator }: Condition) => `${operator === 'equals' ? 'in' : operator} ${column}`;

/** The first rule that a later one would replace without a word, as a path below its table. */
export function repeatedRule({ rename, types, mask, where }: TableDraft): string | undefined {
  const repeatIn = <Rule>(rules: Rule[], nameOf: (rule: Rule) => string) =>
    [...groupBy(rules, nameOf).values()].find((same) => same.length > 1)?.[0];
  const repeats = {
    rename: repeatIn(rename, ({ column }) => column),
    types: repeatIn(types, ({ column }) => column),
    mask: repeatIn(mask, ({ column }) => column),
    where: repeatIn(where, testName),
  };
  return Object.entries(repeats).flatMap(([name, rule]) => (rule ? `${name}.${rule.column}` : []))[0];
}
