import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import { z } from 'zod';
import { emailAddress, phoneNumber } from '../model/definition/alert-settings.ts';
import type { Item } from '../model/stored/stored.ts';
import { ADMIN_TOKEN_SECRET } from '../model/topology.ts';
import type { Services } from '../ports/services.ts';
import { cached } from './documents.ts';
import { queryAll } from './paging.ts';

export const ACCESS_LEVELS = ['producer', 'viewer', 'operator', 'admin'] as const;
export type Access = (typeof ACCESS_LEVELS)[number];

/** Who the deployment's first token acts as. It has an inbox, but is no user. */
export const FIRST_ADMIN = 'admin';

export const USERS = 'users';
export const tokensOf = (user: string) => `tokens#${user}`;
export const inboxOf = (user: string) => `inbox#${user}`;

/** A rotated admin token is honoured, and the old one refused, after this long. */
const ADMIN_TOKEN_CACHE_MS = 60_000;

export const userIdSchema = z
  .string()
  .regex(/^[\p{L}\p{N}_][\p{L}\p{N}_.@+-]{0,99}$/u, 'expected 1 to 100 letters, digits or _.@+-');

const labels = z.array(z.string().min(1).max(200)).max(100).default([]);
export const userSchema = z.strictObject({
  name: z.string().min(1).max(200).optional(),
  email: emailAddress.nullish(),
  phone: phoneNumber.nullish(),
  departments: labels,
  roles: labels,
  access: z.enum(ACCESS_LEVELS).default('viewer'),
});

export type UserItem = Item & z.output<typeof userSchema>;

export interface TokenItem extends Item {
  /** The token itself is never stored. */
  hash: string;
  createdAt: number;
}

export interface Caller {
  id: string;
  access: Access;
}

const sha256 = (text: string) => createHash('sha256').update(text).digest();

export const loadUser = ({ items }: Services, id: string) => items.get<UserItem>({ pk: USERS, sk: id });

export const allows = (held: Access, needed: Access) =>
  held === 'admin' || held === needed || (held === 'operator' && needed === 'viewer');

export async function issueToken(services: Services, user: string): Promise<{ id: string; token: string }> {
  const id = services.newId();
  const token = ['rk', Buffer.from(user).toString('hex'), id, randomBytes(24).toString('hex')].join('_');
  await services.items.put<TokenItem>({
    pk: tokensOf(user),
    sk: id,
    hash: sha256(token).toString('hex'),
    createdAt: services.clock.now(),
  });
  return { id, token };
}

/** Tokens go first, so that a user who is made again inherits none. */
export async function removeUser({ items }: Services, id: string): Promise<void> {
  for (const pk of [tokensOf(id), inboxOf(id)])
    await items.writeMany({ remove: await queryAll(items, pk, { fields: [] }) });
  await items.remove({ pk: USERS, sk: id });
}

export async function authenticate(services: Services, token: string): Promise<Caller | undefined> {
  const [, hex, id] = token.match(/^rk_([0-9a-f]{2,800})_([a-z0-9]{16})_[0-9a-f]{48}$/) ?? [];
  if (hex && id) {
    const userId = Buffer.from(hex, 'hex').toString();
    const [stored, user] = await Promise.all([
      services.items.get<TokenItem>({ pk: tokensOf(userId), sk: id }),
      loadUser(services, userId),
    ]);
    const isValid = stored && user && timingSafeEqual(Buffer.from(stored.hash, 'hex'), sha256(token));
    return isValid ? { id: userId, access: user.access } : undefined;
  }
  const period = Math.floor(services.clock.now() / ADMIN_TOKEN_CACHE_MS);
  const admin = await cached(services, `admin token ${period}`, async () => [
    await services.secrets.read(ADMIN_TOKEN_SECRET),
    0,
  ]);
  return admin && timingSafeEqual(sha256(admin), sha256(token)) ? { id: FIRST_ADMIN, access: 'admin' } : undefined;
}
