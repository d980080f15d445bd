// Which differences Rowkeeper mends by itself. It follows what has changed at the source since its last look, so whatever
// an operator has made otherwise at the target stays so.

import { groupBy } from '../../general/collections.ts';
import type { Definition } from '../definition/definition.ts';
import { sourceNameOf } from '../shaping/column-rules.ts';
import { matchColumn } from '../values/column.ts';
import type { Consequence, Difference } from './difference.ts';
import { differencesBetween } from './differences.ts';
import type { ForeignKeyStructure, Structure } from './structure.ts';
import { qualified } from './structure.ts';
import { tableIn } from './wanted-names.ts';
import type { Ends } from './wanted-structure.ts';

/** A difference that Rowkeeper is to mend. */
export interface Debt {
  consequence: Consequence;
  /** For what refuses or loses rows: the watermark behind the changes that are older. Empty where a copy's end serves. */
  watermark?: string;
  /** For a foreign key: the target that it refers to. */
  parent?: string;
}

export interface FollowedTable {
  /** Rowkeeper created it. */
  isCreated?: true;
  /** When it was first seen. */
  since: number;
  /** By `Difference.subject`. */
  debts: Record<string, Debt>;
  /** When a debt that loosens was last settled. */
  loosenedAt?: number;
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
  ends: Ends;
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
const dropsPart = (difference: Difference) => makes(difference, 'drop-index', 'drop-check', 'drop-foreign-key');
export const addsForeignKey = (difference: Difference) => makes(difference, 'add-foreign-key');

/** Answers the target that a missing foreign key refers to. */
export function parentFinder({ tables }: Structure): (difference: Difference) => string | undefined {
  const byName = new Map(Object.entries(tables).map(([target, table]) => [qualified(table), target]));
  return ({ alterations }) =>
    alterations.flatMap((one) => (one.kind === 'add-foreign-key' && byName.get(qualified(one.key.parent))) || [])[0];
}

/** What changes a column's values must be made in order with the table's rows, so that is left to its writer. */
const isWriters = (difference: Difference) =>
  makes(difference, 'create-table', 'add-column') ||
  (makes(difference, 'alter-column') &&
    ['type', 'generated'].includes(difference.kind) &&
    difference.consequence !== 'loosens');

function isFollowed(policy: Policy, isCreated: boolean, difference: Difference, isReplacement: boolean): boolean {
  const { consequence, kind } = difference;
  // A partition's rows stay until a repair, whatever the policy.
  if (!isMendable(difference) || isWriters(difference) || makes(difference, 'drop-partition')) return false;
  // Once the target has the new label, the writer can no longer rename the old one.
  if (difference.mayBeRename && policy !== 'notify') return false;
  if (policy === 'mirror') return true;
  if (consequence === 'destroys' || addsForeignKey(difference)) return false;
  if (policy === 'notify') return isCreated && (consequence === 'loosens' || isReplacement);
  return isCreated || consequence === 'loosens' || (consequence === 'adds' && kind !== 'index');
}

/** What a created table gets after its first copy. */
export const createdTable = (differences: Difference[], since: number): FollowedTable => ({
  isCreated: true,
  since,
  debts: Object.fromEntries(
    differences
      .filter((one) => isMendable(one) && !isWriters(one) && !addsForeignKey(one))
      .map(({ subject, consequence }) => [subject, { consequence, watermark: '' }]),
  ),
});

/** A column that a new rule leaves out was not dropped by the source, so its values stay. */
function isOnlyLeftOut({ tables, source }: Ends, difference: Difference): boolean {
  const writers = makes(difference, 'drop-column') ? tables.filter(({ target }) => target === difference.target) : [];
  return writers.some((table) =>
    matchColumn(source.tables[table.source]?.columns ?? [], sourceNameOf(table, difference.name)),
  );
}

interface TableLook {
  policy: Policy;
  differences: Difference[];
  /** How the wanted table differs from that of the look before. */
  news: Difference[];
  parentOf: ReturnType<typeof parentFinder>;
}

function tableAfter(old: FollowedTable, { policy, differences, news, parentOf }: TableLook): FollowedTable {
  const subjects = new Set(news.map(({ subject }) => subject));
  const newColumns = new Set(news.filter((one) => makes(one, 'add-column')).map(({ name }) => name));
  // A check that admits one more label is dropped, and comes again under its name.
  const loosened = new Set(news.filter(({ consequence }) => consequence === 'loosens').map(({ name }) => name));
  // Where a column was renamed too, the target's index has another subject than it had at the last look.
  const dropped = new Set(news.filter(dropsPart).map(({ name }) => name));
  const isNews = (one: Difference) =>
    subjects.has(one.subject) ||
    newColumns.has(one.name) ||
    (dropsPart(one) && dropped.has(one.name)) ||
    makes(one, ...ALWAYS_NEWS) ||
    (old.isCreated && addsForeignKey(one));
  const debts = differences.flatMap((one): [string, Debt][] => {
    const { subject, consequence } = one;
    const standing = old.debts[subject];
    if (standing?.consequence === consequence && !subjects.has(subject)) return [[subject, standing]];
    const isOwed =
      (standing || isNews(one)) &&
      isFollowed(policy, Boolean(old.isCreated), one, Boolean(standing) || loosened.has(one.name));
    return isOwed ? [[subject, { consequence, parent: parentOf(one) }]] : [];
  });
  return {
    ...old,
    debts: Object.fromEntries(debts),
    refused: debts.length > 0 && news.length === 0 ? old.refused : undefined,
  };
}

/** Until the target has followed a rename, the column's constraints would pass for dropped ones. */
const awaitsWriter = (differences: Difference[]) => differences.some((one) => makes(one, 'create-table', 'add-column'));

const byTarget = (differences: Difference[]) => groupBy(differences, ({ target }) => target);

/** What the source has changed in the tables that `next` has caught up with. Its writers tell of columns themselves. */
export function newsBetween(old: Followed, next: Followed, { differences }: Look) {
  const standing = new Set(
    differences.filter(({ isTargetsOwn }) => !isTargetsOwn).map(({ target, subject }) => `${target} ${subject}`),
  );
  const news = differencesBetween(next.known, old.known).filter(({ target }) => old.known.tables[target ?? '']);
  const comers = new Set(
    news.filter((one) => makes(one, 'add-column', 'drop-column')).map(({ target, name }) => `${target} ${name}`),
  );
  return news
    .filter((one) => !comers.has(`${one.target} ${one.name}`) && !(one.kind === 'type' && makes(one, 'alter-column')))
    .map((difference) => {
      const { target, subject } = difference;
      const isOwed = next.tables[target as string]?.debts[subject] !== undefined;
      return { difference, isFollowed: isOwed || !standing.has(`${target} ${subject}`) };
    });
}

/** A parent that the source lacks may only have a new name, so the keys to it count as unchanged until that is known. */
function withKeysToMissing({ known }: Followed, { ends, wanted, differences }: Look) {
  const missing = new Set(
    ends.tables.flatMap(({ source, target }) => {
      const table = tableIn(known, target);
      return table && !tableIn(ends.source, source) ? qualified(table) : [];
    }),
  );
  const isToMissing = ({ parent }: ForeignKeyStructure) => missing.has(qualified(parent));
  const tables = Object.entries(wanted.tables).map(([target, table]) => {
    const kept = tableIn(known, target)?.foreignKeys.filter(isToMissing) ?? [];
    const others = table.foreignKeys.filter((key) => !kept.some(({ columns }) => `${columns}` === `${key.columns}`));
    return [target, kept.length > 0 ? { ...table, foreignKeys: [...others, ...kept] } : table] as const;
  });
  return {
    wanted: { ...wanted, tables: Object.fromEntries(tables) },
    differences: differences.filter(
      ({ alterations }) => !alterations.some((one) => one.kind === 'drop-foreign-key' && isToMissing(one.key)),
    ),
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
  const { wanted, differences } = old && policy !== 'notify' ? withKeysToMissing(old, look) : look;
  const byTable = byTarget(differences.filter((one) => !isOnlyLeftOut(look.ends, one)));
  const newsByTable = byTarget(old ? differencesBetween(wanted, old.known) : []);
  const parentOf = parentFinder(wanted);
  const inTask = new Set(targets);
  const tables = new Map(
    Object.entries(old?.tables ?? {}).filter(([target, { since }]) => inTask.has(target) || now < since + JOINING_MS),
  );
  const known = new Map(Object.entries(old?.known.tables ?? {}).filter(([target]) => tables.has(target)));
  for (const [target, table] of Object.entries(wanted.tables)) {
    const [own, before] = [byTable.get(target) ?? [], tables.get(target)];
    if (before && awaitsWriter(own)) continue;
    const news = newsByTable.get(target) ?? [];
    tables.set(
      target,
      before ? tableAfter(before, { policy, differences: own, news, parentOf }) : { since: now, debts: {} },
    );
    known.set(target, table);
  }
  return { known: { ...wanted, others: [], tables: Object.fromEntries(known) }, tables: Object.fromEntries(tables) };
}

/** Owes the target what it had of the wanted structure `before` a writer altered it, and lacks `after`. */
export function withDebts(old: Followed, before: Look, after: Look): Followed {
  const idOf = ({ target, subject }: Difference) => `${target} ${subject}`;
  const [standing, parentOf] = [new Set(before.differences.map(idOf)), parentFinder(after.wanted)];
  const lost = after.differences.filter(
    (one) => !standing.has(idOf(one)) && isMendable(one) && !isWriters(one) && !one.isTargetsOwn,
  );
  const tables = { ...old.tables };
  for (const one of lost) {
    const table = tables[one.target ?? ''];
    const debt = { consequence: one.consequence, parent: parentOf(one) };
    if (table) tables[one.target as string] = { ...table, debts: { ...table.debts, [one.subject]: debt } };
  }
  return { ...old, tables };
}

const loosenings = (table: FollowedTable | undefined) =>
  Object.entries(table?.debts ?? {}).flatMap(([subject, { consequence }]) =>
    consequence === 'loosens' ? subject : [],
  );

export function withLoosenedAt(old: Followed | undefined, next: Followed, now: number): Followed {
  const tables = Object.entries(next.tables).map(([target, table]) => {
    const isLoosened = loosenings(old?.tables[target]).some((subject) => !table.debts[subject]);
    return [target, isLoosened ? { ...table, loosenedAt: now } : table];
  });
  return { ...next, tables: Object.fromEntries(tables) };
}

export const mayBeLoosened = (table: FollowedTable | undefined, since: number) =>
  loosenings(table).length > 0 || (table?.loosenedAt ?? 0) >= since;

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
