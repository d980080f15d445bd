// Tells a verify's watches which of their keys a transaction has written.

import { getOrMake, groupBy } from '../../general/collections.ts';
import type { RowChange } from '../../model/changes/change.ts';
import { isBag } from '../../model/shaping/planned-table.ts';
import { withoutLeftOut } from '../../model/shaping/stored-changes.ts';
import type { Delta } from '../../model/state/deltas.ts';
import { about } from '../../model/state/deltas.ts';
import { DOUBTS_WATCH } from '../../model/state/doubts.ts';
import type { KeyWatch, KeyWrite, WatchedKeys, WriteNote } from '../../model/state/key-watch.ts';
import { bagRowId, shortCell } from '../../model/state/key-watch.ts';
import { tablePrefix } from '../../model/state/table.ts';
import { matchColumn } from '../../model/values/column.ts';
import { comparableByValue } from '../../model/values/comparable.ts';
import type { Image, Value } from '../../model/values/image.ts';
import type { Write } from '../../ports/target.ts';
import { unstowCached } from '../../store/documents.ts';
import { addNote } from '../../store/write-notes.ts';
import type { LaneSession } from '../lane/session.ts';
import type { Entry } from '../rows/entries.ts';
import type { Mapper } from '../rows/mapping.ts';
import { isRejection } from '../rows/mapping.ts';
import type { RowFinder } from '../rows/row.ts';
import { rowFrom, rowOf, rowsByKey } from '../rows/row.ts';
import type { TableRows } from '../rows/table-rows.ts';

type Part = TableRows & { mapper: Mapper; entries: Entry[] };

const indexes = new WeakMap<WatchedKeys, Map<string, number>>();

function placesIn(keys: WatchedKeys): Map<string, number> {
  return getOrMake(indexes, keys, () => new Map(keys.ids.map((id, place) => [id, place])));
}

const cellOf = ({ table }: Mapper, name: string, value: Value | undefined) =>
  value == null ? null : comparableByValue(value, matchColumn(table.description.columns, name)?.type);

function keyWriteOf({ given, movedFrom, movesTo, mapper }: Entry): KeyWrite {
  if (given.op === 'malformed' || given.op === 'insert' || movedFrom || movesTo) return { spared: [] };
  if (given.op === 'delete') return { spared: [], cascaded: given.isCascaded && {} };
  // As it came: laid over a dirty insert it looks whole, but what it took from that may be the very value in question.
  const { columns } = mapper.layoutOf(given.shape);
  const spared = mapper.carried.filter((name) => !columns.includes(name));
  if (!given.isCascaded) return { spared };
  const changed = Object.entries(rowOf(mapper, given, columns)).filter(([name]) => !mapper.keyColumns.includes(name));
  const cells = changed.map(([name, value]) => [name, shortCell(cellOf(mapper, name, value))]);
  return { spared, cascaded: Object.fromEntries(cells) };
}

/** A trigger that spoils each write keeps a busy row wrong, however often the row is written whole. */
async function alteredColumns(finder: RowFinder, mapper: Mapper, entries: Entry[]): Promise<Map<Entry, string[]>> {
  const last = [...new Map(entries.map((entry) => [entry.key, entry])).values()].filter(
    ({ write, rejection, change, keyValues }) => write && keyValues && !rejection && change.op !== 'delete',
  );
  const keys = last.map(({ keyValues }) => keyValues as Value[]);
  const rows = await rowsByKey(finder, mapper.table, keys, mapper.carried);
  const altered = last.map((entry, at) => {
    const { columns, values } = entry.write as Write;
    const [sent, kept] = [rowFrom(columns, values), rows[at]];
    const differs = (name: string) => kept && cellOf(mapper, name, sent[name]) !== cellOf(mapper, name, kept[name]);
    return [entry, mapper.carried.filter((name) => name in sent && differs(name))] as const;
  });
  return new Map(altered.filter(([, columns]) => columns.length > 0));
}

async function keyWrites({ mapper, entries }: Part, keys: WatchedKeys, finder: RowFinder | undefined) {
  const places = placesIn(keys);
  const watched = entries.filter(({ key }) => places.has(key));
  const altered = finder && (await alteredColumns(finder, mapper, watched));
  return watched.map((entry) => ({
    ...keyWriteOf(entry),
    altered: altered?.get(entry),
    places: [places.get(entry.key) as number],
  }));
}

function bagIdOf(mapper: Mapper, columns: string[], image: Image): string | undefined {
  const write = mapper.writeOf({ ...image, op: 'insert' }, '');
  if (isRejection(write)) return undefined;
  return bagRowId(columns.map((name) => cellOf(mapper, name, write.values[write.columns.indexOf(name)])));
}

/** An update has come as the removal of its old row and an insert. */
function bagWrites({ mapper, entries }: Part, keys: WatchedKeys) {
  return entries.flatMap(({ change }) => {
    const id = change.op === 'malformed' ? undefined : bagIdOf(mapper, keys.columns, change);
    const place = id === undefined ? undefined : placesIn(keys).get(id);
    return place === undefined ? [] : [{ places: [place], spared: [] }];
  });
}

/** The verify names a keyless row itself, since only it asks how the target rounds each value. */
function everyWrite({ table: { planned }, entries }: Part): WriteNote {
  // A cascade also updates a row that only the target has.
  const isFollowing = ({ given, movedFrom, movesTo }: Entry) =>
    given.op === 'update' && given.isCascaded && !movedFrom && !movesTo;
  if (!isBag(planned)) return { ids: entries.filter((entry) => !isFollowing(entry)).map(({ key }) => key) };
  const changes = entries.map(({ change }) => change).filter(({ op }) => op !== 'malformed');
  const alike = groupBy(withoutLeftOut(planned, changes) as RowChange[], ({ shape }) => shape);
  return { rows: [...alike].map(([shape, own]) => ({ shape, values: own.map(({ values }) => values) })) };
}

async function noteFor({ services }: LaneSession, part: Part, watch: KeyWatch, finder: RowFinder | undefined) {
  if (!watch.keys) return part.entries.length > 0 ? everyWrite(part) : undefined;
  const keys = await unstowCached<WatchedKeys>(services, watch.keys);
  const writes = isBag(part.table.planned) ? bagWrites(part, keys) : await keyWrites(part, keys, finder);
  return writes.length > 0 ? { writes } : undefined;
}

/** The row goes by another name from now on, and whatever was wrong with it has come along. */
function takesValuesAlong({ given, movedFrom, mapper, bag }: Entry): boolean {
  if (given.op !== 'update' || !(movedFrom || bag)) return false;
  return given.isCascaded ?? (!bag && mapper.layoutOf(given.shape).isPartial);
}

/** `firing` is the transaction, if it has fired triggers. */
export async function touchedWatches(session: LaneSession, parts: Part[], firing: RowFinder | undefined) {
  const { services, task } = session;
  const deltas: Delta[] = [];
  for (const part of parts) {
    const { table, entries, retried } = part;
    if (entries.some(takesValuesAlong)) deltas.push(...about(table, { type: 'moved' }));
    for (const watch of table.record.watches ?? []) {
      const { operation, number, until } = watch;
      if (until <= session.now) {
        deltas.push(...about(table, { type: 'watch-ended', operation }));
        continue;
      }
      const isForDoubts = operation === DOUBTS_WATCH.operation;
      // A dirty row that a cascade took unseen is no newer for being tried again, and must still be removed.
      if (retried && isForDoubts) continue;
      const note = await noteFor(session, part, watch, isForDoubts ? undefined : firing);
      if (!note) continue;
      // A verify's notes expire by themselves. Doubts can outlast them in a paused table.
      const folder = isForDoubts ? `${tablePrefix(task, table.planned.id)}doubts` : `queued/${task.incarnation}`;
      const notes = await addNote(services, watch, note, `${folder}/${services.newId()}`);
      deltas.push(...about(table, { type: 'watch-touched', name: { operation, number }, fields: { notes } }));
    }
  }
  return deltas;
}
