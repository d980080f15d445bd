// How a table begins at a start, given what its target holds.
import type { Definition } from '../../model/definition/definition.ts';
import { isDatabase } from '../../model/definition/definition.ts';
import type { PlannedTable } from '../../model/shaping/planned-table.ts';
import { awaitsEmptying } from '../../model/state/sync.ts';
import type { Table } from '../../model/state/table.ts';

export interface Beginning {
  /** `empties`: a first full sync removes rows. `unaligned`: the target is new to the table, and nothing will fill it. */
  kind: 'empties' | 'unaligned' | 'as-planned';
  table: PlannedTable;
}

/** `hasRows` is missing where the target table is. */
export async function beginningOf(
  definition: Definition,
  { planned, record }: Table,
  hasRows: (() => Promise<boolean>) | undefined,
): Promise<Beginning> {
  const table = { ...planned, targetMoved: undefined };
  if (awaitsEmptying({ planned, record }))
    return { table, kind: !planned.resync && (await hasRows?.()) ? 'empties' : 'as-planned' };
  const hasBegun = record.sync !== null || record.syncedFor > 0 || record.counters.read > 0;
  if (hasRows ? !planned.targetMoved : !hasBegun) return { table, kind: 'as-planned' };
  // Going on in a new, empty table would show it as healthy with only the rows that change from now on.
  const mayCopy = isDatabase(definition.source) && (definition.initialSync === 'full' || planned.cameLater);
  if (!mayCopy || (await hasRows?.())) return { table, kind: 'unaligned' };
  return {
    table: { ...table, sync: Math.max(planned.sync, record.syncedFor) + 1, resync: undefined },
    kind: 'as-planned',
  };
}
