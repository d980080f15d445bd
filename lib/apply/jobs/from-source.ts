// For a retry with `fromSource`: the source's present rows in place of the stored changes.

import type { RowChange } from '../../model/changes/change.ts';
import type { Table } from '../../model/state/table.ts';
import type { Source } from '../../ports/source.ts';
import { shapedSource } from '../../store/shaped-source.ts';
import type { LaneSession } from '../lane/session.ts';
import { openTables } from '../lane/target.ts';
import { isRejection } from '../rows/mapping.ts';

/** Parallel to `stored`. A row that the source no longer has is deleted; one whose key cannot be decoded stays as it is. */
export async function presentChanges(session: LaneSession, table: Table, stored: RowChange[]): Promise<RowChange[]> {
  if (stored.length === 0) return [];
  const mapper = (await openTables(session, [table])).mapperOf(table);
  const shape = { columns: mapper.keyColumns };
  const keyed = stored.flatMap((change) => {
    const key = mapper.keyOf(change);
    return isRejection(key) ? [] : [{ change, key: key.slice(-shape.columns.length) }];
  });
  const source = (await shapedSource(session.services, session.task)) as Source;
  const rows = await source.readRows(
    table.planned,
    shape.columns,
    keyed.map(({ key }) => key),
  );
  const present = new Map(
    keyed.map(({ change, key }, at): [RowChange, RowChange] => {
      const row = rows[at];
      if (row) return [change, { op: change.op === 'update' ? 'update' : 'insert', ...row }];
      return [change, change.op === 'delete' ? change : { op: 'delete', shape, values: key }];
    }),
  );
  return stored.map((change) => present.get(change) ?? change);
}
