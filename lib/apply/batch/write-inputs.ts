// Writes the next changes of a lane, whether they come from the queue or from its backlogs.

import { getOrMake, unique } from '../../general/collections.ts';
import { mapAll } from '../../general/concurrency.ts';
import type { Change, RowChange } from '../../model/changes/change.ts';
import { isCounted, isRowChange } from '../../model/changes/change.ts';
import { setsRowsAside } from '../../model/definition/definition.ts';
import { splitsKeyChanges } from '../../model/definition/feed.ts';
import { isTaskTable } from '../../model/shaping/planned-table.ts';
import type { Delta } from '../../model/state/deltas.ts';
import { about, logged } from '../../model/state/deltas.ts';
import type { Lane } from '../../model/state/lane.ts';
import { idsOf, tableIn } from '../../model/state/lane.ts';
import type { Table } from '../../model/state/table.ts';
import type { Input } from '../lane/backlog.ts';
import { batchOf, readHeld, release } from '../lane/backlog.ts';
import type { LaneSession } from '../lane/session.ts';
import { emptyTargets } from '../lane/target.ts';
import { healsAfterDrain } from '../record/healing.ts';
import type { Consumption } from '../record/intent.ts';
import { recordOutcome, saveIntent } from '../record/intent.ts';
import { onlyWritten } from '../rows/settle.ts';
import type { TableRows } from '../rows/table-rows.ts';
import { blaming, TableTrouble } from '../rows/trouble.ts';
import { applyNotice } from '../structure/notices.ts';
import { tellsNothing } from '../structure/source-structure.ts';
import { withAheadChildren } from './ahead-children.ts';
import type { Choice, Offer } from './choice.ts';
import { choose, cutAt, cutWhole, inMessages, mergeable, takenBy, upToBarrier } from './choice.ts';
import { withoutCopied } from './copied-changes.ts';
import { openHalfAt, waitForHalf, withJoinedHalves } from './halves.ts';
import { noteLoneHalves, reachesChildren } from './lone-halves.ts';
import { upToBulk, writeBulk } from './write-bulk.ts';
import { appendToLog } from './write-log.ts';
import type { RowWork, Written } from './write-rows.ts';
import { writeRows } from './write-rows.ts';

const PIECES_AFTER_STRIKES = [Number.POSITIVE_INFINITY, 5000, 500];

function partsOfChoice(lane: Lane, { changes, tables }: Choice): TableRows[] {
  const parts = new Map<string, Required<Omit<TableRows, 'retried'>>>();
  for (const [at, change] of changes.entries()) {
    if (change.op === 'watermark' || (change.op === 'schema' && change.notice.kind !== 'cascaded')) continue;
    const id = tables[at] as string;
    const part =
      parts.get(id) ??
      getOrMake(parts, id, () => ({
        table: tableIn(lane, id) as Table,
        changes: [],
        places: [],
        notices: [],
        truncated: 0,
      }));
    // What its transaction wrote before the truncate was never there for anyone to see.
    if (change.op === 'truncate')
      Object.assign(part, {
        truncated: part.truncated + part.changes.length + 1,
        changes: [],
        places: [],
        notices: [],
      });
    else if (change.op === 'schema') {
      if (change.notice.kind === 'cascaded')
        part.notices.push({ place: at, transaction: change.transaction, notice: change.notice });
    } else {
      part.changes.push(change);
      part.places.push(at);
    }
  }
  return [...parts.values()].map(withJoinedHalves);
}

const acceptedAtOf = ({ messages: [first] }: Choice) => first?.inputs[0]?.acceptedAt as number;

const watermarksIn = ({ changes, tables }: Choice): Delta[] =>
  changes.some(({ op }) => op === 'watermark')
    ? changes.flatMap((change, at) =>
        change.op === 'watermark'
          ? [{ type: 'passed', table: tables[at] as string, watermark: change.id } as const]
          : [],
      )
    : [];

/** Answers true if a notice came to something for its table, such as an abort. It is then all that this step takes. */
async function stopsAtNotice(session: LaneSession, offer: Offer, choice: Choice): Promise<boolean> {
  const isDescribed = (change: Change | undefined) => change?.op === 'schema' && change.notice.kind === 'columns';
  await session.structures.reloadAll(unique(choice.tables.filter((_, at) => isDescribed(choice.changes[at]))));
  for (const [at, change] of choice.changes.entries()) {
    if (change.op !== 'schema') continue;
    const id = choice.tables[at] as string;
    if (await tellsNothing(session, id, change.notice)) continue;
    const table = tableIn(session, id) as Table;
    const deltas = await blaming([id], () => applyNotice(session, table, change.notice), { isSkippable: true });
    if (deltas.length === 0) continue;
    const upTo = cutAt(choice, at + 1);
    const changes = upTo.changes.filter((_, place) => upTo.tables[place] === id);
    const own = { ...upTo, changes, tables: changes.map(() => id) };
    await session.save([
      ...(await offer.consume(own.messages.length, takenBy(own))).consumed,
      ...watermarksIn(own),
      ...about(table, ...deltas),
    ]);
    return true;
  }
  return false;
}

/** Without its intent, a retry after a crash would write a dirty row from before the truncate into the empty table. */
async function truncate(
  session: LaneSession,
  parts: TableRows[],
  progress: Delta[],
  consume: () => Promise<Consumption>,
): Promise<void> {
  const tables = parts.map(({ table }) => table);
  const verdicts = parts.map(({ table, truncated = 0 }) => ({
    ...onlyWritten(table, 'incremental', truncated),
    isTruncated: true,
  }));
  const told = tables.flatMap((table) => about(table, logged('INFO', 'Truncated the table')));
  const input = await consume();
  const outcome = { verdicts, taken: input.taken, progress: [...progress, ...told] };
  async function intend(isDone: boolean): Promise<void> {
    if (isDone) await saveIntent(session, outcome, { kind: 'emptied', tables: idsOf(tables) }, input.through);
  }
  if (await blaming(idsOf(tables), () => emptyTargets(session, tables, intend), { isSkippable: true }))
    await recordOutcome(session, outcome, input);
}

async function writeChoice(
  session: LaneSession,
  offer: Offer,
  choice: Choice,
  mayCut: boolean,
  harmless?: Change,
): Promise<Written> {
  const { rest, counted } = await withoutCopied(session, choice);
  const { parts, refreshes } = withAheadChildren(session, partsOfChoice(session, rest));
  const [taken, progress] = [
    takenBy(choice),
    [
      ...counted,
      ...refreshes,
      ...watermarksIn(choice),
      ...parts.flatMap((part) => noteLoneHalves(session, part, harmless)),
    ],
  ];
  const consume = async () => ({ taken, ...(await offer.consume(choice.messages.length, taken)) });
  const used = async () => [...(await consume()).consumed, ...progress];
  const [first] = parts;
  if (!first) await session.save(await used());
  else if (!setsRowsAside(session.task.definition) && !isTaskTable(first.table.planned)) {
    const append = async () =>
      appendToLog(session, first.table, rest.changes.filter(isCounted), {
        acceptedAt: acceptedAtOf(choice),
        used: await used(),
      });
    await blaming([first.table.planned.id], append, { isSkippable: true });
  } else if (parts.every(({ changes, notices }) => changes.length === 0 && !notices?.length))
    await truncate(session, parts, progress, consume);
  else {
    const later = mergeable(session, offer.messages.slice(choice.messages.length));
    const work: RowWork = {
      parts,
      phase: 'incremental',
      progress,
      input: await consume(),
      extent: mayCut ? (choice.messages.length > 1 && session.mayMerge ? 'merged' : 'whole') : undefined,
      whileWriting() {
        for (const input of later.flat()) batchOf(session, input).catch(() => session.batches.clear());
      },
    };
    return blaming(idsOf(parts.map(({ table }) => table)), () => writeRows(session, work));
  }
  return { kind: 'written' };
}

/** A batch that the writer has died on may only need more time or memory than a run has, so it is tried in smaller pieces. */
function afterStrikes(lane: Lane, choice: Choice): Choice {
  const most = PIECES_AFTER_STRIKES[lane.state.strikes - 1] ?? Number.POSITIVE_INFINITY;
  return choice.changes.length > most ? cutWhole(lane, choice, most, 'inside') : choice;
}

/** Goes on into further messages while the choice ends in what may be half of a key change. */
async function chooseFrom(session: LaneSession, { messages, areNew }: Offer): Promise<Choice> {
  let choice = await choose(session, mergeable(session, messages), areNew);
  const at = openHalfAt(session, choice);
  while (at !== undefined && openHalfAt(session, choice) === at && choice.messages.length < messages.length)
    choice = await choose(session, messages.slice(0, choice.messages.length + 1), areNew);
  const last = openHalfAt(session, choice);
  // It is judged when it comes first, since the changes before it may give it children.
  return last ? cutAt(choice, last) : choice;
}

/** Takes as much of the offer as fits one transaction. It may take nothing, and leave the lane to try again with more care. */
export async function writeInputs(session: LaneSession, whole: Offer): Promise<void> {
  if (await writeBulk(session, whole)) return;
  const offer = upToBulk(session, whole);
  const choice = upToBarrier(session, afterStrikes(session, await chooseFrom(session, offer)));
  if (await stopsAtNotice(session, offer, choice)) return;
  let harmless: Change | undefined;
  if (openHalfAt(session, choice) === 0) {
    const [half, table] = [choice.changes[0] as RowChange, tableIn(session, choice.tables[0] as string) as Table];
    if (!(await blaming([table.planned.id], () => reachesChildren(session, table, half)))) harmless = half;
    const waits = harmless ? [] : waitForHalf(session, table, acceptedAtOf(choice));
    if (waits.length > 0)
      return session.save([...(await offer.consume(cutAt(choice, 0).messages.length, {})).consumed, ...waits]);
  }
  try {
    const written = await writeChoice(session, offer, choice, true, harmless);
    if (written.kind === 'over-threshold') session.mayMerge = false;
    if (written.kind === 'cut')
      await writeChoice(session, offer, cutWhole(session, choice, written.fits, 'after'), false);
  } catch (error) {
    const isMixed = choice.changes.some(({ op }) => op === 'truncate') && choice.changes.some(isRowChange);
    if (!(error instanceof TableTrouble && error.isSkippable && isMixed)) throw error;
    session.mayMixTruncates = false;
  }
}

/** Writes the oldest of the tables' held changes. */
export async function drain(session: LaneSession, tables: Table[]): Promise<void> {
  // The two halves of a key change may be some messages apart.
  const least = splitsKeyChanges(session.task.definition) ? 20 : 2;
  const limit = Math.max(least, session.mayMerge ? Math.ceil(400 / tables.length) : 0);
  const held = await mapAll(tables, (table) => readHeld(session, table, limit));
  // Where a backlog goes on past what was read, its last input is not offered, and neither is anything as new as that.
  const unread = held.flatMap((inputs, at) =>
    inputs.at(-1)?.sk === tables[at]?.record.backlog?.last ? [] : inputs.slice(-1),
  );
  const all = inMessages(session, held.flat());
  const end = all.findIndex((inputs) => inputs.some((input) => unread.includes(input)));
  await writeInputs(session, {
    areNew: false,
    // Reunited shares can have several inputs of a table, so even the first message may reach that far.
    messages: all
      .slice(0, end === -1 ? undefined : end || 1)
      .map((inputs) => inputs.filter((one) => !unread.includes(one))),
    async consume(_messages, taken) {
      const consumed = await mapAll(tables.entries(), ([at, table]) =>
        release(session, table, held[at] as Input[], taken),
      );

      return { consumed: [...consumed.flat(), ...healsAfterDrain(session)] };
    },
  });
}
