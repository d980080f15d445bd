// Splits a definition into what may be shown and what goes to Secrets Manager, and puts the two together again.

import { digest } from '../general/text.ts';
import type { Channel, RobotChannel } from '../model/definition/alert-settings.ts';
import type { DatabaseSourceDefinition, Definition, TargetDefinition } from '../model/definition/definition.ts';
import { isDatabase } from '../model/definition/definition.ts';
import { ServiceFailure } from '../model/failures.ts';
import { Problem } from '../model/problem.ts';
import type { Task } from '../model/state/task.ts';
import type { Audit, DatabaseDefinition } from '../ports/audit.ts';
import type { Services } from '../ports/services.ts';
import type { Source } from '../ports/source.ts';
import type { StructureEditor } from '../ports/structure.ts';
import type { Target } from '../ports/target.ts';
import { cached } from './documents.ts';

const REDACTED = '***';
const SECRET_PARAMETER = /password|passwd|pwd|secret|token|delegation/i;

export const isRobot = (channel: Channel): channel is RobotChannel => 'url' in channel;

function redactUrl(text: string): string {
  const url = new URL(text);
  const hidden = [...url.searchParams.keys()].filter((name) => SECRET_PARAMETER.test(name));
  if (!url.password && hidden.length === 0) return text;
  if (url.password) url.password = REDACTED;
  for (const name of hidden) url.searchParams.set(name, REDACTED);
  return url.href;
}

/** The mark tells two robots on one host apart when the definition comes back. */
const redactWebhook = (url: string) => `${new URL(url).origin}/${REDACTED}${digest(url).slice(0, 6)}`;

type Place = Definition['source'] | Definition['target'];
const urlOf = (place: Place | undefined) => (place && 'url' in place ? place.url : undefined);
const withUrl = <P extends Place>(place: P, change: (url: string) => string): P => {
  const url = urlOf(place);
  return url ? { ...place, url: change(url) } : place;
};
const withRobots = (definition: Definition, change: (robot: RobotChannel, at: number) => RobotChannel) => ({
  ...definition.notify,
  channels: definition.notify.channels.map((channel, at) => (isRobot(channel) ? change(channel, at) : channel)),
});

export const redact = (definition: Definition): Definition => ({
  ...definition,
  source: withUrl(definition.source, redactUrl),
  target: withUrl(definition.target, redactUrl),
  notify: withRobots(definition, ({ type, url, secret }) => ({
    type,
    url: redactWebhook(url),
    ...(secret && { secret: REDACTED }),
  })),
});

interface Secret {
  source?: string;
  target?: string;
  robots: Record<number, RobotChannel>;
}

/** Undefined where the definition has nothing to hide. */
export function secretOf(definition: Definition): string | undefined {
  if (JSON.stringify(redact(definition)) === JSON.stringify(definition)) return undefined;
  const robots = [...definition.notify.channels.entries()].filter(([, channel]) => isRobot(channel));
  return JSON.stringify({
    source: urlOf(definition.source),
    target: urlOf(definition.target),
    robots: Object.fromEntries(robots),
  });
}

export async function revealed(
  services: Services,
  { plan: { definition, secret: name } }: Pick<Task, 'plan'>,
): Promise<Definition> {
  if (!name) return definition;
  const secret = await cached<Secret>(services, `secret ${name}`, async () => {
    const text = await services.secrets.read(name);
    if (!text) throw new ServiceFailure('Secrets Manager', 'refused', `The task's secret ${name} is missing`);
    return [JSON.parse(text), text.length];
  });
  return {
    ...definition,
    source: withUrl(definition.source, (url) => secret.source ?? url),
    target: withUrl(definition.target, (url) => secret.target ?? url),
    notify: withRobots(definition, (robot, at) => secret.robots[at] ?? robot),
  };
}

const unknownSecret = (field: string) =>
  new Problem(
    400,
    `${field} holds the redacted value ${REDACTED}, but none is stored for that host. Send the real value.`,
  );

function restoreUrl(field: string, text: string, storedText: string | undefined): string {
  const url = new URL(text);
  const hidden = [...url.searchParams].filter(([, value]) => value === REDACTED).map(([name]) => name);
  if (url.password !== REDACTED && hidden.length === 0) return text;
  const stored = storedText ? new URL(storedText) : undefined;
  if (stored?.host !== url.host) throw unknownSecret(field);
  if (text === redactUrl(stored.href)) return storedText as string;
  if (url.password === REDACTED) url.password = stored.password;
  for (const name of hidden) url.searchParams.set(name, stored.searchParams.get(name) ?? '');
  return url.href;
}

export function restoreRobot(robot: RobotChannel, stored: Definition | undefined, field: string): RobotChannel {
  const robots = stored?.notify.channels.filter(isRobot) ?? [];
  const url = robot.url.includes(REDACTED)
    ? robots.find((one) => redactWebhook(one.url) === robot.url)?.url
    : robot.url;
  if (!url) throw unknownSecret(`${field}.url`);
  if (robot.secret !== REDACTED) return { ...robot, url };
  const sameHost = robots.filter((one) => one.type === robot.type && new URL(one.url).host === new URL(url).host);
  const secret = (sameHost.find((one) => one.url === url) ?? (sameHost.length === 1 ? sameHost[0] : undefined))?.secret;
  if (!secret) throw unknownSecret(`${field}.secret`);
  return { ...robot, url, secret };
}

export const restorePlace = <P extends Place>(end: 'source' | 'target', place: P, stored: Definition | undefined) =>
  withUrl(place, (url) => restoreUrl(`${end}.url`, url, urlOf(stored?.[end])));

/** Puts the stored secrets back where a definition has redacted values, but never for another host. */
export const restore = (given: Definition, stored: Definition | undefined): Definition => ({
  ...given,
  source: restorePlace('source', given.source, stored),
  target: restorePlace('target', given.target, stored),
  notify: withRobots(given, (robot, at) => restoreRobot(robot, stored, `notify.channels.${at}`)),
});

export const targetOf = async (services: Services, task: Task, lockWaitSeconds?: number): Promise<Target> =>
  services.target((await revealed(services, task)).target, lockWaitSeconds);

export async function sourceOf(services: Services, task: Task): Promise<Source | undefined> {
  if (!isDatabase(task.definition.source)) return undefined;
  return services.source((await revealed(services, task)).source as DatabaseSourceDefinition, task.incarnation);
}

/** Only for a task whose source and target are both databases. */
export async function auditOf(services: Services, task: Task, side: 'source' | 'target'): Promise<Audit> {
  return services.audit((await revealed(services, task))[side] as DatabaseDefinition, side);
}

/** For a task whose target is a database. */
export async function editorOf(services: Services, task: Task): Promise<StructureEditor> {
  return services.targetStructure(
    (await revealed(services, task)).target as Exclude<TargetDefinition, { type: 'hive' }>,
  );
}
