// Which differences Rowkeeper mends by itself. It follows what has changed at the source since its last look, so whatever
// an operator has made otherwise at the target stays so.

import { groupBy } from '../../general/collections.ts';
import type { Definition } from '../definition/definition.ts';
import type { Consequence, Difference } from './difference.ts';
import { differencesBetween } from './differences.ts';
import type { Structure } from './structure.ts';
import { qualified } from './structure.ts';

/** A difference that Rowkeeper is to mend. */
export interface Debt {
  consequence: Consequence;
  /** For what refuses or loses rows: the watermark behind the changes that are older. Empty where a copy's end serves. */
  watermark?: string;
}

export interface FollowedTable {
  /** Rowkeeper created it. */
  isCreated?: true;
  /** When it was first seen. */
  since: number;
  /** By `Difference.subject`. */
  debts: Record<string, Debt>;
  /** The target has refused a statement so many times in a row, and is left in peace until then. */
  refused?: { times: number; until: number; message: string };
}

export interface Followed {
  /** The wanted structure at the last look. */
  known: Structure;
  /** By their `target`. */
  tables: Record<string, FollowedTable>;
}

export interface Look {
  wanted: Structure;
  actual: Structure;
  differences: Difference[];
}

type Policy = Definition['schemaChanges'];

/** A table is created before the plan that has it is stored, so a look in between must not forget it. */
const JOINING_MS = 600_000;
/** No row that needs one of these can be written without it, so nobody leaves it out on purpose. */
const ALWAYS_NEWS = ['add-label', 'add-partition'];

const isMendable = ({ alterations }: Difference) => alterations.length > 0;
const makes = ({ alterations }: Difference, ...kinds: string[]) => alterations.some(({ kind }) => kinds.includes(kind));
export const addsForeignKey = (difference: Difference) => makes(difference, 'add-foreign-key');

/** A column comes, goes and is renamed in order with the table's rows, so that is left to its writer. */
const isWriters = (difference: Difference) => makes(difference, 'create-table', 'add-column', 'drop-column');

function isFollowed(policy: Policy, isCreated: boolean, difference: Difference, isReplacement: boolean): boolean {
  const { consequence, kind } = difference;
  if (!isMendable(difference) || isWriters(difference) || addsForeignKey(difference)) return false;
  if (policy === 'notify')
    return isCreated && (consequence === 'loosens' || (isReplacement && consequence !== 'destroys'));
  if (consequence === 'destroys') return false;
  return isCreated || consequence === 'loosens' || (consequence === 'adds' && kind !== 'index');
}

const debtOf = ({ subject, consequence }: Difference, watermark?: string) =>
  [subject, { consequence, watermark }] as const;

/** What a created table gets after its first copy. */
export const createdTable = (differences: Difference[], since: number): FollowedTable => ({
  isCreated: true,
  since,
  debts: Object.fromEntries(
    differences
      .filter((one) => isMendable(one) && !isWriters(one) && !addsForeignKey(one))
      .map((one) => debtOf(one, '')),
  ),
});

function tableAfter(policy: Policy, old: FollowedTable, differences: Difference[], news: Difference[]): FollowedTable {
  const subjects = new Set(news.map(({ subject }) => subject));
  const newColumns = new Set(news.filter((one) => makes(one, 'add-column')).map(({ name }) => name));
  // A check that admits one more label is dropped, and comes again under its name.
  const loosened = new Set(news.filter(({ consequence }) => consequence === 'loosens').map(({ name }) => name));
  const isNews = (one: Difference) =>
    subjects.has(one.subject) || newColumns.has(one.name) || makes(one, ...ALWAYS_NEWS);
  const debts = differences.flatMap((one) => {
    const standing = old.debts[one.subject];
    if (standing?.consequence === one.consequence && !subjects.has(one.subject))
      return [[one.subject, standing] as const];
    const isOwed =
      (standing && one.consequence !== 'destroys') ||
      (isNews(one) && isFollowed(policy, Boolean(old.isCreated), one, loosened.has(one.name)));
    return isOwed && isMendable(one) ? [debtOf(one)] : [];
  });
  return {
    ...old,
    debts: Object.fromEntries(debts),
    refused: debts.length > 0 && news.length === 0 ? old.refused : undefined,
  };
}

/** `targets` are all the task's, of which the look may have seen only some. */
export function afterLook(
  policy: Policy,
  old: Followed | undefined,
  look: Look,
  targets: string[],
  now: number,
): Followed {
  const { wanted, differences } = look;
  const [byTable, newsByTable] = [differences, old ? differencesBetween(wanted, old.known) : []].map((some) =>
    groupBy(some, ({ target }) => target),
  ) as [Map<string | null, Difference[]>, Map<string | null, Difference[]>];
  const inTask = new Set(targets);
  const tables = new Map(
    Object.entries(old?.tables ?? {}).filter(([target, { since }]) => inTask.has(target) || now < since + JOINING_MS),
  );
  const known = new Map(Object.entries(old?.known.tables ?? {}).filter(([target]) => tables.has(target)));
  for (const [target, table] of Object.entries(wanted.tables)) {
    const [own, before] = [byTable.get(target) ?? [], tables.get(target)];
    // Until the target has followed a rename, the column's constraints would pass for dropped ones.
    if (before && own.some((one) => makes(one, 'create-table', 'add-column'))) continue;
    tables.set(
      target,
      before ? tableAfter(policy, before, own, newsByTable.get(target) ?? []) : { since: now, debts: {} },
    );
    known.set(target, table);
  }
  return { known: { ...wanted, others: [], tables: Object.fromEntries(known) }, tables: Object.fromEntries(tables) };
}

/** The differences that are owed, each with its debt. */
export const owedAmong = ({ tables }: Followed, differences: Difference[]) =>
  differences.flatMap((difference) => {
    const debt = tables[difference.target ?? '']?.debts[difference.subject];
    return debt ? [{ difference, debt }] : [];
  });

/** These, and the tables that they refer to through any chain, whose types decide theirs. */
export function withParents({ known }: Followed, targets: string[]): string[] {
  const byName = new Map(Object.entries(known.tables).map(([target, table]) => [qualified(table), target]));
  const all = new Set(targets);
  for (const target of all)
    for (const { parent } of known.tables[target]?.foreignKeys ?? []) all.add(byName.get(qualified(parent)) ?? target);
  return [...all];
}
