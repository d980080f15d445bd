// A table that shares its lane for speed must not keep the lane's writer at a lock. It steps aside, holds its changes
// and tries again, until it has waited as long as any other table would.

import type { Delta, TableDelta } from './deltas.ts';
import { about, effected } from './deltas.ts';
import type { Lane } from './lane.ts';
import { familiesIn } from './lane.ts';
import type { Table } from './table.ts';

/** How long a statement waits for a lock at the target. */
export const WRITER_LOCK_SECONDS = { alone: 20, shared: 1 };
const REST_SECONDS = 3;
/** A wait that was not met again this soon after its rest has ended. */
const FORGOTTEN_MS = 10_000;

export interface Aside {
  since: number;
  restsUntil: number;
  isResting: boolean;
}

/** Nothing once the table has waited long enough to fail. */
export function stepAside({ id: lane }: Lane, table: Table, now: number): Delta[] {
  const old = table.record.aside;
  const since = old && now - old.restsUntil < FORGOTTEN_MS ? old.since : now;
  if (now - since >= WRITER_LOCK_SECONDS.alone * 1000) return [];
  const wait = { since, restsUntil: now + REST_SECONDS * 1000 };
  const deltas: TableDelta[] = [{ type: 'aside', aside: { ...wait, isResting: false } }];
  return [
    ...about(table, { type: 'aside', aside: { ...wait, isResting: true } }),
    ...effected({
      type: 'tell-lane',
      lane,
      command: { type: 'note', table: table.planned.id, deltas },
      delaySeconds: REST_SECONDS,
    }),
  ];
}

const relativesOfThose = (lane: Lane, isOne: (table: Table) => unknown) =>
  new Set(familiesIn(lane, lane.tables.filter(isOne)).flat());

/** A whole family rests with its table, or the target would show half of a source transaction. */
export const restingIn = (lane: Lane) => relativesOfThose(lane, ({ record }) => record.aside?.isResting);

/** A family that has stepped aside tries alone and after the others, so that a second failure is known to be its own. */
export function nextInTurn(lane: Lane, tables: Table[]): Table[] {
  const suspects = relativesOfThose(lane, ({ record }) => record.aside);
  const others = tables.filter((table) => !suspects.has(table));
  const [first = []] = familiesIn(lane, tables.slice(0, 1));
  return others.length > 0 ? others : tables.filter((table) => first.includes(table));
}
