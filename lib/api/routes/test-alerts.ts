import { z } from 'zod';
import { sendThrough } from '../../control/alerts/deliver.ts';
import type { AlertFacts } from '../../control/alerts/facts.ts';
import { describeMissed } from '../../control/alerts/people.ts';
import { factsFor } from '../../control/alerts/record.ts';
import { checkWebhook } from '../../control/alerts/webhook.ts';
import type { Channel } from '../../model/definition/alert-settings.ts';
import { channelSchema, notifySchema } from '../../model/definition/alert-settings.ts';
import { Problem } from '../../model/problem.ts';
import { sortable } from '../../model/stored/keys.ts';
import type { Services } from '../../ports/services.ts';
import { isRobot, restoreRobot, revealed } from '../../store/credentials.ts';
import { allows } from '../../store/users.ts';
import { route } from '../route.ts';
import { deliverySchema } from '../schemas.ts';

const answer = z.object({ deliveries: z.array(deliverySchema) });

/** Sent at once, so that the answer says how each channel fared. */
async function sendTest(services: Services, task: string, channels: Channel[], facts: AlertFacts) {
  for (const robot of channels.filter(isRobot)) checkWebhook(services.deployment, robot, 'channel');
  const at = services.clock.now();
  const deliveries = channels.map(async (channel) => {
    const outcome = await sendThrough(services, [channel], {
      id: `${sortable(at)}-${services.newId()}`,
      task,
      at,
      facts,
      reached: [],
    });
    if ('waitSeconds' in outcome) {
      const error = `The robot's rate limit is used up for ${Math.ceil(outcome.waitSeconds)} seconds`;
      return { channel: channel.type, status: 'failed' as const, error };
    }
    const { refusal, missed } = outcome;
    const status = refusal ? ('failed' as const) : ('sent' as const);
    return { channel: channel.type, status, error: refusal?.reason ?? (missed && describeMissed(missed)), missed };
  });
  return { deliveries: await Promise.all(deliveries) };
}

export const testAlertRoutes = [
  route({
    at: 'POST /v1/tasks/{task}/alerts/test',
    summary: "Send a test alert through the task's channels, or (for an admin) through the one given",
    access: 'operator',
    body: z.strictObject({ channel: channelSchema.optional() }),
    answer,
    async handle({ services, body: { channel }, caller, ...request }) {
      if (channel && !allows(caller.access, 'admin'))
        throw new Problem(403, "Only an admin can test a channel that is not the task's.");
      const task = await request.task();
      const stored = await revealed(services, task);
      const channels = channel
        ? [isRobot(channel) ? restoreRobot(channel, stored, 'channel') : channel]
        : stored.notify.channels;
      return sendTest(services, task.id, channels, factsFor(services, task, { kind: 'test', tables: [] }));
    },
  }),
  route({
    at: 'POST /v1/alerts/test',
    summary: 'Send a test alert through a channel that no task has yet',
    access: 'admin',
    body: z.strictObject({ channel: channelSchema, language: notifySchema.shape.language }),
    answer,
    handle: ({ services, body: { channel, language } }) =>
      sendTest(services, '', [channel], {
        kind: 'test',
        taskName: '-',
        tables: [],
        link: services.deployment.consoleUrl,
        language,
      }),
  }),
];
