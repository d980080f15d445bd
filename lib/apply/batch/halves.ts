// Some formats send a key change as a delete and an insert. Written as such, the delete would cascade over children that
// the source has kept, so the two are made one update again.

import type { Change, RowChange } from '../../model/changes/change.ts';
import { areHalves, isCounted } from '../../model/changes/change.ts';
import { hasDatabaseSource } from '../../model/definition/feed.ts';
import { relationsOf } from '../../model/relations/relations.ts';
import { hasAction } from '../../model/schema/foreign-keys.ts';
import { isBag } from '../../model/shaping/planned-table.ts';
import type { Delta, TableDelta } from '../../model/state/deltas.ts';
import { about, effected } from '../../model/state/deltas.ts';
import { drifted, LATE_HALF } from '../../model/state/gaps.ts';
import type { Lane } from '../../model/state/lane.ts';
import type { Table } from '../../model/state/table.ts';
import { referredColumns } from '../cascades/target-keys.ts';
import type { LaneSession } from '../lane/session.ts';
import { committedRows, openTables } from '../lane/target.ts';
import { isRejection } from '../rows/mapping.ts';
import type { Row } from '../rows/row.ts';
import { rowsByKey, valuesIn } from '../rows/row.ts';
import type { TableRows } from '../rows/table-rows.ts';
import type { Choice } from './choice.ts';

const WAIT_SECONDS = 30;
const MOST_REMEMBERED = 50;

/** Joins the halves that follow each other. */
export function withJoinedHalves(part: TableRows): TableRows {
  const { table, changes, places } = part;
  const isSecond = (at: number) => areHalves(changes[at - 1], changes[at]);
  if (isBag(table.planned) || !changes.some((_, at) => isSecond(at))) return part;
  const joined = changes.map((change, at) => {
    const { shape, values } = (changes[at - 1] as RowChange) ?? change;
    return isSecond(at) ? ({ ...change, op: 'update', before: { shape, values } } as RowChange) : change;
  });
  // The update stands in the first half's place, so that a cut before it leaves both for the next transaction.
  return {
    ...part,
    changes: joined.filter((_, at) => !isSecond(at + 1)),
    places: places?.filter((_, at) => !isSecond(at)),
  };
}

/** With a database source no delete acts by itself, and a cascade that was followed wrongly is read again. */
const mayAct = ({ task }: Lane, id: string) =>
  !hasDatabaseSource(task.definition) && !task.definition.softDeleteColumn && relationsOf(task, id).referred.length > 0;

/** Where the choice's last change is, if that may be a first half that matters. */
export function openHalfAt(lane: Lane, { changes, tables }: Choice): number | undefined {
  const at = changes.findLastIndex(isCounted);
  const last = changes[at];
  return last?.op === 'delete' && last.logPlace && mayAct(lane, tables[at] as string) ? at : undefined;
}

export async function hasChildrenAtTarget(session: LaneSession, table: Table, change: RowChange): Promise<boolean> {
  const [tables, finder] = [await openTables(session, [table]), await committedRows(session)];
  const mapper = tables.mapperOf(table);
  const key = mapper.keyOf(change);
  if (isBag(table.planned) || isRejection(key)) return false;
  const [row] = await rowsByKey(finder, mapper.table, [key], referredColumns(tables, mapper.table));
  for (const { child, columns, parentColumns } of row ? tables.linksOf(mapper.table).to.filter(hasAction) : []) {
    const lookup = { by: columns, values: [valuesIn(row as Row, parentColumns)], columns: [] };
    if ((await finder.find(child.rows(), lookup)).flat().length > 0) return true;
  }
  return false;
}

/** Nothing once its time is up. */
export function waitForHalf({ id: lane, now }: LaneSession, table: Table, acceptedAt: number): Delta[] {
  const delaySeconds = Math.min(WAIT_SECONDS, Math.ceil(WAIT_SECONDS - (now - acceptedAt) / 1000));
  const deltas: TableDelta[] = [{ type: 'awaits-half', isWaiting: false }];
  if (delaySeconds <= 0) return [];
  return [
    ...about(table, { type: 'awaits-half', isWaiting: true }),
    ...effected({ type: 'tell-lane', lane, command: { type: 'note', table: table.planned.id, deltas }, delaySeconds }),
  ];
}

/** A new message may have the other half, or show that none is coming. */
export const endOfWaits = ({ tables }: Lane) =>
  tables.flatMap((table) => (table.record.awaitsHalf ? about(table, { type: 'awaits-half', isWaiting: false }) : []));

/** Remembers the deletes that go alone, but for one that is known to be `harmless`, and marks drift at a late half. */
export function noteLoneHalves(lane: Lane, { table, changes }: TableRows, harmless?: Change): Delta[] {
  if (!mayAct(lane, table.planned.id)) return [];
  const lone = new Set(table.record.loneDeletes);
  const known = lone.size;
  let isLate = false;
  for (const change of changes) {
    if (change.op === 'malformed' || !change.logPlace || change === harmless) continue;
    if (change.op === 'delete') lone.add(change.logPlace);
    else isLate ||= change.op === 'insert' && lone.has(change.logPlace);
  }
  return about(
    table,
    ...(lone.size > known
      ? [{ type: 'lone-deletes', logPlaces: [...lone].slice(-MOST_REMEMBERED) } as TableDelta]
      : []),
    ...(isLate ? [drifted(LATE_HALF)] : []),
  );
}
