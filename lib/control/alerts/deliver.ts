import { digest } from '../../general/text.ts';
import type { Channel } from '../../model/definition/alert-settings.ts';
import { ServiceFailure } from '../../model/failures.ts';
import type { Task } from '../../model/state/task.ts';
import type { Refusal } from '../../ports/robots.ts';
import type { Services } from '../../ports/services.ts';
import { isRobot, revealed } from '../../store/credentials.ts';
import { unstow } from '../../store/documents.ts';
import { writeLog } from '../../store/log.ts';
import { loadTask } from '../../store/tasks.ts';
import { updateItem } from '../../store/update.ts';
import { asItStands } from './as-it-stands.ts';
import type { AlertFacts } from './facts.ts';
import type { Missed } from './people.ts';
import { describeMissed, identityOn, type PeopleChannel, recipientsOf, sendTo } from './people.ts';
import { type AlertItem, alertKey, type ChannelDelivery, type DeliverMessage } from './record.ts';
import { callRobot, reserveCall } from './webhook.ts';

const RETRY_SECONDS = [60, 180, 600, 900, 900];
/** As long as the notifier can run. */
const CLAIM_MS = 120_000;

type Outcome = { refusal?: Refusal; missed?: Missed[] } | { waitSeconds: number };

export interface Sending {
  id: string;
  task: string;
  at: number;
  facts: AlertFacts;
  /** Digests of those who have it already, and what to do as more get it. */
  reached: string[];
  onReached?(digest: string): Promise<unknown>;
}

/** The channels are one robot, or all of one other type. */
export async function sendThrough(services: Services, channels: Channel[], sending: Sending): Promise<Outcome> {
  const [first] = channels;
  if (!first) return { refusal: { reason: 'The channel has been removed from the task', passing: false } };
  if (isRobot(first)) {
    const waitSeconds = await reserveCall(services, first);
    return waitSeconds > 0 ? { waitSeconds } : { refusal: await callRobot(services, first, sending) };
  }
  const { recipients, missed } = await recipientsOf(services, channels as PeopleChannel[]);
  if (recipients.length === 0) return { refusal: { reason: describeMissed(missed), passing: false }, missed };
  let refusal: Refusal | undefined;
  const send = async (recipient: string) => {
    const mark = digest(identityOn(first.type, recipient)).slice(0, 10);
    if (sending.reached.includes(mark)) return;
    try {
      await sendTo(services, first.type, recipient, sending);
    } catch (error) {
      if (!(error instanceof ServiceFailure)) throw error;
      refusal = {
        reason: `${error.service}: ${error.message}`,
        passing: !/daily message quota|no sender/i.test(error.message),
      };
      return;
    }
    await sending.onReached?.(mark);
  };
  for (const recipient of recipients) await send(recipient);
  return { refusal, missed: missed.length > 0 ? missed : undefined };
}

async function channelsFor(
  services: Services,
  task: Task,
  { channel: type, robot }: ChannelDelivery,
): Promise<Channel[]> {
  const shown = task.definition.notify.channels;
  if (!robot) return shown.filter((channel) => channel.type === type);
  const at = shown.findIndex((channel) => isRobot(channel) && channel.url === robot);
  return at === -1 ? [] : (await revealed(services, task)).notify.channels.slice(at, at + 1);
}

export async function deliver(services: Services, message: DeliverMessage): Promise<void> {
  const task = await loadTask(services, message.task);
  if (!task) return;
  const { clock, queues } = services;
  const update = (change: (delivery: ChannelDelivery) => Partial<ChannelDelivery> | undefined) =>
    updateItem<AlertItem>(services, alertKey(task, message.alert), (alert) => {
      const own = alert?.deliveries[message.delivery];
      const changed = own && change(own);
      return (
        changed &&
        alert &&
        own && { ...alert, deliveries: alert.deliveries.with(message.delivery, { ...own, ...changed }) }
      );
    });

  let isClaimed = false;
  const alert = await update(({ notBefore }) => {
    isClaimed = notBefore <= clock.now();
    return isClaimed ? { notBefore: clock.now() + CLAIM_MS } : undefined;
  });
  const delivery = alert?.deliveries[message.delivery];
  if (!alert || !delivery || delivery.notBefore === Number.MAX_SAFE_INTEGER) return;
  // Whoever has it may die, so this message comes back when their claim has run out.
  if (!isClaimed) return queues.send('alerts', message, { delaySeconds: (delivery.notBefore - clock.now()) / 1000 });

  const facts = await asItStands(services, task, await unstow<AlertFacts>(services, alert.body));
  const outcome: Outcome = facts
    ? await sendThrough(services, await channelsFor(services, task, delivery), {
        id: message.alert,
        task: task.id,
        at: alert.at,
        facts,
        reached: delivery.reached,
        onReached: (mark) => update(({ reached }) => ({ reached: [...reached, mark] })),
      })
    : { refusal: { reason: 'It was no longer true when its turn came', passing: false } };
  let delaySeconds = 'waitSeconds' in outcome ? outcome.waitSeconds : undefined;
  let fields: Partial<ChannelDelivery> = {};
  if (!('waitSeconds' in outcome)) {
    const { refusal, missed } = outcome;
    const usual = refusal?.passing ? RETRY_SECONDS[delivery.attempts] : undefined;
    delaySeconds = usual && Math.min(refusal?.waitSeconds ?? usual, 900);
    fields = { status: refusal ? 'failed' : 'sent', error: refusal?.reason, missed, attempts: delivery.attempts + 1 };
    if (refusal)
      await writeLog(services, task, [
        { level: 'WARN', message: `An alert was not sent by ${delivery.channel}. ${refusal.reason}` },
      ]);
  }
  await update(() => ({
    ...fields,
    notBefore: delaySeconds === undefined ? Number.MAX_SAFE_INTEGER : clock.now() + delaySeconds * 1000,
  }));
  if (delaySeconds !== undefined) await queues.send('alerts', message, { delaySeconds });
}
