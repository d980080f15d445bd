// What the builder knows of a target, after that has been renamed or has lost its table.

import type { Followed } from './following.ts';
import type { ObjectName, TableStructure } from './structure.ts';
import { qualified } from './structure.ts';
import { tableIn } from './wanted-names.ts';

const mapped = <Value>(record: Record<string, Value>, change: (key: string, value: Value) => [string, Value][]) =>
  Object.fromEntries(Object.entries(record).flatMap(([key, value]) => change(key, value)));

/** `place` is where the target `to` is. A repeat changes nothing. */
export function withTargetRenamed(old: Followed, from: string, to: string, place: ObjectName, now: number): Followed {
  const table = tableIn(old.known, from);
  if (!table) return old;
  const moved = (name: ObjectName) => (qualified(name) === qualified(table) ? place : name);
  const withKeys = (one: TableStructure) => ({
    ...one,
    foreignKeys: one.foreignKeys.map((key) => ({ ...key, parent: moved(key.parent) })),
  });
  const known = mapped(old.known.tables, (target, one) =>
    target === to ? [] : [target === from ? [to, { ...withKeys(one), ...place }] : [target, withKeys(one)]],
  );
  const tables = mapped(old.tables, (target, one) => {
    const debts = mapped(one.debts, (subject, debt) => [
      [subject, debt.parent === from ? { ...debt, parent: to } : debt],
    ]);
    // As a new one, it outlasts a look that comes before the plan has its name.
    return target === to ? [] : [target === from ? [to, { ...one, debts, since: now }] : [target, { ...one, debts }]];
  });
  return { known: { ...old.known, tables: known }, tables };
}

/** If the table comes back, its foreign keys are news. */
export function withoutForeignKeys(old: Followed, dropped: string): Followed {
  const table = tableIn(old.known, dropped);
  if (!table) return old;
  const known = mapped(old.known.tables, (target, one) => {
    const others = one.foreignKeys.filter(({ parent }) => qualified(parent) !== qualified(table));
    return [[target, { ...one, foreignKeys: target === dropped ? [] : others }]];
  });
  const tables = mapped(old.tables, (target, one) => {
    const debts = mapped(one.debts, (subject, debt) =>
      debt.parent && [target, debt.parent].includes(dropped) ? [] : [[subject, debt]],
    );
    return [[target, { ...one, debts }]];
  });
  return { known: { ...old.known, tables: known }, tables };
}

export const withoutTarget = (old: Followed, dropped: string): Followed => ({
  ...old,
  tables: mapped(old.tables, (target, one) => (target === dropped ? [] : [[target, one]])),
});
