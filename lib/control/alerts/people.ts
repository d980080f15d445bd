import { unique } from '../../general/collections.ts';
import type { Channel, RobotChannel } from '../../model/definition/alert-settings.ts';
import { expiryAfter } from '../../model/stored/keys.ts';
import type { Item } from '../../model/stored/stored.ts';
import type { Services } from '../../ports/services.ts';
import { queryAll } from '../../store/paging.ts';
import type { Versioned } from '../../store/update.ts';
import { FIRST_ADMIN, inboxOf, USERS, type UserItem } from '../../store/users.ts';
import { compose, composeWithin } from './compose.ts';
import type { AlertFacts } from './facts.ts';

export type PeopleChannel = Exclude<Channel, RobotChannel>;

const INBOX_DAYS = 90;
const MOST_MISSED = 20;
const INBOX_TABLES = 100;
/** At most seven parts of Chinese text, and far from SNS's limit. */
const SMS_CHARACTERS = 460;
const SUBJECT_CHARACTERS = 400;

export interface InboxItem extends Item {
  task: string;
  kind: AlertFacts['kind'];
  title: string;
  body: string;
  tables: string[];
  at: number;
  read?: boolean;
}

export interface Missed {
  type: 'user' | 'department' | 'role';
  name: string;
  reason: 'unknown' | 'no-address';
}

/** The union of the channels' recipients, each once, and those who cannot be reached. The channels are of one type. */
export async function recipientsOf({ items }: Services, channels: PeopleChannel[]) {
  const firstAdmin: UserItem = { pk: USERS, sk: FIRST_ADMIN, departments: [], roles: [], access: 'admin' };
  const stored = await queryAll<UserItem>(items, USERS);
  const everyone = stored.some(({ sk }) => sk === FIRST_ADMIN) ? stored : [...stored, firstAdmin];
  const choices = [
    ['user', 'users', ({ sk }: UserItem) => [sk]],
    ['department', 'departments', ({ departments }: UserItem) => departments],
    ['role', 'roles', ({ roles }: UserItem) => roles],
  ] as const;
  const chosen = choices.flatMap(([type, field, namesOf]) =>
    unique(channels.flatMap((channel) => channel[field])).map((name) => ({
      type,
      name,
      members: everyone.filter((user) => namesOf(user).includes(name)),
    })),
  );
  const people = unique(chosen.flatMap(({ members }) => members));
  const channelType = channels[0]?.type ?? 'platform';
  const addressOf = (user: UserItem) => ({ platform: user.sk, email: user.email, sms: user.phone })[channelType];
  const addresses = [...people.flatMap((user) => addressOf(user) ?? []), ...channels.flatMap(({ custom }) => custom)];
  const missed = [
    ...chosen
      .filter(({ members }) => members.length === 0)
      .map(({ type, name }): Missed => ({ type, name, reason: 'unknown' })),
    ...people
      .filter((user) => !addressOf(user))
      .map(({ sk }): Missed => ({ type: 'user', name: sk, reason: 'no-address' })),
  ];
  const byIdentity = new Map(addresses.toReversed().map((address) => [identityOn(channelType, address), address]));
  return { recipients: [...byIdentity.values()], missed: missed.slice(0, MOST_MISSED) };
}

/** Ids that differ in case are two users, but addresses are one person. */
export const identityOn = (type: PeopleChannel['type'], recipient: string) =>
  type === 'platform' ? recipient : recipient.toLowerCase();

export const describeMissed = (missed: Missed[]) =>
  missed
    .map(({ type, name, reason }) =>
      reason === 'no-address'
        ? `The user "${name}" has no address on this channel`
        : type === 'user'
          ? `There is no user "${name}"`
          : `Nobody has the ${type} "${name}"`,
    )
    .join('. ');

export function sendTo(
  services: Services,
  type: PeopleChannel['type'],
  recipient: string,
  alert: { id: string; task: string; at: number; facts: AlertFacts },
) {
  const { id, task, at, facts } = alert;
  if (type === 'sms')
    return services.messenger.sms(
      recipient,
      composeWithin(facts, (text) => text.length <= SMS_CHARACTERS),
    );
  const { title, body } = compose(facts, type === 'platform' ? INBOX_TABLES : undefined);
  if (type === 'email')
    return services.messenger.email(recipient, title.slice(0, SUBJECT_CHARACTERS).toWellFormed(), body);
  const content = {
    task,
    kind: facts.kind,
    title: title.slice(0, 2000),
    body: body.slice(0, 50_000),
    tables: facts.tables.slice(0, INBOX_TABLES),
    at,
  };
  // A repeat finds it there, and leaves it read.
  return services.items.swap<Versioned<InboxItem>>({
    version: 1,
    pk: inboxOf(recipient),
    sk: id,
    ...content,
    expiresAt: expiryAfter(at, INBOX_DAYS),
  });
}
