// Tells a verify's watches which of their keys a transaction has written.

import { getOrMake } from '../../general/collections.ts';
import { isBag } from '../../model/shaping/planned-table.ts';
import type { Delta } from '../../model/state/deltas.ts';
import { about } from '../../model/state/deltas.ts';
import { DOUBTS_WATCH } from '../../model/state/doubts.ts';
import type { KeyWrite, WatchedKeys } from '../../model/state/key-watch.ts';
import { bagRowId } from '../../model/state/key-watch.ts';
import { matchColumn } from '../../model/values/column.ts';
import { comparable } from '../../model/values/comparable.ts';
import type { Image } from '../../model/values/image.ts';
import { unstowCached } from '../../store/documents.ts';
import type { LaneSession } from '../lane/session.ts';
import type { Entry } from '../rows/entries.ts';
import type { Mapper } from '../rows/mapping.ts';
import { isRejection } from '../rows/mapping.ts';
import type { TableRows } from '../rows/table-rows.ts';

const indexes = new WeakMap<WatchedKeys, Map<string, number>>();

function placesIn(keys: WatchedKeys): Map<string, number> {
  return getOrMake(indexes, keys, () => new Map(keys.ids.map((id, place) => [id, place])));
}

function keyWrites(entries: Entry[], places: Map<string, number>): KeyWrite[] {
  return entries.flatMap(({ key, given, movedFrom, movesTo, mapper }) => {
    const place = places.get(key);
    if (place === undefined) return [];
    if (given.op !== 'update' || movedFrom || movesTo) return [{ place, spared: [] }];
    // As it came: laid over a dirty insert it looks whole, but what it took from that may be the very value in question.
    const { columns } = mapper.layoutOf(given.shape);
    return [{ place, spared: mapper.carried.filter((name) => !columns.includes(name)) }];
  });
}

function bagIdOf(mapper: Mapper, columns: string[], image: Image): string | undefined {
  const write = mapper.writeOf({ ...image, op: 'insert' }, '');
  if (isRejection(write)) return undefined;
  const cells = columns.map((name) => {
    const value = write.values[write.columns.indexOf(name)] ?? null;
    return value && comparable(value, matchColumn(mapper.table.description.columns, name)?.type);
  });
  return bagRowId(cells);
}

/** An update has come as the removal of its old row and an insert. */
function bagWrites(entries: Entry[], keys: WatchedKeys): KeyWrite[] {
  return entries.flatMap(({ change, mapper }) => {
    const id = change.op === 'malformed' ? undefined : bagIdOf(mapper, keys.columns, change);
    const place = id === undefined ? undefined : placesIn(keys).get(id);
    return place === undefined ? [] : [{ place, spared: [] }];
  });
}

export async function touchedWatches(session: LaneSession, parts: (TableRows & { entries: Entry[] })[]) {
  const deltas: Delta[] = [];
  for (const { table, entries, retried } of parts) {
    for (const watch of table.record.watches ?? []) {
      const { operation, number, until } = watch;
      if (until <= session.now) {
        deltas.push(...about(table, { type: 'watch-ended', operation }));
        continue;
      }
      // A dirty row that a cascade took unseen is no newer for being tried again, and must still be removed.
      if (retried && operation === DOUBTS_WATCH.operation) continue;
      const keys = await unstowCached<WatchedKeys>(session.services, watch.keys);
      const writes = isBag(table.planned) ? bagWrites(entries, keys) : keyWrites(entries, placesIn(keys));
      if (writes.length > 0)
        deltas.push(...about(table, { type: 'watch-touched', name: { operation, number }, writes }));
    }
  }
  return deltas;
}
