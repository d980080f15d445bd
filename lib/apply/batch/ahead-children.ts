// The source truncates `orders` and `items`, and fills both again. If `items` is copied after that, its own truncate is
// gone with its backlog, and its newer rows would block the truncate of `orders` for ever. So it is emptied along with
// its parent, and copied again.

import { unique } from '../../general/collections.ts';
import { descendantsOf } from '../../model/relations/relations.ts';
import { isBag } from '../../model/shaping/planned-table.ts';
import type { Delta } from '../../model/state/deltas.ts';
import { about, logged } from '../../model/state/deltas.ts';
import { isAhead } from '../../model/state/doubts.ts';
import type { Lane } from '../../model/state/lane.ts';
import { idsOf, tablesIn } from '../../model/state/lane.ts';
import { isCopiedAnew } from '../../model/state/sync.ts';
import type { TableRows } from '../rows/table-rows.ts';

export function withAheadChildren(lane: Lane, parts: TableRows[]): { parts: TableRows[]; refreshes: Delta[] } {
  const below = (ids: string[]) => ids.flatMap((id) => descendantsOf(lane.task, id));
  const truncated = idsOf(parts.filter((part) => part.truncated).map(({ table }) => table));
  const left = (ids: string[]) => tablesIn(lane, unique(ids)).filter(({ planned }) => !truncated.includes(planned.id));
  const ahead = idsOf(left(below(truncated)).filter(isAhead));
  const emptied = left([...ahead, ...below(ahead)]).filter(
    (table) => !isBag(table.planned) || isCopiedAnew(lane.task, table),
  );
  const isEmptied = ({ table }: TableRows) => idsOf(emptied).includes(table.planned.id);
  const why = logged('INFO', 'Refreshing the rows. They were copied after a truncate that has only now been written');
  return {
    // The new copy has what their changes in this batch would write.
    parts: [
      ...parts.filter((part) => !isEmptied(part)),
      ...emptied.map((table) => {
        const own = parts.find((part) => part.table.planned.id === table.planned.id);
        return { table, changes: [], truncated: 1 + (own?.changes.length ?? 0) };
      }),
    ],
    refreshes: emptied.flatMap((table) => about(table, { type: 'refresh' }, why)),
  };
}
