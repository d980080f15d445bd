// Writes changes of a lane's tables in one target transaction.

import { mapAll } from '../../general/concurrency.ts';
import type { MalformedChange, RowChange } from '../../model/changes/change.ts';
import { isDatabase, listsCascades } from '../../model/definition/definition.ts';
import { CLOCK_SKEW_MS } from '../../model/relations/cascades.ts';
import { followsSourceKeys } from '../../model/relations/relations.ts';
import type { SourceColumn } from '../../model/schema/structure.ts';
import { isBag } from '../../model/shaping/planned-table.ts';
import type { Delta } from '../../model/state/deltas.ts';
import { about } from '../../model/state/deltas.ts';
import { idsOf, lastCopiedAt } from '../../model/state/lane.ts';
import type { Table } from '../../model/state/table.ts';
import { thresholdOf } from '../../model/state/table.ts';
import type { Shape } from '../../model/values/image.ts';
import type { DirtyCause } from '../../model/values/rejection.ts';
import { vacatingKeys } from '../../store/dirty-keys.ts';
import type { DirtyChange, DirtyMark } from '../../store/dirty-rows.ts';
import { isOlderThanRows } from '../cascade-steps.ts';
import type { Taken } from '../lane/backlog.ts';
import type { OpenTables } from '../lane/open-tables.ts';
import type { LaneSession } from '../lane/session.ts';
import { inTransaction, openTables, sceneFor } from '../lane/target.ts';
import type { Outcome } from '../record/intent.ts';
import { saveIntent } from '../record/intent.ts';
import { touchedWatches } from '../record/key-watches.ts';
import { storeOutcome } from '../record/outcome.ts';
import { receiptBookFor, receiptFor } from '../record/receipts.ts';
import type { Scene } from '../related/scene.ts';
import { writeEntries } from '../related/write-entries.ts';
import { bagEntriesOf, withoutHalves } from '../rows/bag-entries.ts';
import { firstCut } from '../rows/cuts.ts';
import type { Entry, Judged } from '../rows/entries.ts';
import { entriesOf, malformedEntry } from '../rows/entries.ts';
import { Images } from '../rows/images.ts';
import type { Mapper } from '../rows/mapping.ts';
import { readCarried, resolve } from '../rows/resolve.ts';
import type { Verdicts } from '../rows/settle.ts';
import { condense } from '../rows/settle.ts';
import { blaming } from '../rows/trouble.ts';
import { admitColumns, noteTypes } from '../structure/schema-changes.ts';
import { cancelDirty, driftOfMissed } from './bag-rows.ts';
import { findDirty } from './standing-rows.ts';

/** A change that is pushed says nothing of its age, so it counts as possibly older than a copy for this long. */
const PUSHED_CATCH_UP_MS = 60 * 60_000;

export interface TableRows {
  table: Table;
  changes: (RowChange | MalformedChange)[];
  /** Parallel to `changes`, where there are several tables: each one's place among all. */
  places?: number[];
  /** The table is emptied first. This many changes, the truncate among them, need no write. */
  truncated?: number;
  /** For a retry: the dirty rows, parallel to `changes`. */
  retried?: DirtyMark[];
}

export interface RowWork extends Pick<Verdicts, 'phase' | 'byOperator' | 'isCorrected' | 'job' | 'expectsOrphans'> {
  parts: TableRows[];
  /** When the oldest of the changes was accepted. */
  acceptedAt: number;
  progress?: Delta[];
  /** For changes from the queue or the backlog: which they are, and the deltas that use them up. */
  input?: { taken: Taken; through?: string; consumed: Delta[] };
  /** `merged` is several messages, and `whole` one that may still be cut into pieces. */
  extent?: 'merged' | 'whole';
  /** A change that is rejected for one of these is forgotten, and does not become dirty. */
  givesUp?: DirtyCause[];
  /** Starts what can be done while the target works. */
  whileWriting?(): void;
}

/** Unless it is `written`, nothing was. `fits` counts changes. */
export type Written = { kind: 'written' } | { kind: 'over-threshold' } | { kind: 'cut'; fits: number };

interface Prepared extends TableRows {
  mapper: Mapper;
  images: Images;
  entries: Entry[];
  earlier: Map<string, DirtyChange>;
}

function shapesOf({ changes }: TableRows): Shape[] {
  const shapes = new Set<Shape>();
  for (const change of changes) if (change.op === 'insert' || change.op === 'update') shapes.add(change.shape);
  return [...shapes];
}

function unknownColumns(mapper: Mapper, shapes: Shape[]): SourceColumn[] {
  return shapes.flatMap((shape) =>
    mapper
      .layoutOf(shape)
      .unknown.map((name) => ({ name, type: shape.types?.[shape.columns.indexOf(name)] ?? undefined, nullable: true })),
  );
}

/** Opens the tables, once they have been given the columns that the rows bring. */
async function openFor(session: LaneSession, parts: TableRows[]): Promise<OpenTables> {
  const open = () =>
    openTables(
      session,
      parts.map(({ table }) => table),
    );
  const shaped = parts.map((part) => ({ table: part.table, shapes: shapesOf(part) }));
  if (!isDatabase(session.task.definition.source))
    await mapAll(shaped, ({ table, shapes }) => noteTypes(session, table, shapes));
  const tables = await open();
  let isAltered = false;
  for (const { table, shapes } of shaped) {
    const unknown = unknownColumns(tables.mapperOf(table), shapes);
    if (await blaming([table.planned.id], () => admitColumns(session, table, unknown))) isAltered = true;
  }
  return isAltered ? open() : tables;
}

async function prepare(session: LaneSession, tables: OpenTables, part: TableRows): Promise<Prepared> {
  const { table, changes, places, retried, truncated } = part;
  const mapper = tables.mapperOf(table);
  const images = new Images(mapper.nameOf);
  const entries = await (isBag(table.planned) ? bagEntriesOf : entriesOf)(
    changes,
    mapper,
    images,
    session.services.newId,
  );
  if (places) for (const entry of entries) entry.place = places[entry.place] as number;
  if (retried) for (const [at, entry] of entries.entries()) entry.replaces = [retried[at] as DirtyMark];
  const prepared = { ...part, mapper, images, entries, earlier: new Map() };
  if (retried || truncated) return prepared;
  if (!isBag(table.planned)) return { ...prepared, earlier: await findDirty(session, table, entries) };
  await cancelDirty(session, table, entries);
  return prepared;
}

/** Whether the changes may be older than rows that were copied, so that the source must be asked before rows are lost. */
async function mayBeStale(session: LaneSession, { parts, phase, acceptedAt }: RowWork): Promise<boolean> {
  if (phase === 'retry' || listsCascades(session.task.definition)) return true;
  const transaction = parts[0]?.changes[0]?.transaction;
  if (transaction && followsSourceKeys(session.task.definition)) return isOlderThanRows(session, transaction);
  const committedAt = transaction?.committedAt;
  return (committedAt ? committedAt - CLOCK_SKEW_MS : acceptedAt - PUSHED_CATCH_UP_MS) < lastCopiedAt(session);
}

/** If such a batch were committed but not yet recorded, its replay or a retry would meet rows that it has changed. */
function touchesOtherRows(
  { tables, phase, firesTriggers, cascades }: Scene,
  { table, mapper, entries, truncated }: Prepared,
): boolean {
  if (firesTriggers || truncated || isBag(table.planned) || (phase !== 'full' && cascades?.startsAt(mapper)))
    return true;
  if (phase !== 'full' && (tables.isLinked(mapper) || (mapper.table.isOrdered && table.record.counters.dirty > 0)))
    return true;
  return entries.some(({ rejection, replaces }) => rejection?.cause === 'unique' || (replaces && phase !== 'retry'));
}

/** Answers the entries of all parts in their order, and whether writing them again would come to the same. */
async function writeParts(session: LaneSession, scene: Scene, parts: Prepared[], work: RowWork) {
  const truncated = parts.filter((part) => part.truncated);
  await blaming(idsOf(truncated.map(({ table }) => table)), async () => {
    while (truncated.length > 0 && !(await scene.transaction.empty(truncated.map(({ mapper }) => mapper.table))));
  });
  const vacating = new Map<string, Set<string>>();
  let isRepeatable = true;
  for (const { table, mapper, images, entries, earlier, truncated } of parts) {
    const carried = await blaming([table.planned.id], () => readCarried(scene, mapper, entries));
    const repeatsKeys = work.phase !== 'full' && resolve(entries, earlier, carried, mapper, images);
    isRepeatable &&= !repeatsKeys && carried.size === 0;
    if (!truncated) vacating.set(table.planned.id, await vacatingKeys(session.services, table.record));
  }
  for (const { planned, record } of session.tables.filter(
    (table) => table.record.vacating && !parts.some((part) => part.table === table),
  )) {
    vacating.set(planned.id, await vacatingKeys(session.services, record));
  }
  const entries =
    parts.length === 1
      ? (parts[0] as Prepared).entries
      : parts.flatMap((part) => part.entries).sort((a, b) => a.place - b.place);
  work.whileWriting?.();
  await scene.cascades?.bringUpToDate(entries, work);
  await writeEntries(scene, entries, vacating);
  return { entries, isRepeatable: isRepeatable && !parts.some((part) => touchesOtherRows(scene, part)) };
}

/** For what the target already has, or never will. Dirty rows are stored under an intent, since that takes many writes. */
export async function recordOutcome(session: LaneSession, outcome: Outcome, input?: RowWork['input']): Promise<void> {
  const touchesDirtyRows = outcome.verdicts.some(({ entries, ignored }) => entries.length + ignored.length > 0);
  if (touchesDirtyRows && !session.state.intent)
    await saveIntent(session, outcome, { kind: 'committed' }, input?.through);
  await storeOutcome(session, outcome.verdicts, [...(input?.consumed ?? []), ...outcome.progress]);
}

/** A batch that gives the same result when it is written twice just commits. Any other records its intent first. */
export async function writeRows(session: LaneSession, work: RowWork): Promise<Written> {
  const { phase, byOperator, isCorrected, job, expectsOrphans, input, extent, givesUp } = work;
  const { services, task } = session;
  const verdictsOf = ({ table, truncated = 0 }: TableRows, entries: Judged[], isAhead = false) =>
    condense({
      table: table.planned.id,
      phase,
      byOperator,
      isCorrected,
      job,
      expectsOrphans: expectsOrphans || (isAhead && phase === 'incremental'),
      entries: givesUp ? entries.filter(({ rejection }) => !rejection || !givesUp.includes(rejection.cause)) : entries,
      alsoWritten: truncated,
      isTruncated: truncated > 0,
      ignored: [],
    });
  const outcomeOf = (verdicts: Verdicts[], more: Delta[] = []): Outcome => ({
    verdicts,
    taken: input?.taken ?? {},
    progress: [...(work.progress ?? []), ...more],
  });

  if (work.parts.every(({ changes, truncated }) => !truncated && changes.every(({ op }) => op === 'malformed'))) {
    const unread = (change: RowChange | MalformedChange) => malformedEntry(change as MalformedChange, services.newId());
    await recordOutcome(
      session,
      outcomeOf(work.parts.map((part) => verdictsOf(part, part.changes.map(unread)))),
      input,
    );
    return { kind: 'written' };
  }
  const tables = await openFor(session, work.parts);
  const parts = await mapAll(
    work.parts,
    (part) => blaming([part.table.planned.id], () => prepare(session, tables, part)),
    1,
  );
  const fits = extent && firstCut(task, parts);
  if (fits !== undefined) return { kind: 'cut', fits };

  const book = await receiptBookFor(
    session,
    parts.map(({ table }) => table),
  );
  const outcome = await inTransaction(session, async (transaction) => {
    const scene = await sceneFor(
      session,
      { tables, transaction, phase },
      parts.map(({ table }) => table),
      await mayBeStale(session, work),
    );
    const { entries, isRepeatable } = await writeParts(session, scene, parts, work);
    const verdicts = parts.map((part) =>
      verdictsOf(
        part,
        isBag(part.table.planned) ? withoutHalves(part.entries) : part.entries,
        scene.cascades?.isAhead(),
      ),
    );
    // The threshold may be overshot by one message, not by all that were merged.
    const isOver = ({ table: { planned, record } }: Prepared, at: number) =>
      (verdicts[at]?.entries.filter(({ rejection }) => rejection).length ?? 0) >=
      Math.max(1, thresholdOf(task, planned) - record.thresholdCount);
    if (extent === 'merged' && parts.some(isOver)) return undefined;
    const keyed = parts.filter(({ table, mapper }) => table.record.keyColumns.join() !== mapper.keyColumns.join());
    const outcome = outcomeOf(verdicts, [
      ...keyed.flatMap(({ table, mapper }) => about(table, { type: 'keyed', keyColumns: mapper.keyColumns })),
      ...(await touchedWatches(session, parts)),
      ...parts.flatMap((part) => driftOfMissed(session, part.table, part.entries)),
      ...((await scene.cascades?.deltas(entries)) ?? []),
    ]);
    const receipt = isRepeatable ? undefined : await receiptFor(session, transaction, entries, book);
    await (receipt ? saveIntent(session, outcome, receipt, input?.through) : session.fence());
    await transaction.commit();
    return outcome;
  });
  if (!outcome) return { kind: 'over-threshold' };
  await recordOutcome(session, outcome, input);
  return { kind: 'written' };
}
