// What must follow a change of state. It is recorded with that change and then sent, so each may be sent twice.

import { both } from '../general/concurrency.ts';
import { jsonBytes } from '../general/text.ts';
import { deserialize } from '../model/migrations/migrations.ts';
import type { Effect } from '../model/state/effects.ts';
import type { RangeMessage, WriteMessage } from '../model/state/messages.ts';
import type { TaskIdentity } from '../model/stored/keys.ts';
import { blobPrefixOf, identityOf } from '../model/stored/keys.ts';
import { serialize } from '../model/stored/stored.ts';
import type { Services } from '../ports/services.ts';
import { reportPart } from './operations.ts';
import { purge } from './purge.ts';
import { sendRetry, sendWrite } from './send.ts';

const INLINE_BYTES = 64 * 1024;

/** A deleted task's clean-up looks for these in its record. */
const holdsSecrets = (effect: Effect) => effect.type === 'purge-later' && Boolean(effect.garbage.secrets?.length);

/** The effects as a record can hold them. An alert for each of 1,000 tables would pass the size of an item. */
export async function stowEffects(services: Services, task: TaskIdentity, effects: Effect[]): Promise<Effect[]> {
  if (jsonBytes(effects) <= INLINE_BYTES) return effects;
  const blob = `${blobPrefixOf(task)}effects/${services.newId()}`;
  await services.blobs.put(blob, Buffer.from(serialize(effects.filter((effect) => !holdsSecrets(effect)))));
  return [{ type: 'stowed', blob }, ...effects.filter(holdsSecrets)];
}

/** The object goes only once all its effects have been sent, so a missing one leaves nothing to do. */
async function runStowed(services: Services, task: TaskIdentity, blob: string): Promise<void> {
  const bytes = await services.blobs.get(blob);
  if (!bytes) return;
  await runEffects(services, task, deserialize<Effect[]>(bytes.toString()));
  await sendRetry(services, { type: 'purge', garbage: { blobs: [blob] } });
}

async function runEffect(services: Services, task: TaskIdentity, effect: Effect): Promise<unknown> {
  switch (effect.type) {
    case 'alert':
      if (effect.event.kind === 'task-aborted') services.metric('TaskAborts', 1, 'Count');
      if (effect.event.kind === 'table-aborted') services.metric('TableAborts', 1, 'Count');
      return services.queues.send('alerts', {
        type: 'event',
        task: task.id,
        incarnation: task.incarnation,
        ...effect.event,
      });
    case 'timer': {
      const { of, timer, at } = effect;
      const message: WriteMessage = of
        ? { task, lane: of.lane, command: { type: 'due', table: of.table, timer } }
        : { task, command: { type: 'due', timer } };
      return services.schedules.once(`${task.incarnation}-${of?.table ?? 'all'}-${timer}`, at, {
        type: 'forward',
        message,
      });
    }
    case 'tell-task':
      return sendWrite(services, { task, command: effect.command });
    case 'tell-lane': {
      const message = { task, lane: effect.lane, command: effect.command };
      return effect.delaySeconds
        ? sendRetry(services, { type: 'forward', message }, effect.delaySeconds)
        : sendWrite(services, message);
    }
    case 'start-reader':
      return services.queues.send('reads', { task, runId: services.newId() });
    case 'copy-range': {
      const { table, loan } = effect;
      return services.queues.send('copies', { task, table, loan } satisfies RangeMessage, {
        group: `${task.incarnation}/${loan.slot}`,
        deduplicationId: loan.id,
      });
    }
    case 'part':
      return reportPart(services, task, effect.operation, effect.table, effect.part);
    case 'purge-now':
      return purge(services, effect.garbage);
    case 'purge-later':
      return sendRetry(services, { type: 'purge', garbage: effect.garbage }, effect.delaySeconds);
    case 'stowed':
      return runStowed(services, task, effect.blob);
  }
}

/** Alerts go beside the rest, or a Scheduler that refuses a retry's timer would also keep back the news of that retry. */
export async function runEffects(services: Services, task: TaskIdentity, effects: Effect[]): Promise<void> {
  async function inOrder(some: Effect[]): Promise<void> {
    for (const effect of some) await runEffect(services, identityOf(task), effect);
  }
  const isAlert = ({ type }: Effect) => type === 'alert';
  await both(inOrder(effects.filter(isAlert)), inOrder(effects.filter((effect) => !isAlert(effect))));
}
