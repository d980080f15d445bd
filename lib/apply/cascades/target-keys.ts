// The target's own foreign keys, for the walker.

import { unique } from '../../general/collections.ts';
import { hasAction } from '../../model/schema/foreign-keys.ts';
import { writableColumns } from '../../model/schema/target-table.ts';
import type { Value } from '../../model/values/image.ts';
import type { TargetTable } from '../../ports/target.ts';
import type { Link, OpenTables, Side } from '../lane/open-tables.ts';
import type { Row, RowFinder } from '../rows/row.ts';
import { rowFrom, valuesIn } from '../rows/row.ts';
import { KnownRows } from './known-rows.ts';
import type { KeyEdge, WalkedTable } from './walk.ts';

export interface TargetEdge extends KeyEdge<TargetNode> {
  link: Link;
}

export interface TargetNode extends WalkedTable<TargetEdge> {
  side: Side;
  columns: string[];
}

/** Its key and the columns that others refer to. */
export const referredColumns = (tables: OpenTables, table: TargetTable) =>
  unique([...table.keyColumns, ...tables.linksOf(table).to.flatMap(({ parentColumns }) => parentColumns)]);

/** The keys to the table that are `isWalked`, and through them those to their children. Rows are read once. */
export function targetEdges(
  tables: OpenTables,
  finder: RowFinder,
  top: TargetTable,
  isWalked: (link: Link) => boolean,
): TargetEdge[] {
  const nodes = new Map<string, TargetNode>();
  function nodeOf(side: Side): TargetNode {
    const known = nodes.get(side.name);
    if (known) return known;
    const table = side.rows();
    const { isBag } = side;
    const stored = writableColumns(table.description);
    const referring = tables.linksOf(table).from.flatMap((link) => link.columns);
    const columns = isBag() ? stored : unique([...referredColumns(tables, table), ...referring]);
    const identify = async (rows: Row[]) =>
      isBag()
        ? rows.map((row) => JSON.stringify(valuesIn(row, columns)))
        : table.identify(rows.map((row) => valuesIn(row, table.keyColumns)));
    const node: TargetNode = { side, columns, rows: new KnownRows({ isBag: isBag(), identify }), edges: [] };
    nodes.set(side.name, node);
    node.edges.push(...edgesTo(table));
    return node;
  }
  function edgesTo(table: TargetTable): TargetEdge[] {
    return tables
      .linksOf(table)
      .to.filter((link) => hasAction(link) && isWalked(link))
      .map((link) => {
        const child = nodeOf(link.child);
        const { columns } = child;
        async function read(values: Value[][]): Promise<Row[]> {
          const found = await finder.find(link.child.rows(), { by: link.columns, values, columns, under: link.key });
          return found.flat().map((cells) => rowFrom(columns, cells));
        }
        return { ...link, link, child, read, name: (values) => table.identify(values, link.parentColumns) };
      });
  }
  return edgesTo(top);
}
