// Some formats send a key change as a delete and an insert. Written as such, the delete would cascade over children that
// the source has kept, so the two are made one update again.

import type { RowChange } from '../../model/changes/change.ts';
import { areHalves, isCounted } from '../../model/changes/change.ts';
import { isBag } from '../../model/shaping/planned-table.ts';
import type { Delta, TableDelta } from '../../model/state/deltas.ts';
import { about, effected } from '../../model/state/deltas.ts';
import type { Lane } from '../../model/state/lane.ts';
import type { Table } from '../../model/state/table.ts';
import type { LaneSession } from '../lane/session.ts';
import type { TableRows } from '../rows/table-rows.ts';
import type { Choice } from './choice.ts';
import { mayAct } from './lone-halves.ts';

const WAIT_SECONDS = 30;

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

/** Where the choice's last change is, if that may be a first half that matters. */
export function openHalfAt(lane: Lane, { changes, tables }: Choice): number | undefined {
  const at = changes.findLastIndex(isCounted);
  const last = changes[at];
  return last?.op === 'delete' && last.logPlace && mayAct(lane, tables[at] as string) ? at : undefined;
}

/** Nothing once its timer has come. Even an old delete needs one, since its other half may be in the queue ahead of that. */
export function waitForHalf({ id: lane, now }: LaneSession, table: Table, acceptedAt: number): Delta[] {
  if (acceptedAt <= (table.record.halvesWaitedTo ?? 0)) return [];
  const delaySeconds = Math.max(0, Math.min(WAIT_SECONDS, Math.ceil(WAIT_SECONDS - (now - acceptedAt) / 1000)));
  const deltas: TableDelta[] = [{ type: 'awaits-half', isWaiting: false, waitedTo: acceptedAt }];
  return [
    ...about(table, { type: 'awaits-half', isWaiting: true }),
    ...effected({ type: 'tell-lane', lane, command: { type: 'note', table: table.planned.id, deltas }, delaySeconds }),
  ];
}

/** A new message may have the other half, or show that none is coming. */
export const endOfWaits = ({ tables }: Lane) =>
  tables.flatMap((table) => (table.record.awaitsHalf ? about(table, { type: 'awaits-half', isWaiting: false }) : []));
