// Keeps a slot to the tables that it should carry.
import { SourceFailure } from '../../model/failures.ts';
import { lastingPartitions, type Partition } from '../../model/schema/catalogue.ts';
import { asWritten, type PlannedTable } from '../../model/shaping/planned-table.ts';
import { awaitsEmptying } from '../../model/state/sync.ts';
import type { Table } from '../../model/state/table.ts';
import type { Source, SourceSlot } from '../../ports/source.ts';
import type { SeenTables } from '../../store/catalogue.ts';

/** A request has 29 seconds. */
const WAIT_MS = { joining: 10_000, returning: 2000 };

const identitiesIn = (tables: SeenTables) =>
  Object.values(tables).flatMap(({ identity, partitions = [] }) => [
    identity,
    ...partitions.flatMap((one) => (one.isFollowedApart ? one.identity : [])),
  ]);

/** It carries no table that it would harm, and none that has left the task or lost its name to another. */
export async function unfollowUnwanted(slot: SourceSlot, seen: SeenTables, next: SeenTables): Promise<void> {
  const harmed = Object.values(next).flatMap(({ identity, obstacle }) => (obstacle ? identity : []));
  const kept = new Set(identitiesIn(next));
  const gone = identitiesIn(seen).filter((identity) => !kept.has(identity));
  const unwanted = [...harmed, ...gone].filter((identity) => identity !== undefined);
  if (unwanted.length > 0) await slot.unfollow(unwanted);
}

const awaitsMembership = ({ isFollowedApart, membership }: Partition) => isFollowedApart && !membership;

/**
 * For the tables and partitions that have just been followed, or moved to another publication. The next look can then
 * tell if one was taken out and put back, and does not take the move for someone else's doing.
 */
export async function noteMemberships(source: Source, tables: PlannedTable[], next: SeenTables): Promise<void> {
  const followed = tables.filter(({ id }) => {
    const seen = next[id];
    return seen && !seen.obstacle && (!seen.membership || seen.partitions?.some(awaitsMembership));
  });
  const catalogue = followed.length > 0 ? await source.catalogue?.(followed.map(asWritten)) : undefined;
  for (const { id, source: name } of followed) {
    const [seen, entry] = [next[id], catalogue?.tables.get(name)];
    if (!seen || !entry?.membership || entry.identity !== seen.identity) continue;
    if (seen.membership?.publication !== entry.membership.publication) seen.membership = entry.membership;
    for (const [old, { membership }] of lastingPartitions(seen, entry))
      if (membership && awaitsMembership(old)) Object.assign(old, { membership, isUnfollowed: false });
  }
}

/** A copy waits for such transactions by itself. */
const withoutCopy = (tables: Table[]) => tables.filter((table) => !awaitsEmptying(table)).map(({ planned }) => planned);

/** For tables that join with no full sync, which would get only the later part of an open transaction. */
export async function demandWholeTransactions(slot: SourceSlot, joining: Table[]): Promise<void> {
  const unread = joining.filter(({ record }) => record.counters.read === 0);
  const [held] = await slot.outwaitWriters(withoutCopy(unread), WAIT_MS.joining);
  if (held === undefined) return;
  throw new SourceFailure(
    'network',
    `A long transaction at the source has written to ${held}, and would be missed in part. Find it in pg_stat_activity, and try again when it has ended.`,
  );
}

/** A repair cannot see what an open transaction wrote before its table was followed, so the gap stands until that has ended. */
export async function keepOpenGaps(slot: SourceSlot, returning: Table[], next: SeenTables): Promise<void> {
  const held = await slot.outwaitWriters(withoutCopy(returning), WAIT_MS.returning);
  for (const { planned } of returning) {
    const seen = next[planned.id];
    if (seen && held.includes(planned.source)) seen.isUnfollowed = true;
  }
}
