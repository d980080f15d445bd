// Writes a batch's entries. What the target is not judging is checked before the commit; the entries that break it are
// left out and the rest are written again, until nothing is broken.

import { unique } from '../../general/collections.ts';
import { hasAction } from '../../model/schema/foreign-keys.ts';
import { isBag } from '../../model/shaping/planned-table.ts';
import type { Value } from '../../model/values/image.ts';
import type { Rejection } from '../../model/values/rejection.ts';
import type { Checks, Write } from '../../ports/target.ts';
import { referredColumns } from '../cascades/target-keys.ts';
import type { Link } from '../lane/open-tables.ts';
import { isBeingCopied } from '../lane/open-tables.ts';
import type { Entry } from '../rows/entries.ts';
import type { Mapper } from '../rows/mapping.ts';
import { rowsByKey } from '../rows/row.ts';
import { blaming } from '../rows/trouble.ts';
import { actOutside, actsOutside, lineagesOf } from './actions.ts';
import type { Attempt, Writing } from './attempt.ts';
import { byMapper, lastOfEachKey } from './attempt.ts';
import { followChains } from './chains.ts';
import { writeInOrder } from './in-order.ts';
import { Ledger } from './ledger.ts';
import { moveInPlace } from './move-in-place.ts';
import { linkAfterwards } from './reference-rings.ts';
import type { ReferenceCheck, RowsBefore } from './references.ts';
import { brokenReferences, needsRowsBefore } from './references.ts';
import { writeRun } from './run.ts';
import { rewriteTogether } from './unique-rings.ts';

const MOST_PASSES = 20;
/** By then the offenders are likely to be links of a long chain. */
const CHAINS_FROM_ROUND = 2;
const MOST_ROUNDS_FOR_CLASHES = 20;

/** With the keys off, no table's rows depend on another's. Only a trigger can tell in which order they come. */
async function writeAll(attempt: Attempt, entries: Entry[]): Promise<void> {
  const isLinked = [...byMapper(entries).keys()].some((mapper) => attempt.tables.isLinked(mapper));
  if (attempt.firesTriggers || (isLinked && !attempt.asReplica)) return writeInOrder(attempt, entries);
  for (const [mapper, own] of byMapper(entries)) await writeRun(attempt, mapper, own);
}

/**
 * A change from a source may rest on the remainder of its transaction, or be older than the rows that it meets, and
 * retried rows have lost their order. Any other change is judged in its place.
 */
async function retryLeftOver(attempt: Attempt, entries: Entry[], leftOut: Map<Entry, Rejection>): Promise<void> {
  const { tables, rejections, hasSource, asReplica, phase } = attempt;
  if (rejections.size === leftOut.size || !(hasSource || phase === 'retry')) return;
  const mayClash = ({ mapper }: Entry) => phase !== 'full' && (hasSource || tables.isLinked(mapper));
  const causeOf = (entry: Entry) => (leftOut.has(entry) || entry.rejection ? undefined : rejections.get(entry)?.cause);
  const mayFit = (entry: Entry) => causeOf(entry) === 'foreign-key' || (causeOf(entry) === 'unique' && mayClash(entry));
  const waiting = [...byMapper(entries).values()].flatMap((own) => lastOfEachKey(own)).filter(mayFit);
  async function passes(): Promise<void> {
    let left = waiting.filter(mayFit);
    // In a chain, such as `pos = pos + 1`, each row waits for its neighbour on one side.
    for (let pass = 0, known = 0; pass < MOST_PASSES && left.length > 0 && left.length !== known; pass++) {
      known = left.length;
      for (const entry of left) rejections.delete(entry);
      await writeAll(attempt, pass % 2 === 0 ? left.toReversed() : left);
      left = left.filter(mayFit);
    }
  }
  await passes();
  const known = rejections.size;
  for (const [mapper, own] of byMapper(waiting.filter((entry) => entry.keyValues && causeOf(entry) === 'unique')))
    if (asReplica || !tables.linksOf(mapper.table).to.some(hasAction))
      await blaming([mapper.planned.id], () => rewriteTogether(attempt, mapper, own));
  const keyed = hasSource && !asReplica ? waiting.filter(({ keyValues }) => keyValues) : [];
  for (const mapper of byMapper(keyed).keys())
    await blaming([mapper.planned.id], () => moveInPlace(attempt, mapper, keyed));
  if (rejections.size < known) await passes();
  await linkAfterwards(attempt, waiting.filter(mayFit), passes);
}

async function clashesAmong(
  { transaction }: Attempt,
  mapper: Mapper,
  written: Entry[],
  round: number,
): Promise<[Entry, Rejection][]> {
  const rows = mapper.table.description.canDefer ? written.filter(({ change }) => change.op !== 'delete') : [];
  const clashes =
    rows.length > 0
      ? [
          ...(await transaction.findClashes(
            mapper.table,
            rows.map(({ write }) => write as Write),
          )),
        ]
      : [];
  const found = clashes.map(([at, rejection]): [Entry, Rejection] => [rows[at] as Entry, rejection]);
  if (round < MOST_ROUNDS_FOR_CLASHES) return found;
  // One bad row in `pos = pos + 1` holds up its neighbours one by one, so in the end its whole transaction waits for it.
  const reasons = new Map(found.map(([{ given }, rejection]) => [given.transaction?.id, rejection]));
  return rows.flatMap((entry): [Entry, Rejection][] => {
    const rejection = reasons.get(entry.given.transaction?.id);
    return rejection ? [[entry, rejection]] : [];
  });
}

/** Gives each entry that is not written its rejection. */
export async function writeEntries(writing: Writing, entries: Entry[]): Promise<void> {
  const { tables, transaction, asReplica, hasSource, phase } = writing;
  const parts = byMapper(entries);
  const canDefer =
    (hasSource || phase === 'retry') && [...parts.keys()].some(({ table }) => table.description.canDefer);
  let checks: Checks = canDefer && !asReplica ? 'deferred' : 'immediate';
  const isJudged = (link: Link) => (asReplica ? !isBeingCopied(link) : checks === 'deferred' && link.deferrable);
  const lineages = new Map(
    [...parts]
      .filter(([mapper]) => asReplica && actsOutside(tables, mapper))
      .map(([mapper, own]) => [mapper, lineagesOf(writing, mapper, own)]),
  );
  const before = new Map<Mapper, RowsBefore>();
  async function readBefore(isNeeded: (mapper: Mapper) => boolean): Promise<void> {
    for (const [mapper, own] of [...parts].filter(
      ([one]) => !before.has(one) && !isBag(one.planned) && isNeeded(one),
    )) {
      const { table } = mapper;
      const keys = [...own, ...(lineages.get(mapper) ?? []).map(({ origin }) => origin)].filter(
        ({ keyValues }) => keyValues,
      );
      const columns = unique([
        ...referredColumns(tables, table),
        ...tables.linksOf(table).from.flatMap((link) => link.columns),
      ]);
      const rows = await rowsByKey(
        transaction,
        table,
        keys.map(({ keyValues }) => keyValues as Value[]),
        columns,
      );
      before.set(mapper, new Map(keys.map(({ key }, at) => [key, rows[at]])));
    }
  }
  await readBefore(
    (mapper) => lineages.has(mapper) || needsRowsBefore(mapper, tables.linksOf(mapper.table).to.filter(isJudged)),
  );

  async function offendersOf(attempt: Attempt, round: number): Promise<Map<Entry, Rejection>> {
    const offenders = new Map<Entry, Rejection>();
    const isWritten = (entry: Entry) => entry.write !== undefined && !attempt.rejections.has(entry);
    const written = new Map([...parts].map(([mapper, own]) => [mapper, lastOfEachKey(own, isWritten)]));
    const alsoGivenUp: ReferenceCheck['alsoGivenUp'] = [];
    for (const [mapper, own] of lineages)
      alsoGivenUp.push(...(await actOutside(attempt, mapper, own, before.get(mapper) as RowsBefore, offenders)));
    for (const [mapper, own] of written)
      for (const [entry, rejection] of await clashesAmong(attempt, mapper, own, round)) offenders.set(entry, rejection);
    return offenders.size > 0 ? offenders : brokenReferences(attempt, { isJudged, written, before, alsoGivenUp });
  }

  const leftOut = new Map<Entry, Rejection>();
  for (let round = 0; ; round++) {
    const judging = { ...writing, rejections: new Map(leftOut) };
    const attempt = { ...judging, ledger: new Ledger(judging, entries) };
    let offenders = new Map<Entry, Rejection>();
    const isChecked = asReplica || checks === 'deferred';
    async function work(): Promise<boolean> {
      for (const entry of entries) entry.write = undefined;
      await writeAll(attempt, entries);
      await retryLeftOver(attempt, entries, leftOut);
      if (isChecked) offenders = await offendersOf(attempt, round);
      return offenders.size === 0;
    }
    if (await (isChecked ? transaction.attempt(checks, work) : work())) {
      for (const [entry, rejection] of attempt.rejections) {
        entry.rejection = rejection;
        if (!asReplica) entry.origin = attempt.ledger.originOf(entry);
      }
      return;
    }
    if (offenders.size === 0 && checks === 'immediate')
      throw new Error('The target has undone a batch and named no row');
    // A deferred trigger has refused, and only judging each statement tells for which row.
    if (offenders.size === 0) checks = 'immediate';
    if (round >= CHAINS_FROM_ROUND) {
      await readBefore((mapper) => tables.isLinked(mapper));
      followChains(attempt, entries, { before, isJudged }, offenders);
    }
    for (const [entry, rejection] of offenders) leftOut.set(entry, rejection);
  }
}
