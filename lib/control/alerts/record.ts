import type { Channel } from '../../model/definition/alert-settings.ts';
import { hasDatabaseSource } from '../../model/definition/feed.ts';
import type { Task } from '../../model/state/task.ts';
import type { TaskIdentity } from '../../model/stored/keys.ts';
import { blobPrefixOf, collectionOf, expiryAfter, identityOf, sortable } from '../../model/stored/keys.ts';
import type { Item, Stowed } from '../../model/stored/stored.ts';
import type { Services } from '../../ports/services.ts';
import { isRobot } from '../../store/credentials.ts';
import { stow } from '../../store/documents.ts';
import { updateItem } from '../../store/update.ts';
import type { AlertFacts } from './facts.ts';
import type { Missed } from './people.ts';

const KEPT_DAYS = 90;

export interface ChannelDelivery {
  channel: Channel['type'];
  /** A robot's redacted URL. */
  robot?: string;
  status: 'pending' | 'sent' | 'failed';
  error?: string;
  missed?: Missed[];
  attempts: number;
  /** Digests of the recipients who have it. */
  reached: string[];
  /** No other notifier touches it before this. */
  notBefore: number;
}

export interface AlertItem extends Item {
  at: number;
  /** The alert's facts. */
  body: Stowed;
  deliveries: ChannelDelivery[];
}

export interface DeliverMessage {
  type: 'deliver';
  task: TaskIdentity;
  alert: string;
  delivery: number;
}

/** An alert that has been decided. The queue brings this back until the alert is stored and its deliveries are queued. */
export interface RecordMessage {
  type: 'record';
  task: TaskIdentity;
  alert: string;
  at: number;
  kind: AlertFacts['kind'];
  body: Stowed;
}

export const alertKey = (task: TaskIdentity, id: string) => ({ pk: collectionOf(task, 'alerts'), sk: id });

export function factsFor(
  { deployment }: Services,
  task: Task,
  own: Pick<AlertFacts, 'kind' | 'tables' | 'tableIds' | 'cause' | 'since'>,
): AlertFacts {
  const { name, notify } = task.definition;
  const template = own.kind === 'test' ? undefined : notify.templates[own.kind];
  return {
    ...own,
    taskName: name,
    task: { id: task.id, hasDatabaseSource: hasDatabaseSource(task.definition) },
    link: `${deployment.consoleUrl}#/tasks/${task.id}`,
    language: notify.language,
    template,
  };
}

/** One for each robot, and one for each other type, so that a person named in two channels is told once. */
function deliveriesFor(channels: Channel[]): ChannelDelivery[] {
  const distinct = new Map(channels.map((channel) => [isRobot(channel) ? channel.url : channel.type, channel]));
  return [...distinct.values()].map((channel) => ({
    channel: channel.type,
    robot: isRobot(channel) ? channel.url : undefined,
    status: 'pending',
    attempts: 0,
    reached: [],
    notBefore: 0,
  }));
}

/**
 * Safe to repeat with the same id and time. It stores nothing that shows: a caller that died between storing an alert
 * and queueing its deliveries might find it untrue when it runs again, and leave them pending for ever.
 */
export async function raiseAlert(
  services: Services,
  task: Task,
  eventId: string,
  at: number,
  facts: AlertFacts,
): Promise<void> {
  const alert = `${sortable(at)}-${eventId}`;
  const body = await stow(services, facts, `${blobPrefixOf(task)}alerts/${alert}`);
  const message: RecordMessage = { type: 'record', task: identityOf(task), alert, at, kind: facts.kind, body };
  await services.queues.send('alerts', message);
}

/** A repeat queues the deliveries that were stored, which need not be those of the task's present channels. */
export async function recordAlert(services: Services, task: Task, { alert, at, kind, body }: RecordMessage) {
  const { on, channels } = task.definition.notify;
  const key = alertKey(task, alert);
  const deliveries = deliveriesFor(on.some((wanted) => wanted === kind) ? channels : []);
  const stored = await updateItem<AlertItem>(services, key, (old) =>
    old ? undefined : { ...key, at, body, deliveries, expiresAt: expiryAfter(at, KEPT_DAYS) },
  );
  for (const delivery of stored?.deliveries.keys() ?? []) {
    const message: DeliverMessage = { type: 'deliver', task: identityOf(task), alert, delivery };
    await services.queues.send('alerts', message);
  }
}
