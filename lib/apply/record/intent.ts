// An intent records what a target transaction came to, so that whoever comes after a crash can finish it without
// judging it again. Its input is used up only then: if the target did not commit, the intent is simply dropped.

import { mapAll } from '../../general/concurrency.ts';
import type { Delta } from '../../model/state/deltas.ts';
import type { Intent, Receipt } from '../../model/state/lane.ts';
import { tablesIn } from '../../model/state/lane.ts';
import { tablePrefix } from '../../model/state/table.ts';
import { blobsOf } from '../../model/stored/stored.ts';
import type { TargetTransaction } from '../../ports/target.ts';
import { packBatch, unpackBatch } from '../../store/batches.ts';
import type { DirtyChange } from '../../store/dirty-rows.ts';
import { stow, unstow } from '../../store/documents.ts';
import type { Taken } from '../lane/backlog.ts';
import { readHeld, release } from '../lane/backlog.ts';
import type { LaneSession } from '../lane/session.ts';
import type { Judged } from '../rows/entries.ts';
import type { Verdicts } from '../rows/settle.ts';
import { storeOutcome } from './outcome.ts';
import { hasCommitted } from './receipts.ts';
import { replay } from './replay.ts';

export interface Outcome {
  verdicts: Verdicts[];
  taken: Taken;
  /** What else the step has come to, such as a job's or a full sync's progress. */
  progress: Delta[];
}

interface StoredVerdicts extends Omit<Verdicts, 'entries' | 'table'> {
  /** Default: the lane's only table. */
  table?: string;
  entries: Omit<Judged, 'change'>[];
  changes: string;
}

interface IntentDocument extends Omit<Outcome, 'verdicts'> {
  verdicts: StoredVerdicts[];
}

/** `through` is the last message that the outcome takes changes from. */
export async function saveIntent(
  session: LaneSession,
  outcome: Outcome,
  receipt: Receipt,
  through = '',
): Promise<void> {
  const { services, task, id } = session;
  const verdicts = outcome.verdicts.map(({ entries, ...rest }) => ({
    ...rest,
    entries: entries.map(({ key, rejection, replaces, origin }) => ({ key, rejection, replaces, origin })),
    changes: packBatch({ changes: entries.map(({ change }) => change) }),
  }));
  const stored: IntentDocument = { ...outcome, verdicts };
  const document = await stow(services, stored, `${tablePrefix(task, id)}intents/${services.newId()}`, 16 * 1024);
  await session.save([{ type: 'intended', intent: { document, receipt, through } }]);
}

/** Without a receipt the transaction can be made again, so it only has to be the lane's present writer that commits. */
export async function commitWithIntent(
  session: LaneSession,
  transaction: TargetTransaction,
  { outcome, receipt, through }: { outcome: Outcome; receipt: Receipt | undefined; through?: string },
): Promise<void> {
  await (receipt ? saveIntent(session, outcome, receipt, through) : session.fence());
  await transaction.commit();
}

async function readOutcome({ services, id }: LaneSession, { document }: Intent): Promise<Outcome> {
  const stored = await unstow<IntentDocument>(services, document, 'intent');
  const verdicts = stored.verdicts.map(({ table = id, changes: packed, entries, ...rest }) => {
    const { changes } = unpackBatch(packed);
    return { ...rest, table, entries: entries.map((entry, at) => ({ ...entry, change: changes[at] as DirtyChange })) };
  });
  return { ...stored, verdicts };
}

/** Its messages have been held by now, so it is from the backlog that its changes are used up. */
export async function finishIntent(session: LaneSession): Promise<void> {
  const intent = session.state.intent as Intent;
  const { receipt } = intent;
  if (receipt.kind !== 'none' && !(await hasCommitted(session, receipt))) {
    await session.save([{ type: 'intended', intent: null }]);
    return session.services.blobs.remove(blobsOf(intent.document));
  }
  const { verdicts, taken, progress } = await readOutcome(session, intent);
  const used = await mapAll(tablesIn(session, Object.keys(taken)), async (table) =>
    release(session, table, await readHeld(session, table), taken),
  );
  if (receipt.kind === 'none') {
    await replay(session, verdicts[0] as Verdicts);
    used.push([{ type: 'count', table: session.id, counts: { held: -receipt.held } }]);
  }
  await storeOutcome(session, verdicts, [...used.flat(), ...progress]);
}

/** Which changes of the queue or the backlog a step took, and the deltas that use them up. */
export interface Consumption {
  taken: Taken;
  /** The last message that it drew on. */
  through?: string;
  consumed: Delta[];
}

/** For what the target already has, or never will. Dirty rows are stored under an intent, since that takes many writes. */
export async function recordOutcome(session: LaneSession, outcome: Outcome, input?: Consumption): Promise<void> {
  const touchesDirtyRows = outcome.verdicts.some(({ entries, ignored }) => entries.length + ignored.length > 0);
  if (touchesDirtyRows && !session.state.intent)
    await saveIntent(session, outcome, { kind: 'committed' }, input?.through);
  await storeOutcome(session, outcome.verdicts, [...(input?.consumed ?? []), ...outcome.progress]);
}
