// `UPDATE t SET id = id + 100000` changes many keys that have nothing to do with each other. Their rows, and what their
// actions reach, are looked up once for all.

import type { Value } from '../../model/values/image.ts';
import type { Write } from '../../ports/target.ts';
import type { Entry } from '../rows/entries.ts';
import { writeOfEntry } from '../rows/entries.ts';
import { isRejection } from '../rows/mapping.ts';
import { withActions } from './actions.ts';
import { afterWrite, childrenOf, movesInPlace, writeMove } from './moves.ts';
import { orphansAmong } from './orphans.ts';
import type { Row } from './reach.ts';
import { linkedRows } from './runs.ts';
import type { Pass } from './scene.ts';

/** The deletes of the key changes of one table that begin at `start`, for as long as no key comes twice. */
export function separateMovesAt(pass: Pass, entries: Entry[], start: number): Entry[] {
  const { mapper } = entries[start] as Entry;
  const { ledger, tables, cascades } = pass;
  const refersToItself = tables.linksOf(mapper.table).to.some(({ child, parent }) => child.name === parent.name);
  if (refersToItself || cascades?.startsAt(mapper) || ledger.vacatingIn(mapper.planned.id).size > 0) return [];
  const [moves, keys] = [[] as Entry[], new Set<string>()];
  for (let at = start; at + 1 < entries.length; at += 2) {
    const [from, to] = [entries[at], entries[at + 1]] as [Entry, Entry];
    if (from.mapper !== mapper || from.movesTo !== to || !movesInPlace(pass, from)) break;
    if (keys.add(from.key).add(to.key).size < 2 * moves.length + 2) break;
    moves.push(from);
  }
  return moves;
}

/** Answers false, having written nothing, unless each row simply moves. */
async function moveAll(pass: Pass, deletes: Entry[]): Promise<boolean> {
  const { mapper } = deletes[0] as Entry;
  const inserts = deletes.map(({ movesTo }) => movesTo as Entry);
  const writes = inserts.map((entry) => writeOfEntry(mapper, entry)) as Write[];
  if (writes.some(isRejection) || (await orphansAmong(pass, mapper, writes)).size > 0) return false;
  const rowsOf = (some: Entry[]) =>
    linkedRows(
      pass,
      mapper,
      some.map(({ keyValues }) => keyValues as Value[]),
    );
  const rows = await rowsOf(deletes);
  if (rows.includes(undefined) || (await rowsOf(inserts)).some(Boolean)) return false;
  const touched = (rows as Row[]).map((row, at) => ({ row, after: afterWrite(row, writes[at] as Write) }));
  const children = pass.sourceRows && (await childrenOf(pass, mapper, touched));
  if (children?.someStay || children?.refusal) return false;
  const known = pass.givenUp.length;
  const rejection = await withActions(pass, { table: mapper.table, touched, entries: inserts }, async () => {
    for (const [at, { keyValues = [] }] of deletes.entries()) {
      const refusal = await pass.transaction.move(mapper.table, keyValues, writes[at] as Write);
      if (refusal) return refusal;
    }
    return undefined;
  });
  if (rejection) pass.givenUp.length = known;
  else for (const entry of [...deletes, ...inserts]) pass.ledger.record(entry, undefined);
  return !rejection;
}

/** Narrows down on those that need care, which are written alone. */
export async function writeMoves(pass: Pass, deletes: Entry[]): Promise<void> {
  if (deletes.length === 1) {
    const [from] = deletes as [Entry];
    await writeMove(pass, from);
    await writeMove(pass, from.movesTo as Entry);
  } else if (!(await moveAll(pass, deletes))) {
    const half = deletes.length >> 1;
    await writeMoves(pass, deletes.slice(0, half));
    await writeMoves(pass, deletes.slice(half));
  }
}
