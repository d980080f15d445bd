import { isLoopback } from '../../general/hosts.ts';
import { digest, isoTime } from '../../general/text.ts';
import type { RobotChannel } from '../../model/definition/alert-settings.ts';
import { badField } from '../../model/problem.ts';
import { expiryAfter } from '../../model/stored/keys.ts';
import type { Refusal } from '../../ports/robots.ts';
import type { Deployment, Services } from '../../ports/services.ts';
import { updateItem } from '../../store/update.ts';
import { compose, composeWithin } from './compose.ts';
import type { AlertFacts } from './facts.ts';
import { describeRefusal } from './refusals.ts';

const VENDOR_HOSTS: Record<RobotChannel['type'], string[]> = {
  dingtalk: ['oapi.dingtalk.com'],
  feishu: ['open.feishu.cn', 'open.larksuite.com'],
  wecom: ['qyapi.weixin.qq.com'],
  slack: ['hooks.slack.com'],
  webhook: [],
};

function whyNotAllowed({ webhookHosts, allowLoopback }: Deployment, { type, url: address }: RobotChannel) {
  const url = new URL(address);
  const hosts = [...VENDOR_HOSTS[type], ...webhookHosts.map((host) => host.toLowerCase())];
  const isLocal = allowLoopback && isLoopback(url.hostname) && /^https?:$/.test(url.protocol);
  if (!url.username && !url.password && (isLocal || (url.protocol === 'https:' && hosts.includes(url.host))))
    return undefined;
  const expected = `an https URL without a login, on ${hosts.join(' or ') || 'an allowed host'}`;
  return `The ${type} channel is at ${url.protocol}//${url.host}; expected ${expected}. A deployment can allow more in webhookHosts.`;
}

/** `field` is where the request has the channel. */
export function checkWebhook(deployment: Deployment, channel: RobotChannel, field: string): void {
  const reason = whyNotAllowed(deployment, channel);
  if (reason) throw badField(`${field}.url`, 'host', reason);
}

/** Takes one of the robot's calls, which all tasks share, or answers how many seconds to wait for one. */
export async function reserveCall(services: Services, { type, url }: RobotChannel): Promise<number> {
  const { rates } = services.robots[type];
  if (rates.length === 0) return 0;
  let wait = 0;
  await updateItem<{ calls: number[]; expiresAt: number }>(services, { pk: 'robots', sk: digest(url) }, (stored) => {
    const [now, calls] = [services.clock.now(), stored?.calls ?? []];
    wait = Math.max(0, ...rates.map((rate) => ((calls.at(-rate.calls) ?? 0) - now) / 1000 + rate.seconds));
    const kept = Math.max(...rates.map((rate) => rate.calls));
    return wait > 0 ? undefined : { calls: [...calls, now].slice(-kept), expiresAt: expiryAfter(now, 1) };
  });
  return wait;
}

export async function callRobot(
  { deployment, robots }: Services,
  channel: RobotChannel,
  { id, task, at, facts }: { id: string; task: string; at: number; facts: AlertFacts },
): Promise<Refusal | undefined> {
  // The deployment may have stopped allowing the host since the task was defined.
  const reason = whyNotAllowed(deployment, channel);
  if (reason) return { reason, passing: false };
  const { kind, tables, link, since } = facts;
  const refusal = await robots[channel.type].send(channel, {
    id,
    fields: { id, task, kind, ...compose(facts), tables, at: isoTime(at), since: isoTime(since), link },
    text: (fits) => composeWithin(facts, fits),
  });
  return refusal && { ...refusal, reason: describeRefusal(refusal, facts.language) };
}
