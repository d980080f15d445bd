// Statements that a person is offered, and may run one at a time.

import { groupBy, unique } from '../../general/collections.ts';
import type { Alteration } from './alterations.ts';
import { alteredColumn } from './alterations.ts';

type AlterColumn = Extract<Alteration, { kind: 'alter-column' }>;

export const altersColumn = (one: Alteration): one is AlterColumn => one.kind === 'alter-column';

export const columnKey = ({ table, actual }: AlterColumn) => JSON.stringify([table.schema, table.name, actual.name]);

export const joined = (one: AlterColumn, other: AlterColumn): AlterColumn => ({
  ...one,
  wanted: alteredColumn({ ...other, actual: alteredColumn(one) }),
  aspects: unique([...one.aspects, ...other.aspects]),
});

/**
 * Keeps the offers for one column from undoing each other. Where a statement restates its whole column, each gives the
 * column all that is offered for it. Elsewhere each starts from the column as those before it leave it.
 */
export function reconciled(offers: Alteration[][], restatesColumns: boolean | undefined): Alteration[][] {
  const byColumn = groupBy(offers.flat().filter(altersColumn), columnKey);
  return offers.map((alterations) =>
    alterations.map((one) => {
      if (!altersColumn(one)) return one;
      const all = byColumn.get(columnKey(one)) as AlterColumn[];
      if (restatesColumns) return all.reduce(joined);
      const before = all.slice(0, all.indexOf(one));
      return before.length > 0 ? { ...one, actual: alteredColumn(before.reduce(joined)) } : one;
    }),
  );
}

/** Answers a filter that passes each alteration once: two tables may need one type, which cannot be created twice. */
export function firstTimeOnly(): (alteration: Alteration) => boolean {
  const seen = new Set<string>();
  return (alteration) => seen.size < seen.add(JSON.stringify(alteration)).size;
}
