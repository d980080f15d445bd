// Key changes of rows that others can refer to. They are made in place, so that ON UPDATE runs and ON DELETE does not.

import { getOrMake, groupBy, memoized } from '../../general/collections.ts';
import type { Value } from '../../model/values/image.ts';
import type { Rejection } from '../../model/values/rejection.ts';
import type { Write } from '../../ports/target.ts';
import type { OldKey } from '../../store/dirty-rows.ts';
import type { Entry } from '../rows/entries.ts';
import { writeOfEntry } from '../rows/entries.ts';
import { isRejection, type Mapper } from '../rows/mapping.ts';
import { allOrNothing, atSource, emulate, needsNoCare, stillRefers, withActions } from './actions.ts';
import { orphansAmong } from './orphans.ts';
import type { Reach, Row, Touched } from './reach.ts';
import { acts, linkedColumns, reachOfChange, rowFrom, valuesIn } from './reach.ts';
import { applyOne, linkedRows, removeRows } from './runs.ts';
import type { Pass, Scene } from './scene.ts';
import { foreignKeyRejection, withCascades } from './scene.ts';

const WAITS_FOR_MOVE: Rejection = {
  cause: 'unique',
  column: null,
  code: null,
  message:
    'Another row still has this key, since its change to a new key is dirty. This row follows when that one is written.',
};

export const afterWrite = (row: Row, { columns, values }: Write): Row => ({ ...row, ...rowFrom(columns, values) });

/** The direct children that must follow the key, and whether any others must stay. */
interface Children {
  following: Reach[];
  someStay: boolean;
  /** Some must keep a unique value that the row gives up. That says nothing of its old key, so the old row may not stay. */
  refusal?: Rejection;
}

export async function childrenOf(pass: Pass, { table }: Mapper, touched: Touched[]): Promise<Children> {
  const direct = (await reachOfChange(pass, table, touched)).filter(({ isDirect }) => isDirect);
  const children: Children = { following: [], someStay: false };
  for (const reach of direct) {
    const current = await atSource(pass, reach);
    const rows = reach.rows.filter(({ row }, at) => !stillRefers(pass, reach, row, current[at]));
    if (rows.length > 0 && acts(reach)) children.following.push({ ...reach, rows });
    if (rows.length === reach.rows.length) continue;
    const { link } = reach;
    const why = `Its foreign-key action would reach rows of ${link.child.name} that keep their reference at the source. It is tried again later.`;
    if (table.keyColumns.every((name) => link.parentColumns.includes(name))) children.someStay = true;
    else if (acts(reach)) children.refusal = foreignKeyRejection(link, why, 'parent');
  }
  return children;
}

async function move(pass: Pass, entry: Entry, write: Write, origin: OldKey): Promise<Rejection | undefined> {
  const { mapper } = entry;
  const { table } = mapper;
  const [orphan] = (await orphansAmong(pass, mapper, [write])).values();
  if (orphan) return orphan;
  const [row, existing] = await linkedRows(pass, mapper, [origin.keyValues, entry.keyValues as Value[]]);
  if (!row) return applyOne(pass, mapper, write);
  const touched = { row, after: afterWrite(row, write) };
  const isInPlace = origin.key === entry.key;
  const children = !isInPlace && (existing || pass.sourceRows) ? await childrenOf(pass, mapper, [touched]) : undefined;
  if (!children || !(existing || children.someStay)) {
    if (children?.refusal) return children.refusal;
    const perform = () =>
      isInPlace ? applyOne(pass, mapper, write) : pass.transaction.move(table, origin.keyValues, write);
    return needsNoCare(pass, mapper, [entry])
      ? perform()
      : withActions(pass, { table, touched: [touched], entries: [entry] }, perform);
  }
  return allOrNothing(pass, [() => applyOne(pass, mapper, write), ...leaving(pass, entry, origin, children)]);
}

/** A full sync has copied the row under both keys, or a newer row under the old one, whose children must stay. */
function leaving(pass: Pass, entry: Entry, origin: OldKey, { following, someStay }: Children) {
  const follow = (reach: Reach) => () =>
    withActions(pass, { table: reach.link.child.rows(), touched: reach.rows, entries: [entry] }, () =>
      emulate(pass, reach),
    );
  return [...following.map(follow), async () => (someStay ? undefined : removeRows(pass, [entry], [origin]))];
}

/** What stands under a vacating key is an older row, which this change must neither overwrite nor delete. */
const isTaken = ({ ledger }: Pass, entry: Entry) =>
  ledger.vacatingIn(entry.mapper.planned.id).has(entry.key) && ledger.originOf(entry)?.key !== entry.key;

/** Where the entry's row may stand. A copy, or a delete that was refused, can leave one under its own key beside its origin. */
function placesOf(pass: Pass, entry: Entry): OldKey[] {
  const [own, origin] = [{ key: entry.key, keyValues: entry.keyValues as Value[] }, pass.ledger.originOf(entry)];
  return [...(isTaken(pass, entry) ? [] : [own]), ...(origin && origin.key !== own.key ? [origin] : [])];
}

/** The delete of a key change hands the row's place on to the insert. It removes only rows that nothing else would. */
async function handOn(pass: Pass, entry: Entry, next: Entry): Promise<Rejection | undefined> {
  const { ledger } = pass;
  const places = placesOf(pass, entry);
  const keys = places.map(({ keyValues }) => keyValues);
  const [own, older] = places.length > 1 ? await linkedRows(pass, entry.mapper, keys) : [];
  if (places.length > 1 && !own) places.shift();
  // The new key's dirty delete is superseded, and the row that it was to remove would stay for ever.
  const displaced = ledger.originOf(next);
  if (displaced && displaced.key !== next.key) places.push(displaced);
  const [moving, left] = places.slice(-2);
  ledger.handOn(entry, next, moving, left);
  if (!left) return undefined;
  if (left === displaced || !own || !older) return removeRows(pass, [entry], placesOf(pass, entry));
  const children = await childrenOf(pass, entry.mapper, [{ row: older, after: own }]);
  return allOrNothing(pass, leaving(pass, entry, left, children));
}

async function verdictOn(pass: Pass, entry: Entry): Promise<Rejection | undefined> {
  const write = writeOfEntry(entry.mapper, entry);
  if (isRejection(write)) return write;
  const places = placesOf(pass, entry);
  if (entry.change.op === 'delete') return places.length > 0 ? removeRows(pass, [entry], places) : undefined;
  return isTaken(pass, entry) ? WAITS_FOR_MOVE : move(pass, entry, write, places.at(-1) as OldKey);
}

export const movesInPlace = ({ tables }: Scene, { mapper, movesTo, rejection }: Entry) =>
  movesTo?.keyValues !== undefined && !rejection && !mapper.marksDeletes && tables.linksOf(mapper.table).to.length > 0;

/** Such an entry is written alone, after all that came before it. */
export const isMove = (pass: Pass, entry: Entry) =>
  movesInPlace(pass, entry) ||
  pass.rekeys.has(entry) ||
  pass.cascades?.rekeys(entry) === true ||
  pass.ledger.originOf(entry) !== undefined ||
  pass.ledger.vacatingIn(entry.mapper.planned.id).has(entry.key);

export async function writeMove(pass: Pass, entry: Entry): Promise<void> {
  const { ledger } = pass;
  const isFirstHalf = movesInPlace(pass, entry) && !ledger.hasHandedOn(entry);
  await withCascades(pass, [entry], async () => {
    const rejection = await (isFirstHalf ? handOn(pass, entry, entry.movesTo as Entry) : verdictOn(pass, entry));
    if (!rejection) ledger.setOrigin(entry, undefined);
    ledger.record(entry, rejection);
  });
}

/** Finds the writes that change a referred column outside the key. A change seldom says so, so the target is asked. */
export async function findRekeys(scene: Scene, entries: Entry[]): Promise<Set<Entry>> {
  const rekeys = new Set<Entry>();
  const isReferredByValue = memoized(
    ({ table }: Mapper) => linkedColumns(scene, table).length > table.keyColumns.length,
  );
  const candidates = entries.filter(({ mapper, keyValues }) => keyValues && isReferredByValue(mapper));
  for (const [mapper, own] of groupBy(candidates, (entry) => entry.mapper)) {
    const rows = await linkedRows(
      scene,
      mapper,
      own.map(({ keyValues }) => keyValues as Value[]),
    );
    const columns = linkedColumns(scene, mapper.table).slice(mapper.table.keyColumns.length);
    const seen = new Map<string, Set<string>>();
    for (const [at, entry] of own.entries()) {
      const write = writeOfEntry(mapper, entry);
      if (isRejection(write) || entry.change.op === 'delete') continue;
      const row = rows[at];
      // Any earlier write of the batch may be the one that stands.
      const earlier = getOrMake(seen, entry.key, () => new Set(row ? [JSON.stringify(valuesIn(row, columns))] : []));
      if (earlier.add(JSON.stringify(valuesIn(afterWrite(row ?? {}, write), columns))).size > 1) rekeys.add(entry);
    }
  }
  return rekeys;
}
