// A slot that nobody reads fills the source's disk, so none outlives its task, its address or its use.
import { addressOf } from '../../model/definition/address.ts';
import type { Definition } from '../../model/definition/definition.ts';
import { isDatabase, readsLog } from '../../model/definition/definition.ts';
import { SourceFailure } from '../../model/failures.ts';
import { Problem } from '../../model/problem.ts';
import type { Capture, Task } from '../../model/state/task.ts';
import { isActive } from '../../model/state/task-status.ts';
import type { Services } from '../../ports/services.ts';
import type { Source } from '../../ports/source.ts';
import { sourceOf } from '../../store/credentials.ts';
import { changeTask } from '../../store/tasks.ts';

/** Longer than any start, which may be making a new slot under the same name. */
const ABANDONED_MS = 300_000;

export const mayHaveSlot = ({ state, isReleased }: Capture) => state !== 'none' && !isReleased;

const orFailure = <T>(work: Promise<T>) =>
  work.catch((error) => (error instanceof SourceFailure ? error : Promise.reject(error)));

const asSentence = ({ message }: SourceFailure) => message.replace(/\.?$/, '.');

export const slotRemains = (source: Source, failure: SourceFailure) =>
  `The task's replication slot cannot be dropped. ${asSentence(failure)} While it is there, it fills the source's disk. To drop it by hand, run at the source: ${source.slot?.removalSql}`;

/** Answers whether it dropped one. Where it cannot, it refuses, or with `confirm` logs what is left to do. */
export async function dropSlot(services: Services, task: Task, confirm: boolean): Promise<boolean> {
  const source = mayHaveSlot(task.capture) ? await sourceOf(services, task) : undefined;
  if (!source?.slot) return false;
  const failure = await orFailure(source.release());
  if (!failure) return true;
  const message = slotRemains(source, failure);
  if (!confirm) throw new Problem(409, `${message} Send ?confirm=true to go ahead.`, { needsConfirm: true });
  services.log.write('ERROR', message, { task: task.id });
  return false;
}

/** For a capture whose slot has been dropped. One that was in use leaves a gap, which only a resync closes. */
export function released({ state, number, at }: Capture, now: number): Capture {
  if (state === 'active') return { state: 'lost', number, at: now, isReleased: true };
  return state === 'lost' ? { state, number, at, isReleased: true } : { state: 'none', number, at };
}

const secretArnOf = ({ source }: Definition) => ('secretArn' in source ? source.secretArn : undefined);

const publicationOf = ({ source }: Definition) => (source.type === 'postgres' ? source.publication : undefined);

/** Another address may lead to the same server, or to a standby that took over with a copy of the slot. */
async function whereSlotIs(
  old: Source,
  next: Source,
): Promise<'same-server' | 'taken-over' | 'left-behind' | SourceFailure> {
  const [here, there] = await Promise.all([old, next].map(async ({ slot }) => slot && orFailure(slot.server())));
  if (there instanceof SourceFailure) return there;
  if (here === there) return 'same-server';
  return (await orFailure(next.ping())) ? 'left-behind' : 'taken-over';
}

/** What a new definition does to the capture. One that is `lost` begins anew, and one that has `ended` does not. */
export type CaptureFate = { kind: 'kept' | 'taken-over' } | { kind: 'lost' | 'ended'; warning: string };

const KEPT: CaptureFate = { kind: 'kept' };
const ENDED: CaptureFate = {
  kind: 'ended',
  warning:
    "The task stops reading the source's log, and gives up its place there. Changes that it has not read are lost.",
};
const REPUBLISHED: CaptureFate = {
  kind: 'lost',
  warning: 'Another publication needs a new replication slot, and every table then needs a resync.',
};
const MOVED =
  "Moving to another source database drops the task's replication slot or its place in the log, and every table then needs a resync.";

/** Changes nothing. `next` has its secrets, as `old` has. */
export async function fateOfCapture(
  services: Services,
  task: Task,
  old: Definition,
  next: Definition,
): Promise<CaptureFate> {
  if (task.capture.state === 'none') return KEPT;
  if (!isDatabase(next.source) || !readsLog(next)) return ENDED;
  // A slot cannot read log from before its publication was made, and the new one may have lacked tables then.
  if (publicationOf(old) !== publicationOf(next) && mayHaveSlot(task.capture)) return REPUBLISHED;
  const isNewAddress = old.source.type !== next.source.type || addressOf(old.source) !== addressOf(next.source);
  if (!isNewAddress && secretArnOf(old) === secretArnOf(next)) return KEPT;
  const [here, there] = [
    (await sourceOf(services, task)) as Source,
    await services.source(next.source, task.incarnation),
  ];
  // A place that Rowkeeper keeps itself is checked against the new server when the log is opened.
  if (!here.slot && !there.slot) return KEPT;
  const place = here.slot && there.slot ? await whereSlotIs(here, there) : 'left-behind';
  // Another secret is only another login, unless it plainly leads to a server without the slot.
  if (place === 'same-server' || (!isNewAddress && place !== 'left-behind')) return KEPT;
  if (isActive(task.status))
    throw new Problem(409, `source cannot change to another server while the task is ${task.status}. Pause it first.`);
  if (place === 'taken-over') return { kind: place };
  const silence = place === 'left-behind' ? '' : `The new source does not answer. ${asSentence(place)} `;
  return { kind: 'lost', warning: silence + MOVED };
}

/** A slot that cannot be dropped is told of now, since no second question follows a confirmation. */
export async function captureWarnings(services: Services, task: Task, fate: CaptureFate): Promise<string[]> {
  if (fate.kind === 'kept' || !mayHaveSlot(task.capture)) return [];
  const source = await sourceOf(services, task);
  const answer = source?.slot && (await orFailure(source.slot.server()));
  return [
    ...('warning' in fate && task.capture.state === 'active' ? [fate.warning] : []),
    ...(source && answer instanceof SourceFailure ? [slotRemains(source, answer)] : []),
  ];
}

export async function captureAfter(
  services: Services,
  task: Task,
  { kind }: CaptureFate,
  confirm: boolean,
): Promise<Capture> {
  const { capture } = task;
  if (kind !== 'kept') await dropSlot(services, task, confirm);
  if (kind === 'ended') return { state: 'none', number: capture.number };
  return kind === 'lost' ? released(capture, services.clock.now()) : capture;
}

async function release(services: Services, task: Task): Promise<void> {
  const { state, since } = task.capture;
  await (await sourceOf(services, task))?.release();
  await changeTask(services, task, ({ capture }) =>
    capture.state === state && capture.since === since
      ? { fields: { capture: released(capture, services.clock.now()) } }
      : undefined,
  );
}

/** Drops a slot that was lost, or whose start died, since nobody will read it. */
export async function dropAbandonedSlot(services: Services, task: Task): Promise<void> {
  const { state, at = 0, since = 0 } = task.capture;
  if (mayHaveSlot(task.capture) && state !== 'active' && services.clock.now() >= Math.max(at, since) + ABANDONED_MS)
    await release(services, task);
}

/** For a finished task. Answers why its slot is still there, if it is. It then counts as abandoned. */
export async function releaseEnded(services: Services, task: Task): Promise<string | undefined> {
  const failure = mayHaveSlot(task.capture) && (await orFailure(release(services, task)));
  return failure ? slotRemains((await sourceOf(services, task)) as Source, failure) : undefined;
}
