// Nothing happens when a task falls behind, so the sweep looks for it. Each spell is alerted once.

import { laggingAmong, largestLag } from '../../model/state/health.ts';
import type { Task } from '../../model/state/task.ts';
import type { TaskIdentity } from '../../model/stored/keys.ts';
import { collectionOf, identityOf } from '../../model/stored/keys.ts';
import type { Services } from '../../ports/services.ts';
import type { StandingTable } from '../../store/standing.ts';
import { updateItem } from '../../store/update.ts';
import { asItStands } from './as-it-stands.ts';
import { WINDOW_MS } from './gate.ts';
import { factsFor, raiseAlert } from './record.ts';

/** The reader may be about to say where it is. */
const UNKNOWN_LAG_GRACE_SECONDS = 5;

export interface LaggingMessage {
  type: 'lagging';
  task: TaskIdentity;
}

interface Spell {
  /** Null while the task keeps up. */
  since: number | null;
  alertedAt?: number;
}

const keyOf = (task: TaskIdentity) => ({ pk: collectionOf(task, 'state'), sk: 'alerts#lagging' });

export async function watchLag(services: Services, task: Task, tables: StandingTable[]): Promise<void> {
  const now = services.clock.now();
  const behind = laggingAmong(task, tables);
  const lag = largestLag(behind.map(({ lagSeconds }) => lagSeconds));
  const spell = await updateItem<Spell>(services, keyOf(task), (stored) => {
    if (behind.length === 0) return stored?.since ? { since: null } : undefined;
    if (stored?.since) return undefined;
    const excessMs = lag === null ? 0 : (lag - task.definition.maxLagSeconds) * 1000;
    return { since: Math.max(task.runningSince, now - excessMs) };
  });
  if (!spell?.since || spell.alertedAt || now < spell.since + WINDOW_MS) return;
  const message: LaggingMessage = { type: 'lagging', task: identityOf(task) };
  await services.queues.send('alerts', message, { delaySeconds: lag === null ? UNKNOWN_LAG_GRACE_SECONDS : 0 });
}

export async function alertLag(services: Services, task: Task): Promise<void> {
  const facts = await asItStands(services, task, factsFor(services, task, { kind: 'lagging', tables: [] }));
  const spell = await updateItem<Spell>(services, keyOf(task), (stored) => {
    if (!facts) return { since: null };
    return stored?.since && !stored.alertedAt ? { ...stored, alertedAt: services.clock.now() } : undefined;
  });
  if (facts && spell?.since && spell.alertedAt)
    await raiseAlert(services, task, `lag${task.incarnation}`, spell.alertedAt, { ...facts, since: spell.since });
}
