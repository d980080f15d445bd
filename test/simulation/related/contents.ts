// Rows as texts, to compare two databases and to show how they differ.
import { valuesOf } from '../fakes/rows.ts';

export const spell = (database, table, row) =>
  `${table}: ${valuesOf(row, database.layoutOf(table).columns)
    .map((value) => value ?? '-')
    .join(' ')}`;

export const contentsOf = (database, names, isKept = () => true) =>
  names
    .flatMap((name) =>
      [...database.rowsOf(name).values()].filter((row) => isKept(name, row)).map((row) => spell(database, name, row)),
    )
    .sort();

/** Equal texts count as often as they come. */
export function surplusOf(texts, others) {
  const left = [...others];
  return texts.filter((text) => !left.includes(text) || !left.splice(left.indexOf(text), 1));
}
