// Finds the rows that a delete or a key change reaches through foreign keys.

import { unique } from '../../general/collections.ts';
import type { KeyAction } from '../../model/schema/foreign-keys.ts';
import type { Value } from '../../model/values/image.ts';
import type { TargetTable } from '../../ports/target.ts';
import type { Link } from '../lane/open-tables.ts';
import type { Scene } from './scene.ts';

export type Row = Record<string, Value>;

/** A row that is deleted, or that gets the values of `after`. */
export interface Touched {
  row: Row;
  after?: Row;
}

export interface Reach {
  link: Link;
  action: KeyAction;
  /** It comes straight from the row that was changed. */
  isDirect: boolean;
  /** The parents' values that its rows refer to. */
  values: Value[][];
  rows: Touched[];
}

export const valuesIn = (row: Row, columns: string[]) => columns.map((name) => row[name] ?? null);
export const rowFrom = (columns: string[], values: Value[]): Row =>
  Object.fromEntries(columns.map((name, at) => [name, values[at] ?? null]));
export const acts = ({ action }: Pick<Reach, 'action'>) => action !== 'refuse';

/** The columns of a table that a search from its rows needs. */
export const linkedColumns = ({ tables }: Scene, table: TargetTable) =>
  unique([...table.keyColumns, ...tables.linksOf(table).to.flatMap(({ parentColumns }) => parentColumns)]);

/** Those whose referred values go away. Two spellings of one value are no change. */
async function leaving(table: TargetTable, { parentColumns }: Link, touched: Touched[]): Promise<Touched[]> {
  const referable = touched.filter(({ row }) => !valuesIn(row, parentColumns).includes(null));
  const changed = referable.filter(({ after }) => after && !valuesIn(after, parentColumns).includes(null));
  const spell = (pick: (one: Touched) => Row) =>
    table.identify(
      changed.map((one) => valuesIn(pick(one), parentColumns)),
      parentColumns,
    );
  const [old, next] =
    changed.length > 0 ? [await spell(({ row }) => row), await spell(({ after }) => after as Row)] : [[], []];
  const same = new Set(changed.filter((_, at) => old[at] === next[at]));
  return referable.filter((one) => !same.has(one));
}

function afterAction(link: Link, action: KeyAction, child: Row, parent: Touched): Row | undefined {
  if (action === 'cascade' && !parent.after) return undefined;
  const values = action === 'cascade' ? valuesIn(parent.after as Row, link.parentColumns) : [];
  return { ...child, ...rowFrom(link.columns, values) };
}

/** Nearest first. */
export async function reachOfChange(scene: Scene, table: TargetTable, touched: Touched[]): Promise<Reach[]> {
  const reaches: Reach[] = [];
  const nameOf = (rows: TargetTable, row: Row) =>
    JSON.stringify([rows.description.name, valuesIn(row, rows.keyColumns)]);
  const deleted = new Set(touched.filter(({ after }) => !after).map(({ row }) => nameOf(table, row)));
  const levels = [{ table, touched, isDirect: true }];
  for (const level of levels) {
    for (const link of scene.tables.linksOf(level.table).to) {
      const parents = await leaving(level.table, link, level.touched);
      if (parents.length === 0) continue;
      const children = link.child.rows();
      const action = parents[0]?.after ? link.onUpdate : link.onDelete;
      const columns = unique([...linkedColumns(scene, children), ...link.columns]);
      const values = parents.map(({ row }) => valuesIn(row, link.parentColumns));
      const found = await scene.transaction.find(children, { by: link.columns, values, columns });
      // A row that is being deleted is reached by nothing more, which also ends a cycle.
      const rows = parents.flatMap((parent, at) =>
        (found[at] ?? [])
          .map((cells) => rowFrom(columns, cells))
          .filter((row) => !deleted.has(nameOf(children, row)))
          .map((row) => ({ row, after: afterAction(link, action, row, parent) })),
      );
      if (rows.length === 0) continue;
      for (const { row, after } of rows) if (!after) deleted.add(nameOf(children, row));
      reaches.push({ link, action, isDirect: level.isDirect, values, rows });
      if (action !== 'refuse') levels.push({ table: children, touched: rows, isDirect: false });
    }
  }
  return reaches;
}
