// What a delete does when it is written without the other half of its key change, and what follows if that comes after all.

import { unique } from '../../general/collections.ts';
import type { Change, RowChange } from '../../model/changes/change.ts';
import { hasDatabaseSource, omitsCascades } from '../../model/definition/feed.ts';
import { reachOf, relationsOf } from '../../model/relations/relations.ts';
import { hasAction } from '../../model/schema/foreign-keys.ts';
import { isBag } from '../../model/shaping/planned-table.ts';
import type { Delta, TableDelta } from '../../model/state/deltas.ts';
import { about } from '../../model/state/deltas.ts';
import { drifted, LATE_HALF } from '../../model/state/gaps.ts';
import type { Lane } from '../../model/state/lane.ts';
import { tablesIn } from '../../model/state/lane.ts';
import type { Table } from '../../model/state/table.ts';
import { shapedSource } from '../../store/shaped-source.ts';
import { doubtBag } from '../cascades/doubt.ts';
import type { SourceEdge } from '../cascades/source-keys.ts';
import { SourceKeys } from '../cascades/source-keys.ts';
import type { DoubtNotes } from '../lane/doubt-notes.ts';
import type { OpenTables } from '../lane/open-tables.ts';
import type { LaneSession } from '../lane/session.ts';
import { committedRows, openTables } from '../lane/target.ts';
import { isRejection } from '../rows/mapping.ts';
import { rowOf, rowsByKey, valuesIn } from '../rows/row.ts';
import type { TableRows } from '../rows/table-rows.ts';

const MOST_REMEMBERED = 50;

/** A row that is only marked as deleted sets off none of the target's keys. */
export const mayAct = ({ task }: Lane, id: string) =>
  relationsOf(task, id).referred.length > 0 && (omitsCascades(task.definition) || !task.definition.softDeleteColumn);

/** The source's keys to the table, where Rowkeeper makes their actions. */
async function sourceEdgesTo(session: LaneSession, tables: OpenTables, table: Table): Promise<SourceEdge[]> {
  const { services, task } = session;
  if (!omitsCascades(task.definition)) return [];
  const keys = new SourceKeys(session, tables, await committedRows(session), await shapedSource(services, task));
  return keys.nodeOf(table).edges;
}

/** Whether a delete would set off an action that reaches a row, be it the target or Rowkeeper that makes it. */
export async function reachesChildren(session: LaneSession, table: Table, change: RowChange): Promise<boolean> {
  const [tables, finder] = [await openTables(session, [table]), await committedRows(session)];
  const mapper = tables.mapperOf(table);
  const key = mapper.keyOf(change);
  if (isBag(table.planned) || isRejection(key)) return false;
  const edges = await sourceEdgesTo(session, tables, table);
  // With a database source, the target's keys act only on tables outside the task.
  const links = (mapper.marksDeletes ? [] : tables.linksOf(mapper.table).to).filter(
    (link) => hasAction(link) && !(hasDatabaseSource(session.task.definition) && link.child.members.length > 0),
  );
  const referred = unique([...links, ...edges].flatMap(({ parentColumns }) => parentColumns));
  if (referred.length === 0) return false;
  // A dirty child is not at the target, and the cascade that is followed for the delete would take it all the same.
  const below = tablesIn(session, [table.planned.id, ...reachOf(session.task, table.planned.id)]);
  if (below.some(({ record }) => record.counters.dirty > 0)) return true;
  const [stored] = await rowsByKey(finder, mapper.table, [key], referred);
  const row = { ...rowOf(mapper, change, referred), ...stored };
  for (const { child, columns, parentColumns } of stored ? links : []) {
    const lookup = { by: columns, values: [valuesIn(row, parentColumns)], columns: [] };
    if ((await finder.find(child.rows(), lookup)).flat().length > 0) return true;
  }
  for (const edge of edges) {
    const values = valuesIn(row, edge.parentColumns);
    if (!values.includes(null) && (await edge.child.rows.having(edge, [values])).flat().length > 0) return true;
  }
  return false;
}

/** The places in the log of all deletes that went alone, and the inserts that come from one of those. */
function loneHalvesOf({ table, changes }: TableRows, harmless?: Change) {
  const [lone, late] = [new Set(table.record.loneDeletes), [] as RowChange[]];
  for (const change of changes) {
    if (change.op === 'malformed' || !change.logPlace || change === harmless) continue;
    if (change.op === 'delete') lone.add(change.logPlace);
    else if (change.op === 'insert' && lone.has(change.logPlace)) late.push(change);
  }
  return { lone, late };
}

/** Remembers the deletes that go alone, but for one that is known to be `harmless`. Without a source, a late half is drift. */
export function noteLoneHalves(lane: Lane, part: TableRows, harmless?: Change): Delta[] {
  const { table } = part;
  if (!mayAct(lane, table.planned.id)) return [];
  const { lone, late } = loneHalvesOf(part, harmless);
  return about(
    table,
    ...(lone.size > (table.record.loneDeletes?.length ?? 0)
      ? [{ type: 'lone-deletes', logPlaces: [...lone].slice(-MOST_REMEMBERED) } as TableDelta]
      : []),
    ...(late.length > 0 && !hasDatabaseSource(lane.task.definition) ? [drifted(LATE_HALF)] : []),
  );
}

/** The first half's cascade doubted the children under their old keys only, and the key change may have given them new ones. */
export async function doubtLateHalves(
  session: LaneSession,
  tables: OpenTables,
  notes: DoubtNotes,
  part: TableRows,
): Promise<void> {
  const late = mayAct(session, part.table.planned.id) ? loneHalvesOf(part).late : [];
  if (late.length === 0) return;
  const mapper = tables.mapperOf(part.table);
  for (const { key, child, columns, parentColumns } of await sourceEdgesTo(session, tables, part.table)) {
    const { table } = child;
    if (isBag(table.planned)) doubtBag(session.task, notes, { table, key: key.name }, true);
    else
      for (const half of late)
        notes.doubt(table.planned.id, columns, valuesIn(rowOf(mapper, half, parentColumns), parentColumns), true);
  }
}
