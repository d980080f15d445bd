// Gives a target's columns the names that they have at the source now.

import { unique } from '../../general/collections.ts';
import { columnsOf } from '../expressions/columns.ts';
import type { ColumnPair } from '../schema/column-pairs.ts';
import { matchColumn } from '../values/column.ts';
import type { Alteration } from './alterations.ts';
import { nameOf } from './column-changes.ts';
import type { ColumnStructure, Dialect, TableStructure } from './structure.ts';
import { isColumnName } from './wanted-names.ts';

export interface Naming {
  alterations: Alteration[];
  /** By their new names: the columns that older changes may mean another by, or whose values are in another. */
  confused: string[];
  /** The names of the target's columns that the source has no more, and that stay. */
  kept: string[];
}

/** In any case, unless that spelling is another of `names`. */
export function columnNamed(table: TableStructure, name: string, names: string[]): ColumnStructure | undefined {
  const column = matchColumn(table.columns, name);
  return column && (column.name === name || !names.includes(column.name)) ? column : undefined;
}

/** The table's columns that are computed from one of these. */
export const computedFrom = ({ columns }: TableStructure, names: string[], { engine }: Dialect) =>
  columns.filter(
    ({ generated }) => generated && [...columnsOf(generated.sql, engine)].some((one) => names.includes(one)),
  );

const ASIDE = 'rowkeeper_renamed_';

/** Each after the one that frees its name. In a ring, one steps aside first. */
function inOrder(renames: { from: string; to: string }[]) {
  const [ordered, left] = [renames.slice(0, 0), [...renames]];
  while (left[0]) {
    const at = left.findIndex((one) => !left.some((other) => other !== one && other.from === one.to));
    if (at >= 0) ordered.push(...left.splice(at, 1));
    else {
      const aside = ASIDE + ordered.length;
      ordered.push({ from: left[0].from, to: aside });
      left[0] = { from: aside, to: left[0].to };
    }
  }
  return ordered;
}

export function naming(pairs: ColumnPair[], actual: TableStructure, dialect: Dialect): Naming {
  const oldNames = pairs.flatMap(({ old }) => old?.name ?? []);
  const newNames = pairs.flatMap(({ now }) => now?.name ?? []);
  const owners = new Map(pairs.map((pair) => [pair.old && columnNamed(actual, pair.old.name, oldNames), pair]));
  const gone = new Set([...owners].flatMap(([column, { now }]) => (column && !now ? column : [])));
  // MySQL commits each rename, so a crash can leave a ring half turned. Its columns are refreshed, as all confused ones are.
  const dropped = actual.columns.filter(
    ({ name }) => name.startsWith(ASIDE) && ![...oldNames, ...newNames, ...actual.primaryKey].includes(name),
  );
  const renames: { from: string; to: string }[] = [];
  const confused: string[] = [];
  for (const { old, now } of pairs) {
    if (!now || old?.name === now.name) continue;
    const own = old && columnNamed(actual, old.name, oldNames);
    const namesake = columnNamed(actual, now.name, newNames);
    const holder = namesake === own ? undefined : namesake;
    const isFormer = holder !== undefined && gone.delete(holder);
    const isVacated = holder !== undefined && !isFormer && owners.has(holder);
    const givesWay = isFormer && !actual.primaryKey.includes(holder.name);
    if (isFormer || isVacated || (holder && own) || (old && newNames.includes(old.name))) confused.push(now.name);
    if (givesWay) dropped.push(holder);
    if (!own || own.name === now.name) continue;
    if ((!holder || givesWay || isVacated) && isColumnName(now.name, dialect))
      renames.push({ from: own.name, to: now.name });
    // The key's column stays where it is, and takes this one's values with the refresh.
    else if (isFormer) dropped.push(own);
    else gone.add(own);
  }
  const table = nameOf(actual);
  // The source's computed columns would be in the way, and come again. Only MySQL itself renames none of their inputs.
  const isRigid = dialect.engine === 'mysql' && dialect.variant !== 'mariadb';
  const inputs = [...dropped.map(({ name }) => name), ...(isRigid ? renames.map(({ from }) => from) : [])];
  const inTheWay = computedFrom(actual, inputs, dialect).filter((column) => owners.has(column));
  const drops = unique([...inTheWay, ...dropped]);
  return {
    alterations: [
      ...drops.map((column): Alteration => ({ kind: 'drop-column', table, column })),
      ...inOrder(renames.filter(({ from }) => !drops.some(({ name }) => name === from))).map(
        (rename): Alteration => ({ kind: 'rename-column', table, ...rename }),
      ),
    ],
    confused,
    kept: [...gone].map(({ name }) => name),
  };
}
