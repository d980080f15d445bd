// Key changes of rows that others can refer to. They are made in place, so that ON UPDATE runs and ON DELETE does not.

import { getOrMake } from '../../general/collections.ts';
import type { Value } from '../../model/values/image.ts';
import type { Rejection } from '../../model/values/rejection.ts';
import type { Write } from '../../ports/target.ts';
import type { OldKey } from '../../store/dirty-rows.ts';
import { referredColumns } from '../cascades/target-keys.ts';
import type { Entry } from '../rows/entries.ts';
import { writeOfEntry } from '../rows/entries.ts';
import { isRejection, type Mapper } from '../rows/mapping.ts';
import { rowFrom, rowsByKey, valuesIn } from '../rows/row.ts';
import { writeReached } from './actions.ts';
import type { Attempt, Writing } from './attempt.ts';
import { byMapper } from './attempt.ts';
import type { Acting } from './live-actions.ts';
import { holdBack, reachOfRows } from './live-actions.ts';

const WAITS_FOR_MOVE: Rejection = {
  cause: 'unique',
  column: null,
  code: null,
  message:
    'Another row still has this key, since its change to a new key is dirty. This row follows when that one is written.',
};

const applyAll = async ({ transaction, phase }: Attempt, { table }: Mapper, writes: Write[]) =>
  [...(await transaction.apply(table, writes, phase)).values()][0];

async function allOrNothing(
  { transaction }: Attempt,
  steps: (() => Promise<Rejection | undefined>)[],
): Promise<Rejection | undefined> {
  let rejection: Rejection | undefined;
  await transaction.attempt('immediate', async () => {
    for (const step of steps) rejection ??= await step();
    return rejection === undefined;
  });
  return rejection;
}

async function remove(attempt: Attempt, entry: Entry, places: OldKey[]): Promise<Rejection | undefined> {
  const { mapper } = entry;
  if (places.length === 0) return undefined;
  await holdBack(
    attempt,
    mapper,
    places.map(({ keyValues }) => ({ entry, keyValues })),
  );
  const writes = places.map(({ key, keyValues }) => mapper.removalOf(keyValues, key));
  return attempt.rejections.get(entry) ?? allOrNothing(attempt, [() => applyAll(attempt, mapper, writes)]);
}

async function moveRow(attempt: Attempt, acting: Required<Acting>, origin: OldKey): Promise<Rejection | undefined> {
  const { transaction } = attempt;
  const { entry, write } = acting;
  const { mapper } = entry;
  const overwrite = () => applyAll(attempt, mapper, [write]);
  if (origin.key === entry.key) return overwrite();
  const [old, existing] = await rowsByKey(
    transaction,
    mapper.table,
    [origin.keyValues, entry.keyValues as Value[]],
    [],
  );
  if (!old) return overwrite();
  if (!existing) return transaction.move(mapper.table, origin.keyValues, write);
  // A producer that sends an insert and its key change again finds the row under both keys, with children under each.
  const follow = async () =>
    [...(await writeReached(attempt, await reachOfRows(attempt, mapper, [acting]))).values()][0];
  return allOrNothing(attempt, [
    overwrite,
    follow,
    () => applyAll(attempt, mapper, [mapper.removalOf(origin.keyValues, origin.key)]),
  ]);
}

async function move(attempt: Attempt, entry: Entry, write: Write, origin: OldKey): Promise<Rejection | undefined> {
  const acting = { entry, keyValues: origin.keyValues, write };
  const relocations = await holdBack(attempt, entry.mapper, [acting]);
  const rejection = attempt.rejections.get(entry) ?? (await moveRow(attempt, acting, origin));
  for (const [child, place] of rejection ? [] : relocations) attempt.ledger.relocate(child, place);
  return rejection;
}

/** What stands under a vacating key is an older row, which this change must neither overwrite nor delete. */
const isTaken = ({ ledger }: Attempt, entry: Entry) =>
  ledger.vacatingIn(entry.mapper.planned.id).has(entry.key) && ledger.originOf(entry)?.key !== entry.key;

/** Where the entry's row stands, last. Before that is its own key, if a delete that was refused may have left a row there. */
function placesOf(attempt: Attempt, entry: Entry): OldKey[] {
  const [own, origin] = [{ key: entry.key, keyValues: entry.keyValues as Value[] }, attempt.ledger.originOf(entry)];
  return [...(isTaken(attempt, entry) ? [] : [own]), ...(origin && origin.key !== own.key ? [origin] : [])];
}

/** The delete of a key change hands the row's place on to the insert. It removes only rows that nothing else would. */
function handOn(attempt: Attempt, entry: Entry, next: Entry): Promise<Rejection | undefined> {
  const { ledger } = attempt;
  const stale = placesOf(attempt, entry);
  const moving = stale.pop();
  // The new key's dirty delete is superseded, and the row that it was to remove would stay for ever.
  const displaced = placesOf(attempt, next).findLast(({ key }) => next.followsDelete || key !== next.key);
  ledger.setOrigin(entry, undefined);
  if (moving) ledger.setOrigin(next, moving);
  if (moving && displaced && displaced.key !== moving.key) {
    ledger.setOrigin(entry, displaced);
    stale.push(displaced);
  }
  return remove(attempt, entry, stale);
}

async function verdictOn(attempt: Attempt, entry: Entry): Promise<Rejection | undefined> {
  if (movesInPlace(attempt, entry)) return handOn(attempt, entry, entry.movesTo as Entry);
  const write = attempt.rejections.get(entry) ?? writeOfEntry(entry.mapper, entry);
  if (isRejection(write)) return write;
  entry.write = write;
  const places = placesOf(attempt, entry);
  if (entry.change.op === 'delete') return remove(attempt, entry, places);
  return isTaken(attempt, entry) ? WAITS_FOR_MOVE : move(attempt, entry, write, places.at(-1) as OldKey);
}

const movesInPlace = ({ tables }: Writing, { mapper, movesTo, rejection }: Entry) =>
  movesTo?.keyValues !== undefined && !rejection && !mapper.marksDeletes && tables.linksOf(mapper.table).to.length > 0;

/** Such an entry is written alone, after all that came before it. */
export const isMove = (attempt: Attempt, entry: Entry) =>
  movesInPlace(attempt, entry) ||
  attempt.ledger.originOf(entry) !== undefined ||
  attempt.ledger.vacatingIn(entry.mapper.planned.id).has(entry.key);

export async function writeMove(attempt: Attempt, entry: Entry): Promise<void> {
  const { ledger, rejections } = attempt;
  const rejection = await verdictOn(attempt, entry);
  if (rejection) rejections.set(entry, rejection);
  else ledger.setOrigin(entry, undefined);
  ledger.record([entry]);
}

/** Finds the writes that change a referred column outside the key. A change seldom says so, so the target is asked. */
export async function findRekeys({ tables, transaction }: Writing, entries: Entry[]): Promise<Set<Entry>> {
  const rekeys = new Set<Entry>();
  for (const [mapper, all] of byMapper(entries)) {
    const columns = referredColumns(tables, mapper.table).slice(mapper.table.keyColumns.length);
    const own = columns.length > 0 ? all.filter(({ keyValues }) => keyValues) : [];
    const rows = await rowsByKey(
      transaction,
      mapper.table,
      own.map(({ keyValues }) => keyValues as Value[]),
      columns,
    );
    const seen = new Map<string, Set<string>>();
    for (const [at, entry] of own.entries()) {
      const write = writeOfEntry(mapper, entry);
      if (isRejection(write) || entry.change.op === 'delete') continue;
      const row = rows[at];
      // Any earlier write of the batch may be the one that stands.
      const earlier = getOrMake(seen, entry.key, () => new Set(row ? [JSON.stringify(valuesIn(row, columns))] : []));
      const after = { ...row, ...rowFrom(write.columns, write.values) };
      if (earlier.add(JSON.stringify(valuesIn(after, columns))).size > 1) rekeys.add(entry);
    }
  }
  return rekeys;
}
