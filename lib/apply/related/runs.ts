// Writes entries of one table, in their order.

import { chunks } from '../../general/collections.ts';
import { isBag } from '../../model/shaping/planned-table.ts';
import type { Value } from '../../model/values/image.ts';
import type { Rejection } from '../../model/values/rejection.ts';
import type { Write } from '../../ports/target.ts';
import type { OldKey } from '../../store/dirty-rows.ts';
import type { Entry } from '../rows/entries.ts';
import { writeOfEntry } from '../rows/entries.ts';
import { isRejection, type Mapper } from '../rows/mapping.ts';
import { needsNoCare, withActions } from './actions.ts';
import { continuing, stretchesOf, writeBagRemovals } from './bag-removals.ts';
import { orphansAmong, selfContained } from './orphans.ts';
import type { Row } from './reach.ts';
import { linkedColumns, rowFrom } from './reach.ts';
import type { Pass, Scene } from './scene.ts';
import { refusedOrphans } from './suspects.ts';

/** Answers the writes and their entries. Those that cannot be made into one have their verdict recorded. */
function writesOf({ ledger }: Pass, mapper: Mapper, entries: Entry[]): [Write[], Entry[]] {
  const continued = isBag(mapper.planned) ? continuing() : undefined;
  const [writes, owners]: [Write[], Entry[]] = [[], []];
  for (const entry of entries) {
    const write = writeOfEntry(mapper, entry);
    if (isRejection(write)) ledger.rejections.set(entry, write);
    else {
      writes.push(continued ? continued(entry, write) : write);
      owners.push(entry);
    }
  }
  return [writes, owners];
}

/** For entries that no other table's rows can feel. */
export async function writeRun(pass: Pass, mapper: Mapper, entries: Entry[]): Promise<void> {
  if (!isBag(mapper.planned)) return applyRun(pass, mapper, entries);
  for (const stretch of stretchesOf(entries))
    await applyRun(pass, mapper, await writeBagRemovals(pass, mapper, stretch));
}

async function applyRun(pass: Pass, mapper: Mapper, entries: Entry[]): Promise<void> {
  const { transaction, ledger, phase, isRetried } = pass;
  const [writes, owners] = writesOf(pass, mapper, entries);
  const verdicts = new Map<Entry, Rejection>();
  let start = 0;
  for (const end of selfContained(pass, mapper, writes)) {
    const [some, own] = [writes.slice(start, end), owners.slice(start, end)];
    const orphans = new Map([
      ...(await refusedOrphans(pass, mapper, some)),
      ...(await orphansAmong(pass, mapper, some)),
    ]);
    const rest = <T>(all: T[]) => (orphans.size > 0 ? all.filter((_, at) => !orphans.has(at)) : all);
    const tried = rest(own);
    const refused =
      tried.length > 0
        ? await transaction.apply(mapper.table, rest(some), phase, { way: isRetried ? 'at-once' : undefined })
        : [];
    for (const [at, rejection] of orphans) verdicts.set(own[at] as Entry, rejection);
    for (const [at, rejection] of refused) verdicts.set(tried[at] as Entry, rejection);
    start = end;
  }
  const wasTried = owners.length === entries.length ? undefined : new Set(owners);
  for (const entry of entries)
    ledger.record(entry, wasTried?.has(entry) === false ? ledger.rejections.get(entry) : verdicts.get(entry));
}

/** The rows that have these keys, with the columns that others refer to. */
export async function linkedRows(scene: Scene, { table }: Mapper, keys: Value[][]): Promise<(Row | undefined)[]> {
  const columns = linkedColumns(scene, table);
  const found = await scene.transaction.find(table, { by: table.keyColumns, values: keys, columns });
  return found.map(([values]) => values && rowFrom(columns, values));
}

export const applyOne = async (
  { transaction, phase }: Scene,
  { table }: Mapper,
  ...writes: Write[]
): Promise<Rejection | undefined> => [...(await transaction.apply(table, writes, phase)).values()][0];

/** Deletes the rows with these keys, all or none, and whatever their foreign keys take with them. */
export async function removeRows(pass: Pass, entries: Entry[], keys: OldKey[]): Promise<Rejection | undefined> {
  const { mapper } = entries[0] as Entry;
  const writes = keys.map(({ key, keyValues }) => mapper.removalOf(keyValues, key));
  const rows = await linkedRows(
    pass,
    mapper,
    keys.map(({ keyValues }) => keyValues),
  );
  // A parent that never reached the target may have children there that the source's cascade took.
  const touched = rows.map((row, at) => ({ row: row ?? rowFrom(mapper.table.keyColumns, keys[at]?.keyValues ?? []) }));
  const remove = async () =>
    [
      ...(
        await pass.transaction.apply(mapper.table, writes, pass.phase, {
          way: writes.length > 1 ? 'at-once' : undefined,
        })
      ).values(),
    ][0];
  return mapper.marksDeletes ? remove() : withActions(pass, { table: mapper.table, touched, entries }, remove);
}

/** For deletes of rows that others may refer to. They go together, and in halves where one of them may not. */
export async function writeRemovals(pass: Pass, mapper: Mapper, entries: Entry[]): Promise<void> {
  if (needsNoCare(pass, mapper, entries)) return writeRun(pass, mapper, entries);
  await writeRun(
    pass,
    mapper,
    entries.filter(({ rejection }) => rejection),
  );
  async function remove(some: Entry[]): Promise<void> {
    const known = pass.givenUp.length;
    const rejection = await removeRows(
      pass,
      some,
      some.map(({ key, keyValues = [] }) => ({ key, keyValues })),
    );
    if (rejection) pass.givenUp.length = known;
    if (!rejection || some.length === 1) for (const entry of some) pass.ledger.record(entry, rejection);
    else for (const half of chunks(some, Math.ceil(some.length / 2))) await remove(half);
  }
  const removable = entries.filter(({ rejection }) => !rejection);
  if (removable.length > 0) await remove(removable);
}
